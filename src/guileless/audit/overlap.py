"""Which test rows a model has learned, or as good as learned."""

from dataclasses import dataclass

import numpy as np

from guileless.arrays import Mask
from guileless.features.near_copies import CopyIndex, Shingles
from guileless.features.row_store import RowStore
from guileless.features.texts import Texts
from guileless.lazy import lazy
from guileless.model.model import Model


@dataclass(frozen=True, eq=False)
class LearnedRows:
    """A model's hashes show exact copies. Near-copies show only if its rows are at hand."""

    model: Model
    rows: RowStore | None
    threads: int

    def copies_among(self, texts: Texts) -> tuple[Mask, Mask]:
        """The exact copies, and all the copies, near ones included."""
        is_exact = self.model.has_learned(texts, self.threads)
        if self._index is None:
            return is_exact, is_exact
        nearest = self._index.nearest(Shingles.of(texts, self.threads), self.threads)
        return is_exact, np.logical_or(is_exact, nearest >= 0)

    @lazy
    def _index(self) -> CopyIndex | None:
        return self.rows.copy_index(self.threads) if self.rows else None
