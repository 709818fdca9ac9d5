"""The scorings, equal to scikit-learn's and computed for many at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints, Labels, Mask, Targets
from guileless.errors import InputError
from guileless.model.scores import log_softmax


class Tallies(NamedTuple):
    """Rows per class, on the last axis. Most metrics are a function of these three."""

    hits: NDArray[Any]
    predicted: NDArray[Any]
    actual: NDArray[Any]

    @classmethod
    def of(
        cls, truth: Targets, prediction: Targets, classes: int, weights: Floats | None = None
    ) -> "Tallies":
        if truth.ndim == 2:
            # The truth may have labels that the model lacks, after its own.
            prediction = np.pad(prediction, ((0, 0), (0, classes - prediction.shape[1])))
            sides = truth & prediction, prediction, truth
            if weights is None:
                return cls(*(np.count_nonzero(side, 0) for side in sides))
            return cls(*(np.einsum("r,rl->l", weights, side) for side in sides))
        cell = 2 * truth.astype(np.intp) + (truth == prediction)
        misses, hits = np.bincount(cell, weights, 2 * classes).reshape(-1, 2).T
        return cls(hits, np.bincount(prediction, weights, classes), hits + misses)

    @classmethod
    def of_confusion(cls, confusion: NDArray[Any]) -> "Tallies":
        """Truth in rows, predictions in columns."""
        return cls(confusion.diagonal(0, -2, -1), confusion.sum(-2), confusion.sum(-1))

    @property
    def precision(self) -> Floats:
        return safe_divide(self.hits, self.predicted)

    @property
    def recall(self) -> Floats:
        return safe_divide(self.hits, self.actual)

    @property
    def f1(self) -> Floats:
        return safe_divide(2 * self.hits, self.predicted + self.actual)

    @property
    def occurring(self) -> Mask:
        return (self.predicted + self.actual) > 0


def small_sample_gap(tallies: Tallies) -> float:
    """How far macro-F1 on so few rows falls short of the same model's on many.

    Of a class's k hits and errors together, the share q of hits is unbiased. But F1 is
    2q / (1 + q), which is concave, so noise in q lowers its mean: with k = 1 it is 0 or 1, and
    averages q. The gap is taken at a q that is drawn towards the mean over the classes.
    """
    trials = (tallies.predicted + tallies.actual - tallies.hits)[tallies.occurring]
    hits = tallies.hits[tallies.occurring]
    q = (hits + 2 * np.mean(hits / trials)) / (trials + 2)
    # It is exact for k = 1, and has the right limit for a large k.
    return float(np.mean(2 * q * (1 - q) / (1 + q) / (2 + (1 + q) ** 2 * (trials.clip(1) - 1))))


def safe_divide(part: Any, whole: Any) -> Floats:
    """part / whole, and 0 where the whole is 0."""
    return np.true_divide(part, whole + (whole == 0), dtype=float)


def _matthews(t: Tallies, _: Tallies) -> Floats:
    predicted, actual = t.predicted.astype(float), t.actual.astype(float)
    rows = actual.sum(-1)
    covariance = t.hits.sum(-1) * rows - (predicted * actual).sum(-1)
    spread = (rows**2 - (predicted**2).sum(-1)) * (rows**2 - (actual**2).sum(-1))
    return safe_divide(covariance, np.sqrt(np.maximum(spread, 0)))


# The second argument says how many labels a macro average divides by.
_METRICS: dict[str, Callable[[Tallies, Tallies], Floats]] = {
    "f1_macro": lambda t, labels: safe_divide(t.f1.sum(-1), labels.occurring.sum(-1)),
    "accuracy": lambda t, _: safe_divide(t.hits.sum(-1), t.actual.sum(-1)),
    "balanced_accuracy": lambda t, labels: safe_divide(
        t.recall.sum(-1), (labels.actual > 0).sum(-1)
    ),
    "f1_weighted": lambda t, _: safe_divide((t.f1 * t.actual).sum(-1), t.actual.sum(-1)),
    "matthews_corrcoef": _matthews,
}
_OF_PROBABILITIES = ("roc_auc", "neg_log_loss")
_OF_TWO_CLASSES = ("f1", "roc_auc")
METRICS = (*_METRICS, "f1", *_OF_PROBABILITIES)
_RANGES = {"matthews_corrcoef": (-1.0, 1.0), "neg_log_loss": (-np.inf, 0.0)}
LEAST_LOG_PROBABILITY = float(np.log(np.finfo(float).eps))  # where scikit-learn clips


class Metric(NamedTuple):
    """A scoring by its scikit-learn name. Higher is always better."""

    name: str
    positive: int = 1  # the class that "f1" and "roc_auc" are about

    @classmethod
    def for_classes(cls, name: str, classes: Labels, positive: Any = None) -> "Metric":
        labels = classes.tolist()
        if name not in _OF_TWO_CLASSES:
            return cls(name)
        if len(labels) != 2:
            raise InputError(
                f"The scoring {name} is for two classes, and there are {len(labels):,}. "
                "Use f1_macro or neg_log_loss."
            )
        return cls(name, labels.index(positive) if positive in labels else 1)

    @property
    def needs_probabilities(self) -> bool:
        return self.name in _OF_PROBABILITIES

    def of(self, tallies: Tallies, labels_of: Tallies | None = None) -> Floats:
        """Macro averages run over the labels that occur, or over those that do in `labels_of`."""
        if self.name == "f1":
            return tallies.f1[..., self.positive]
        return _METRICS[self.name](tallies, tallies if labels_of is None else labels_of)

    def clipped(self, score: float) -> float:
        lowest, highest = _RANGES.get(self.name, (0.0, 1.0))
        return float(min(highest, max(lowest, score)))

    def values(self, scores: NDArray[Any], truth: Ints) -> Floats:
        """What a metric of probabilities needs of each row's logits."""
        if self.name == "roc_auc":
            lead = scores[:, self.positive] - scores[:, 1 - self.positive]
            return lead.round(9)  # so that rounding breaks no tie
        # A label past the last class is one that the model doesn't know.
        is_known = truth < scores.shape[1]
        log_p = log_softmax(scores)[np.arange(len(truth)), truth * is_known]
        return np.where(is_known, log_p, -np.inf).clip(LEAST_LOG_PROBABILITY)


