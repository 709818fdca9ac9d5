"""A file's rows and columns as the user asked for them: with dotted names, and under `--where`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from guileless.data.labels import plain_key
from guileless.data.nested import follow, unspelled
from guileless.data.notices import Tally, quote, quote_all
from guileless.data.source import Source
from guileless.data.table import Chunk
from guileless.features.cells import as_list, canonical, tidy

Derived = Mapping[str, Callable[[Chunk], list]]  # columns that are worked out from the others


def dotted_columns(first: Chunk, wanted: Iterable[str]) -> Derived:
    """Those of the names that lead into a column's lists or objects, such as `labels.name`."""
    column_of = {canonical(name): name for name in first.columns}
    derived = {}
    for name in wanted:
        steps = name.split(".")
        for cut in () if canonical(name) in column_of else range(len(steps) - 1, 0, -1):
            if column := column_of.get(canonical(".".join(steps[:cut]))):
                cells_of = partial(_followed, column, steps[cut:])
                if any(cell not in (None, []) for cell in cells_of(first)):
                    derived[name] = cells_of
                break
    return derived


def _followed(column: str, keys: Sequence[str], chunk: Chunk) -> list:
    return [follow(cell, keys) for cell in as_list(chunk.columns[column])]


def with_columns(chunk: Chunk, derived: Derived) -> Chunk:
    added = {name: cells_of(chunk) for name, cells_of in derived.items()}
    return replace(chunk, columns=chunk.columns | added)


def selected(
    source: Source,
    chunks: Iterable[Chunk],
    unit: str,
    derived: Derived,
    where: Mapping[str, Sequence[str]],
) -> Iterator[Chunk]:
    """The rows that have one of its values in each column of `where`. They keep their numbers."""
    done, kept = 0, 0
    left_out, met = {name: Tally(unit) for name in where}, {name: set[str]() for name in where}
    for chunk in chunks:
        numbers = np.arange(done, done := done + len(chunk.places))
        chunk = replace(with_columns(chunk, derived), numbers=numbers)
        for name, values in where.items():
            cells, keys = as_list(chunk.columns[name]), set(map(plain_key, values))
            matches = np.array([_has(cell, keys) for cell in cells], bool)
            met[name].update(map(tidy, cells[:100] if not kept else ()))
            left_out[name].add(*(chunk.places[i] for i in np.flatnonzero(~matches).tolist()))
            chunk = chunk.take(np.flatnonzero(matches).tolist())
        kept += len(chunk.places)
        if chunk.places:
            yield chunk
    for name, values in where.items():
        wanted = " or ".join(map(quote, values))
        if not kept and left_out[name].count and name == _last_to_leave_out(left_out):
            found = quote_all(sorted(met[name]), 10)
            raise source.error(f"no row is left where {quote(name)} is {wanted}. It has {found}.")
        left_out[name].report(source.notify, f"Left out {{}} where {quote(name)} isn't {wanted}")


def _last_to_leave_out(left_out: Mapping[str, Tally]) -> str:
    return [name for name, tally in left_out.items() if tally.count][-1]


def _has(cell: Any, keys: set[str]) -> bool:
    """A list has a value if one of its items is that."""
    if plain_key(cell) in keys:
        return True
    items = unspelled(cell)
    return isinstance(items, list) and not keys.isdisjoint(map(plain_key, items or [None]))
