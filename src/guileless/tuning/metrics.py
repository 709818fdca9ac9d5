"""Scores from per-class tallies, equal to scikit-learn's and computed for many at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints, Mask
from guileless.errors import InputError


class Tallies(NamedTuple):
    """Rows per class, on the last axis. Every metric is a function of these three."""

    hits: NDArray[Any]
    predicted: NDArray[Any]
    actual: NDArray[Any]

    @classmethod
    def of(
        cls, truth: Ints, prediction: Ints, classes: int, weights: Floats | None = None
    ) -> "Tallies":
        right = truth == prediction
        return cls(
            np.bincount(truth, right if weights is None else right * weights, classes),
            np.bincount(prediction, weights, classes),
            np.bincount(truth, weights, classes),
        )

    @classmethod
    def of_confusion(cls, confusion: NDArray[Any]) -> "Tallies":
        """Truth in rows, predictions in columns."""
        return cls(confusion.diagonal(0, -2, -1), confusion.sum(-2), confusion.sum(-1))

    @property
    def precision(self) -> Floats:
        return share(self.hits, self.predicted)

    @property
    def recall(self) -> Floats:
        return share(self.hits, self.actual)

    @property
    def f1(self) -> Floats:
        return share(2 * self.hits, self.predicted + self.actual)

    @property
    def occurring(self) -> Mask:
        return (self.predicted + self.actual) > 0


def share(part: Any, whole: Any) -> Floats:
    """part / whole, and 0 where the whole is 0."""
    return np.true_divide(part, np.where(whole > 0, whole, 1), dtype=float)


def _matthews(t: Tallies, _: Tallies) -> Floats:
    predicted, actual = t.predicted.astype(float), t.actual.astype(float)
    rows = actual.sum(-1)
    covariance = t.hits.sum(-1) * rows - (predicted * actual).sum(-1)
    spread = (rows**2 - (predicted**2).sum(-1)) * (rows**2 - (actual**2).sum(-1))
    return share(covariance, np.sqrt(np.maximum(spread, 0)))


# The second argument says how many labels a macro average divides by.
_METRICS: dict[str, Callable[[Tallies, Tallies], Floats]] = {
    "f1_macro": lambda t, labels: share(t.f1.sum(-1), labels.occurring.sum(-1)),
    "accuracy": lambda t, _: share(t.hits.sum(-1), t.actual.sum(-1)),
    "balanced_accuracy": lambda t, labels: share(t.recall.sum(-1), (labels.actual > 0).sum(-1)),
    "f1_weighted": lambda t, _: share((t.f1 * t.actual).sum(-1), t.actual.sum(-1)),
    "matthews_corrcoef": _matthews,
}
METRICS = tuple(_METRICS)


def score(metric: str, tallies: Tallies, labels_of: Tallies | None = None) -> Floats:
    """Macro averages run over the labels that occur, or over those that occur in `labels_of`."""
    return _METRICS[metric](tallies, tallies if labels_of is None else labels_of)


def score_predictions(metric: str, truth: Ints, prediction: Ints, classes: int) -> float:
    return float(score(metric, Tallies.of(truth, prediction, classes)))


def check_metric(metric: object) -> str:
    if not isinstance(metric, str) or metric not in METRICS:
        raise InputError(f"scoring must be one of {', '.join(METRICS)}; got {metric!r}.")
    return metric
