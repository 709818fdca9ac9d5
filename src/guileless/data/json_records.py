"""JSON and JSON Lines as rows."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from guileless.data.header import distinct_names
from guileless.data.json_values import json_values
from guileless.data.notices import quote, quote_all
from guileless.data.source import Source
from guileless.data.table import Chunk, Reader, in_chunks


def open_json(source: Source, format: str) -> Reader:
    def chunks() -> Iterator[Chunk]:
        keys: dict[str, None] = {}
        late: dict[str, None] = {}
        for chunk in in_chunks(["record"], _records(source, format)):
            records = chunk.columns["record"]
            found = dict.fromkeys(chain.from_iterable(records))
            # Every chunk must have the same columns, so the first one decides.
            keys = keys or found
            late |= {key: None for key in found if key not in keys}
            columns = ([record.get(key) for record in records] for key in keys)
            yield Chunk(dict(zip(distinct_names(list(keys)), columns, strict=True)), chunk.places)
        if late:
            source.notify(
                f"Ignored fields that appear only late in the file: {quote_all([*late])}."
            )

    return Reader(chunks, "line" if format == "jsonl" else "record")


def _records(source: Source, format: str) -> Iterator[tuple[int, list[dict], int]]:
    values = json_values(source, as_lines=format == "jsonl")
    first = list(islice(values, 2))
    if format == "json" and len(first) == 1 and (rows := _unwrap(source, first[0][1])):
        line, _, size = first[0]
        first = [(line, row, size // len(rows)) for row in rows]
    for number, (line, value, size) in enumerate(chain(first, values), 1):
        place = line if format == "jsonl" else number
        if isinstance(value, str) or value is None:
            value = {"text": value}
        elif isinstance(value, list) and dict not in map(type, value):
            value = {str(position): cell for position, cell in enumerate(value, 1)}
        elif not isinstance(value, dict):
            advice = " For an array of rows, add --format json." if isinstance(value, list) else ""
            raise source.error(
                f'expected an object such as {{"text": ...}}, but found {quote(value)}.{advice}',
                f"line {line}",
            )
        yield place, [_flatten(value) if dict in map(type, value.values()) else value], size


def _unwrap(source: Source, document: Any) -> list | None:
    """The rows of a file that is one object: a wrapped list, or a layout that pandas writes."""
    if not isinstance(document, dict) or not document or isinstance(document.get("text"), str):
        return None
    parts = list(document.values())
    if {"columns", "data"} <= document.keys() and isinstance(document["data"], list):
        names, rows = document["columns"], document["data"]
        if isinstance(names, list) and all(type(r) is list and len(r) == len(names) for r in rows):
            return [dict(zip(distinct_names(names), row, strict=True)) for row in rows]
    lists = [k for k, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) > 1:
        raise source.error(f"it holds several lists of rows: {quote_all(lists)}. Keep one a file.")
    if lists:
        return document[lists[0]]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if all(isinstance(part, dict) for part in parts):
        if all(key.isdecimal() for key in parts[0]):  # {column: {row number: value}}
            numbers = dict.fromkeys(chain.from_iterable(parts))
            return [{name: part.get(n) for name, part in document.items()} for n in numbers]
        return [{"id": key, **part} for key, part in document.items()]
    return None


def _flatten(record: dict, prefix: str = "") -> dict:
    """Nested fields become columns such as `user.name`."""
    flat: dict = {}
    for key, value in record.items():
        if isinstance(value, dict) and value:
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
