"""The exact search for the penalty ratio.

With t = log(penalty_ratio), class c scores A_c + U_c t, where A_c is its score at ratio 1 and U_c
the weight of the document's known words that c never saw. That is one line a class, so the
prediction changes only where the top line is overtaken. Between those crossings no metric changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints
from guileless.model.scores import TOLERANCE
from guileless.tuning.metrics import Metric, Tallies

LOWEST_RATIO = 1e-12
_LOWEST = float(np.log(LOWEST_RATIO))
_CELLS_AT_ONCE = 1 << 20


class Crossings(NamedTuple):
    """Predictions at the lowest ratio, and every change from there up to ratio 1, in order."""

    first: Ints
    at: Floats  # log ratio
    row: Ints
    old: Ints
    new: Ints

    def predictions(self, ratio: float) -> Ints:
        passed = np.searchsorted(self.at, np.log(ratio), "right")
        last_change = np.full(len(self.first), -1)
        np.maximum.at(last_change, self.row[:passed], np.arange(passed))
        return np.where(last_change < 0, self.first, np.append(self.new, 0)[last_change])

    @staticmethod
    def joined(parts: Sequence["Crossings"]) -> "Crossings":
        """With the parts' rows end to end."""
        starts = np.cumsum([0, *(len(part.first) for part in parts[:-1])])
        shifted = [p._replace(row=p.row + start) for p, start in zip(parts, starts, strict=True)]
        first, at, row, old, new = map(np.concatenate, zip(*shifted, strict=True))
        by_ratio = np.argsort(at, kind="stable")
        return Crossings(first, *(each[by_ratio] for each in (at, row, old, new)))


def find_crossings(at_one: Floats, unseen: Floats) -> Crossings:
    first, at, row, old, new = _core.find_crossings(at_one, unseen, _LOWEST, TOLERANCE)
    order = np.argsort(at, kind="stable")
    return Crossings(first, at[order], row[order], old[order], new[order])


class Steps(NamedTuple):
    """One fold's score against log ratio: score[i] holds once i changes have passed."""

    at: Floats
    score: Floats


def score_steps(
    metric: Metric,
    start: Tallies,
    at: Floats,
    truth: Ints,
    old: Ints,
    new: Ints,
    weights: Floats | None = None,
) -> Steps:
    """Each change moves a row of class `truth` from prediction `old` to `new`."""
    classes = len(start.actual)
    hits, predicted = start.hits, start.predicted
    scores = [np.atleast_1d(metric.of(start))]
    stride = max(1, _CELLS_AT_ONCE // classes)
    for begin in range(0, len(at), stride):
        part = slice(begin, begin + stride)
        change = np.arange(len(at[part]))
        moved = np.zeros((len(change), classes))
        moved[change, old[part]] = -1
        moved[change, new[part]] = 1
        if weights is not None:
            moved *= weights[part, None]
        gained = np.zeros_like(moved)
        gained[change, truth[part]] = moved[change, truth[part]]
        running = Tallies(hits + gained.cumsum(0), predicted + moved.cumsum(0), start.actual)
        scores.append(metric.of(running))
        hits, predicted = running.hits[-1], running.predicted[-1]
    return Steps(at, np.concatenate(scores))


@dataclass(frozen=True)
class RatioScores:
    """Stretches of log ratio, and each fold's score along each."""

    low: Floats
    high: Floats
    fold_scores: Floats  # [fold, stretch]

    @classmethod
    def of(cls, folds: Sequence[Steps]) -> "RatioScores":
        edges = np.unique(np.concatenate([[_LOWEST, 0], *(fold.at for fold in folds)]))
        wide = np.diff(edges) > 10 * TOLERANCE  # narrower ones are rounding
        low, high = np.append(edges[:-1][wide], 0), np.append(edges[1:][wide], 0)
        middle = (low + high) / 2
        scores = [fold.score[np.searchsorted(fold.at, middle, "right")] for fold in folds]
        return cls(low, high, np.array(scores))

    def stretches(self) -> tuple[Floats, Floats, Floats]:
        """From ratio, to ratio and mean score, with neighbours that score the same joined."""
        mean = self.fold_scores.mean(0)
        starts = np.flatnonzero(np.abs(np.diff(mean, prepend=np.inf)) > 1e-12)
        edges = np.exp(np.append(self.low[starts], 0))
        edges[0] = LOWEST_RATIO
        return edges[:-1], edges[1:], mean[starts]

    def best(self) -> tuple[float, Floats]:
        """The middle of the best stretch, the widest of equals, and the folds' scores there."""
        low, high, mean = self.stretches()
        width = np.where(mean >= mean.max() - 1e-12, np.log(high / low), -1)
        chosen = len(width) - 1 - width[::-1].argmax()
        middle = np.log(low[chosen] * high[chosen]) / 2
        piece = np.searchsorted(self.low, middle, "right") - 1
        # Changes can cancel out exactly at the middle, where their tie could go either way.
        if min(middle - self.low[piece], self.high[piece] - middle) < TOLERANCE:
            middle = (self.low[piece] + self.high[piece]) / 2
        return float(np.exp(middle)), self.fold_scores[:, piece]
