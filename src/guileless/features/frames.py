"""Texts, or a table in memory, as the inputs of a model. A table gives what its file would."""

from collections.abc import Mapping, Sequence
from typing import Any

from guileless.errors import InputError
from guileless.features.cells import as_list, canonical, field_value
from guileless.features.joining import composed, join_texts
from guileless.features.rows import Inputs
from guileless.features.texts import Texts, is_missing


def text_columns(X: Any, fields: Sequence[str] = ()) -> tuple[str, ...]:
    """To train on: all of a table's columns but the fields. Bare texts have none."""
    names = _names(X)
    if names is None:
        if fields:
            raise InputError(f"fields names columns, so X must be a table, not {type(X).__name__}.")
        return ()
    taken = [_place(names, field) for field in fields]
    text = tuple(str(name) for place, name in enumerate(names) if place not in taken)
    if not text:
        raise InputError("The table has no column of text. Leave at least one out of fields.")
    return text


def as_inputs(X: Any, text: Sequence[str] | None = None, fields: Sequence[str] = ()) -> Inputs:
    """`X` is texts, or a pandas, Polars or Arrow table or a dict of columns, matched by name."""
    names = _names(X)
    if names is None:
        return Inputs(Texts(X))
    if len(names) == 1 and not fields:
        return Inputs(Texts(X[names[0]]))  # whatever its name
    if not text:
        raise InputError(
            f"Expected one column of texts, got a table with {len(names):,}. Pass the raw text "
            "column, with no vectoriser before it."
        )
    cells = {name: _cells(X[names[_place(names, name)]], name) for name in (*text, *fields)}
    if len(sizes := {len(column) for column in cells.values()}) > 1:
        raise InputError(f"The columns differ in length, from {min(sizes):,} to {max(sizes):,}.")
    parts = {name: composed(cells[name]) for name in text}
    return Inputs(
        Texts(join_texts(list(parts.values()))),
        {name: Texts(part) for name, part in parts.items()} if len(parts) > 1 else {},
        {name: Texts(list(map(field_value, cells[name]))) for name in fields},
    )


def column_of(X: Any, name: str) -> list[Any]:
    """A table's cells, with None where one is missing."""
    names = _names(X)
    if names is None:
        raise InputError(f"{name!r} names a column, so X must be a table. Or pass its values.")
    return _cells(X[names[_place(names, name)]], name)


def _names(X: Any) -> list[Any] | None:
    if isinstance(X, Mapping):
        return list(X)
    if hasattr(X, "column_names"):
        return list(X.column_names)
    return list(X.columns) if hasattr(X, "columns") else None


def _place(names: list[Any], wanted: str) -> int:
    places = [place for place, name in enumerate(names) if str(name) == str(wanted)]
    places = places or [
        place for place, name in enumerate(names) if canonical(name) == canonical(wanted)
    ]
    if len(places) > 1:
        raise InputError(f"The table has {len(places)} columns named {wanted!r}. Rename them.")
    if not places:
        listed = ", ".join(repr(name) for name in names[:20])
        raise InputError(f"The table has no column {wanted!r}. It has {listed or 'none'}.")
    return places[0]


def _cells(column: Any, name: str) -> list[Any]:
    if isinstance(column, tuple):
        column = list(column)
    elif hasattr(column, "to_list"):
        column = column.to_list()
    is_column = isinstance(column, list) or (hasattr(column, "__len__") and hasattr(column, "take"))
    if not is_column:
        raise InputError(f"The column {name!r} must be a list, got {type(column).__name__}.")
    return [None if is_missing(cell) else cell for cell in as_list(column)]
