"""How much each feature of a document counts: x_w in the formulas.

Every weighting is (a value for the count) x (a factor for the feature) x (a scale for the row),
and scores are linear in x_w, so the core only ever needs the first as a look-up table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from guileless import _core
from guileless.arrays import Floats
from guileless.lazy import lazy

_USUAL_COUNTS = 1024
_VALUES: dict[str, Callable[[Floats], Floats]] = {
    "count": lambda count: count,
    "binary": np.ones_like,
    "log": lambda count: 1 + np.log(count),
}


@dataclass(frozen=True)
class Weighting:
    """How a feature's count in a text becomes its value."""

    value: Literal["count", "binary", "log"]
    uses_idf: bool = False
    # "known": unit length after the idf, over known features, as in TfidfTransformer.
    # "all": unit length before the idf, over every feature, so no other row affects it.
    unit_length: Literal["known", "all"] | None = None

    def by_count(self, max_count: int) -> Floats:
        """The value of a feature that occurs 0, 1, 2, ... times."""
        return self._usual_values if max_count <= _USUAL_COUNTS else self._values(max_count)

    def row_scale(
        self, entries: _core.Entries, max_count: int, factor: Floats | None, threads: int
    ) -> Floats | None:
        """`factor` is each feature's idf or 1, and 0 if unknown; None if the rows know all."""
        if self.unit_length is None:
            return None
        weight = factor**2 if self.unit_length == "known" and factor is not None else None
        squares = entries.feature_sums(self.by_count(max_count) ** 2, weight, threads)
        return np.maximum(squares, 1) ** -0.5  # no value or idf is under 1; an empty row has 0

    @lazy
    def _usual_values(self) -> Floats:
        return self._values(_USUAL_COUNTS)

    def _values(self, max_count: int) -> Floats:
        return np.concatenate([[0], _VALUES[self.value](np.arange(1.0, max_count + 1))])


WEIGHTINGS = {
    "count": Weighting("count"),
    "binary": Weighting("binary"),
    "tf": Weighting("count", unit_length="known"),
    "tfidf": Weighting("count", uses_idf=True, unit_length="known"),
    "log-tfidf": Weighting("log", uses_idf=True, unit_length="all"),
}


def smoothed_idf(frequency: Floats, documents: float) -> Floats:
    """scikit-learn's log((1 + documents) / (1 + frequency)) + 1."""
    idf = np.log1p(frequency)
    return np.subtract(np.log1p(documents) + 1, idf, out=idf)
