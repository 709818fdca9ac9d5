"""A column's vocabulary, and the document frequency of each feature."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ids, Ints, Mask, Singles
from guileless.features.encoded import Encoded
from guileless.features.spaces import FeatureSpace
from guileless.features.sparse import Sparse
from guileless.features.texts import Texts
from guileless.features.vocabulary import Vocabulary
from guileless.features.weighting import WEIGHTINGS
from guileless.lazy import lazy
from guileless.limits import MAX_LONE_BIGRAMS
from guileless.members.counts import Counts
from guileless.members.linear.one_vs_rest import Indicators, OneVsRest

# From this share of the rows, updates to a feature are damped. On held-out training rows of five
# corpora, a third or three times as much moved macro-F1 by under 0.01.
_COMMON_SHARE = 0.003


class MaxFeatures(NamedTuple):
    """How many words a vocabulary may grow to, and how many words and bigrams together."""

    words: int
    features: int


@dataclass(frozen=True, eq=False)
class VectorisedRows:
    """Rows in a lexicon's features."""

    matrix: Sparse  # [row, feature]: 1 + log(count)
    sizes: Singles  # how many features each row has, in the lexicon or not
    squares: Singles  # and the sum of their squared values
    first_prunable: int  # features from here on were admitted only if two rows had them

    @classmethod
    def of(cls, encoded: Encoded, matrix: Sparse, longest: int, prunable: int) -> "VectorisedRows":
        values = WEIGHTINGS["log-tfidf"].by_count(encoded.max_count)
        begin, end = encoded.spans((1, longest))
        squares = encoded.entries((1, longest)).feature_sums(values**2, None, 1)
        return cls(matrix, (end - begin).astype(np.float32), squares.astype(np.float32), prunable)

    @lazy
    def by_feature(self) -> Sparse:
        return self.matrix.transposed()


