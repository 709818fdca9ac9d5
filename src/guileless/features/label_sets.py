"""Several labels a row, as a sparse [row, class] matrix of ones."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Ids, Ints, Labels, Mask, Targets
from guileless.features.sampling import scramble
from guileless.features.sparse import Sparse

LARGEST_KEY = 2**31 - 1
_SEPARATORS = ";|,"


class SomeLabels(NamedTuple):
    """The labels of a table in which many rows may have none yet."""

    targets: Sparse  # [row, class]
    classes: list[Any]
    is_labelled: Mask  # With several labels a row, a labelled row may still have none.


def label_sets(row: Ints, label: Ints, rows: int, classes: int) -> Sparse:
    """From (row, label) pairs in any order. A pair counts once, and not if its label is -1."""
    width = max(1, classes)
    row, label = np.divmod(np.unique((row.astype(np.int64) * width + label)[label >= 0]), width)
    return Sparse.of_sizes(np.bincount(row, minlength=rows), label, None, classes)


def row_of_each(sets: Sparse) -> Ints:
    return np.repeat(np.arange(len(sets)), sets.sizes)


def recoded_sets(sets: Sparse, place: Ids, classes: int) -> Sparse:
    return label_sets(row_of_each(sets), place[sets.index], len(sets), classes)


def as_mask(sets: Sparse) -> Mask:
    mask = np.zeros((len(sets), sets.columns), bool)
    mask[row_of_each(sets), sets.index] = True
    return mask


def rarest_labels(sets: Sparse) -> Ids:
    """Splits that spread these spread the rare labels. A row with none joins the commonest."""
    rarest_first = np.argsort(np.bincount(sets.index, minlength=sets.columns or 1), kind="stable")
    rank = np.full(len(sets), len(rarest_first) - 1)
    np.minimum.at(rank, row_of_each(sets), np.argsort(rarest_first)[sets.index])
    return rarest_first[rank].astype(np.int32)


def set_keys(sets: Sparse, codes: Ids | None = None) -> Ids:
    """Equal for rows with the same labels. Class c is hashed as codes[c], or else as c."""
    hashed = sets.index if codes is None else codes[sets.index]
    running = np.append(np.uint64(0), np.cumsum(scramble(hashed.astype(np.uint64), 0)))
    return (np.diff(running[sets.start]) & np.uint64(LARGEST_KEY)).astype(np.int32)


def as_lists(sets: Sparse, classes: Labels) -> list[list[Any]]:
    labels = classes[sets.index].tolist()
    return [labels[start:stop] for start, stop in pairwise(sets.start.tolist())]


class LabelLists(list[list[Any] | None]):
    """A column to write, with a list of labels in each cell, or None where they are withheld."""

    classes: Labels
    separator: str  # for a format that has no lists

    @classmethod
    def of(
        cls,
        given: Mask,
        classes: Labels,
        withheld: Mask | None = None,
        separator: str | None = None,
    ) -> "LabelLists":
        column = cls(as_lists(Sparse.of_dense(given), classes))
        for row in () if withheld is None else np.flatnonzero(withheld):
            column[row] = None
        column.classes, column.separator = classes, separator or separator_for(classes.tolist())
        return column

    def joined(self) -> list[str | None]:
        return [None if cell is None else self.separator.join(map(str, cell)) for cell in self]


def separator_for(labels: Iterable[Any]) -> str:
    """To join labels with, if the user named none: one that no label holds."""
    spelled = "".join(map(str, labels))
    return next((each for each in _SEPARATORS if each not in spelled), "\t")


def label_pairs(targets: Targets) -> tuple[Ints, Ints]:
    """A (row, class) pair for each label that a row has, in order of the rows."""
    if targets.ndim == 1:
        return np.arange(len(targets)), targets
    rows, labels = targets.nonzero()
    return rows, labels


def has_labels(targets: Targets, rows: Ints, labels: Ints) -> Mask:
    """For each (row, class) pair, whether the row has that label."""
    return targets[rows] == labels if targets.ndim == 1 else targets[rows, labels]


def of_mask(mask: Mask) -> Sparse:
    return Sparse.of_dense(mask).ones


def recoded_unasked(unasked: Sparse, place: Ids, targets: Sparse) -> Sparse:
    """As `recoded_sets`, beside the recoded `targets`. Where labels join, a yes to one stands."""
    recoded = recoded_sets(unasked, place, targets.columns)
    pairs, yes = (row_of_each(each) * targets.columns + each.index for each in (recoded, targets))
    return recoded.where(~np.isin(pairs, yes)).ones
