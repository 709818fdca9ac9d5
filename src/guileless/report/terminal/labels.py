"""The table of labels, which stands in for the confusion matrix where a row has several."""

from collections.abc import Iterator

from rich.console import RenderableType

from guileless.report.terminal.layout import grid, heading, text
from guileless.schema import ClassScores, Evaluation

_LISTED = 100


def labels_in_full(evaluation: Evaluation, where: str) -> Iterator[RenderableType]:
    labels = sorted(evaluation["per_class"], key=lambda each: (not each["rows"], each["f1"]))
    yield heading(f"Labels on {where}", "weakest first; each is given above its threshold")
    header = ["", "rows", "given", "precision", "recall", "F1", "threshold"]
    yield grid(list(map(_row, labels[:_LISTED])), "lrrrrrr", header)
    if len(labels) > _LISTED:
        yield text(f"And {len(labels) - _LISTED:,} more, in --json and the page.")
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