class Grams(NamedTuple):
    """The character n-grams of a lexicon's words."""

    vocabulary: Vocabulary
    of_words: Sparse  # [word, character n-gram]
    document_frequency: Singles
    idf: Singles


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The features that a column's members know, with the counts that give their idf."""

    space: FeatureSpace
    rows: int
    document_frequency: Ids  # the rows that have each feature
    yes_frequency: Sparse | None  # [feature, target]: the same, of the rows that say yes

    @classmethod
    def empty(cls, space: FeatureSpace, targets: int | None) -> "Lexicon":
        """`targets` is None if nothing needs `yes_frequency`."""
        vocabulary, none = Vocabulary.empty(min(2, space.vocabulary.longest)), np.empty(0, np.int32)
        yes = None if targets is None else Sparse.empty(0, targets)
        return cls(replace(space, vocabulary=vocabulary), 0, none, yes)

    def __len__(self) -> int:
        return len(self.document_frequency)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self.space, self.rows, self.document_frequency, self.yes_frequency)

    @property
    def words(self) -> int:
        return self.space.vocabulary.bounds[1]

    def idf(self, document_frequency: Any) -> Singles:
        """scikit-learn's. An unknown feature counts as if its row were the only one to have it."""
        return (np.log((1 + self.rows) / (1 + np.maximum(document_frequency, 1))) + 1).astype(
            np.float32
        )

    def damping(self, document_frequency: Any) -> Singles:
        """The factor on updates to a feature: from 1 if it is rare toward 0 if it is common.

        An update doesn't see the earlier rows. Without this, a few new rows of one class
        would pull the common words, and so every other text, toward that class.
        """
        return (1 / (1 + document_frequency / (1 + _COMMON_SHARE * self.rows)) ** 2).astype(
            np.float32
        )

    @lazy
    def grams(self) -> Grams:
        """Derived from the words, so an n-gram goes with the last word that has it."""
        grams = _core.Words()
        of_words = Sparse(*_core.cut_words(self.space.vocabulary.words, grams))
        # The rows that have an n-gram, as if words fell into rows independently.
        absent = np.log1p(-self.document_frequency[: self.words] / (self.rows + 1))
        none = of_words.scaled(absent).column_sums()
        document_frequency = -np.expm1(none) * self.rows
        return Grams(
            Vocabulary(grams, []),
            of_words,
            document_frequency.astype(np.float32),
            self.idf(document_frequency),
        )

    def selected(self, keep: Mask, *, sort: bool = False) -> tuple["Lexicon", Ints]:
        """The features to keep, and their former ids."""
        vocabulary, former = self.space.vocabulary.select(keep, sort=sort)
        return self._moved(vocabulary, former), former

    def only_words(self) -> "Lexicon":
        return self._moved(self.space.vocabulary.up_to(1), np.arange(self.words))

    def widened(
        self, theirs: Vocabulary, encoded: Encoded, weights: Floats
    ) -> tuple["Lexicon", Ints, VectorisedRows]:
        """With these rows' features, as yet uncounted. Also gives former ids, -1 for the new."""
        ours, rows = self.space.vocabulary, log_counts(encoded, len(theirs))
        theirs = theirs.up_to(ours.longest)
        united, our_ids, their_ids = (
            theirs,
            np.empty(0, np.int32),
            np.arange(len(theirs), dtype=np.int32),
        )
        if len(ours):
            united, our_ids, their_ids = ours.union(theirs)
        counted = rows if weights.all() else rows.take(np.flatnonzero(weights))
        document_frequency, former = np.zeros(len(united), np.int32), np.full(len(united), -1)
        document_frequency[their_ids] = counted.ones.column_sums()[: len(theirs)]
        former[our_ids] = np.arange(len(ours))

        del counted

        keep, is_pruned = _admitted(np.where(former < 0, document_frequency, 0), united.bounds[1])
        keep |= former >= 0
        vocabulary = united if keep.all() else united.select(keep)[0]
        new_ids = np.full(rows.columns, -1, np.int32)
        new_ids[: len(theirs)] = np.where(keep, np.cumsum(keep) - 1, -1)[their_ids]
        former = former[keep]

        rows = rows.renumbered(new_ids, len(vocabulary))
        first_prunable = vocabulary.bounds[1] if is_pruned else len(vocabulary)
        vectorised = VectorisedRows.of(encoded, rows, ours.longest, first_prunable)
        return self._moved(vocabulary, former), former, vectorised

    def vectorised(self, texts: Texts, threads: int) -> VectorisedRows:
        """Rows that it has counted already."""
        encoded, ids = self.space.encode(texts, threads), np.arange(len(self), dtype=np.int32)
        matrix = log_counts(encoded, len(self)).renumbered(ids, len(self))
        return VectorisedRows.of(encoded, matrix, encoded.longest, len(self))

    def of_counts(
        self, counts: Counts, problems: OneVsRest, max_features: MaxFeatures
    ) -> tuple["Lexicon", Ints]:
        """One like this, of the rows that were counted. Also gives its features' ids there."""
        vocabulary = counts.vocabulary.up_to(self.space.vocabulary.longest)
        yes, of_all = by_target(counts, counts.documents, len(vocabulary), problems)
        frequency = of_all.astype(np.int32)
        keep, _ = _admitted(frequency, vocabulary.bounds[1], max_features)
        vocabulary, former = vocabulary.select(keep)
        rows = int(counts.class_rows[-1] if problems.overlap else counts.class_rows.sum())
        kept = None if self.yes_frequency is None else yes.take(former)
        space = replace(self.space, vocabulary=vocabulary)
        return Lexicon(space, rows, frequency[former], kept), former

    def counted(
        self, by_feature: Sparse, indicators: Indicators, sign: int, threads: int
    ) -> "Lexicon":
        """With these rows, or if `sign` is -1 without. `by_feature` is [feature, row]."""
        signs = sign * (indicators.weights > 0).astype(np.float32)
        document_frequency: Any = sign * by_feature.sizes
        if not signs.all():
            document_frequency = by_feature.ones.times(
                Sparse.of_dense(signs[:, None]), threads
            ).dense()[:, 0]
        yes = self.yes_frequency
        if yes is not None:
            yes = yes.plus(by_feature.ones.times(indicators.yes.scaled(signs), threads), threads)
        rows = self.rows + sign * int(np.count_nonzero(signs))
        return replace(
            self,
            rows=rows,
            document_frequency=self.document_frequency + document_frequency.astype(np.int32),
            yes_frequency=yes,
        )

    def without(self, encoded: Encoded, indicators: Indicators, threads: int) -> "Lexicon":
        """Less the counts of these rows, which are encoded in its features.

        A feature that an update admitted never counted the rows before it, so counts are clipped.
        """
        matrix = log_counts(encoded, len(self))
        less = self.counted(matrix.where(matrix.index >= 0).transposed(), indicators, -1, threads)
        document_frequency, yes = np.maximum(less.document_frequency, 0), less.yes_frequency
        if yes is not None:
            clipped = np.minimum(
                yes.values, np.repeat(document_frequency, yes.sizes).astype(np.float32)
            )
            yes = replace(yes, value=clipped).where(clipped > 0)
        return replace(less, document_frequency=document_frequency, yes_frequency=yes)

    def _moved(self, vocabulary: Vocabulary, former: Ints) -> "Lexicon":
        return Lexicon(
            replace(self.space, vocabulary=vocabulary),
            self.rows,
            np.append(self.document_frequency, np.int32(0))[former],
            None if self.yes_frequency is None else self.yes_frequency.take(former),
        )


