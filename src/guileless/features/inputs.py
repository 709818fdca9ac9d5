"""`Inputs`: what a model reads of each row. A table in memory gives what its file would.

A row's text is its text columns joined by line breaks, with accents composed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from guileless.arrays import Ints
from guileless.errors import InputError
from guileless.features.cells import as_list, as_text, canonical, compose, field_value
from guileless.features.frames import as_frame, cells_of
from guileless.features.texts import Texts

# Marks and Hangul vowels are what composition joins to the character before.
_COMPOSABLE = r"[\p{M}\x{1161}-\x{11C2}]"
_FIRST_COMPOSABLE_BYTE = 0xCC


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a model reads of each row."""

    texts: Texts  # the text columns, joined
    columns: Mapping[str, Texts] = field(default_factory=dict)  # the same apart, if several
    fields: Mapping[str, Texts] = field(default_factory=dict)  # values as spelled; "" if missing

    @classmethod
    def of_columns(
        cls, texts: Any, columns: Mapping[str, Any], fields: Mapping[str, Any]
    ) -> "Inputs":
        """From anything that `Texts` takes."""
        return cls(
            Texts(texts),
            {name: Texts(cells) for name, cells in columns.items()},
            {name: Texts(cells) for name, cells in fields.items()},
        )

    def __len__(self) -> int:
        return len(self.texts)

    def column(self, name: str | None) -> Texts:
        """None names the joined text."""
        if name is None:
            return self.texts
        return self.columns[name] if name in self.columns else self.fields[name]

    def take(self, rows: Ints) -> "Inputs":
        return self._changed(lambda name: self.column(name).take(rows))

    def part(self, start: int, stop: int) -> "Inputs":
        return self._changed(lambda name: self.column(name).part(start, stop))

    def mapped(self, change: Callable[[str], str]) -> "Inputs":
        """With this change made to each cell, and the text columns joined again."""

        def changed(column: Texts) -> list[str]:
            return list(map(change, column.strings()))

        parts = {name: changed(column) for name, column in self.columns.items()}
        fields = {name: changed(column) for name, column in self.fields.items()}
        joined = join_texts(list(parts.values()) or [changed(self.texts)])
        return Inputs.of_columns(joined, parts, fields)

    def cut(self, longest: int) -> "Inputs":
        """With only the first characters of each text."""
        return self._changed(
            lambda name: Texts(tuple(text[:longest] for text in self.column(name).strings()))
        )

    @staticmethod
    def joined(parts: Sequence["Inputs"]) -> "Inputs":
        if len(parts) == 1:
            return parts[0]
        return parts[0]._changed(lambda name: Texts.joined([part.column(name) for part in parts]))

    def _changed(self, column: Callable[[str | None], Texts]) -> "Inputs":
        return Inputs(
            column(None),
            {name: column(name) for name in self.columns},
            {name: column(name) for name in self.fields},
        )


def text_columns(X: Any, fields: Sequence[str] = ()) -> tuple[str, ...]:
    """To train on: all of a table's columns but the fields. Bare texts have none."""
    if (names := _names(X)) is None:
        if fields:
            raise InputError(f"fields names columns, so X must be a table, not {type(X).__name__}.")
        return ()
    taken = [_own_name(names, name) for name in fields]
    text = tuple(str(name) for name in names if name not in taken)
    if not text:
        raise InputError("The table has no column of text. Leave at least one out of fields.")
    return text


