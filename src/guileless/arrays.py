"""The array types that recur in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Halves = NDArray[np.float16]
Ints = NDArray[np.integer[Any]]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Labels = NDArray[Any]
Arrays = dict[str, NDArray[Any]]  # by name, as a file holds them
# True or predicted labels: a class number for each row or, with several a row, a [row, class] mask.
Targets = NDArray[Any]

_SCORES_AT_ONCE = 1 << 21


def in_runs(rows: int, classes: int) -> list[slice]:
    """The rows in runs whose scores take little memory, however many classes there are."""
    stride = max(1, _SCORES_AT_ONCE // classes)
    return [slice(start, start + stride) for start in range(0, rows or 1, stride)]


def with_nulls(numbers: Floats) -> list[Any]:
    """As nested lists, with None in place of NaN."""
    cells = numbers.astype(object)
    cells[np.isnan(numbers)] = None
    return cells.tolist()


def without_arrow_scalars(values: Any) -> Any:
    """scikit-learn 1.6 takes rows of an Arrow column one by one, which gives a list of scalars."""
    if isinstance(values, list) and values and hasattr(values[0], "as_py"):
        return [value.as_py() if hasattr(value, "as_py") else value for value in values]
    return values
