"""A folder that is one table in several files, as Spark, Hive and Dask write it."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote

from guileless.data.compression import format_suffix
from guileless.data.notices import quote, quote_all
from guileless.data.source import Source
from guileless.data.table import Chunk, Reader

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def find_parts(source: Source, format: str | None) -> list[Path]:
    """The folder's files, if every one is part of a table. Names such as _SUCCESS are markers."""

    def fail(error: OSError) -> None:
        raise source.error(f"can't read {error.filename}: {error.strerror}.") from error

    parts = []
    for folder, folders, files in os.walk(source.path, onerror=fail):
        if "_delta_log" in folders:
            raise source.error("a Delta table keeps deleted rows in its files. Export it first.")
        folders[:] = sorted(n for n in folders if "=" in n or not n.startswith(("_", ".")))
        for path in (Path(folder, n) for n in sorted(files) if not n.startswith(("_", "."))):
            suffix = format_suffix(path)
            is_text_part = path.name.startswith("part-") and suffix in (".csv", ".json", ".jsonl")
            if not (is_text_part or suffix in (".parquet", ".pq") or format == "parquet"):
                return []
            parts.append(path)
    names = [path.relative_to(source.path).as_posix() for path in parts]
    if all(any(name.startswith(split) for name in names) for split in ("train", "test")):
        raise source.error(
            f"it holds both training and test rows: {quote_all(names, 5)}. Name one."
        )
    return parts


def open_parts(source: Source, parts: list[Path], open_part: Callable[[Source], Reader]) -> Reader:
    parts_read = 0

    def chunks() -> Iterator[Chunk]:
        nonlocal parts_read
        names: list[str] = []
        done = 0
        for parts_read, path in enumerate(parts):  # noqa: B007
            part = Source(path, source.given_encoding, source.notify)
            for chunk in open_part(part).chunks() if part.start else ():
                size = len(chunk.places)
                in_path = _partition(path.parent.relative_to(source.path))
                columns = {name: [value] * size for name, value in in_path.items()} | chunk.columns
                names = names or list(dict.fromkeys([*chunk.columns, *in_path]))
                if odd := sorted(columns.keys() ^ names):
                    raise part.error(f"only some of the parts have the column {quote(odd[0])}.")
                yield Chunk({n: columns[n] for n in names}, range(done + 1, done + size + 1))
                done += size

    if len(parts) > 1:
        source.notify(f"Read the {len(parts):,} files in {source.name} as one table.")
    return Reader(chunks, "row", progress=lambda: parts_read / len(parts))


def _partition(folder: Path) -> dict[str, str | None]:
    """A folder called `label=spam` stands for a column that its files leave out."""
    pairs = (name.split("=", 1) for name in folder.parts if "=" in name)
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}