def as_inputs(
    X: Any, text: Sequence[str] | None = None, fields: Sequence[str] = (), composes: bool = False
) -> Inputs:
    """`X` is texts, or a pandas, Polars or Arrow table or a dict of columns, matched by name.

    `composes` is for a model that learned composed accents, under a tokenizer that doesn't compose.
    """
    names = _names(X)
    if names is None or (len(names) == 1 and not fields):
        bare = Inputs(Texts(X if names is None else X[names[0]]))  # whatever the column's name
        return bare.mapped(compose) if composes else bare
    if not text:
        raise InputError(
            f"Expected one column of texts, got a table with {len(names):,}. Pass the raw text "
            "column, with no vectoriser before it."
        )
    cells = {name: _column(X, names, name) for name in (*text, *fields)}
    if len(sizes := {len(column) for column in cells.values()}) > 1:
        raise InputError(f"The columns differ in length, from {min(sizes):,} to {max(sizes):,}.")
    parts = {name: composed(cells[name]) for name in text}
    return Inputs.of_columns(
        join_texts(list(parts.values())),
        parts if len(parts) > 1 else {},
        {name: list(map(field_value, cells[name])) for name in fields},
    )


def without_rows(X: Any) -> Any:
    """Empty, but with the columns of `X` if that is a table."""
    return [] if (names := _names(X)) is None else {name: [] for name in names}


def column_of(X: Any, name: str) -> list[Any]:
    """A table's cells, with None where one is missing."""
    if (names := _names(X)) is None:
        raise InputError(f"{name!r} names a column, so X must be a table. Or pass its values.")
    return _column(X, names, name)


def _own_name(names: list[Any], wanted: str) -> Any:
    """The table's own spelling of a column's name, which may be a number."""
    found = [name for name in names if str(name) == str(wanted)]
    found = found or [name for name in names if canonical(name) == canonical(wanted)]
    if len(found) > 1:
        raise InputError(f"The table has {len(found)} columns named {wanted!r}. Rename them.")
    if not found:
        listed = ", ".join(repr(name) for name in names[:20])
        raise InputError(f"The table has no column {wanted!r}. It has {listed or 'none'}.")
    return found[0]


def _names(X: Any) -> list[Any] | None:
    """A table's columns. None if `X` isn't a table."""
    if isinstance(X, Mapping):
        return list(X)
    return None if (frame := as_frame(X)) is None else frame.columns


def _column(X: Any, names: list[Any], name: str) -> list[Any]:
    column = X[_own_name(names, name)]
    if (cells := cells_of(column)) is None:
        raise InputError(f"The column {name!r} must be a list, got {type(column).__name__}.")
    return cells


def composed(column: Any) -> Any:
    if _is_composed_arrow_text(column):
        return column
    return [
        None if cell is None else compose(cell if type(cell) is str else _text(cell))
        for cell in as_list(column)
    ]


def join_texts(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return ["\n".join(filter(None, row)) for row in zip(*map(as_list, parts), strict=True)]


def first_longer_than(texts: Any, limit: int) -> int | None:
    if not isinstance(texts, list) and texts.nbytes <= limit:
        return None
    texts = as_list(texts)
    if max(map(len, filter(None, texts)), default=0) <= limit:
        return None
    return next(i for i, text in enumerate(texts) if text and len(text) > limit)


def blanks(texts: Any) -> list[int]:
    if isinstance(texts, list):
        return [i for i, text in enumerate(texts) if not text or text.isspace()]
    import pyarrow.compute as pc

    is_blank = pc.or_(pc.utf8_is_space(texts), pc.invert(pc.binary_length(texts).cast("bool")))
    return pc.indices_nonzero(pc.or_kleene(is_blank, texts.is_null())).to_pylist()


def _text(cell: Any) -> str:
    # A list is a text that was already split into words or paragraphs.
    return " ".join(map(as_text, cell)) if isinstance(cell, list) else as_text(cell)


def _is_composed_arrow_text(column: Any) -> bool:
    if isinstance(column, list) or str(column.type) not in ("string", "large_string"):
        return False
    buffers = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in column.chunks)
    if all(data.max(initial=0) < _FIRST_COMPOSABLE_BYTE for data in buffers):
        return True
    import pyarrow.compute as pc

    return not pc.any(pc.match_substring_regex(column, _COMPOSABLE)).as_py()
