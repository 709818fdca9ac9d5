"""The scores, the findings, the gap and the search, for a reader who knows the terms."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from guileless.phrases import counted
from guileless.report import wording
from guileless.report.tables import balance_table
from guileless.report.terminal.layout import grid, heading, text
from guileless.schema import Evaluation, Interval, ReportData

_SHORT_BASELINES = {
    "untuned": "untuned NB",
    "largest_class": "largest class",
    "class_share": "by share",
    "uniform": "uniform",
    "every_label": "every label",
}
_SMALL_GRID = 24  # Up to so many candidates are all listed.
_LEADERS = 5  # of a wider grid


def _interval(metric: str, value: Interval) -> Text:
    score = text(f"{wording.METRIC_NAMES.get(metric, metric)} {value['score']:.3f}", "bold")
    return score + text(f" (90% interval {value['low']:.3f} to {value['high']:.3f})", "not bold")


def scores_in_full(data: ReportData) -> Iterator[RenderableType]:
    rows: list[tuple[Any, Any]] = []
    if forecast := data.get("forecast"):
        line = _interval(data["metric"], forecast) + text(
            f" on {wording.speaks_for(forecast)}", "not bold"
        )
        rows.append((text("Forecast", "bold"), line))
        if "with_repeats" in forecast:
            rows.append(("", f"{forecast['with_repeats']:.3f} {wording.WITH_REPEATS}"))
        if "unseen_groups" in forecast:
            rows.append(("", f"{forecast['unseen_groups']:.3f} on unseen groups, uncalibrated"))
    if test := data.get("test"):
        other = "f1_macro" if data["metric"] == "accuracy" else "accuracy"
        also = f"{wording.METRIC_NAMES[other]} {test['intervals'][other]['score']:.3f}"
        if "f1_micro" in test:
            also = f"micro-F1 {test['f1_micro']:.3f}"
        line = _interval(data["metric"], test) + text(f", {also}: the score to report", "not bold")
        rows.append((text("Test", "bold"), line))
    for name, evaluation in (("held out", data.get("out_of_fold")), ("test", test)):
        if evaluation:
            scores: dict[str, Any] = dict(evaluation["baselines"])
            listed = [
                f"{n} {scores[k]:.3f}"
                for k, n in _SHORT_BASELINES.items()
                if scores.get(k) is not None
            ]
            rows.append(
                (
                    "Baselines" if name == "held out" or not forecast else "",
                    f"{name}: {', '.join(listed)}",
                )
            )
    if note := wording.baselines_unlimited(data):
        rows.append(("", note))
    if (held := data.get("out_of_fold")) and held["answering"]:
        rows.append(("Answering", _answering(held)))
    rows += [("Filter", line) for line in wording.filter_rates(data)]
    rows.append(
        (
            "Data",
            wording.training_rows(data)
            + (f" {counted(test['rows'], 'test row')}." if test else ""),
        )
    )
    if curve := data.get("learning_curve"):
        points = ", ".join(f"{point['score']:.3f} from {point['rows']:,}" for point in curve)
        rows.append(("Learning", f"Naive Bayes scores {points} rows. {wording.more_labels(data)}"))
    notes = [wording.no_forecast(data), wording.wide_forecast(data), *wording.changes(data)]
    rows += [(text("Note", "yellow"), note) for note in notes if note]
    yield grid(rows, "lw")


def _answering(held: Evaluation) -> str:
    return "held out: " + "; ".join(
        f"{p['accuracy']:.1%} right on "
        + (
            f"{p['answered']:.0%} at confidence {p['min_confidence']:g}"
            if p["min_confidence"]
            else "all rows"
        )
        for p in held["answering"]
        if p["min_confidence"] in (0, 0.7, 0.9)
    )


def findings_in_full(data: ReportData) -> Iterator[RenderableType]:
    """Those about the grid stand with its candidates."""
    rows = []
    for finding in data["findings"]:
        if finding["code"] in wording.ABOUT_THE_GRID:
            continue
        if wording.is_warning(finding, data):
            advice = text(f" {finding['advice']}", "dim")
            rows.append((text(finding["code"], "yellow"), text(finding["message"]) + advice))
        else:
            rows.append((text(finding["code"], "dim"), text(finding["message"])))
    if rows:
        yield grid(rows, "lw")


def gap_ladder(data: ReportData) -> Iterator[RenderableType]:
    if "gap" not in data:
        return
    yield heading("The gap", "a step's size depends on this order")
    rows = [
        (
            f"{rung['score']:.3f}",
            "" if rung["change"] is None else f"{rung['change']:+.3f}",
            rung["title"],
        )
        for rung in data["gap"]
    ]
    yield grid(rows, "rrw")
    explained = sorted(data["gap"], key=lambda rung: -abs(rung["change"] or 0))
    if sentences := [rung["sentence"] for rung in explained if rung["sentence"]]:
        yield text(" ".join(sentences))


def candidates_tried(data: ReportData) -> Iterator[RenderableType]:
    if "cv" not in data or "candidates" not in data:
        return
    cv, candidates = data["cv"], data["candidates"]
    folds = f"{cv['folds']} {wording.SCHEME_NAMES[cv['scheme']]}"
    shown = candidates if len(candidates) <= _SMALL_GRID else candidates[:_LEADERS]
    title = (
        "The one candidate" if len(candidates) == 1 else f"Best of {len(candidates):,} candidates"
    )
    yield heading(title, f"{folds}: a score for choosing, not to report")
    listed = [
        (
            "skipped" if each["score"] is None else f"{each['score']:.3f}",
            wording.describe_settings(each["settings"]),
        )
        for each in shown
    ]
    if left_out := len(candidates) - len(shown):
        listed.append(("", f"and {left_out:,} more, which the HTML report and the JSON list"))
    yield grid(listed, "rw")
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
    rows += [
        (finding["code"], f"{finding['message']} {finding['advice']}")
        for finding in data["findings"]
        if finding["code"] in wording.ABOUT_THE_GRID
    ]
    yield grid([*rows, ("Shipped", wording.shipped_model(data))], "lw")


def ways_to_balance(data: ReportData) -> Iterator[RenderableType]:
    if table := balance_table(data):
        yield heading("Uneven classes", "Naive Bayes trained each way, at its own best settings")
        titles = {key: title for key, title in wording.BALANCE_SCORES.items() if key in table[0]}
        rows = [
            (wording.BALANCE_NAMES[each["balance"]], *(f"{each[key]:.3f}" for key in titles))
            for each in table
        ]
        yield grid(rows, "l" + "r" * len(titles), ["", *titles.values()])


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
