"""Accept text in any common container, without copying it where that can be avoided."""

import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain
from typing import Any

import numpy as np

from guileless import _core
from guileless.arrays import Ints, without_arrow_scalars
from guileless.errors import InputError
from guileless.limits import MAX_TEXT_CHARACTERS


class Texts:
    """A column of texts that the core can read. A missing value is an empty text."""

    # If it is a dict, tokenizers leave their work in it, and don't do the same again.
    tokenised: dict[Any, Any] | None = None

    def __init__(self, values: Any) -> None:
        self._values: Any = values if type(values) is tuple else _as_column(values)
        if isinstance(self._values, tuple):
            self._values = _with_missing_as_empty(self._values)
            self.core = _core.Texts(self._values)
        else:
            self.core = _view_of_arrow(self._values)
        if self.core.longest > MAX_TEXT_CHARACTERS:
            self._refuse_long_text()

    @classmethod
    def joined(cls, parts: Sequence["Texts"]) -> "Texts":
        if any(part.arrow is None for part in parts):
            return cls(tuple(chain.from_iterable(part.strings() for part in parts)))
        import pyarrow as pa

        return cls(pa.concat_arrays([part.arrow for part in parts]))

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Texts, (self._values,)

    def strings(self) -> tuple[str, ...]:
        if isinstance(self._values, tuple):
            return self._values
        return tuple(text or "" for text in self._values.to_pylist())

    @property
    def arrow(self) -> Any:
        """The Arrow array of large strings that holds them, or None if they are Python's."""
        return None if isinstance(self._values, tuple) else self._values

    def lengths(self) -> Ints:
        """In characters."""
        return self.core.lengths()

    def at(self, row: int) -> str:
        text = self._values[row]
        return text if isinstance(self._values, tuple) else text.as_py() or ""

    def take(self, rows: Ints) -> "Texts":
        if isinstance(self._values, tuple):
            return Texts(tuple(map(self._values.__getitem__, rows.tolist())))
        if np.array_equal(rows, np.arange(len(self))):
            return self
        import pyarrow as pa

        # Given NumPy's array itself, Arrow would import pandas, which takes a quarter of a second.
        buffer = pa.py_buffer(np.ascontiguousarray(rows, np.int64))
        return Texts(
            self._values.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, buffer]))
        )

    def part(self, start: int, stop: int) -> "Texts":
        return self if start == 0 and stop >= len(self) else Texts(self._values[start:stop])

    def _refuse_long_text(self) -> None:
        # Arrow's lengths are in bytes, so look again.
        for row, text in enumerate(self.strings()):
            if len(text) > MAX_TEXT_CHARACTERS:
                raise InputError(
                    f"The text at index {row} has {len(text):,} characters; the limit is "
                    f"{MAX_TEXT_CHARACTERS:,}. Split it into several rows."
                )


def _as_column(values: Any) -> Any:
    """A tuple, or one Arrow array of large strings."""
    if type(values) is list:
        return tuple(without_arrow_scalars(values))
    if isinstance(values, str | bytes):
        raise InputError("Expected a list of texts, got a single string. Put it in a list: [text].")
    if isinstance(values, Mapping | Set) or not isinstance(values, Iterable):
        if not hasattr(values, "__array__"):
            raise InputError(f"Expected a list of texts, got {type(values).__name__}.")
        values = np.asarray(values)
    shape = getattr(values, "shape", (0,))
    if len(shape) != 1:
        if shape[1:] != (1,):
            raise InputError(
                f"Expected one column of texts, got a table of shape {shape}. Pass the raw "
                "text column, with no vectoriser before it."
            )
        values = np.asarray(values)[:, 0]
    library = type(values).__module__.partition(".")[0]
    if library == "polars":
        return _from_arrow(values.to_arrow())
    if library == "pyarrow":
        return _from_arrow(values)
    if library == "pandas" and getattr(values.dtype, "storage", None) == "pyarrow":
        return _from_arrow(getattr(values, "array", values).__arrow_array__())
    return tuple(values.tolist() if hasattr(values, "tolist") else values)


def _from_arrow(array: Any) -> Any:
    import pyarrow as pa

    if len(array) == 0 or array.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return tuple(array.to_pylist())
    if array.type != pa.large_string():
        array = array.cast(pa.large_string())
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def _view_of_arrow(array: Any) -> _core.Texts:
    validity, offsets, utf8 = array.buffers()
    first, size = array.offset, len(array)
    edges = np.frombuffer(offsets, np.int64, size + 1, 8 * first)
    begin, end = edges[:-1], edges[1:]
    if array.null_count:
        present = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
        end = np.where(present[first : first + size], end, begin)
    return _core.Texts(np.frombuffer(utf8 or b"", np.uint8), begin, end)


def _with_missing_as_empty(values: tuple[Any, ...]) -> tuple[str, ...]:
    if set(map(type, values)) <= {str}:
        return values
    for row, value in enumerate(values):
        if not isinstance(value, str) and not is_missing(value):
            raise InputError(
                f"Texts must be strings, but the one at index {row} is {type(value).__name__}. "
                "Pass raw text: guileless does its own tokenising."
            )
    return tuple(value if isinstance(value, str) else "" for value in values)


def is_missing(value: object) -> bool:
    if value is None or (isinstance(value, float | np.floating) and value != value):
        return True
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)
