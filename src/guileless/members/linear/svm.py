"""The three SVMs: what each makes of a row, for descent and for prediction.

A member's sums are [feature, target]: over the training rows, value x dual / length. Its weights
are those sums times a gain that comes from the lexicon's counts, such as the squared idf. Updates
have a second set of columns, which are multiplied by each feature's damping.

The idf and the vocabulary take no account of labels, and the folds share those of all the rows.
Whatever does take account of labels, such as NBSVM's ratios, comes from a fold's own rows.
"""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints, Mask, Singles
from guileless.features.sparse import Sparse
from guileless.features.vocabulary import Vocabulary
from guileless.members.linear.algorithm import Algorithm, Coefficients, GramSums, cells_of
from guileless.members.linear.descent import Batch, Descent, Design
from guileless.members.linear.lexicon import Lexicon, VectorisedRows
from guileless.members.linear.one_vs_rest import OneVsRest
from guileless.members.terms import Length, Spelling, Term


class Svm(Algorithm):
    """A one-vs-rest linear SVM. A subclass says how a row becomes a vector."""

    # C. It is higher than suits a member alone, since the stack averages out what each overfits.
    # The values were chosen on splits of fifteen corpora's training rows.
    cost: ClassVar[float]
    multilabel_cost: ClassVar[float] = 0.5  # Overlapping labels are noisier, and want less.
    has_bias = True

    def shape(self, lexicon: Lexicon, problems: OneVsRest) -> tuple[int, int]:
        return len(lexicon) if self.reads_bigrams else lexicon.words, 2 * problems.targets

    @abstractmethod
    def design(
        self, lexicon: Lexicon, vectorised: VectorisedRows, batch: Batch, threads: int
    ) -> Design: ...

    @abstractmethod
    def weights(self, lexicon: Lexicon, coef: Coefficients, threads: int) -> Sparse: ...

    def fitting(
        self,
        lexicon: Lexicon,
        vectorised: VectorisedRows,
        batch: Batch,
        earlier: Coefficients | None,
        threads: int,
    ) -> Descent:
        design, base = self.design(lexicon, vectorised, batch, threads), None
        if earlier is not None:
            base = design.matrix.times(self.weights(lexicon, earlier, threads), threads).dense()
            base *= design.scale[:, None]
            base += earlier.bias
        cost = self.multilabel_cost if batch.problems.overlap else self.cost
        return Descent(design, cost, batch, base)


class WordSvm(Svm):
    """Words and bigrams: (1 + log(count)) x idf, at unit length."""

    name, cost, reads_bigrams = "word SVM", 2.0, True
    multilabel_cost = 1.0

    def design(
        self, lexicon: Lexicon, vectorised: VectorisedRows, batch: Batch, threads: int
    ) -> Design:
        gain = batch.once("idf", lambda: lexicon.idf(lexicon.document_frequency) ** 2)
        matrix = vectorised.matrix
        squares = matrix.squared_lengths(gain, threads)
        known = matrix.squared_lengths(np.ones_like(gain), threads)
        own = np.maximum(vectorised.squares - known, 0) * lexicon.idf(0) ** 2
        scale = _unit_scale(squares + own)
        if batch.is_update:
            gain = gain * lexicon.damping(lexicon.document_frequency)
            squares = matrix.squared_lengths(gain, threads)
        return Design(
            matrix,
            None,
            scale,
            squares,
            vectorised.first_prunable,
            lambda cost, _: (gain, np.tile(own, (len(cost), 1))),
        )

    def weights(self, lexicon: Lexicon, coef: Coefficients, threads: int) -> Sparse:
        sums = _with_updates(coef.sums, lexicon.damping(lexicon.document_frequency), threads)
        return sums.scaled(lexicon.idf(lexicon.document_frequency) ** 2)

    def term(self, lexicon: Lexicon, coef: Coefficients, problems: OneVsRest) -> Term:
        length = Length(lexicon.idf(lexicon.document_frequency) ** 2, float(lexicon.idf(0) ** 2))
        cells = cells_of(self.weights(lexicon, coef, 1), problems)
        return Term(
            lexicon.space, (1, lexicon.space.vocabulary.longest), "log", cells, length=length
        )


