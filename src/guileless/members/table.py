"""From counts to what the formulas need: V, idf, N_cw and N_c."""

from dataclasses import dataclass, replace

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ids, Ints, Mask
from guileless.features.encoded import Encoded, NgramRange
from guileless.features.weighting import WEIGHTINGS, smoothed_idf
from guileless.lazy import lazy
from guileless.members.counts import Counts
from guileless.members.settings import Settings, View


@dataclass(frozen=True, eq=False)
class Cells:
    """The occupied cells of some known features, numbered afresh."""

    features: Ints | slice  # where the features are in the counts
    source: Ints | slice  # where the cells are
    start: Ids
    label: Ids

    @property
    def size(self) -> int:
        return len(self.start) - 1

    @lazy
    def feature(self) -> Ints:
        return np.repeat(np.arange(self.size), np.diff(self.start))


@dataclass(frozen=True, eq=False)
class Table:
    """N_cw for some cells, with totals over the whole vocabulary."""

    cells: Cells
    count: Floats  # N_cw, all above 0
    class_total: Floats  # N_c
    class_present: Mask  # a fold may have no rows of a class
    vocabulary_size: int  # V
    smallest_ratio: float  # of all N_cw / N_c above 0
    factor: Floats | None  # as `KnownFeatures.factor`; None if it is 1 throughout

    @lazy
    def layout(self) -> _core.Layout:
        return _core.Layout(self.cells.start, self.cells.label, self.factor, len(self.class_total))

    @lazy
    def ratio(self) -> Floats:
        return self.count / self.class_total.take(self.cells.label)

    @lazy
    def feature_total(self) -> Floats:
        return _core.sum_by_feature(self.cells.start, self.count)

    @lazy
    def count_elsewhere(self) -> Floats:
        """For each cell, its word's count in the other classes."""
        return self.feature_total.take(self.cells.feature) - self.count

    @lazy
    def lift(self) -> Floats:
        """For each cell, its ratio over its word's share of the whole corpus."""
        return self.ratio / (self.feature_total / self.class_total.sum()).take(self.cells.feature)

    def balanced(self, balance: str) -> "Table":
        return self._reweighted if balance == "reweight" else self

    @lazy
    def _reweighted(self) -> "Table":
        """Each class's counts scaled to the mean N_c. No ratio changes."""
        mean = self.class_total[self.class_present].mean()
        total = np.where(self.class_total > 0, mean, 0)
        return replace(self, count=self.ratio * mean, class_total=total)


class KnownFeatures:
    """The training vocabulary: features of the right lengths, found in enough documents."""

    def __init__(self, counts: Counts, ngram_range: NgramRange, min_df: int | float) -> None:
        self._counts, self._shortest = counts, ngram_range[0]
        self._features, self._cells = counts.extent(ngram_range[1])
        self._documents = float(counts.class_weight.sum())
        self._frequency = counts.per_feature(counts.documents, self._features)
        self.document_frequency = self._frequency
        self.mask: Mask = self._frequency > 0
        if counts.weighted_documents is not None:
            self._frequency = counts.per_feature(counts.presence, self._features) * self.mask
        self._is_cut = ngram_range[0] > 1 or min_df != 1
        if min_df != 1:
            least = min_df if isinstance(min_df, int) else min_df * self._documents
            self.mask &= self._frequency >= least - 1e-9 * (counts.weighted_documents is not None)
        self.mask[: counts.vocabulary.bounds[ngram_range[0] - 1]] = False
        self.size = int(np.count_nonzero(self.mask))

    def factor(self, weighting: str) -> Floats:
        """For each feature: its idf where the weighting has one, else 1; 0 if it isn't known."""
        return self._idf if WEIGHTINGS[weighting].uses_idf else self.mask.astype(float)

    def count_in(self, encoded: Encoded, rows: Ints | None, threads: int) -> Floats:
        """Each text's known words, repeats included; its n-grams for a model without words."""
        return encoded.words(self._shortest, rows, self._known_shortest, threads)

    def all_cells(self) -> Cells:
        """The features keep their ids; those that aren't known have no cells."""
        start, label = self._counts.cell_start[: self._features + 1], self._counts.cell_label
        if not self._is_cut and self._counts.documents[: self._cells].all():
            return Cells(slice(None), slice(self._cells), start, label[: self._cells])
        known = self.cells_of(np.flatnonzero(self.mask).astype(np.int32))
        start = known.start[np.concatenate([[0], np.cumsum(self.mask)])]
        return Cells(slice(None), known.source, start, known.label)

    def cells_of(self, features: Ids) -> Cells:
        start, source = _core.select_cells(
            self._counts.cell_start, self._counts.documents, features
        )
        return Cells(features, source, start, self._counts.cell_label.take(source))

    def table(self, view: View, cells: Cells) -> Table:
        counts, sums = self._counts, self._counts.sums_for(view)
        weighting = WEIGHTINGS[view.weighting]
        uses_idf = weighting.uses_idf
        needs_factor = weighting.unit_length or self._is_cut or self.size < cells.size
        factor = self.factor(view.weighting) if needs_factor else None
        whole = _core.Layout(
            counts.cell_start[: self._features + 1], counts.cell_label, factor, counts.classes
        )
        class_total, least = whole.sum_by_class(counts.documents, sums)
        has_words = class_total > 0
        smallest_ratio = float(np.min(least[has_words] / class_total[has_words], initial=1))
        count = sums[cells.source]
        if factor is not None:
            factor = factor[cells.features]
            count = count * factor.take(cells.feature) if uses_idf else count
        return Table(
            cells, count, class_total, counts.class_rows > 0, self.size, smallest_ratio, factor
        )

    @lazy
    def _known_shortest(self) -> Floats:
        return self.mask[: self._counts.vocabulary.bounds[self._shortest]].astype(float)

    @lazy
    def _idf(self) -> Floats:
        idf = smoothed_idf(self._frequency, self._documents)
        idf *= self.mask
        return idf


def no_features_message(settings: Settings) -> str:
    shortest = settings.ngram_range[0]
    if settings.min_df != 1:
        return f"No feature is in enough texts for min_df={settings.min_df:g}. Lower it."
    if shortest > 1:
        return (
            f"No text is long enough for ngram_range={settings.ngram_range}: none has "
            f"{shortest} words. Use (1, {settings.ngram_range[1]})."
        )
    return "The texts hold no words: all are empty, or hold only stop words or dropped characters."
