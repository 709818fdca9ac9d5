"""JSON and JSON Lines as rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from guileless.data.columns import is_object_of_flags, is_usual_name
from guileless.data.header import distinct_names
from guileless.data.json_values import json_values
from guileless.data.notices import quote, quote_all
from guileless.data.options import ReadOptions
from guileless.data.source import Source
from guileless.data.table import Chunk, Reader, in_chunks
from guileless.features.cells import as_text, canonical

# With more fields than this, the rare ones share a column, or each would cost a cell in every row.
_MANY_FIELDS = 200
_RARE_SHARE = 0.05
_RARE_COLUMN = "other fields"
_SPLITS = {"train", "test", "val", "valid", "validation", "dev"}

Key = str | tuple[str, ...]  # A nested field is its path, so "u.n" and {"u": {"n": ...}} differ.
IsName = Callable[[Any], bool]


def open_json(source: Source, format: str, options: ReadOptions, expected: Sequence[str]) -> Reader:
    wanted = set(map(canonical, expected))

    def is_name(key: Any) -> bool:
        return isinstance(key, str) and (canonical(key) in wanted or is_usual_name(key))

    def flattened() -> Iterator[tuple[int, list, int]]:
        for place, record, size in _records(source, format, options, is_name):
            is_nested = dict in map(type, record.values())
            yield place, [dict(_flatten(record, (), wanted)) if is_nested else record], size

    def chunks() -> Iterator[Chunk]:
        keys: dict[Key, None] = {}
        late: dict[Key, None] = {}
        has_rare = None
        for chunk in in_chunks(["record"], flattened()):
            records = chunk.columns["record"]
            found = Counter(chain.from_iterable(records))
            if has_rare is None:  # Every chunk must have the same columns, so the first decides.
                least = _RARE_SHARE * len(records) if len(found) > _MANY_FIELDS else 0
                keys = {k: None for k, rows in found.items() if rows >= least or is_name(_name(k))}
                has_rare = len(keys) < len(found)
            columns = [[record.get(key) for record in records] for key in keys]
            if has_rare:
                rare = ({_name(k): v for k, v in r.items() if k not in keys} for r in records)
                columns.append([as_text(fields or None) for fields in rare])
            else:
                late |= {key: None for key in found if key not in keys}
            names = distinct_names([*map(_name, keys), *[_RARE_COLUMN] * has_rare])
            yield Chunk(dict(zip(names, columns, strict=True)), chunk.places)
        if late:
            ignored = quote_all([*map(_name, late)])
            source.notify(f"Ignored fields that appear only late in the file: {ignored}.")

    with_lines = format == "jsonl" and not _is_one_array(source, options)
    format = "jsonl" if with_lines else "json"
    return Reader(chunks, "line" if with_lines else "record")


def _is_one_array(source: Source, options: ReadOptions) -> bool:
    """A file called .jsonl is often plain JSON."""
    with source.open_text() as text:
        if options.format is not None or not text.read(4096).lstrip().startswith("["):
            return False
    return len(list(islice(json_values(source, as_lines=True), 2))) == 1


def _records(
    source: Source, format: str, options: ReadOptions, is_name: IsName
) -> Iterator[tuple[int, dict, int]]:
    values = json_values(source, format == "jsonl", options.skip_rows if format == "jsonl" else ())
    first = list(islice(values, 2))
    is_document = len(first) == 1 and (format == "json" or options.sheet is not None)
    document = first[0][1] if is_document else None
    if options.sheet is not None:
        document = _split(source, document, options.sheet)
    if (rows := _unwrap(source, document, is_name)) is None and options.sheet is not None:
        rows = document if isinstance(document, list) else [document]
    if rows is not None:
        line, _, size = first[0]
        first = [(line, row, size // len(rows)) for row in rows]
    names: list[str] = []
    if (
        options.header
        and first
        and isinstance(top := first[0][1], list)
        and _is_header(top, is_name)
    ):
        names, first = distinct_names(top), first[1:]
    for number, (line, value, size) in enumerate(chain(first, values), 1):
        if isinstance(value, str) or value is None:
            value = {"text": value}
        elif isinstance(value, list) and set(map(type, value)) != {dict}:
            positions = map(str, range(len(names) + 1, len(value) + 1))
            value = dict(zip(chain(names, positions), value, strict=False))
        elif not isinstance(value, dict):
            advice = " For an array of rows, add --format json." if isinstance(value, list) else ""
            raise source.error(
                f'expected an object such as {{"text": ...}}, but found {quote(value)}.{advice}',
                f"line {line}",
            )
        yield line if format == "jsonl" else number, value, size


def _is_header(row: list, is_name: IsName) -> bool:
    # One such word alone could be a label, such as "review".
    return all(isinstance(cell, str) for cell in row) and sum(map(is_name, row)) > 1


def _split(source: Source, document: Any, wanted: str) -> Any:
    names = list(document) if isinstance(document, dict) else []
    for name in names:
        if canonical(name) == canonical(wanted):
            return document[name]
    choices = f"It has {quote_all(names)}." if names else "It is not one object of named parts."
    raise source.error(f"no --sheet {quote(wanted)}. {choices}")


def _unwrap(source: Source, document: Any, is_name: IsName) -> list | None:
    """The rows of a file that is one object: a wrapped list, or a layout that pandas writes."""
    if not isinstance(document, dict) or not document or isinstance(document.get("text"), str):
        return None
    parts = list(document.values())
    if {"columns", "data"} <= document.keys() and isinstance(document["data"], list):
        names, rows = document["columns"], document["data"]
        if isinstance(names, list) and all(type(r) is list and len(r) == len(names) for r in rows):
            names = distinct_names(names)
            return [dict(zip(names, row, strict=True)) for row in rows]
    splits = [
        k for k, v in document.items() if canonical(k) in _SPLITS and isinstance(v, list | dict)
    ]
    are_columns = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if (
        are_columns
        and not splits
        and len(parts) > 1
        and any(map(is_name, document))
        and not all(part and isinstance(part[0], dict) for part in parts)
    ):
        return _from_columns(document)
    lists = _holding(document, dict) or _holding(document, list)
    if len(lists) > 1 or len(splits) > 1:
        choices = quote_all(list(dict.fromkeys(splits + lists)))
        raise source.error(f"it holds several sets of rows: {choices}. Choose one with --sheet.")
    if lists:
        return document[lists[0]]
    if are_columns:
        return _from_columns(document)
    if not all(isinstance(part, dict) for part in parts):
        return None
    if not _is_by_column(document, is_name):
        return [{"id": key, **part} for key, part in document.items()]
    by_index: dict[str, dict] = {}
    for name, part in document.items():
        for index, value in part.items():
            by_index.setdefault(index, {} if index.isdecimal() else {"id": index})[name] = value
    return list(by_index.values())


def _holding(document: dict, kind: type) -> list[str]:
    return [k for k, v in document.items() if isinstance(v, list) and v and isinstance(v[0], kind)]


def _from_columns(document: dict) -> list[dict]:
    return [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]


def _is_by_column(document: dict[str, dict], is_name: IsName) -> bool:
    """Whether this is {column: {index: value}}, rather than {index: {column: value}}."""
    inner = next(iter(document.values()))

    def evidence(keys: dict) -> tuple:
        return any(map(is_name, keys)), not all(key.isdecimal() for key in keys), -len(keys)

    return evidence(document) > evidence(inner)


def _stays_whole(name: str, value: dict, wanted: set[str]) -> bool:
    # Label Studio writes one choice as it is, and several as such an object, under the same key.
    if canonical(name) in wanted or value.keys() == {"choices"}:
        return True
    return is_object_of_flags(name, value) and not any(
        w.startswith(f"{canonical(name)}.") for w in wanted
    )


def _flatten(record: dict, path: tuple[str, ...], wanted: set[str]) -> Iterable[tuple[Key, Any]]:
    """Nested fields become columns such as `user.name`, unless their object is asked for."""
    for name, value in record.items():
        key = (*path, name)
        if isinstance(value, dict) and value and not _stays_whole(_name(key), value, wanted):
            yield from _flatten(value, key, wanted)
        else:
            yield key if path else name, value


def _name(key: Key) -> str:
    return key if isinstance(key, str) else ".".join(key)