class CharacterSvm(Svm):
    """The sum over a row's words of (1 + log(count)) x the idf of each of the word's n-grams.

    The length is taken as if no two words shared an n-gram. All is then a sum over words, so a
    known word needs no cutting to predict, and no row's n-grams are ever stored.
    """

    name, cost = "character SVM", 0.5

    def design(
        self, lexicon: Lexicon, vectorised: VectorisedRows, batch: Batch, threads: int
    ) -> Design:
        ids = np.arange(len(lexicon), dtype=np.int32)
        matrix = vectorised.matrix.renumbered(np.where(ids < lexicon.words, ids, -1), lexicon.words)
        of_words, parts, gain = batch.once("grams", lambda: _merged_grams(lexicon, batch, threads))
        lengths = matrix.squared_lengths(of_words, threads)
        return Design(
            matrix,
            parts,
            _unit_scale(lengths),
            matrix.squared_lengths(gain, threads, parts),
            lexicon.words,
            lambda cost, _: (gain, np.zeros_like(cost)),
        )

    def weights(self, lexicon: Lexicon, coef: Coefficients, threads: int) -> Sparse:
        return lexicon.grams.of_words.times(self._gram_weights(lexicon, coef, threads), threads)

    def term(self, lexicon: Lexicon, coef: Coefficients, problems: OneVsRest) -> Term:
        grams, of_words, _, idf = lexicon.grams
        weights = self._gram_weights(lexicon, coef, 1)
        of_grams = Length(idf**2, float(lexicon.idf(0) ** 2))
        # A term's arrays cover its whole vocabulary, bigrams and all.
        padded = of_words.padded(len(lexicon))
        return Term(
            lexicon.space,
            (1, 1),
            "log",
            cells_of(padded.times(weights, 1), problems),
            length=Length(padded.squared_lengths(idf**2, 1), 0),
            spelling=Spelling(grams, cells_of(weights, problems), of_grams),
        )

    def before_dropping(
        self, lexicon: Lexicon, coef: Coefficients, keep: Mask, threads: int
    ) -> Coefficients:
        """Words share n-grams, and their sums balance each other there, so those must stay.

        Without this, forgetting half of the rows cost up to 0.07 of macro-F1 on held-out ones.
        """
        gone = np.flatnonzero(~keep[: lexicon.words])
        if len(gone) == 0:
            return coef
        grams, of_words, _, _ = lexicon.grams
        sums = of_words.take(gone).transposed().times(coef.sums.take(gone), threads)
        if coef.inherited is not None:
            sums = sums.plus(_aligned(coef.inherited, grams), threads)
        is_shared = of_words.take(np.flatnonzero(keep[: lexicon.words])).column_sums() > 0
        shared, former = grams.select(is_shared & (sums.sizes > 0), sort=True)
        return coef._replace(inherited=GramSums(shared, sums.take(former)))

    def _gram_weights(self, lexicon: Lexicon, coef: Coefficients, threads: int) -> Sparse:
        grams, of_words, document_frequency, idf = lexicon.grams
        of_grams = of_words.transposed().scaled(idf**2).times(coef.sums, threads)
        if coef.inherited is not None:
            of_grams = of_grams.plus(_aligned(coef.inherited, grams).scaled(idf**2), threads)
        return _with_updates(of_grams, lexicon.damping(document_frequency), threads)


