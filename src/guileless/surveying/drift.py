"""Checks that new rows are still like those the model was trained on, and their new words."""

from collections import Counter
from statistics import NormalDist

import numpy as np

from guileless.arrays import Floats, Mask
from guileless.features.texts import Texts
from guileless.model.familiarity import Familiarity, usual_share
from guileless.model.model import Model
from guileless.phrases import listing
from guileless.schema import Finding, NewWord
from guileless.tuning.distributions import wilson_bound

DRIFT_CODES = ("unfamiliar-texts", "accuracy-fell")  # those that fail a check
CODES = (*DRIFT_CODES, "labels-not-random")

_FALSE_ALARMS = 0.01
# With rows enough any difference is significant, so it must also be worth an alarm.
_TIMES_THE_USUAL = 2
_WORTH_OF_ACCURACY = 0.05
_ADVICE = "Label some of these rows (predict --pick chooses them), and train again."
_LISTED = 20
_LEAST_ROWS = 2
_REMEMBERED = 100_000  # the commonest so far; a file has no end of rare ones


def _z(checks: int = 1) -> float:
    return NormalDist().inv_cdf(1 - _FALSE_ALARMS / checks)


def unfamiliar_texts(
    unfamiliar: Mask, scale: Familiarity, held_out_rows: int, checks: int
) -> Finding | None:
    """`checks` is how many groups are being looked at, any of which could raise a false alarm."""
    usual, share = usual_share(scale), float(unfamiliar.mean())
    allowed = max(_TIMES_THE_USUAL * usual, float(wilson_bound(usual, held_out_rows, _z())))
    # Wilson's bound is too bold for a handful of rows, unless half a row is taken off.
    if wilson_bound(max(0, share - 0.5 / len(unfamiliar)), len(unfamiliar), -_z(checks)) <= allowed:
        return None
    return Finding(
        code="unfamiliar-texts",
        message=f"{share:.0%} of the texts are unlike those in training, where {usual:.0%} is "
        "usual. Without labels, their shares can't be trusted.",
        advice=f"predict --min-familiarity 0.05 withholds them. {_ADVICE}",
        evidence={"share": share, "usual": usual},
    )


def drift_in_groups(groups: list[str]) -> Finding | None:
    """For drift that the file as a whole is too large to show."""
    if not groups:
        return None
    return Finding(
        code="unfamiliar-texts",
        message=f"Many texts are unlike those in training, in {listing(groups)}.",
        advice=f"predict --min-familiarity 0.05 withholds them. {_ADVICE}",
        evidence={"groups": groups},
    )


def accuracy_fell(right: Mask, expected: float) -> Finding | None:
    if not len(right) or wilson_bound(right.mean(), len(right), _z()) >= (
        expected - _WORTH_OF_ACCURACY
    ):
        return None
    return Finding(
        code="accuracy-fell",
        message=f"The model gets {right.mean():.0%} of the {len(right):,} labelled rows right, "
        f"against {expected:.0%} of held-out training rows.",
        advice=_ADVICE,
        evidence={"accuracy": float(right.mean()), "expected": expected, "rows": len(right)},
    )


def labels_not_random(confidence: Floats, is_labelled: Mask) -> Finding | None:
    """Rows that were picked for labelling, or left to a person, are the least sure ones."""
    some, rest = confidence[is_labelled], confidence[~is_labelled]
    if len(some) == 0 or len(rest) == 0:
        return None
    noise = confidence.std() * np.sqrt(1 / len(some) + 1 / len(rest))
    if abs(some.mean() - rest.mean()) <= _z(100) * noise + 1e-9:
        return None
    return Finding(
        code="labels-not-random",
        message=f"The labelled rows don't look like a random sample: the model's confidence "
        f"averages {some.mean():.2f} on them and {rest.mean():.2f} on the rest.",
        advice="The shares and their intervals hold only for labels on rows drawn at random.",
        evidence={"labelled": float(some.mean()), "others": float(rest.mean())},
    )


class NewWords:
    """Counts the words that a model never met, batch by batch."""

    def __init__(self, model: Model, threads: int) -> None:
        self._tokenizer, self._known = model.tokenizer, model.counts.vocabulary.up_to(1)
        self._threads = threads
        self._rows: Counter[str] = Counter()

    def add(self, texts: Texts) -> None:
        words, encoded, _ = self._tokenizer.learn(texts, 1, self._threads)
        new = np.flatnonzero(self._known.union(words)[2] >= len(self._known))
        rows = np.bincount(encoded.feature, minlength=len(words))[new]
        self._rows.update(dict(zip(words.names(new), rows.tolist(), strict=True)))
        if len(self._rows) > 2 * _REMEMBERED:
            self._rows = Counter(dict(self._rows.most_common(_REMEMBERED)))

    def commonest(self) -> list[NewWord]:
        """Numbers and signs are always new, and say nothing."""
        found = [
            (-rows, word)
            for word, rows in self._rows.items()
            if rows >= _LEAST_ROWS and any(map(str.isalpha, word))
        ]
        return [NewWord(word=word, rows=-rows) for rows, word in sorted(found)[:_LISTED]]
