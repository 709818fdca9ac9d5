"""The labels that a file has already: which columns hold them, and what each row's are."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from guileless.data.columns import is_label_name
from guileless.data.joined_labels import joined_labels
from guileless.data.label_cells import as_flags, some_labels
from guileless.data.labels import plain_key
from guileless.data.notices import quote, quote_all
from guileless.errors import InputError
from guileless.features.cells import tidy
from guileless.features.label_sets import as_lists
from guileless.labelling.sheet import EXPORTED, is_prediction_name
from guileless.phrases import counted
from guileless.work import Notify

_ASSIGNED, _ASSIGNED_BY, _ = EXPORTED
_PLACEHOLDERS = {"?", "??", "???", "-", "--", "–", "—", "n/a", "#n/a", "tbd"}
Cells = Mapping[str, list[Any]]


class FileLabels(NamedTuple):
    """What was found, and how it was read."""

    columns: tuple[str, ...]
    separator: str | None
    is_multilabel: bool
    by_row: dict[int, tuple[str, ...]]


def label_columns(cells: Cells, known: Sequence[str]) -> tuple[str, ...]:
    """Those that hold the `known` classes, or failing any, have a usual name. There may be none."""
    keys = set(map(plain_key, known))
    if {_ASSIGNED, _ASSIGNED_BY} <= cells.keys():
        return (_ASSIGNED,)
    flags = [name for name in cells if plain_key(name) in keys and as_flags(cells[name])]
    if len(flags) == len(keys) > 1:
        return tuple(flags)

    def share_of_classes(name: str) -> float:
        column = cells[name][:: 1 + len(cells[name]) // 20_000]
        filled = [plain_key(cell) for cell in column if tidy(cell)]
        return sum(map(keys.__contains__, filled)) / max(1, len(filled))

    shares = {name: share_of_classes(name) for name in cells if not is_prediction_name(name)}
    usual = [name for name in shares if is_label_name(name) and (shares[name] or not known)]
    found = (
        [name for name in usual if plain_key(name) in ("label", "labels")]
        or usual
        # A column of 0 and 1, or of small numbers, may match such classes by chance.
        or [name for name in shares if shares[name] > 0.5 and any(map(str.isalpha, "".join(known)))]
    )
    if len(found) > 1:
        raise InputError(f"Labels may be in {quote_all(found)}. Name the column with --label.")
    return tuple(found)


def file_labels(
    cells: Cells,
    columns: tuple[str, ...],
    known: Sequence[str],
    several: bool,
    separator: str | None,
    notify: Notify,
) -> FileLabels:
    """`known` are the classes that the user has named. Those are never split."""
    if not columns:
        for name in cells:
            if plain_key(name) in ("label", "labels") and any(map(tidy, cells[name])):
                notify(f"Left {quote(name)} alone. If it holds your labels, add --label {name}.")
        return FileLabels((), separator, several, {})
    keys = set(map(plain_key, known))
    unsure = _PLACEHOLDERS - keys
    own = {
        name: [None if isinstance(c, str) and plain_key(c) in unsure else c for c in cells[name]]
        for name in columns
    }
    if columns == (_ASSIGNED,) and _ASSIGNED_BY in cells:  # An export's predictions are no labels.
        pairs = zip(own[_ASSIGNED], cells[_ASSIGNED_BY], strict=True)
        own[_ASSIGNED] = [None if plain_key(by) == "prediction" else cell for cell, by in pairs]
    texts = {cell for cell in own[columns[0]] if isinstance(cell, str)}
    joined = None if separator else joined_labels([*known, *sorted(texts)])
    if joined and plain_key(joined.example) not in keys and not joined.example.startswith("["):
        if not several:
            raise InputError(
                f"{quote(joined.example)} looks like several labels. If it is, add --several. If "
                "it is one class, list it in --classes."
            )
        separator = joined.separator

    several = several or len(columns) > 1
    found = some_labels(own, known, several, separator)
    lists = as_lists(found.targets, np.array(list(map(str, found.classes)), object))
    by_row = {row: tuple(lists[row]) for row in np.flatnonzero(found.is_labelled).tolist()}
    notify(f"{counted(len(by_row))} had a label in {quote_all(columns, 5)} already.")
    others = Counter(n for names in by_row.values() for n in names if plain_key(n) not in keys)
    if known and others:
        listed = ", ".join(f"{quote(name)} ({counted(n)})" for name, n in others.most_common(5))
        notify(
            f"The file has {counted(len(others), 'label')} that you didn't name: {listed}. Each is "
            "a class. If one is a slip, join it to another under Classes."
        )
    return FileLabels(columns, separator, several, by_row)
