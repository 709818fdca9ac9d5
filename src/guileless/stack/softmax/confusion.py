"""A confusion matrix: counted batch by batch, scored, and read both ways."""

from collections import Counter
from typing import Any, Literal

import numpy as np

from guileless.arrays import Floats, Ints, Mask
from guileless.errors import InputError
from guileless.model.model import Model
from guileless.schema import Baselines, ConfusedPair, Confusion, Interval
from guileless.stack.tally import class_scores
from guileless.tuning.bootstrap import interval_of_answers, interval_of_confusion
from guileless.tuning.metrics import LEAST_LOG_PROBABILITY, Answers, Metric, Scorer, Tallies

_PAIRS = 12
_ONE_WAY = 3  # a pair is alike unless it has over this many errors one way for each the other way


class ConfusionCounts:
    """The softmax head's `Tally`: the rows for each pair of a true and a predicted class."""

    metrics: tuple[str, ...] = ("accuracy", "balanced_accuracy", "f1_macro")

    def __init__(self) -> None:
        self.rows = 0
        self._pairs: Counter[int] = Counter()
        # Only under a metric of probabilities, which needs every row's.
        self._truth: list[Ints] = []
        self._answers: list[Answers] = []

    def add(self, truth: Ints, answers: Answers) -> None:
        pairs, counts = np.unique(truth.astype(np.int64) << 32 | answers.choice, return_counts=True)
        self._pairs.update(dict(zip(pairs.tolist(), counts.tolist(), strict=True)))
        self.rows += len(truth)
        if answers.value is not None:
            self._truth.append(truth)
            self._answers.append(answers)

    def confusion(self, classes: int) -> Ints:
        confusion = np.zeros((classes, classes), np.int64)
        for pair, count in self._pairs.items():
            confusion[divmod(pair, 1 << 32)] = count
        return confusion

    def tallies(self, classes: int) -> Tallies:
        return Tallies.of_confusion(self.confusion(classes))

    def score(self, metric: Metric, classes: int) -> float:
        if metric.needs_probabilities:
            return self._scorer(metric, classes).score(Answers.joined(self._answers))
        return float(metric.of(self.tallies(classes)))

    def interval(self, metric: Metric, classes: int) -> Interval:
        if metric.needs_probabilities:
            scorer, answers = self._scorer(metric, classes), Answers.joined(self._answers)
            low, high = interval_of_answers(scorer, answers)
        else:
            low, high = interval_of_confusion(metric, self.confusion(classes))
        return Interval(score=self.score(metric, classes), low=low, high=high)

    def check(self, labels: list[Any]) -> None:
        if len(present := np.flatnonzero(self.tallies(len(labels)).actual)) == 1:
            raise InputError(
                f"Every test row has the label {labels[present[0]]!r}, and a score needs two "
                "classes. Use predict to see how these rows are classed."
            )

    def breakdown(
        self, metric: Metric, model: Model, labels: list[Any], class_rows: Ints
    ) -> dict[str, Any]:
        confusion = self.confusion(len(labels))
        tallies = Tallies.of_confusion(confusion)
        return {
            "baselines": _baselines(metric, tallies.actual, class_rows),
            "per_class": class_scores(tallies, _errors(confusion), labels),
            "confusion": Confusion(labels=labels, counts=confusion.tolist()),
            "confused_pairs": confused_pairs(confusion, labels),
        }

    def _scorer(self, metric: Metric, classes: int) -> Scorer:
        return Scorer(metric, np.concatenate(self._truth), classes)


def _baselines(metric: Metric, actual: Ints, class_rows: Ints) -> Baselines:
    """What guessing scores, from the tallies to expect of it."""
    trained = np.pad(class_rows, (0, len(actual) - len(class_rows))).astype(float)

    def guessing(odds: Floats) -> float:
        chance = odds / odds.sum()
        if metric.name == "roc_auc":
            return 0.5
        if metric.name == "neg_log_loss":
            log_p = np.log(np.maximum(chance, np.exp(LEAST_LOG_PROBABILITY)))
            return float(actual @ log_p / actual.sum())
        value = float(metric.of(Tallies(actual * chance, actual.sum() * chance, actual)))
        return round(value, 12) + 0.0  # an exact 0 for Matthews' coefficient

    return Baselines(
        largest_class=guessing((np.arange(len(trained)) == trained.argmax()).astype(float)),
        class_share=guessing(trained),
        uniform=guessing(np.sign(trained)),
        untuned=None,
    )


def _errors(confusion: Ints) -> Ints:
    errors = confusion.copy()
    np.fill_diagonal(errors, 0)
    return errors


def sinks(confusion: Ints) -> Mask:
    """Classes that collect errors because they are predicted too often.

    Such a class is predicted well above its true count, beyond chance, and takes far more of
    the errors than its turn, from more than one class where there are several. Two classes that
    are alike leave no room for one.
    """
    errors = _errors(confusion)
    gained, lost, actual = errors.sum(0), errors.sum(1), confusion.sum(1)
    excess = gained - lost
    # Chance counts twice: the training rows tilt a model about as much as these rows vary.
    too_often = (excess >= 0.2 * actual) & (excess > 3 * np.sqrt(2 * (gained + lost)))
    if len(confusion) == 2:
        return too_often & (gained > _ONE_WAY * lost)
    collects = gained >= 2 / len(confusion) * errors.sum()
    return too_often & collects & (errors.max(0) <= 0.8 * gained)


def confused_pairs(confusion: Ints, labels: list[Any]) -> list[ConfusedPair]:
    """The pairs with most errors between them, each named in its busier direction."""
    errors, is_sink, actual = _errors(confusion), sinks(confusion), confusion.sum(1)
    truth, prediction = np.nonzero(errors)
    forth, back = errors[truth, prediction], errors[prediction, truth]
    leads = np.flatnonzero((forth > back) | ((forth == back) & (truth < prediction)))
    pairs = []
    for i in leads[np.argsort(-(forth + back)[leads], kind="stable")[:_PAIRS]]:
        kind: Literal["alike", "over-predicted", "one-way"] = "one-way"
        # Shares, not rows: a large class sends many rows everywhere.
        if _ONE_WAY * back[i] * actual[truth[i]] >= forth[i] * actual[prediction[i]] and back[i]:
            kind = "alike"
        elif is_sink[prediction[i]]:
            kind = "over-predicted"
        pairs.append(
            ConfusedPair(
                label=labels[truth[i]],
                taken_for=labels[prediction[i]],
                rows=int(forth[i]),
                share=float(forth[i] / actual[truth[i]]),
                reverse_rows=int(back[i]),
                kind=kind,
            )
        )
    return pairs
