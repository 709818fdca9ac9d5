"""From counts to what the formulas need: V, idf, N_cw and N_c."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from guileless.arrays import Floats, Ids, Ints, Mask
from guileless.model.counts import Counts, cells_of
from guileless.model.documents import Documents, NgramRange
from guileless.model.settings import Settings, View
from guileless.model.weighting import WEIGHTINGS, smoothed_idf


@dataclass(frozen=True, eq=False)
class Cells:
    """The occupied cells of some known features, numbered afresh."""

    features: Ints | slice  # where the features are in the counts
    source: Ints | slice  # where the cells are
    start: Ids
    label: Ids

    @cached_property
    def feature(self) -> Ints:
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))


@dataclass(frozen=True, eq=False)
class Table:
    """N_cw for some cells, with totals over the whole vocabulary."""

    cells: Cells
    count: Floats  # N_cw, all above 0
    class_total: Floats  # N_c
    class_present: Mask  # a fold may have no rows of a class
    vocabulary_size: int  # V
    factor: Floats  # for each feature: its idf or 1; 0 if it isn't known
    uses_idf: bool
    find_smallest_ratio: Callable[[], float]

    @cached_property
    def smallest_ratio(self) -> float:
        return self.find_smallest_ratio()

    @cached_property
    def ratio(self) -> Floats:
        return self.count / self.class_total[self.cells.label]

    @cached_property
    def feature_total(self) -> Floats:
        return np.bincount(self.cells.feature, self.count, len(self.factor)).astype(float)

    @cached_property
    def cell_feature_total(self) -> Floats:
        return self.feature_total[self.cells.feature]

    @cached_property
    def cell_factor(self) -> Floats:
        return self.factor[self.cells.feature]

    def balanced(self, balance: str) -> "Table":
        return self._reweighted if balance == "reweight" else self

    @cached_property
    def _reweighted(self) -> "Table":
        """Each class's counts scaled to the mean N_c. No ratio changes."""
        mean = self.class_total[self.class_present].mean()
        total = np.where(self.class_total > 0, mean, 0)
        return replace(self, count=self.ratio * mean, class_total=total)


class KnownFeatures:
    """The training vocabulary: features of the right lengths, found in enough documents."""

    def __init__(self, counts: Counts, ngram_range: NgramRange, min_df: int | float) -> None:
        self.counts = counts
        self._shortest = ngram_range[0]
        self._features, self._cells = counts.extent(ngram_range[1])
        self._documents = float(counts.class_weight.sum())
        self.frequency = counts.per_feature(counts.documents, self._features)
        self.mask: Mask = self.frequency > 0
        if counts.weighted_documents is not None:
            self.frequency = counts.per_feature(counts.presence, self._features) * self.mask
        self._is_cut = ngram_range[0] > 1 or min_df != 1
        if min_df != 1:
            least = min_df if isinstance(min_df, int) else min_df * self._documents
            self.mask &= self.frequency >= least - 1e-9 * (counts.weighted_documents is not None)
        self.mask[: counts.vocabulary.bounds[ngram_range[0] - 1]] = False
        self.size = int(np.count_nonzero(self.mask))

    def factor(self, weighting: str) -> Floats:
        """For each feature: its idf where the weighting has one, else 1; 0 if it isn't known."""
        return self._idf if WEIGHTINGS[weighting].uses_idf else self._ones

    def count_in(self, documents: Documents, rows: Ints | None, threads: int) -> Floats:
        """Each text's known words, repeats included; its n-grams for a model without words."""
        return documents.words(self._shortest, rows, self._ones, threads)

    def all_cells(self) -> Cells:
        """The features keep their ids; those that aren't known have no cells."""
        start, label = self.counts.cell_start[: self._features + 1], self.counts.cell_label
        if self._live.all():
            return Cells(slice(None), slice(None), start, label[: self._cells])
        source = np.flatnonzero(self._live)
        return Cells(slice(None), source, _live_before(self._live, start), label[source])

    def cells_of(self, features: Ids) -> Cells:
        start = self.counts.cell_start
        source = cells_of(start, features)
        live = self._live[source]
        edges = np.concatenate([[0], np.cumsum(start[features + 1] - start[features])])
        source = source[live]
        return Cells(features, source, _live_before(live, edges), self.counts.cell_label[source])

    def table(self, view: View, cells: Cells) -> Table:
        uses_idf = WEIGHTINGS[view.weighting].uses_idf
        live, label = self._live, self.counts.cell_label[: self._cells]
        count = np.multiply(self.counts.sums_for(view), live, dtype=float)
        if uses_idf:
            count *= self._for_each_cell(self._idf)
        class_total = np.bincount(label, count, self.counts.classes).astype(float)

        def find_smallest_ratio() -> float:
            return float(np.min(count[live] / class_total[label[live]], initial=1))

        return Table(
            cells,
            count[cells.source],
            class_total,
            self.counts.class_rows > 0,
            self.size,
            self.factor(view.weighting)[cells.features],
            uses_idf,
            find_smallest_ratio,
        )

    @cached_property
    def _ones(self) -> Floats:
        return self.mask.astype(float)

    @cached_property
    def _idf(self) -> Floats:
        return smoothed_idf(self.frequency, self._documents) * self.mask

    @cached_property
    def _live(self) -> Mask:
        live = self.counts.documents[: self._cells] > 0
        return live & self._for_each_cell(self.mask) if self._is_cut else live

    def _for_each_cell(self, per_feature: np.ndarray) -> np.ndarray:
        return np.repeat(per_feature, np.diff(self.counts.cell_start[: self._features + 1]))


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


def _live_before(live: Mask, edges: Ints) -> Ids:
    running = np.zeros(len(live) + 1, np.int32)
    np.cumsum(live, out=running[1:])
    return running[edges]
