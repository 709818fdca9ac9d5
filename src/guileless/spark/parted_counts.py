"""One table that holds the counts of every fold."""

from dataclasses import replace

import numpy as np

from guileless.arrays import Floats, Ids, Ints, Longs, Mask
from guileless.features.vocabulary import Vocabulary
from guileless.members.counts import Counts, starts_of


def parted_labels(labels: Ids, part: Ints, parts: int) -> Ids:
    """Each (class, part) is counted as a class of its own, so all parts share a vocabulary."""
    return (labels * parts + part).astype(np.int32)


class PartedCounts:
    """Counts with a column for each (class, part), from which any fold's can be summed."""

    def __init__(self, counts: Counts, parts: int) -> None:
        self._counts, self._parts, self.vocabulary = counts, parts, counts.vocabulary

    @property
    def rows(self) -> Longs:
        """[class, part]"""
        return self._counts.class_rows.reshape(-1, self._parts)

    def whole(self) -> Counts:
        return self._counts if self._parts == 1 else self.of(np.ones(self._parts, bool))

    def without_words(self, parts: Mask) -> Counts:
        """Just the size of each class, which is enough for a prior."""
        rows, none = self.rows[:, parts].sum(1), np.empty(0, np.int32)
        words, cell_start = Vocabulary.empty(1), starts_of(none)
        return Counts(words, cell_start, none, rows[:0], None, {}, rows, rows.astype(float))

    def of(self, parts: Mask) -> Counts:
        """A feature found only in other parts keeps empty cells, which makes it unknown."""
        counts = self._counts
        label, part = np.divmod(counts.cell_label, self._parts)
        # Cells are in label order, so those of one feature and class lie side by side.
        is_first = np.diff(label, prepend=-1) != 0
        is_first[counts.cell_start[:-1]] = True
        merged, is_chosen = np.cumsum(is_first) - 1, parts[part]

        def total(values: Floats | Longs) -> Floats:
            cells = len(values)
            return np.bincount(merged[:cells], values * is_chosen[:cells]).astype(float)

        return replace(
            self.without_words(parts),
            vocabulary=counts.vocabulary,
            cell_start=starts_of(is_first.view(np.int8))[counts.cell_start],
            cell_label=label[is_first],
            documents=total(counts.documents).astype(np.int64),
            sums={view: total(sums) for view, sums in counts.sums.items()},
        )
