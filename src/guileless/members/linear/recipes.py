"""What each member makes of a row, for descent and for prediction.

A member's sums are [feature, target]: over the training rows, value x dual / length. Its weights
are those sums times a gain that comes from the lexicon's counts, such as the squared idf. Late
rows have a second set of columns, which count only as far as each feature gives.

The idf and the vocabulary take no account of labels, and the folds share those of all the rows.
Whatever does take account of labels, such as NBSVM's ratios, comes from a fold's own rows.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints, Mask, Singles
from guileless.features.sparse import Sparse
from guileless.features.vocabulary import Vocabulary
from guileless.members.linear.descent import Descent, Design, Fitting, Lesson
from guileless.members.linear.lexicon import FeatureRows, Lexicon
from guileless.members.linear.targets import Questions
from guileless.members.terms import CellWeights, Length, Spelling, Term


class GramSums(NamedTuple):
    grams: Vocabulary  # each character n-gram as a word
    sums: Sparse  # [n-gram, column]


class Ledger(NamedTuple):
    """What one member has learned."""

    sums: Sparse
    bias: Floats  # from the first lesson's duals
    # What forgotten words had added to the character n-grams that other words still have.
    inherited: GramSums | None = None


class Recipe(ABC):
    name: ClassVar[str]
    reads_bigrams: ClassVar[bool] = False
    counts_labels: ClassVar[bool] = False  # whether it needs the lexicon's `yes_holders`
    has_bias: ClassVar[bool] = False

    @abstractmethod
    def shape(self, lexicon: Lexicon, questions: Questions) -> tuple[int, int]:
        """Of its sums."""

    def values(self, matrix: Sparse) -> Sparse:
        return matrix

    def before_dropping(self, lexicon: Lexicon, ledger: Ledger, keep: Mask, threads: int) -> Ledger:
        """Made ready to lose every feature but those to `keep`, with no change to their weights."""
        return ledger

    @abstractmethod
    def fitting(
        self,
        lexicon: Lexicon,
        batch: FeatureRows,
        lesson: Lesson,
        earlier: Ledger | None,
        threads: int,
    ) -> Fitting:
        """The lexicon has counted the batch."""

    @abstractmethod
    def term(self, lexicon: Lexicon, ledger: Ledger, questions: Questions) -> Term: ...


class Svm(Recipe):
    cost: ClassVar[float]  # C
    has_bias = True

    def shape(self, lexicon: Lexicon, questions: Questions) -> tuple[int, int]:
        return len(lexicon) if self.reads_bigrams else lexicon.words, 2 * questions.targets

    @abstractmethod
    def design(
        self, lexicon: Lexicon, batch: FeatureRows, lesson: Lesson, threads: int
    ) -> Design: ...

    @abstractmethod
    def weights(self, lexicon: Lexicon, ledger: Ledger, threads: int) -> Sparse: ...

    def fitting(
        self,
        lexicon: Lexicon,
        batch: FeatureRows,
        lesson: Lesson,
        earlier: Ledger | None,
        threads: int,
    ) -> Fitting:
        design, base = self.design(lexicon, batch, lesson, threads), None
        if earlier is not None:
            base = design.matrix.times(self.weights(lexicon, earlier, threads), threads).dense()
            base *= design.scale[:, None]
            base += earlier.bias
        return Descent(design, self.cost, lesson, base)


class WordSvm(Svm):
    """Words and bigrams: (1 + log(count)) x idf, at unit length."""

    name, cost, reads_bigrams = "word SVM", 1.0, True

    def design(self, lexicon: Lexicon, batch: FeatureRows, lesson: Lesson, threads: int) -> Design:
        gain, matrix = lexicon.idf(lexicon.holders) ** 2, batch.matrix
        squares = matrix.squared_lengths(gain, threads)
        known = matrix.squared_lengths(np.ones_like(gain), threads)
        own = np.maximum(batch.squares - known, 0) * lexicon.idf(0) ** 2
        scale = _unit_scale(squares + own)
        if lesson.is_late:
            gain *= lexicon.give(lexicon.holders)
            squares = matrix.squared_lengths(gain, threads)
        return Design(
            matrix,
            None,
            scale,
            squares,
            batch.first_prunable,
            lambda cost, _: (gain, np.tile(own, (len(cost), 1))),
        )

    def weights(self, lexicon: Lexicon, ledger: Ledger, threads: int) -> Sparse:
        sums = _with_late(ledger.sums, lexicon.give(lexicon.holders), threads)
        return sums.scaled(lexicon.idf(lexicon.holders) ** 2)

    def term(self, lexicon: Lexicon, ledger: Ledger, questions: Questions) -> Term:
        length = Length(lexicon.idf(lexicon.holders) ** 2, float(lexicon.idf(0) ** 2))
        cells = cells_of(self.weights(lexicon, ledger, 1), questions)
        return Term(
            lexicon.space, (1, lexicon.space.vocabulary.longest), "log", cells, length=length
        )


class CharacterSvm(Svm):
    """The sum over a row's words of (1 + log(count)) x the idf of each of the word's n-grams.

    The length is taken as if no two words shared an n-gram. All is then a sum over words, so a
    known word needs no cutting to predict, and no row's n-grams are ever stored.
    """

    name, cost = "character SVM", 0.5

    def design(self, lexicon: Lexicon, batch: FeatureRows, lesson: Lesson, threads: int) -> Design:
        ids = np.arange(len(lexicon), dtype=np.int32)
        matrix = batch.matrix.renumbered(np.where(ids < lexicon.words, ids, -1), lexicon.words)
        _, of_words, holders, idf = lexicon.grams
        lengths = matrix.squared_lengths(of_words.squared_lengths(idf**2, threads), threads)
        # N-grams that the same words have move as one, and most belong to a single word.
        kind = of_words.core.column_kinds()
        of_grams = idf**2 * lexicon.give(holders) if lesson.is_late else idf**2
        gain = np.bincount(kind, of_grams).astype(np.float32)
        is_first = np.diff(np.maximum.accumulate(kind), prepend=-1) > 0
        parts = of_words.renumbered(np.where(is_first, kind, -1), len(gain))
        return Design(
            matrix,
            parts,
            _unit_scale(lengths),
            matrix.squared_lengths(gain, threads, parts),
            lexicon.words,
            lambda cost, _: (gain, np.zeros_like(cost)),
        )

    def weights(self, lexicon: Lexicon, ledger: Ledger, threads: int) -> Sparse:
        return lexicon.grams.of_words.times(self._gram_weights(lexicon, ledger, threads), threads)

    def term(self, lexicon: Lexicon, ledger: Ledger, questions: Questions) -> Term:
        grams, of_words, _, idf = lexicon.grams
        weights = self._gram_weights(lexicon, ledger, 1)
        of_grams = Length(idf**2, float(lexicon.idf(0) ** 2))
        # A term's arrays cover its whole vocabulary, bigrams and all.
        padded = of_words.padded(len(lexicon))
        return Term(
            lexicon.space,
            (1, 1),
            "log",
            cells_of(padded.times(weights, 1), questions),
            length=Length(padded.squared_lengths(idf**2, 1), 0),
            spelling=Spelling(grams, cells_of(weights, questions), of_grams),
        )

    def before_dropping(self, lexicon: Lexicon, ledger: Ledger, keep: Mask, threads: int) -> Ledger:
        """Words share n-grams, and their sums balance each other there, so those must stay.

        Without this, forgetting half of the rows cost up to 0.07 of macro-F1 on held-out ones.
        """
        gone = np.flatnonzero(~keep[: lexicon.words])
        if len(gone) == 0:
            return ledger
        grams, of_words, _, _ = lexicon.grams
        sums = of_words.take(gone).transposed().times(ledger.sums.take(gone), threads)
        if ledger.inherited is not None:
            sums = sums.plus(_aligned(ledger.inherited, grams), threads)
        is_shared = of_words.take(np.flatnonzero(keep[: lexicon.words])).column_sums() > 0
        shared, former = grams.select(is_shared & (sums.sizes > 0), sort=True)
        return ledger._replace(inherited=GramSums(shared, sums.take(former)))

    def _gram_weights(self, lexicon: Lexicon, ledger: Ledger, threads: int) -> Sparse:
        grams, of_words, holders, idf = lexicon.grams
        of_grams = of_words.transposed().scaled(idf**2).times(ledger.sums, threads)
        if ledger.inherited is not None:
            of_grams = of_grams.plus(_aligned(ledger.inherited, grams).scaled(idf**2), threads)
        return _with_late(of_grams, lexicon.give(holders), threads)


class NbSvm(Svm):
    """Present words and bigrams, times their log-count ratio (Wang and Manning, 2012).

    The length is the root of their number, so that every class shares it.
    """

    name, cost, reads_bigrams, counts_labels = "NBSVM", 0.5, True, True
    smoothing = 0.25

    def values(self, matrix: Sparse) -> Sparse:
        return matrix.ones

    def design(self, lexicon: Lexicon, batch: FeatureRows, lesson: Lesson, threads: int) -> Design:
        matrix = batch.matrix.ones
        known = matrix.sizes.astype(np.float32)
        log_of = self._log(np.arange(len(matrix) + 2))

        def of_folds(cost: Singles, _: Ints) -> tuple[Singles, Singles]:
            yes, no = (np.where(side, known, 0).sum(1, float) for side in (cost > 0, cost < 0))
            offset = self._offset(yes, no, lexicon)
            gain = _core.squared_ratios(batch.by_feature.core, cost, log_of, offset)
            return gain, own(cost, offset)

        def of_lexicon(cost: Singles, targets: Ints) -> tuple[Singles, Singles]:
            yes = by_target.take(targets).transposed().dense()
            offset = offsets[targets]
            gain = self._gain(yes, lexicon.holders[:, None], offset)
            if lesson.is_late:
                gain *= lexicon.give(lexicon.holders)[:, None]
            return gain, own(cost, offset)

        def own(cost: Singles, offset: Singles) -> Singles:
            ratio = np.sign(cost) * (log_of[1] - log_of[0]) - offset[:, None]
            return ratio**2 * (batch.sizes - known)

        if not lesson.folds:
            by_target, offsets = self._yes_holders(lexicon).transposed(), self._offsets(lexicon)
        gains = of_folds if lesson.folds else of_lexicon
        return Design(matrix, None, _unit_scale(batch.sizes), None, batch.first_prunable, gains)

    def weights(self, lexicon: Lexicon, ledger: Ledger, threads: int) -> Sparse:
        yes_holders, offsets = self._yes_holders(lexicon), self._offsets(lexicon)
        sums = _with_late(ledger.sums, lexicon.give(lexicon.holders), threads)
        weights = sums.values.copy()
        stride = max(1, (1 << 19) // sums.columns)
        for first in range(0, len(sums), stride):
            part = sums.part(first, first + stride)
            rows = np.repeat(np.arange(len(part)), part.sizes)
            yes = yes_holders.part(first, first + stride).dense()[rows, part.index]
            gain = self._gain(yes, lexicon.holders[first:][rows], offsets[part.index])
            weights[sums.start[first] :][: len(gain)] *= gain
        return replace(sums, value=weights)

    def term(self, lexicon: Lexicon, ledger: Ledger, questions: Questions) -> Term:
        cells = cells_of(self.weights(lexicon, ledger, 1), questions)
        return Term(
            lexicon.space,
            (1, lexicon.space.vocabulary.longest),
            "binary",
            cells,
            length=Length(None, 1),
        )

    def _log(self, rows: Any) -> Singles:
        return np.log(np.add(rows, self.smoothing, dtype=np.float32))

    def _gain(self, yes: Singles, holders: Ints, offset: Singles) -> Singles:
        no = holders.astype(np.float32) - yes
        return (self._log(yes) - self._log(no) - offset) ** 2

    def _offset(self, yes: Floats, no: Floats, lexicon: Lexicon) -> Singles:
        """Of the two sides' smoothed totals."""
        added = self.smoothing * max(1, len(lexicon))
        return np.log((yes + added) / (no + added)).astype(np.float32)

    def _offsets(self, lexicon: Lexicon) -> Singles:
        yes = self._yes_holders(lexicon).column_sums()
        return self._offset(yes, lexicon.holders.sum(dtype=float) - yes, lexicon)

    def _yes_holders(self, lexicon: Lexicon) -> Sparse:
        assert lexicon.yes_holders is not None
        return lexicon.yes_holders


def cells_of(weights: Sparse, questions: Questions) -> CellWeights:
    weights = questions.by_class(weights)
    return CellWeights(weights.start.astype(np.int32), weights.index, weights.values)


def _aligned(own: GramSums, grams: Vocabulary) -> Sparse:
    """The sums with a row for each of these n-grams."""
    united, _, places = grams.union(own.grams)
    source = np.full(len(united), -1)
    source[places] = np.arange(len(places))
    return own.sums.take(source[: len(grams)])


def _with_late(sums: Sparse, give: Singles, threads: int) -> Sparse:
    """The two sets of columns as one."""
    targets = sums.columns // 2
    if sums.index.max(initial=0) < targets:
        return replace(sums, columns=targets)
    ids = np.append(np.arange(targets), np.full(targets, -1)).astype(np.int32)
    late = sums.renumbered(np.roll(ids, targets), targets).scaled(give)
    return sums.renumbered(ids, targets).plus(late, threads)


def _unit_scale(squares: Singles) -> Singles:
    return np.reciprocal(np.sqrt(np.where(squares > 0, squares, np.float32(1))))
