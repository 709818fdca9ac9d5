"""What tuning tried, and what it kept."""

from collections.abc import Iterator

from rich.console import RenderableType

from guileless.phrases import counted
from guileless.report import wording
from guileless.report.terminal.layout import grid, heading
from guileless.schema import ReportData

_CANDIDATES = 3


def candidates_tried(data: ReportData) -> Iterator[RenderableType]:
    if "cv" not in data or "candidates" not in data:
        return
    cv, candidates = data["cv"], data["candidates"]
    folds = f"{cv['folds']} {wording.SCHEME_NAMES[cv['scheme']]}"
    yield heading(
        f"Best of {counted(len(candidates), 'candidate')}",
        f"{folds}: a score for choosing, not to report",
    )
    scored = [each for each in candidates[:_CANDIDATES] if each["score"] is not None]
    yield grid(
        [(f"{each['score']:.3f}", wording.describe_settings(each["settings"])) for each in scored],
        "rw",
    )
    rows = []
    if reason := wording.why_two_scores(data):
        rows.append(("Pooled", reason))
    if len(additions := data.get("additions", [])) > 1:
        steps = [
            f"{a['step']} {a['score']:.3f}/{a['log_loss']:.2f}" + " (not kept)" * (not a["kept"])
            for a in additions
        ]
        rows.append(("Additions", f"score/log loss: {', '.join(steps)}"))
    if curve := data.get("penalty_curve"):
        best = f"best ratio {curve['best_ratio']:.3g} (K = {curve['k']:.3g})"
        rows.append(("Penalty", f"{best}, scoring {curve['best_score']:.3f}"))
    if balance := data.get("balance"):
        ways = [
            f"{wording.BALANCE_NAMES[b['balance']]} {b['accuracy']:.3f}/{b['f1_macro']:.3f}"
            for b in balance
        ]
        rows.append(("Balance", f"accuracy/macro-F1: {', '.join(ways)}"))
    rows += [
        (finding["code"], f"{finding['message']} {finding['advice']}")
        for finding in data["findings"]
        if finding["code"] in wording.ABOUT_THE_GRID
    ]
    yield grid([*rows, ("Shipped", wording.shipped_model(data))], "lw")


def members_earnings(data: ReportData) -> Iterator[RenderableType]:
    if members := data.get("members"):
        yield heading("Members", "earned: how far the score falls without it")
        rows = [
            (
                each["name"],
                f"{each['score']:.3f}",
                f"{each['earned']:+z.3f}" if each["kept"] else "dropped",
                f"{each['weight']:.0%}" if each["kept"] else "",
            )
            for each in members
        ]
        yield grid(rows, "lrrr", ["", "alone", "earned", "weight"])
