"""What `--classes` takes: names with commas between them, or a table of names and descriptions."""

import csv
import os
from pathlib import Path

from guileless.data.compression import format_suffix
from guileless.data.formats import BY_SUFFIX, open_table
from guileless.data.labels import plain_key
from guileless.data.notices import quote, quote_all
from guileless.data.options import ReadOptions
from guileless.data.source import Source
from guileless.data.table import Notify
from guileless.errors import InputError
from guileless.features.cells import NUMBER, as_list, canonical, tidy, whole
from guileless.limits import MAX_CLASSES

# The best first. Alone on the first line, the later ones may as well be classes.
_SURE_HEADS = (
    *("class", "label", "category", "intent", "class name", "class_name", "name"),
    *("classes", "labels", "categories", "intents", "topics", "tags"),
)
_NAME_HEADS = (*_SURE_HEADS, "topic", "tag", "team", "code", "id")
_DESCRIPTION_HEADS = ("description", "definition", "keywords", "words", "meaning", "about")


def read_classes(given: str, notify: Notify) -> dict[str, str]:
    """Each class's name, and the words about it, which may be none."""
    looks_like_file = format_suffix(Path(given)) in (*BY_SUFFIX, ".txt") and "," not in given
    if os.path.isfile(given) or looks_like_file or given.startswith("/dev/"):
        listed = _of_table(given, notify)
    else:
        separator = next((each for each in ",;\n" if each in given), ",")
        lines = [given.replace("\n", separator)]
        names = next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])
        listed = [(tidy(name), "") for name in names]
    classes: dict[str, tuple[str, list[str]]] = {}
    for name, words in listed:
        if plain_key(name):
            classes.setdefault(plain_key(name), (name, []))[1].append(words)
    if not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(
            f"--classes takes from 1 to {MAX_CLASSES:,} names, as in billing,login, or a file of "
            f"them. {quote(given)} has {len(classes):,}."
        )
    return {name: " ".join(filter(None, words)) for name, words in classes.values()}


def _of_table(path: str, notify: Notify) -> list[tuple[str, str]]:
    """Nothing in a list of names sets a header apart from a class, so it must have a usual one."""
    source = Source(path, None, lambda notice: None)
    heads = [*_NAME_HEADS, *_DESCRIPTION_HEADS]
    try:
        columns, kind = _columns(source, ReadOptions(), heads)
    except InputError:
        columns, kind = {}, "grid"
    found = {canonical(name): name for name in columns}
    if kind == "grid" and found.keys().isdisjoint(heads if len(found) > 1 else _SURE_HEADS):
        (columns, _), found = _columns(source, ReadOptions(header=False), []), {}
        if len(columns) > 1 and all(canonical(cells[-1]) in heads for cells in columns.values()):
            raise source.error("it has a header, and no class.")
    first = next((found[head] for head in _NAME_HEADS if head in found), next(iter(columns)))
    if (
        kind == "records"
        and len(columns[first]) == 1
        and found.keys().isdisjoint(_DESCRIPTION_HEADS)
    ):
        listed = [(name, cells[0]) for name, cells in columns.items()]  # one JSON object
    else:
        names = columns.pop(first)
        meant = {
            name: columns[name]
            for key, name in found.items()
            if key in _DESCRIPTION_HEADS and name in columns
        }
        columns = meant or columns  # Others may hold an owner or a status.
        about = [[cell for cell in row if not NUMBER.fullmatch(cell)] for row in _rows(columns)]
        listed = list(zip(names, map(" ".join, about or [[]] * len(names)), strict=True))
    if not any(words for _, words in listed):
        listed = _of_lines([name for name, _ in listed if name])
    names = [name for name, _ in listed if name]
    notify(f"{source.name} names the classes {quote_all(names, 5)}.")
    return [(name, words.strip()) for name, words in listed]


def _columns(
    source: Source, options: ReadOptions, heads: list[str]
) -> tuple[dict[str, list[str]], str]:
    """Also says whether the file is a "grid", "records" with names, or bare "lines"."""
    reader = open_table(source, options, heads, needs_labels=False)
    if (chunk := next(reader.chunks(), None)) is None or not chunk.columns:
        raise source.error("there are no rows.")
    columns = {name: list(map(_spelled, as_list(cells))) for name, cells in chunk.columns.items()}
    return columns, "grid" if reader.is_grid else "lines" if reader.fixed_columns else "records"


def _spelled(cell: object) -> str:
    return " ".join(map(_spelled, cell)) if isinstance(cell, list) else tidy(whole(cell))


def _rows(columns: dict[str, list[str]]) -> list[tuple[str, ...]]:
    return list(zip(*columns.values(), strict=True))


def _of_lines(lines: list[str]) -> list[tuple[str, str]]:
    """A name a line, as in "billing: invoices and refunds"."""
    if lines and canonical(lines[0]) in _SURE_HEADS:
        lines = lines[1:]
    parts = [line.partition(": ") for line in lines]
    if len({name for name, _, _ in parts}) < len(set(lines)):  # as in "area: docs", "area: tests"
        return [(line, "") for line in lines]
    return [(name, words) for name, _, words in parts]