class NbSvm(Svm):
    """Present words and bigrams, times their log-count ratio (Wang and Manning, 2012).

    The length is the root of their number, so that every class shares it.
    """

    name, cost, reads_bigrams, counts_labels = "NBSVM", 2.0, True, True
    smoothing = 0.25

    def values(self, matrix: Sparse) -> Sparse:
        return matrix.ones

    def design(
        self, lexicon: Lexicon, vectorised: VectorisedRows, batch: Batch, threads: int
    ) -> Design:
        matrix = vectorised.matrix.ones
        known = matrix.sizes.astype(np.float32)
        log_of = self._log(np.arange(len(matrix) + 2))

        def of_folds(cost: Singles, _: Ints) -> tuple[Singles, Singles]:
            yes, no = (np.where(side, known, 0).sum(1, float) for side in (cost > 0, cost < 0))
            offset = self._offset(yes, no, lexicon)
            gain = _core.squared_ratios(vectorised.by_feature.core, cost, log_of, offset)
            return gain, own(cost, offset)

        def of_lexicon(cost: Singles, targets: Ints) -> tuple[Singles, Singles]:
            gain = batch.once(targets.tobytes(), lambda: squared_ratios(targets))
            return gain, own(cost, offsets[targets])

        def squared_ratios(targets: Ints) -> Singles:
            yes = by_target.take(targets).transposed().dense()
            gain = self._gain(yes, lexicon.document_frequency[:, None], offsets[targets])
            if batch.is_update:
                gain *= lexicon.damping(lexicon.document_frequency)[:, None]
            return gain

        def own(cost: Singles, offset: Singles) -> Singles:
            ratio = np.sign(cost) * (log_of[1] - log_of[0]) - offset[:, None]
            return ratio**2 * (vectorised.sizes - known)

        if not batch.folds:
            by_target = batch.once("yes", self._yes_frequency(lexicon).transposed)
            offsets = batch.once("offsets", lambda: self._offsets(lexicon))
        gains = of_folds if batch.folds else of_lexicon
        return Design(
            matrix, None, _unit_scale(vectorised.sizes), None, vectorised.first_prunable, gains
        )

    def weights(self, lexicon: Lexicon, coef: Coefficients, threads: int) -> Sparse:
        yes_frequency, offsets = self._yes_frequency(lexicon), self._offsets(lexicon)
        sums = _with_updates(coef.sums, lexicon.damping(lexicon.document_frequency), threads)
        weights = sums.values.copy()
        stride = max(1, (1 << 19) // sums.columns)
        for first in range(0, len(sums), stride):
            part = sums.part(first, first + stride)
            rows = np.repeat(np.arange(len(part)), part.sizes)
            yes = yes_frequency.part(first, first + stride).dense()[rows, part.index]
            gain = self._gain(yes, lexicon.document_frequency[first:][rows], offsets[part.index])
            weights[sums.start[first] :][: len(gain)] *= gain
        return replace(sums, value=weights)

    def term(self, lexicon: Lexicon, coef: Coefficients, problems: OneVsRest) -> Term:
        cells = cells_of(self.weights(lexicon, coef, 1), problems)
        return Term(
            lexicon.space,
            (1, lexicon.space.vocabulary.longest),
            "binary",
            cells,
            length=Length(None, 1),
        )

    def _log(self, rows: Any) -> Singles:
        return np.log(np.add(rows, self.smoothing, dtype=np.float32))

    def _gain(self, yes: Singles, document_frequency: Ints, offset: Singles) -> Singles:
        no = document_frequency.astype(np.float32) - yes
        return (self._log(yes) - self._log(no) - offset) ** 2

    def _offset(self, yes: Floats, no: Floats, lexicon: Lexicon) -> Singles:
        """Of the two sides' smoothed totals."""
        added = self.smoothing * max(1, len(lexicon))
        return np.log((yes + added) / (no + added)).astype(np.float32)

    def _offsets(self, lexicon: Lexicon) -> Singles:
        yes = self._yes_frequency(lexicon).column_sums()
        return self._offset(yes, lexicon.document_frequency.sum(dtype=float) - yes, lexicon)

    def _yes_frequency(self, lexicon: Lexicon) -> Sparse:
        assert lexicon.yes_frequency is not None
        return lexicon.yes_frequency


def _merged_grams(lexicon: Lexicon, batch: Batch, threads: int) -> tuple[Singles, Sparse, Singles]:
    """Each word's squared length, its [word, kind of n-gram] parts, and each kind's gain.

    N-grams that the same words have move as one, and most belong to a single word.
    """
    _, of_words, document_frequency, idf = lexicon.grams
    kind = of_words.core.column_kinds()
    of_grams = idf**2 * lexicon.damping(document_frequency) if batch.is_update else idf**2
    gain = np.bincount(kind, of_grams).astype(np.float32)
    is_first = np.diff(np.maximum.accumulate(kind), prepend=-1) > 0
    parts = of_words.renumbered(np.where(is_first, kind, -1), len(gain))
    return of_words.squared_lengths(idf**2, threads), parts, gain


def _aligned(own: GramSums, grams: Vocabulary) -> Sparse:
    """The sums with a row for each of these n-grams."""
    united, _, places = grams.union(own.grams)
    source = np.full(len(united), -1)
    source[places] = np.arange(len(places))
    return own.sums.take(source[: len(grams)])


def _with_updates(sums: Sparse, damping: Singles, threads: int) -> Sparse:
    """The sums from training plus those from updates, damped: [feature, target]."""
    targets = sums.columns // 2
    if sums.index.max(initial=0) < targets:
        return replace(sums, columns=targets)
    ids = np.append(np.arange(targets), np.full(targets, -1)).astype(np.int32)
    of_updates = sums.renumbered(np.roll(ids, targets), targets).scaled(damping)
    return sums.renumbered(ids, targets).plus(of_updates, threads)


def _unit_scale(squares: Singles) -> Singles:
    return np.reciprocal(np.sqrt(np.where(squares > 0, squares, np.float32(1))))
