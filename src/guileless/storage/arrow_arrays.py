"""Arrow arrays, built on their buffers.

`pyarrow.array` and `to_numpy` import pandas if it is installed, which takes as long as the whole
of a command that learns one row.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from guileless.arrays import Halves, Ints, Mask
from guileless.features.cells import storable
from guileless.features.texts import Texts


def strings(cells: Sequence[str], is_valid: Mask | None = None) -> pa.Array:
    try:
        encoded = list(map(str.encode, cells))
    except UnicodeEncodeError:
        encoded = [storable(cell).encode() for cell in cells]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [_bits(is_valid), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(cells), buffers)


def texts(column: Texts) -> pa.Array:
    return strings(column.strings()) if column.arrow is None else column.arrow


def numbers(values: NDArray[Any], is_valid: Mask | None = None) -> pa.Array:
    content = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [_bits(is_valid), content])


def lists(ends: Ints, values: pa.Array, is_valid: Mask | None = None) -> pa.Array:
    """List i is values[ends[i]:ends[i + 1]]."""
    buffers = [_bits(is_valid), pa.py_buffer(ends.astype(np.int32))]
    return pa.Array.from_buffers(pa.list_(values.type), len(ends) - 1, buffers, children=[values])


def vectors_of(column: pa.Array) -> list[Halves]:
    """Lists of half-precision numbers. A null gives an empty one."""
    ends = np.frombuffer(column.buffers()[1], np.int32, len(column) + 1, 4 * column.offset)
    values = np.frombuffer(column.values.buffers()[1] or b"", np.float16, len(column.values))
    return np.split(values, ends)[1:-1]


def _bits(mask: Mask | None) -> pa.Buffer | None:
    return None if mask is None else pa.py_buffer(np.packbits(mask, bitorder="little"))
