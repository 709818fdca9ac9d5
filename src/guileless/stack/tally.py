"""`Tally`: what a score needs of the rows so far, in memory that doesn't grow with them."""

from typing import Any, Protocol

from guileless.arrays import Ints, Targets
from guileless.model.model import Model
from guileless.schema import ClassScores, Interval
from guileless.tuning.metrics import Answers, Metric, Tallies, safe_divide


class Tally(Protocol):
    """A later batch may have more classes, so their number is given only when it is read."""

    metrics: tuple[str, ...]  # those that every report gives
    rows: int

    def add(self, truth: Targets, answers: Answers) -> None: ...

    def tallies(self, classes: int) -> Tallies: ...

    def score(self, metric: Metric, classes: int) -> float: ...

    def interval(self, metric: Metric, classes: int) -> Interval:
        """A 90% interval, for independent rows that had no say in the model."""

    def check(self, labels: list[Any]) -> None:
        """Refuse test rows whose labels give no score."""

    def breakdown(
        self, metric: Metric, model: Model, labels: list[Any], class_rows: Ints
    ) -> dict[str, Any]:
        """An `Evaluation`'s `baselines`, `per_class`, `confusion` and `confused_pairs`.

        `labels` are the model's classes, then any that it lacks. It trained on `class_rows`.
        """


def class_scores(tallies: Tallies, errors: Ints, labels: list[Any]) -> list[ClassScores]:
    """`errors[a, b]` counts the rows that should have got the label a, and got b."""
    precision, recall, f1 = tallies.precision, tallies.recall, tallies.f1
    taken_for, really = errors.argmax(1), errors.argmax(0)
    taken_for_share = safe_divide(errors.max(1), tallies.actual)
    really_share = safe_divide(errors.max(0), tallies.predicted)
    return [
        ClassScores(
            label=label,
            rows=int(tallies.actual[c]),
            predicted=int(tallies.predicted[c]),
            precision=float(precision[c]),
            recall=float(recall[c]),
            f1=float(f1[c]),
            most_taken_for=labels[taken_for[c]] if taken_for_share[c] else None,
            taken_for_share=float(taken_for_share[c]),
            most_often_really=labels[really[c]] if really_share[c] else None,
            really_share=float(really_share[c]),
        )
        for c, label in enumerate(labels)
    ]
