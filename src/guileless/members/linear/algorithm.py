"""`Algorithm`: how one linear member is fitted to a column of the user's, and what it keeps."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from guileless.arrays import Floats, Mask
from guileless.features.sparse import Sparse
from guileless.features.vocabulary import Vocabulary
from guileless.members.linear.descent import Batch, Fitting
from guileless.members.linear.lexicon import Lexicon, VectorisedRows
from guileless.members.linear.one_vs_rest import OneVsRest
from guileless.members.terms import CellWeights, Term


class GramSums(NamedTuple):
    """Sums that belong to character n-grams, where all others belong to words."""

    grams: Vocabulary  # each character n-gram as a word
    sums: Sparse  # [n-gram, column]


class Coefficients(NamedTuple):
    """What one member has learned. Its weights follow from these and the lexicon's counts."""

    sums: Sparse  # [feature, column], of the algorithm's `shape`
    bias: Floats  # for each target, from the first batch's duals
    # What forgotten words had added to the character n-grams that other words still have.
    inherited: GramSums | None = None


class Algorithm(ABC):
    """It has no state. `ALGORITHMS` in `column.py` lists them."""

    name: ClassVar[str]
    reads_bigrams: ClassVar[bool] = False
    counts_labels: ClassVar[bool] = False  # whether it needs the lexicon's `yes_frequency`
    has_bias: ClassVar[bool] = False

    @abstractmethod
    def shape(self, lexicon: Lexicon, problems: OneVsRest) -> tuple[int, int]:
        """The shape (features, columns) of its table of sums."""

    def values(self, matrix: Sparse) -> Sparse:
        """What a row adds to the sums for each feature, from its 1 + log(count)."""
        return matrix

    def before_dropping(
        self, lexicon: Lexicon, coef: Coefficients, keep: Mask, threads: int
    ) -> Coefficients:
        """Made ready to lose every feature but those to `keep`, with no change to their weights."""
        return coef

    @abstractmethod
    def fitting(
        self,
        lexicon: Lexicon,
        vectorised: VectorisedRows,
        batch: Batch,
        earlier: Coefficients | None,
        threads: int,
    ) -> Fitting:
        """The lexicon has counted the batch. `earlier` is None for a first fit."""

    @abstractmethod
    def term(self, lexicon: Lexicon, coef: Coefficients, problems: OneVsRest) -> Term:
        """The member as part of the formula that predicts."""


def cells_of(weights: Sparse, problems: OneVsRest) -> CellWeights:
    weights = problems.by_class(weights)
    return CellWeights(weights.start.astype(np.int32), weights.index, weights.values)
