"""Parquet, read and written. Columns stay in Arrow, and the first rows written fix their types."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from guileless.data.header import distinct_names
from guileless.data.notices import quote
from guileless.data.source import Source
from guileless.data.table import CHUNK_CHARACTERS, CHUNK_ROWS, Chunk, Column, Reader
from guileless.errors import InputError
from guileless.features.cells import as_list, as_text
from guileless.features.label_sets import LabelLists

_MOST_ROWS_PER_READ = 256
_ROWS_TO_MEASURE = 8
_LONG_VALUE_BYTES = 100


def open_parquet(source: Source) -> Reader:
    share_read = 0.0

    def chunks() -> Iterator[Chunk]:
        nonlocal share_read
        try:
            with pq.ParquetFile(source.path, buffer_size=1 << 20, pre_buffer=False) as file:
                done = 0
                for table in _gathered(_batches(file)):
                    table.validate(full=True)  # Nothing before this checks that text is UTF-8.
                    places = range(done + 1, done + len(table) + 1)
                    done += len(table)
                    share_read = done / file.metadata.num_rows
                    names = distinct_names(table.column_names)
                    yield Chunk(dict(zip(names, table.columns, strict=True)), places)
        except (pa.ArrowException, OSError) as error:
            raise source.error(f"this can't be read as Parquet ({error}).") from error

    return Reader(chunks, "row", progress=lambda: share_read)


def _batches(file: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        if not group.num_rows:
            continue
        read = partial(file.iter_batches, row_groups=[index], use_threads=False)
        # The stored size alone won't do: a value that repeats is stored once.
        first = _plain(next(read(_ROWS_TO_MEASURE)))
        row_bytes = max(group.total_byte_size / group.num_rows, first.nbytes / len(first), 1)
        rows = min(max(int(CHUNK_CHARACTERS / row_bytes), 1), _MOST_ROWS_PER_READ)
        yield from map(_plain, read(rows))


def _plain(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Arrow can't pick rows from views, and a dictionary hides the size of its texts."""
    for i, field in enumerate(batch.schema):
        plain = _without_views(field.type)
        if pa.types.is_dictionary(plain):
            values = batch.column(i).dictionary
            if values.nbytes > _LONG_VALUE_BYTES * len(values):
                plain = _without_views(values.type)
        if plain != field.type:
            batch = batch.set_column(i, field.with_type(plain), batch.column(i).cast(plain))
    return batch


def _without_views(type: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_without_views(field.type)) for field in type])
    if pa.types.is_list(type) or pa.types.is_large_list(type):
        values = _without_views(type.value_type)
        return type if values == type.value_type else pa.large_list(values)
    if pa.types.is_string_view(type):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(type) else type


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    size = rows = 0
    for batch in batches:
        if held and batch.schema != held[0].schema:
            yield pa.Table.from_batches(held)
            held, size, rows = [], 0, 0
        held.append(batch)
        size += batch.get_total_buffer_size()
        rows += len(batch)
        if size >= CHUNK_CHARACTERS or rows >= CHUNK_ROWS:
            yield pa.Table.from_batches(held)
            held, size, rows = [], 0, 0
    if rows:
        yield pa.Table.from_batches(held)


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
    """Opens its file at the first rows, since those give the schema."""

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
