"""Rows as CSV, TSV, JSON or JSON Lines."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from guileless.data.table import Column
from guileless.features.cells import NUMBER, as_list, as_text
from guileless.features.label_sets import LabelLists

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def unescaped(cell: str) -> str:
    """What a cell was, if it was escaped on being written."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def flat_cells(column: Column) -> list:
    """For a format that has no lists."""
    return column.joined() if isinstance(column, LabelLists) else as_list(column)


class DelimitedWriter:
    """Quotes cells itself: `csv.writer` is slower, and before Python 3.13 leaves a lone CR bare."""

    def __init__(self, emit: Callable[[str], object], delimiter: str, escape: bool) -> None:
        self._emit, self._delimiter, self._escape = emit, delimiter, escape
        self._started = False

    def write(self, columns: dict[str, Column]) -> None:
        rows = zip(*(self._cells(flat_cells(column)) for column in columns.values()), strict=True)
        lines = [] if self._started else [self._delimiter.join(self._cells(list(columns)))]
        lines += map(self._delimiter.join, rows)
        self._started = True
        # A blank line would not be read back as a row.
        self._emit("".join(f"{line}\n" if line else '""\n' for line in lines))

    def _cells(self, values: list) -> list[str]:
        cells = [value if type(value) is str else as_text(value) for value in values]
        if self._escape:
            cells = [
                "'" + cell
                if cell.startswith(_FORMULA_STARTS) and not NUMBER.fullmatch(cell)
                else cell
                for cell in cells
            ]
        delimiter = self._delimiter
        # Semicolons too: where they are the list separator, a spreadsheet starts a new cell there.
        return [
            '"' + cell.replace('"', '""') + '"'
            if delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell or ";" in cell
            else cell
            for cell in cells
        ]


class JsonWriter:
    """Writes an object a line, as JSON Lines or inside one array."""

    def __init__(self, emit: Callable[[str], object], as_array: bool) -> None:
        self._emit, self._as_array = emit, as_array
        self._encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain).encode
        self._started = False

    def write(self, columns: dict[str, Column]) -> None:
        rows = zip(*map(as_list, columns.values()), strict=True)
        lines = [self._line(dict(zip(columns, row, strict=True))) for row in rows]
        if not lines:
            return
        if self._as_array:
            self._emit((",\n" if self._started else "[\n") + ",\n".join(lines))
        else:
            self._emit("\n".join(lines) + "\n")
        self._started = True

    def finish(self) -> None:
        if self._as_array:
            self._emit("\n]\n" if self._started else "[]\n")

    def _line(self, record: dict) -> str:
        try:
            return self._encode(record)
        except ValueError:
            return self._encode(_finite(record))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else as_text(value)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