def by_target(
    counts: Counts, per_cell: Floats, features: int, problems: OneVsRest
) -> tuple[Sparse, Floats]:
    """The first features' cells as a [feature, target] table, and their sums over all rows."""
    start = counts.cell_start[: features + 1].astype(np.int64)
    label, per_cell = counts.cell_label[: start[-1]], per_cell[: start[-1]]
    table = Sparse(start, label, per_cell.astype(np.float32), counts.classes)
    # Where labels overlap, the counts have a last class that is every row.
    of_all = per_cell * (label == problems.classes) if problems.overlap else per_cell
    yes = table.renumbered(problems.target_of(counts.classes), problems.targets)
    return yes, counts.per_feature(of_all, features)


def log_counts(encoded: Encoded, features: int) -> Sparse:
    """[row, feature]: 1 + log(count). A feature that the vocabulary lacks has the column -1."""
    values = WEIGHTINGS["log-tfidf"].by_count(encoded.max_count).astype(np.float32)
    start = np.ascontiguousarray(encoded.start[:: encoded.longest])
    return Sparse(start, encoded.feature, values[encoded.occurrences], features)


def _admitted(
    document_frequency: Ids, words: int, max_features: MaxFeatures | None = None
) -> tuple[Mask, bool]:
    """The features to keep, and whether lone bigrams are left out. The commonest come first."""
    of_words, of_bigrams = document_frequency[:words], document_frequency[words:]
    is_pruned = bool(np.count_nonzero(of_bigrams == 1) > MAX_LONE_BIGRAMS)
    word_bar, bigram_bar = 0, int(is_pruned)
    if max_features is not None:
        bar = _bar(document_frequency, max_features.features)
        word_bar = max(bar, _bar(of_words, max_features.words))
        bigram_bar = max(bigram_bar, word_bar)  # so that a bigram's words are there too
    return np.append(of_words > word_bar, of_bigrams > bigram_bar), is_pruned


def _bar(counts: Ids, most: int) -> int:
    """The lowest number that at most this many counts exceed."""
    return 0 if most >= len(counts) else int(np.partition(counts, -most - 1)[-most - 1])
