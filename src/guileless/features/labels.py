"""Labels to class numbers and back, keeping their type."""

import re
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ids, Labels, Mask, without_arrow_scalars
from guileless.errors import InputError, require
from guileless.features.frames import cells_of
from guileless.features.texts import is_missing
from guileless.limits import MAX_CLASSES
from guileless.phrases import agreeing, counted

_PLAIN_TYPES = (str, int, float, bool)


def as_column(values: Any, rows: int, name: str) -> list[Any]:
    """One plain Python value a row."""
    is_ordered = isinstance(values, Iterable) and not isinstance(
        values, str | bytes | Set | Mapping
    )
    if not is_ordered and not hasattr(values, "__array__"):
        raise InputError(f"{name} must have one value for each text, got {values!r:.60}.")
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.shape not in ((array.size,), (array.size, 1)):
            several = " For several labels a row, fit a TextClassifier to them." * (name == "y")
            raise InputError(f"{name} must be one column, got shape {array.shape}.{several}")
        # `np.asarray` may fill a gap with another row's value.
        cells = cells_of(values.ravel() if isinstance(values, np.ndarray) else values)
        column = cells if cells and NoneType in map(type, cells) else array.ravel().tolist()
    else:
        column = list(values)
    if len(column) != rows:
        raise InputError(
            f"Got {counted(rows, 'text')} but {counted(len(column), 'value')} in {name}."
        )
    return without_arrow_scalars(column)


def encode_labels(y: Any, rows: int) -> tuple[Labels, Ids]:
    """The sorted classes, and each row's position among them."""
    column = as_column(y, rows, "y")
    try:
        distinct = set(column)
    except TypeError:
        raise InputError(
            "Each row takes one label, such as a string or an integer. For several labels a row, "
            "fit a TextClassifier to them."
        ) from None
    if any(map(is_missing, distinct)):
        missing = [row for row, label in enumerate(column) if is_missing(label)]
        raise InputError(
            f"{agreeing(len(missing), '1 row has', '{} rows have')} no label, the first at index "
            f"{missing[0]}. Drop or label such rows."
        )
    dtype = np.asarray(y).dtype if hasattr(y, "__array__") else None
    classes = sorted_classes(distinct, dtype)
    code = {label: position for position, label in enumerate(classes.tolist())}
    return classes, np.fromiter(map(code.__getitem__, column), np.int32, rows)


def sorted_classes(distinct: set[Any], dtype: np.dtype[Any] | None = None) -> Labels:
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            f"There are {len(distinct):,} different labels; the limit is {MAX_CLASSES:,}. "
            "Is this the right label column?"
        )
    if any(isinstance(label, float | np.floating) and label % 1 != 0 for label in distinct):
        raise InputError("The labels are continuous numbers. Bin them, or pass them as strings.")
    try:
        ordered = sorted(distinct)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in distinct}))
        raise InputError(f"The labels mix {kinds}. Give them all one type.") from None
    # NumPy would turn a subclass, such as an enum, into its base type.
    if all(type(c) in _PLAIN_TYPES or isinstance(c, np.generic) for c in ordered):
        classes = np.array(ordered, dtype)
        if classes.tolist() == ordered:  # NumPy's strings lose trailing NULs, its floats digits
            return classes
    return np.fromiter(ordered, dtype or object, len(ordered))


def unite_classes(first: Labels, second: Labels) -> tuple[Labels, Ids, Ids]:
    """All classes of both, and where each side's lie among them."""
    keeps_type = first.dtype.kind == "O" or first.dtype == second.dtype
    distinct = {*first.tolist(), *second.tolist()}
    classes = first
    if len(distinct) > len(first):
        classes = sorted_classes(distinct, first.dtype if keeps_type else None)
    code = {label: position for position, label in enumerate(classes.tolist())}
    old, new = (np.array([code[c] for c in side.tolist()], np.int32) for side in (first, second))
    return classes, old, new


def as_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = [sample_weight] * rows
    column = as_column(sample_weight, rows, "sample_weight")
    if not all(isinstance(weight, Real) and 0 <= float(weight) < np.inf for weight in column):
        raise InputError("sample_weight must hold finite numbers of 0 or more.")
    if not any(column):
        raise InputError("sample_weight is zero for every row, which leaves nothing to learn.")
    return np.array(column, np.float64)


def as_picked(picked: Any, rows: int) -> Mask | None:
    """A flag for each row, or one for them all. A missing one is False."""
    if picked is None:
        return None
    is_one = isinstance(picked, bool | np.bool_)
    column = as_column([picked] * rows if is_one else picked, rows, "picked")
    flags = [False if is_missing(flag) else flag for flag in column]
    if not all(flag in (0, 1) for flag in flags):
        raise InputError("picked takes True or False for each row, and not the rows' positions.")
    return np.array(flags, bool)


def classes_to_json(classes: Labels) -> dict[str, Any]:
    labels, kind = classes.tolist(), classes.dtype.kind
    # NumPy lists the finest times as integers, so look at those before they are converted.
    if odd := [c for c in (classes if kind in "mM" else labels) if not isinstance(c, _PLAIN_TYPES)]:
        raise InputError(
            f"A model file can hold labels that are strings, numbers or booleans, not {odd[0]!r}."
        )
    return {"classes": labels, "class_type": kind if kind in "UT" else classes.dtype.str[1:]}


def classes_from_json(labels: list[Any], kind: str) -> Labels:
    require(re.fullmatch(r"U|T|O|b1|[iuf][1248]", kind), "its labels have an unknown type")
    require(labels and all(type(label) in _PLAIN_TYPES for label in labels), "a label is odd")
    classes = sorted_classes(set(labels), None if kind == "U" else np.dtype(kind))
    require(classes.tolist() == labels, "its labels are out of order")
    return classes
