"""Documents and log-probabilities to scores, and scores to classes and probabilities."""

from typing import NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints
from guileless.model.smoothing import LogProbabilities
from guileless.model.table import Cells, Table

# Scores this close are tied. Rounding, which differs between a sum and a difference of
# tables, then can't decide a prediction.
TOLERANCE = 1e-9


class WordWeights(NamedTuple):
    """What one occurrence of a feature adds to a class's score, idf included."""

    per_class: Floats  # times the feature's factor
    per_cell: Floats

    @classmethod
    def of(cls, table: Table, log_p: LogProbabilities) -> "WordWeights":
        per_cell = log_p.per_cell * table.cell_factor if table.uses_idf else log_p.per_cell
        return cls(log_p.per_class, per_cell)


class WeightedRows:
    """Documents under one weighting, ready to be scored against many tables."""

    def __init__(
        self,
        entries: _core.Rows,
        by_count: Floats,
        scale: Floats | None,
        factor: Floats,
        threads: int,
    ) -> None:
        self._entries, self._by_count, self._scale = entries, by_count, scale
        self._threads = threads
        self._length = entries.feature_sums(by_count, factor, threads)[:, None]

    def evidence(self, cells: Cells, weights: list[WordWeights]) -> Floats:
        """The sum of x_w log P(w | c), less the part all classes share: [table, row, class]."""
        sums = self._entries.class_sums(
            self._by_count,
            cells.start,
            cells.label,
            len(weights[0].per_class),
            [table.per_cell for table in weights],
            self._threads,
        )
        for scores, table in zip(sums, weights, strict=True):
            scores += self._length * table.per_class
        if self._scale is not None:
            sums *= self._scale[:, None]
        return sums

    def total(self, per_feature: Floats) -> Floats:
        sums = self._entries.feature_sums(self._by_count, per_feature, self._threads)
        return sums if self._scale is None else sums * self._scale


def best_class(scores: Floats) -> Ints:
    """The highest score's class; a tie goes to the first, as in scikit-learn."""
    return (scores >= scores.max(axis=-1, keepdims=True) - TOLERANCE).argmax(axis=-1)


def log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
