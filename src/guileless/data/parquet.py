"""Parquet. Its columns stay in Arrow."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from guileless.data.header import distinct_names
from guileless.data.source import Source
from guileless.data.table import CHUNK_CHARACTERS, CHUNK_ROWS, Chunk, Reader

# The file's own sizes can't say how much text a row holds: repeated values are stored once.
_ROWS_PER_READ = 1024


def open_parquet(source: Source) -> Reader:
    share_read = 0.0

    def chunks() -> Iterator[Chunk]:
        nonlocal share_read
        try:
            with pq.ParquetFile(source.path, buffer_size=1 << 20, pre_buffer=False) as file:
                done = 0
                for table in _gathered(file.iter_batches(_ROWS_PER_READ, use_threads=False)):
                    table.validate(full=True)  # Nothing before this checks that text is UTF-8.
                    places = range(done + 1, done + len(table) + 1)
                    done += len(table)
                    share_read = done / file.metadata.num_rows
                    names = distinct_names(table.column_names)
                    yield Chunk(dict(zip(names, table.columns, strict=True)), places)
        except (pa.ArrowException, OSError) as error:
            raise source.error(f"this can't be read as Parquet ({error}).") from error

    return Reader(chunks, "row", progress=lambda: share_read)


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size, rows = [], 0, 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        rows += len(batch)
        if size >= CHUNK_CHARACTERS or rows >= CHUNK_ROWS:
            yield pa.Table.from_batches(held)
            held, size, rows = [], 0, 0
    if rows:
        yield pa.Table.from_batches(held)
