"""Tables with a line for each class: its scores, what it is mistaken for, and what is answered."""

from collections.abc import Iterator

from rich.console import RenderableType

from guileless.phrases import counted
from guileless.report import wording
from guileless.report.tables import shown_evaluation
from guileless.report.terminal.layout import Entry, Need, grid, heading, text
from guileless.schema import ClassScores, Evaluation, ReportData

_CLASSES_WITH_MATRIX = 10
_LISTED = 5
_MATRIX_COLUMN = 6
_LABELS_LISTED = 100
_NAMED = 3


def classes_in_full(data: ReportData, width: int) -> Iterator[RenderableType]:
    evaluation = shown_evaluation(data)
    if evaluation is None:
        return
    where = "test rows" if "test" in data else "held-out rows"
    if "labels_per_row" in data["data"]:
        yield from labels_in_full(evaluation, where)
        return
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
        yield heading(f"Classes on {where}", "confusion: true class by row, predicted by column")
        yield grid(matrix, "l" + "r" * (4 + len(classes)), header + heads)
    else:
        weakest = sorted(
            (i for i, c in enumerate(classes) if c["rows"]), key=lambda i: classes[i]["f1"]
        )
        shown = weakest if len(weakest) <= _CLASSES_WITH_MATRIX else weakest[:_LISTED]
        yield heading(f"The weakest {len(shown)} of {len(classes):,} classes on {where}")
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
            else counted(len(averaged), "label")
        )
        yield text(
            f"Macro-F1 averages the labels that are true or predicted at least once: {listed}."
        )


def labels_in_full(evaluation: Evaluation, where: str) -> Iterator[RenderableType]:
    labels = sorted(evaluation["per_class"], key=lambda each: (not each["rows"], each["f1"]))
    yield heading(f"Labels on {where}", "weakest first; each is given above its threshold")
    header = ["", "rows", "given", "precision", "recall", "F1", "threshold"]
    yield grid(list(map(_row, labels[:_LABELS_LISTED])), "lrrrrrr", header)
    if len(labels) > _LABELS_LISTED:
        yield text(f"And {len(labels) - _LABELS_LISTED:,} more, in --json and the page.")
    if (averaged := len(evaluation["averaged_labels"])) < len(labels):
        yield text(
            f"Macro-F1 averages the {averaged:,} labels that are true or given at least once."
        )


def _row(scores: ClassScores) -> list[object]:
    shares = scores["precision"], scores["recall"], scores["f1"], scores.get("threshold")
    return [
        scores["label"],
        f"{scores['rows']:,}",
        f"{scores['predicted']:,}",
        *("" if share is None else f"{share:.2f}" for share in shares),
    ]


def routing_lines(data: ReportData) -> Iterator[Entry]:
    yield from (Entry("Routing", line) for line in wording.routing_promise(data))
    if raised := data["routing"]["raised"] if "routing" in data else []:
        more = f" and {len(raised) - _NAMED} more" if len(raised) > _NAMED else ""
        names = ", ".join(map(str, raised[:_NAMED]))
        line = f"It is stricter with {names}{more}, which fell short. --details has each class."
        yield Entry("Routing", line, Need.MUCH)


def routing_in_full(data: ReportData) -> Iterator[RenderableType]:
    if not (promise := wording.routing_promise(data)):
        return
    where, classes = wording.routed_classes(data)
    yield heading("Routing", f"each class on {where}, the least precise first")
    yield grid([[line] for line in promise], "w")
    rows = [
        [
            each["label"],
            "never" if each["threshold"] is None else f"{each['threshold']:.3f}",
            f"{each['predicted']:,}",
            f"{each['answered']:.0%}",
            "" if each["precision"] is None else f"{each['precision']:.1%}",
        ]
        for each in classes
    ]
    yield grid(rows, "lrrrr", ["", "from confidence", "predicted", "answered", "right"])
