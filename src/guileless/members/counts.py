"""The table of sums that a model is, and its arithmetic."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ids, Ints, Longs, Mask
from guileless.features.vocabulary import Vocabulary
from guileless.members.settings import View


@dataclass(frozen=True, eq=False)
class Counts:
    """Sums for each cell, a (feature, class) pair that occurs.

    Feature f has cells cell_start[f] up to cell_start[f + 1], in class order, and at least one.
    """

    vocabulary: Vocabulary
    cell_start: Ids
    cell_label: Ids
    # Whole numbers subtract exactly, so these alone decide what is zero: sums leave residues.
    documents: Floats
    weighted_documents: Floats | None  # only with sample weights
    # Before the idf, for the cells up to the view's longest n-grams. "binary" needs none.
    sums: dict[View, Floats]
    class_rows: Longs
    class_weight: Floats

    @property
    def classes(self) -> int:
        return len(self.class_rows)

    @property
    def presence(self) -> Floats:
        return self.documents if self.weighted_documents is None else self.weighted_documents

    def extent(self, longest: int) -> tuple[int, int]:
        """How many features, and cells, are n-grams up to this length."""
        features = self.vocabulary.bounds[longest]
        return features, int(self.cell_start[features])

    def sums_for(self, view: View) -> Floats:
        if view.weighting == "binary":
            return self.presence[: self.extent(view.ngram_range[1])[1]]
        return self.sums[view]

    def covers(self, view: View) -> bool:
        has_ngrams = view.ngram_range[1] <= self.vocabulary.longest
        return has_ngrams and (view.weighting == "binary" or view in self.sums)

    def is_possible(self) -> bool:
        """Whether some rows could have given these counts, as far as is cheap to tell."""
        if ((self.documents < 0) | (self.documents > self.class_rows[self.cell_label])).any():
            return False
        for view, sums in self.sums.items():
            first = self.extent(view.ngram_range[0] - 1)[1]
            if ((sums[first:] <= 0) & (self.documents[first : len(sums)] > 0)).any():
                return False
        return bool((self.class_weight[self.class_rows > 0] > 0).all())

    def per_feature(self, per_cell: Floats, features: int) -> Floats:
        return _core.sum_by_feature(self.cell_start[: features + 1], per_cell)

    def for_views(self, views: Iterable[View]) -> "Counts":
        """Without the sums and the longer n-grams that these views don't need."""
        views = set(views)
        longest = max(view.ngram_range[1] for view in views)
        features, cells = self.extent(longest)
        own = np.copy if longest < self.vocabulary.longest else np.asarray
        return replace(
            self,
            vocabulary=self.vocabulary.up_to(longest),
            cell_start=own(self.cell_start[: features + 1]),
            cell_label=own(self.cell_label[:cells]),
            documents=own(self.documents[:cells]),
            weighted_documents=None if self.weighted_documents is None else self.presence[:cells],
            sums={view: sums for view, sums in self.sums.items() if view in views},
        )

    def less_own(self, part: "Counts") -> "Counts":
        """Without some of its own rows, counted in the same cells. It overwrites their arrays."""

        def less(whole: Floats, own: Floats) -> Floats:
            return np.subtract(whole[: len(own)], own, out=own)

        weighted = self.weighted_documents is not None
        return replace(
            part,
            documents=less(self.documents, part.documents),
            weighted_documents=less(self.presence, part.presence) if weighted else None,
            sums={view: less(self.sums[view], sums) for view, sums in part.sums.items()},
            class_rows=self.class_rows - part.class_rows,
            class_weight=self.class_weight - part.class_weight,
        )

    def relabelled(self, new_label: Ids, classes: int) -> "Counts":
        """Class c becomes new_label[c]. Classes that meet add up; -1 drops one with no cells."""
        kept = new_label >= 0
        moved = replace(
            self,
            cell_label=new_label[self.cell_label],
            class_rows=np.bincount(new_label[kept], self.class_rows[kept], classes).astype(
                np.int64
            ),
            class_weight=np.bincount(new_label[kept], self.class_weight[kept], classes).astype(
                float
            ),
        )
        if (np.diff(new_label[kept]) > 0).all():
            return moved
        features = np.arange(len(self.vocabulary), dtype=np.int32)
        keys, cell = np.unique(moved._cell_keys(features), return_inverse=True)

        def added(per_cell: Floats) -> Floats:
            return np.bincount(cell[: len(per_cell)], per_cell).astype(float)

        return replace(
            moved,
            cell_start=starts_of(np.bincount(keys // classes, minlength=len(features))),
            cell_label=(keys % classes).astype(np.int32),
            documents=added(self.documents),
            weighted_documents=None if self.weighted_documents is None else added(self.presence),
            sums={view: added(sums) for view, sums in self.sums.items()},
        )

    def plus(self, other: "Counts", sign: int = 1) -> "Counts":
        """The sum, or difference, of tables with the same classes and views and any words."""
        vocabulary, ours, theirs = self.vocabulary.union(other.vocabulary)
        our_keys, their_keys = self._cell_keys(ours), other._cell_keys(theirs)
        # Our keys are in order already, so only theirs need sorting.
        order = np.argsort(their_keys)
        their_keys = their_keys[order]
        slots = np.searchsorted(our_keys, their_keys)
        is_new = np.append(our_keys, -1)[slots] != their_keys
        keys = np.insert(our_keys, slots[is_new], their_keys[is_new])
        their_cells = np.empty_like(order)
        their_cells[order] = slots + np.cumsum(is_new) - is_new
        is_ours = np.ones(len(keys), bool)
        is_ours[their_cells[order[is_new]]] = False
        cell_start = starts_of(np.bincount(keys // self.classes, minlength=len(vocabulary)))

        def add(first: Floats, second: Floats, longest: int) -> Floats:
            cells = cell_start[vocabulary.bounds[longest]]
            total = np.zeros(cells)
            total[is_ours[:cells]] = first
            total[their_cells[: len(second)]] += sign * second
            return total

        weighted = self.weighted_documents is not None or other.weighted_documents is not None
        longest = vocabulary.longest
        return Counts(
            vocabulary,
            cell_start,
            (keys % self.classes).astype(np.int32),
            add(self.documents, other.documents, longest),
            add(self.presence, other.presence, longest) if weighted else None,
            {v: add(sums, other.sums[v], v.ngram_range[1]) for v, sums in self.sums.items()},
            self.class_rows + sign * other.class_rows,
            self.class_weight + sign * other.class_weight,
        )

    def tidied(self, *, keep: Mask | None = None, sort: bool = False) -> "Counts":
        """Without empty cells, the features that leaves with none, and those not to `keep`."""
        occurs = self.per_feature(self.documents, len(self.vocabulary)) > 0
        vocabulary, former = self.vocabulary.select(
            occurs if keep is None else keep & occurs, sort=sort
        )
        cell_start, cells = _core.select_cells(
            self.cell_start, self.documents, former.astype(np.int32)
        )
        return replace(
            self,
            vocabulary=vocabulary,
            cell_start=cell_start,
            cell_label=self.cell_label[cells],
            documents=self.documents[cells],
            weighted_documents=None if self.weighted_documents is None else self.presence[cells],
            sums={
                view: sums[cells[: cell_start[vocabulary.bounds[view.ngram_range[1]]]]]
                for view, sums in self.sums.items()
            },
        )

    def _cell_keys(self, feature_ids: Ids) -> Longs:
        feature = np.repeat(feature_ids.astype(np.int64), np.diff(self.cell_start))
        return feature * self.classes + self.cell_label


def starts_of(sizes: Ints) -> Ids:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
