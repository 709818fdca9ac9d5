"""Tokenised texts: each one's distinct features and how often they occur."""

from typing import NamedTuple

from guileless import _core
from guileless.arrays import Floats, Ids, Ints, Longs
from guileless.features.weighting import WEIGHTINGS

NgramRange = tuple[int, int]


class Encoded(NamedTuple):
    """Row d's n-grams of length n are entries start[d * longest + n - 1] up to the next start."""

    start: Longs
    feature: Ids  # -1 where the vocabulary lacks it
    occurrences: Ids
    max_count: int
    longest: int

    @property
    def size(self) -> int:
        return (len(self.start) - 1) // self.longest

    def spans(self, ngram_range: NgramRange, rows: Ints | None = None) -> tuple[Longs, Longs]:
        """Where each row's entries for these lengths begin and end."""
        begin = self.start[ngram_range[0] - 1 : -1 : self.longest]
        end = self.start[ngram_range[1] :: self.longest]
        return (begin.copy(), end.copy()) if rows is None else (begin[rows], end[rows])

    def entries(self, ngram_range: NgramRange, rows: Ints | None = None) -> _core.Entries:
        return _core.Entries(*self.spans(ngram_range, rows), self.feature, self.occurrences)

    def words(
        self, length: int, rows: Ints | None = None, weight: Floats | None = None, threads: int = 1
    ) -> Floats:
        """How many n-grams of this length each row has, repeats included, or their total weight."""
        by_count = WEIGHTINGS["count"].by_count(self.max_count)
        return self.entries((length, length), rows).feature_sums(by_count, weight, threads)
