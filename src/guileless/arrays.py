"""The array types that recur in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Labels = NDArray[Any]


def with_nulls(numbers: Floats) -> list[Any]:
    """As nested lists, with None in place of NaN."""
    cells = numbers.astype(object)
    cells[np.isnan(numbers)] = None
    return cells.tolist()