class Answers(NamedTuple):
    """What a model said of each row, as far as the metric needs."""

    choice: Targets
    value: Floats | None = None

    def take(self, rows: Ints | slice) -> "Answers":
        return Answers(self.choice[rows], None if self.value is None else self.value[rows])

    @staticmethod
    def joined(parts: Sequence["Answers"]) -> "Answers":
        values = [part.value for part in parts if part.value is not None]
        choice = np.concatenate([part.choice for part in parts])
        return Answers(choice, np.concatenate(values) if values else None)


class Scorer(NamedTuple):
    """A metric on some rows."""

    metric: Metric
    truth: Targets
    classes: int
    weights: Floats | None = None
    is_asked: Mask | None = (
        None  # [row, class]. Elsewhere a label given is neither right nor wrong.
    )

    def take(self, rows: Ints | slice) -> "Scorer":
        weights = None if self.weights is None else self.weights[rows]
        is_asked = None if self.is_asked is None else self.is_asked[rows]
        return self._replace(truth=self.truth[rows], weights=weights, is_asked=is_asked)

    def answers(self, scores: NDArray[Any], choice: Targets) -> Answers:
        needed = self.metric.needs_probabilities
        return Answers(choice, self.metric.values(scores, self.truth) if needed else None)

    def tallies(self, choice: Targets) -> Tallies:
        choice = choice if self.is_asked is None else choice & self.is_asked
        return Tallies.of(self.truth, choice, self.classes, self.weights)

    def score(self, answers: Answers) -> float:
        if not self.metric.needs_probabilities:
            return float(self.metric.of(self.tallies(answers.choice)))
        assert answers.value is not None
        weights = np.ones(len(self.truth)) if self.weights is None else self.weights
        if self.metric.name == "neg_log_loss":
            return float(safe_divide((answers.value * weights).sum(), weights.sum()))
        rank = np.unique(answers.value, return_inverse=True)[1]
        is_positive = self.truth == self.metric.positive
        sides = (np.bincount(rank, weights * side) for side in (is_positive, ~is_positive))
        return float(area_under_curve(*sides))


def area_under_curve(positives: NDArray[Any], negatives: NDArray[Any]) -> Floats:
    """From each side's rows by rising score, on the last axis. With one side alone it is 0.5."""
    pairs = positives.sum(-1) * negatives.sum(-1)
    in_order = (positives * (negatives.cumsum(-1) - negatives / 2)).sum(-1)
    return np.where(pairs > 0, safe_divide(in_order, pairs), 0.5)


def check_metric(metric: object) -> str:
    if not isinstance(metric, str) or metric not in METRICS:
        raise InputError(f"scoring must be one of {', '.join(METRICS)}; got {metric!r}.")
    return metric
