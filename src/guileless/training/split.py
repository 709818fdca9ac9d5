"""A rule that sets rows aside, which any pass over a file can apply to any batch."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from guileless.arrays import Mask
from guileless.features.rows import Rows


@dataclass(frozen=True)
class Split:
    is_test: Callable[[Rows], Mask]
    how: str = ""  # completes "Set aside 200 test rows, ..."

    def training(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        return self._side(batches, False)

    def test(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        return self._side(batches, True)

    def _side(self, batches: Iterable[Rows], is_test: bool) -> Iterator[Rows]:
        for rows in batches:
            if len(kept := np.flatnonzero(self.is_test(rows) == is_test)):
                yield rows if len(kept) == len(rows) else rows.take(kept)
