"""Texts that are nearly the same: sent again, quoted in a reply, or with a few words changed.

core/near_copies.cpp has the rule for two texts. Here they are gathered into families, which folds
and resamples keep whole. No result depends on the order of the rows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless import _core
from guileless.arrays import Hashes, Ids, Ints, Longs, Mask, Singles
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.lazy import lazy
from guileless.limits import MAX_SHINGLES

_SHINGLES_OF_A_TEXT = 128  # A longer text keeps an even sample of its own.
# A family has at most a hundredth of the texts, within these bounds. What more texts than that
# share is boilerplate, and a longer chain of near-copies is cut at its weakest links.
_LARGEST_FAMILY = 20, 50


class Shingles(NamedTuple):
    """Hashes of each text's words and word pairs. As `Shingles` in core/near_copies.h."""

    start: Longs
    hashes: NDArray[np.uint32]
    rate: Singles
    fingerprints: Hashes

    @classmethod
    def of(cls, texts: Texts, threads: int, rows_in_all: int | None = None) -> "Shingles":
        """`rows_in_all` is how many rows' shingles will be held at once, if not just these."""
        most = min(_SHINGLES_OF_A_TEXT, -(-MAX_SHINGLES // max(1, rows_in_all or len(texts))))
        return cls(*_core.shingles(Tokenizer().scanning().scanner, texts.core, most, threads))

    @classmethod
    def joined(cls, parts: Sequence["Shingles"]) -> "Shingles":
        sizes = np.concatenate([np.diff(part.start) for part in parts])
        _, *columns = (np.concatenate(column) for column in zip(*parts, strict=True))
        return cls(np.append(0, np.cumsum(sizes)), *columns)

    def take(self, rows: Ints) -> "Shingles":
        sizes = np.diff(self.start)[rows]
        start = np.append(0, np.cumsum(sizes))
        source = np.repeat((self.start[rows] - start[:-1]).astype(np.int32), sizes)
        source += np.arange(len(source), dtype=np.int32)
        return Shingles(start, self.hashes[source], self.rate[rows], self.fingerprints[rows])


@dataclass(frozen=True, eq=False)
class CopyIndex:
    """Some rows' distinct texts, in order of their fingerprints, ready to be compared."""

    texts: Shingles
    text_of_row: Ints

    @classmethod
    def of(cls, rows: Shingles) -> "CopyIndex":
        _, first, text = np.unique(rows.fingerprints, return_index=True, return_inverse=True)
        return cls(rows.take(first), text)

    @classmethod
    def of_pieces(cls, pieces: Iterable[Texts], rows: int, threads: int) -> "CopyIndex":
        """Of so many rows, which need not be in memory at once."""
        return cls.of(Shingles.joined([Shingles.of(each, threads, rows) for each in pieces]))

    def __reduce__(self) -> tuple[Any, ...]:
        return CopyIndex, (self.texts, self.text_of_row)

    def families(self, threads: int) -> Hashes:
        """For each row, the lowest fingerprint among its copies and near-copies."""
        later, earlier, strength = self._index.links(*self.texts[:3], True, False, threads)
        order = np.lexsort((earlier, later, -strength))
        one_each = np.ones(len(self.texts.rate), np.int64)
        lowest = _core.join_up_to(later[order], earlier[order], one_each, self._largest_family)
        return self.texts.fingerprints[lowest[self.text_of_row]]

    def nearest(
        self,
        others: Shingles,
        threads: int,
        among: Mask | None = None,
        *,
        any_passage: bool = False,
    ) -> Ids:
        """For each other text, a row that it copies or most nearly does, or -1.

        `among` says which of the rows count. An empty text is nobody's copy. With
        `any_passage`, a text that shares a passage with a row counts too.
        """
        rows = np.arange(len(self.text_of_row)) if among is None else np.flatnonzero(among)
        row_of_text = np.full(len(self.texts.rate) + 1, -1, np.int32)
        row_of_text[self.text_of_row[rows]] = rows
        query, text, strength = self._index.links(*others[:3], False, any_passage, threads)
        order = np.lexsort((text, -strength, query))
        order = order[row_of_text[text[order]] >= 0]
        linked, first = np.unique(query[order], return_index=True)
        found = np.full(len(others.rate), -1, np.int32)
        found[linked] = row_of_text[text[order[first]]]

        place = np.searchsorted(self.texts.fingerprints, others.fingerprints)
        is_same = np.append(self.texts.fingerprints, np.uint64(0))[place] == others.fingerprints
        is_copy = is_same & (others.fingerprints != 0) & (row_of_text[place] >= 0)
        return np.where(is_copy, row_of_text[place], found)

    @property
    def _largest_family(self) -> int:
        return int(np.clip(len(self.texts.rate) // 100, *_LARGEST_FAMILY))

    @lazy
    def _index(self) -> _core.ShingleIndex:
        return _core.ShingleIndex(*self.texts[:3], self._largest_family)
