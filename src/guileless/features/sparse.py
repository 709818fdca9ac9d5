"""Sparse matrices by rows, over the core's kernels. SciPy's take longer to import than to use."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guileless import _core
from guileless.arrays import Floats, Ids, Ints, Longs, Mask, Singles

_Numbers = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Sparse:
    """Row r is entries start[r] up to start[r + 1]. A column listed twice counts twice."""

    start: Longs
    index: Ids
    value: Singles | None  # None: ones
    columns: int

    @classmethod
    def empty(cls, rows: int, columns: int) -> "Sparse":
        return cls.of_sizes(np.zeros(rows, int), np.empty(0), np.empty(0), columns)

    @classmethod
    def of_sizes(
        cls, sizes: _Numbers, index: _Numbers, value: _Numbers | None, columns: int
    ) -> "Sparse":
        start = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        value = None if value is None else value.astype(np.float32, copy=False)
        return cls(start, index.astype(np.int32, copy=False), value, columns)

    @classmethod
    def of_dense(cls, table: _Numbers) -> "Sparse":
        held = table != 0
        return cls.of_sizes(held.sum(1), np.nonzero(held)[1], table[held], table.shape[1])

    @classmethod
    def stacked(cls, parts: list["Sparse"]) -> "Sparse":
        return cls.of_sizes(
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.index for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].columns,
        )

    def __len__(self) -> int:
        return len(self.start) - 1

    @property
    def core(self) -> _core.Matrix:
        return _core.Matrix(self.start, self.index, self.value, self.columns)

    @property
    def sizes(self) -> Longs:
        return np.diff(self.start)

    @property
    def values(self) -> Singles:
        return np.ones(len(self.index), np.float32) if self.value is None else self.value

    @property
    def ones(self) -> "Sparse":
        return replace(self, value=None)

    def dense(self) -> Singles:
        """For a matrix that lists no column twice."""
        table = np.zeros((len(self), self.columns), np.float32)
        table[np.repeat(np.arange(len(self)), self.sizes), self.index] = self.values
        return table

    def column_sums(self) -> Floats:
        return self.core.column_sums()

    def part(self, first: int, stop: int) -> "Sparse":
        start = self.start[first : stop + 1]
        entries = slice(start[0], start[-1])
        value = None if self.value is None else self.value[entries]
        return Sparse(start - start[0], self.index[entries], value, self.columns)

    def padded(self, rows: int) -> "Sparse":
        return replace(self, start=np.pad(self.start, (0, rows - len(self)), "edge"))

    def take(self, rows: Ints) -> "Sparse":
        """Row -1 is empty."""
        sizes = np.append(self.sizes, 0)[rows]
        source = np.repeat(self.start[rows] - (np.cumsum(sizes) - sizes), sizes)
        source += np.arange(len(source))
        value = None if self.value is None else self.value[source]
        return Sparse.of_sizes(sizes, self.index[source], value, self.columns)

    def where(self, entries: Mask) -> "Sparse":
        start = np.concatenate([[0], np.cumsum(entries)])[self.start]
        return Sparse(start, self.index[entries], self.values[entries], self.columns)

    def scaled(self, by_row: _Numbers) -> "Sparse":
        value = np.repeat(by_row.astype(np.float32, copy=False), self.sizes)
        if self.value is not None:
            value *= self.value
        return replace(self, value=value)

    def transposed(self) -> "Sparse":
        return Sparse(*self.core.transposed())

    def renumbered(self, new_column: Ids, columns: int) -> "Sparse":
        """A column whose new number is -1 goes."""
        return Sparse(*self.core.renumbered(new_column, columns))

    def times(self, narrow: "Sparse", threads: int) -> "Sparse":
        """The matrix product. Its rows are in column order, with no zeros."""
        return Sparse(*self.core.product(narrow.core, threads))

    def plus(self, other: "Sparse", threads: int) -> "Sparse":
        if len(self.index) == 0:
            return other
        rows = len(self)
        both = np.arange(2 * rows).reshape(2, rows).T.ravel()
        adder = Sparse.of_sizes(np.full(rows, 2), both, None, 2 * rows)
        return adder.times(Sparse.stacked([self, other]), threads)

    def squared_lengths(
        self, gain: Singles, threads: int, parts: "Sparse | None" = None
    ) -> Singles:
        """Each row's sum of value ** 2 x gain[column]; with `parts`, in self x parts."""
        return self.core.squared_lengths(None if parts is None else parts.core, gain, threads)
