"""Rows as Parquet. The first rows written fix each column's type."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from guileless.data.notices import quote
from guileless.data.table import Column
from guileless.errors import InputError
from guileless.features.cells import as_list, as_text
from guileless.features.label_sets import LabelLists


@contextmanager
def parquet_writer(path: Path) -> Iterator["_ParquetWriter"]:
    writer = _ParquetWriter(path)
    try:
        yield writer
        if writer.file is None:
            writer.write({})
    finally:
        if writer.file is not None:
            writer.file.close()


class _ParquetWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.file: pq.ParquetWriter | None = None

    def write(self, columns: dict[str, Column]) -> None:
        arrays = {name: _array(column) for name, column in columns.items()}
        if self.file is None:
            self.file = pq.ParquetWriter(self._path, pa.table(arrays).schema)
        fitted = [_fit(arrays[field.name], field) for field in self.file.schema]
        self.file.write_table(pa.table(fitted, schema=self.file.schema))


def _array(column: Column) -> pa.Array:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if isinstance(column, LabelLists):
        return pa.array(column, pa.list_(pa.array(column.classes.tolist()).type))
    # Mixed or nested cells, from a sheet or from JSON, have no one type to keep.
    if isinstance(column, list) or column.dtype == object:
        types = set(map(type, column)) - {type(None)}
        if (len(types) != 1 and types != {int, float}) or types & {list, dict}:
            return _strings(column)
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError):
        return _strings(column)


def _strings(column: Column) -> pa.Array:
    return pa.array([None if cell is None else as_text(cell) for cell in as_list(column)], "string")


def _fit(array: pa.Array, field: pa.Field) -> pa.Array:
    if array.type == field.type:
        return array
    if field.type == pa.string():
        return _strings(array)
    if array.null_count == len(array):
        return pa.nulls(len(array), field.type)
    try:
        if array.cast(field.type).cast(array.type).equals(array):
            return array.cast(field.type)
    except pa.ArrowException:
        pass
    raise InputError(
        f"The column {quote(field.name)} changes from {field.type} to {array.type}, which Parquet "
        "can't hold. Write to .csv or .jsonl."
    )
