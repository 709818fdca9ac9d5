"""Several labels a row, in each of the ways that files hold them."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from guileless.data.labels import LabelError, code_some_labels, plain_key, raised_flags
from guileless.data.notices import quote
from guileless.errors import InputError
from guileless.features.cells import canonical, tidy
from guileless.features.label_sets import SomeLabels, label_sets, separator_for

_FLAGS = dict.fromkeys(("1", "true", "yes", "y", "x"), True)
_FLAGS |= dict.fromkeys(("0", "false", "no", "n", ""), False)
_QUOTED = re.compile(r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """, re.VERBOSE)
# As pandas, NumPy and `predict` write a list into a CSV file.
_SPELLED_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED.pattern})[\s,]*)*\]", re.VERBOSE)
_SPELLED_NUMBERS = re.compile(r"\[[0-9\s,]*\]")
_JOINERS = (";", "|", ",", "/", "+", "&", " ")


def may_be_multilabel(cells: list) -> bool:
    """Whether a column is of lists, though these cells may have one label each."""
    return bool({list, dict} & set(map(type, cells))) or _are_spelled_lists(cells)


def holds_lists(cells: list) -> bool:
    is_spelled = _are_spelled_lists(cells)
    lists = (cell for cell in cells if is_spelled or isinstance(cell, list | dict))
    return any(len(set(map(plain_key, _labels_in(cell, None)))) > 1 for cell in lists)


def _are_spelled_lists(cells: list) -> bool:
    first = next(filter(None, cells), None)
    return isinstance(first, str) and all(
        isinstance(cell, str) and _SPELLED_LIST.fullmatch(cell.strip()) for cell in cells if cell
    )


def are_flags(columns: Iterable[list]) -> bool:
    """Whether several label columns are each a label's 0 or 1, and not its first, second, ..."""
    keys = [key for cells in columns for key in map(plain_key, cells[:1000]) if key]
    return 2 * sum(key in _FLAGS for key in keys) >= len(keys)


def as_flags(cells: list) -> list[bool] | None:
    """None unless every cell is a yes, a no or empty."""
    keys = list(map(plain_key, cells))
    return [_FLAGS[key] for key in keys] if set(keys) <= _FLAGS.keys() else None


def labels_of_flags(name: str, cells: list) -> tuple[list[int], list]:
    """The rows that have this column's label, and the label for each."""
    is_raised: dict[Any, bool] = {}
    rows = []
    for row, cell in enumerate(cells):
        key = str(cell) if isinstance(cell, list | dict) else cell
        if key not in is_raised:
            if plain_key(key) not in _FLAGS:
                raise LabelError(
                    f"expected 0 or 1, for a column a label, but got {quote(cell)}.", row
                )
            is_raised[key] = _FLAGS[plain_key(key)]
        if is_raised[key]:
            rows.append(row)
    return rows, [name] * len(rows)


def labels_of_cells(cells: list, separator: str | None, known: set[str]) -> tuple[list[int], list]:
    """Every label, and the row of each. A cell that is a `known` label's key is never split."""
    rows: list[int] = []
    labels: list = []
    for row, cell in enumerate(cells):
        is_whole = isinstance(cell, str) and known and plain_key(cell) in known
        found = [cell] if is_whole else _labels_in(cell, separator)
        if {list, dict} & set(map(type, found)):
            raise LabelError(
                f"expected labels, or an object of 0s and 1s, but got {quote(cell)}.", row
            )
        rows += [row] * len(found)
        labels += found
    return rows, labels


def _labels_in(cell: Any, separator: str | None) -> list:
    if isinstance(cell, dict):
        cell = raised_flags(cell)
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    if (bare := cell.strip()).startswith("["):
        if _SPELLED_LIST.fullmatch(bare):
            return list(map(_unquoted, _QUOTED.findall(bare)))
        if _SPELLED_NUMBERS.fullmatch(bare):
            return re.findall("[0-9]+", bare)
    return [part.strip() for part in cell.split(separator)] if separator else [cell]


def _unquoted(spelled: str) -> str:
    try:
        return json.loads(spelled) if spelled[0] == '"' else ast.literal_eval(spelled)
    except (ValueError, SyntaxError):
        return spelled[1:-1]


class Joined(NamedTuple):
    """A class that looks like several labels, and what stands between them."""

    example: str
    separator: str


def joined_labels(classes: Sequence) -> Joined | None:
    """If the classes look like sets: their parts stand alone too, or come in any order.

    The parts of "Food, drink" do neither, nor do those of "Hardware/Printer".
    """
    names = {canonical(label): label for label in classes if isinstance(label, str)}
    for joiner in _JOINERS:
        parts_of = {name: [part.strip() for part in name.split(joiner)] for name in names}
        joined = {name: parts for name, parts in parts_of.items() if len(parts) > 1}
        places = defaultdict(set)
        for parts in joined.values():
            for place, part in enumerate(parts):
                places[part].add(place)
        is_label = {part: part in names or len(at) > 1 for part, at in places.items()}
        convincing = [name for name, parts in joined.items() if all(map(is_label.get, parts))]
        if joiner in ";|":  # no name has these, so one part is enough
            convincing = [name for name, parts in joined.items() if any(map(is_label.get, parts))]
        elif joiner == " " and 2 * sum(part in names for part in places) <= len(places):
            continue
        if convincing and 2 * len(convincing) >= len(joined):
            return Joined(names[convincing[0]], joiner)
    return None


def some_labels(
    columns: Mapping[str, list], known: Sequence, is_multilabel: bool, separator: str | None = None
) -> SomeLabels:
    """From label columns that may be mostly empty, for a model with the classes `known`."""
    if len(columns) > 1 and not is_multilabel:
        raise InputError("The model gives one label a row, so it takes one label column.")
    rows: list[int] = []
    labels: list = []
    keys, are_marks = set(map(plain_key, known)), len(columns) > 1 and are_flags(columns.values())
    for name, cells in columns.items():
        if not is_multilabel:
            among, found = list(range(len(cells))), cells
        elif are_marks:
            among, found = labels_of_flags(name, cells)
        else:
            among, found = labels_of_cells(cells, separator or separator_for(known), keys)
        rows, labels = rows + among, labels + found
    codes, classes = code_some_labels(labels, known)
    targets = label_sets(np.array(rows, int), codes, len(cells), len(classes))
    is_labelled = targets.sizes > 0
    if is_multilabel:
        filled = [[tidy(cell) != "" for cell in cells] for cells in columns.values()]
        is_labelled |= np.any(filled, 0)
    return SomeLabels(targets, classes, is_labelled)
