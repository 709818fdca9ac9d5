"""A confusion matrix read both ways."""

from typing import Any, Literal

import numpy as np

from guileless.arrays import Ints, Mask
from guileless.schema import ClassScores, ConfusedPair
from guileless.tuning.metrics import Tallies, share

_PAIRS = 12
_ONE_WAY = 3  # a pair is alike unless it has over this many errors one way for each the other way


def _errors(confusion: Ints) -> Ints:
    errors = confusion.copy()
    np.fill_diagonal(errors, 0)
    return errors


def per_class(confusion: Ints, labels: list[Any]) -> list[ClassScores]:
    tallies, errors = Tallies.of_confusion(confusion), _errors(confusion)
    precision, recall, f1 = tallies.precision, tallies.recall, tallies.f1
    taken_for, really = errors.argmax(1), errors.argmax(0)
    taken_for_share = share(errors.max(1), tallies.actual)
    really_share = share(errors.max(0), tallies.predicted)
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
