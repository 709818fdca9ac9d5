"""The report on about one screen, most important first."""

from collections.abc import Iterator, Sequence
from io import StringIO
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from guileless.printable import printable
from guileless.report import wording
from guileless.schema import Evaluation, FalsePositives, Interval, ReportData

_CANDIDATES = 3
_CLASSES_WITH_MATRIX = 10
_LISTED = 5
_FINDINGS_WITH_ADVICE = 3
_MATRIX_COLUMN = 6


def as_plain_text(data: ReportData) -> str:
    console = Console(file=StringIO(), width=100, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(render(data, console.width))
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def render(data: ReportData, width: int) -> RenderableType:
    sections = [
        _headline(data),
        _findings(data),
        _gap(data),
        _candidates(data),
        _classes(data, width),
    ]
    parts: list[RenderableType] = []
    for section in map(list, sections):
        parts += [Text(), *section] if parts and section else section
    return Group(*parts)


def text(value: Any, style: str = "") -> Text:
    """Labels and words are shown as they are, never read as markup or terminal codes."""
    return Text(printable(str(value)), style=style)


def grid(rows: Sequence[Sequence[Any]], align: str, header: Sequence[Any] = ()) -> Table:
    """`align` has a letter for each column: l for a label, r for a number, w for wrapped text."""
    table = Table(
        box=None,
        show_header=bool(header),
        header_style="dim",
        pad_edge=False,
        padding=(0, 1),
        collapse_padding=True,
    )
    for i, kind in enumerate(align):
        table.add_column(
            text(header[i]) if header else "",
            justify="right" if kind == "r" else "left",
            no_wrap=kind == "r",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return table


def _interval(metric: str, value: Interval) -> Text:
    score = text(f"{wording.METRIC_NAMES.get(metric, metric)} {value['score']:.3f}", "bold")
    return score + text(f" (90% interval {value['low']:.3f} to {value['high']:.3f})", "not bold")


def _headline(data: ReportData) -> Iterator[RenderableType]:
    rows: list[tuple[Any, Any]] = []
    if forecast := data.get("forecast"):
        line = _interval(data["metric"], forecast) + text(
            f" on {forecast['speaks_for']}", "not bold"
        )
        rows.append((text("Forecast", "bold"), line))
        if "unseen_groups" in forecast:
            rows.append(("", f"{forecast['unseen_groups']:.3f} on unseen groups, uncalibrated"))
    if test := data.get("test"):
        other = "f1_macro" if data["metric"] == "accuracy" else "accuracy"
        also = f"{wording.METRIC_NAMES[other]} {test['intervals'][other]['score']:.3f}"
        line = _interval(data["metric"], test) + text(f", {also}: the score to report", "not bold")
        rows.append((text("Test", "bold"), line))
    for name, evaluation in (("held out", data.get("out_of_fold")), ("test", test)):
        if evaluation:
            scores: dict[str, Any] = dict(evaluation["baselines"])
            listed = [
                f"{n} {scores[k]:.3f}" for k, n in _SHORT_BASELINES.items() if scores[k] is not None
            ]
            rows.append(
                (
                    "Baselines" if name == "held out" or not forecast else "",
                    f"{name}: {', '.join(listed)}",
                )
            )
    if shown := test or data.get("out_of_fold"):
        rows.append(("Answering", _answering(shown)))
    for evaluation, where in ((data.get("out_of_fold"), "Held out"), (test, "Test")):
        if evaluation and "false_positives" in evaluation:
            rows.append(("Filter", _filter(evaluation["false_positives"], where)))
    size = data["data"]
    sample = f", tuned on {size['tuned_rows']:,}" if size["tuned_rows"] != size["rows"] else ""
    tested = f"; {test['rows']:,} test rows" if test else ""
    rows.append(
        ("Data", f"{size['rows']:,} rows in {len(size['classes']):,} classes{sample}{tested}")
    )
    if data["changed_since_tuning"]:
        rows.append((text("Note", "yellow"), wording.STALE))
    yield grid(rows, "lw")


_SHORT_BASELINES = {
    "untuned": "untuned NB",
    "largest_class": "largest class",
    "class_share": "by share",
    "uniform": "uniform",
}


def _answering(evaluation: Evaluation) -> str:
    points = [p for p in evaluation["answering"] if p["min_confidence"] in (0, 0.7, 0.9)]
    return "; ".join(
        f"{p['accuracy']:.1%} right on "
        + (
            f"{p['answered']:.0%} at confidence {p['min_confidence']:g}"
            if p["min_confidence"]
            else "all rows"
        )
        for p in points
    )


def _filter(rates: FalsePositives, where: str) -> str:
    line = (
        f"{where}: {rates['missed']:.1%} of {rates['positive']!r} gets through, with "
        f"{rates['rate']:.2%} false positives (limit {rates['limit']:.2%})."
    )
    if rates["negatives"] < rates["negatives_needed"]:
        line += (
            f" Too few rows to support that rate: {rates['negatives']:,} others, "
            f"where it takes {rates['negatives_needed']:,}."
        )
    return line


def _findings(data: ReportData) -> Iterator[RenderableType]:
    rows = []
    for place, finding in enumerate(data["findings"]):
        advice = text(f" {finding['advice']}" if place < _FINDINGS_WITH_ADVICE else "", "dim")
        rows.append((text(finding["code"], "yellow"), text(finding["message"]) + advice))
    if rows:
        yield grid(rows, "lw")


def _gap(data: ReportData) -> Iterator[RenderableType]:
    if "gap" not in data:
        return
    yield text("The gap", "bold") + text(" (a step's size depends on this order)", "not bold dim")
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


def _candidates(data: ReportData) -> Iterator[RenderableType]:
    if "cv" not in data or "candidates" not in data:
        return
    cv, candidates = data["cv"], data["candidates"]
    folds = f"{cv['folds']} {wording.SCHEME_NAMES[cv['scheme']]}"
    yield text(f"Best of {len(candidates):,} candidates", "bold") + text(
        f" ({folds}: a score for choosing, not to report)", "not bold dim"
    )
    scored = [each for each in candidates[:_CANDIDATES] if each["score"] is not None]
    yield grid(
        [(f"{each['score']:.3f}", wording.describe_settings(each["settings"])) for each in scored],
        "rw",
    )
    rows = []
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
    if rows:
        yield grid(rows, "lw")


def _classes(data: ReportData, width: int) -> Iterator[RenderableType]:
    evaluation: Evaluation | None = data.get("test") or data.get("out_of_fold")
    if evaluation is None:
        return
    where = "test rows" if "test" in data else "held-out rows"
    classes, counts = evaluation["per_class"], evaluation["confusion"]["counts"]
    header = ["", "rows", "precision", "recall", "F1"]
    rows = [
        [
            each["label"],
            f"{each['rows']:,}",
            *(f"{value:.2f}" for value in (each["precision"], each["recall"], each["f1"])),
        ]
        for each in classes
    ]
    heads = [str(each["label"])[:_MATRIX_COLUMN] for each in classes]
    matrix = [[*row, *line] for row, line in zip(rows, counts[:_CLASSES_WITH_MATRIX], strict=False)]
    needed = sum(
        1 + max(len(str(cell)) for cell in cells)
        for cells in zip(header + heads, *matrix, strict=True)
    )
    if len(classes) <= _CLASSES_WITH_MATRIX and needed <= width:
        yield text(f"Classes on {where}", "bold") + text(
            " (confusion: true class by row, predicted by column)", "not bold dim"
        )
        yield grid(matrix, "l" + "r" * (4 + len(classes)), header + heads)
    else:
        weakest = sorted(
            (i for i, c in enumerate(classes) if c["rows"]), key=lambda i: classes[i]["f1"]
        )
        shown = weakest if len(weakest) <= _CLASSES_WITH_MATRIX else weakest[:_LISTED]
        yield text(f"The weakest {len(shown)} of {len(classes):,} classes on {where}", "bold")
        yield grid([rows[i] for i in shown], "lrrrr", header)
    pairs = [
        (
            f"{pair['rows']:,}",
            f"{pair['label']} taken for {pair['taken_for']} ({pair['share']:.0%} of its rows); "
            f"{wording.PAIR_KINDS[pair['kind']]}",
        )
        for pair in evaluation["confused_pairs"][
            : 2 if len(classes) <= _CLASSES_WITH_MATRIX else _LISTED
        ]
    ]
    if pairs:
        yield grid(pairs, "rw")
    averaged = evaluation["averaged_labels"]
    if len(averaged) != sum(each["rows"] > 0 for each in classes) or len(averaged) != len(classes):
        listed = (
            ", ".join(map(str, averaged))
            if len(averaged) <= _CLASSES_WITH_MATRIX
            else f"{len(averaged):,} labels"
        )
        yield text(
            f"Macro-F1 averages the labels that are true or predicted at least once: {listed}."
        )
