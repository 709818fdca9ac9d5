"""Rows that a user gives to a model, made to fit those that it has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from guileless.errors import InputError
from guileless.features.cells import canonical
from guileless.features.hints import Hints, draw_pool
from guileless.features.inputs import Inputs
from guileless.features.labels import encode_labels, unite_classes
from guileless.features.row_store import RowStore
from guileless.features.texts import Texts
from guileless.model.model import Model
from guileless.model.record import ColumnRecord
from guileless.phrases import counted
from guileless.predict.predictor import Predictor

_LEAST_STEP = 1e-3  # between the times of rows that came without one: a millisecond, for dates
_FEW_ROWS = 5
_CLASSES_TO_NAME = 5


def in_columns(rows: RowStore, record: ColumnRecord | None) -> RowStore:
    """With exactly the model's columns. A bare text goes in the last of several text columns."""
    texts = tuple(record["text"]) if record and len(record["text"]) > 1 else ()
    fields = tuple(record.get("fields", ())) if record else ()
    needed = (*texts, *fields) if fields or rows.columns else ()
    if missing := [name for name in needed if name not in (*rows.columns, *rows.fields)]:
        raise InputError(
            f"The model reads the columns {', '.join(map(repr, (*texts, *fields)))}, and these "
            f"rows lack {missing[0]!r}. Give them as a table with those columns. "
            "The model is unchanged."
        )
    if (rows.columns, rows.fields) == (texts, fields):
        return rows

    def conformed(inputs: Inputs) -> Inputs:
        own = replace(with_columns(inputs, texts), fields={n: inputs.fields[n] for n in fields})
        # The joined text must follow the model's order of the columns.
        return own.mapped(str) if texts and rows.columns not in ((), texts) else own

    return replace(rows.mapped(conformed), columns=texts, fields=fields)


def with_hints(
    rows: RowStore,
    descriptions: Mapping[Any, str],
    unlabelled: Iterable[Inputs],
) -> RowStore:
    """With the described classes too, and a sample of the unlabelled rows."""
    if len(rows) == 0 and not descriptions:
        raise InputError("With no labelled rows, name the classes with descriptions or --classes.")
    named = encode_labels(list(descriptions), len(descriptions))[0]
    classes, place = named, np.empty(0, np.int32)
    if len(rows.classes):
        classes, place, _ = unite_classes(rows.classes, named)
    # Files may differ in whether they have the text columns apart.
    pool = draw_pool((with_columns(each, rows.columns) for each in unlabelled), rows.fingerprints())
    return replace(rows.recoded(classes, place), hints=Hints(descriptions, pool))


def with_columns(inputs: Inputs, names: Sequence[str]) -> Inputs:
    """With these text columns apart. If it lacks one, its joined text goes in the last."""
    if set(names) <= set(inputs.columns):
        return replace(inputs, columns={name: inputs.columns[name] for name in names})
    parts = dict.fromkeys(names, Texts(("",) * len(inputs))) | {names[-1]: inputs.texts}
    return replace(inputs, columns=parts)


def dated_after(rows: RowStore, kept: RowStore) -> RowStore:
    """With times if the model has them. A row without one comes after all the others, in turn.

    Left undated, it would be in no fold, and the thresholds would suit a model that lacks it.
    """
    if kept.times is None:
        return replace(rows, times=None)
    if len(kept) == 0 and rows.times is not None:
        return rows
    times = np.full(len(rows), np.nan) if rows.times is None else rows.times.copy()
    is_undated = np.isnan(times)
    if not is_undated.all() and rows.times_are_dates != kept.times_are_dates:
        kinds = ("plain numbers", "dates")
        raise InputError(
            f"The model's times are {kinds[kept.times_are_dates]}, and these rows' are "
            f"{kinds[rows.times_are_dates]}. Give them in one form, or leave the column out. "
            "The model is unchanged."
        )
    known = np.append(kept.times, times)
    latest = 0 if np.isnan(known).all() else np.nanmax(known)
    step = max(_LEAST_STEP, 2 * np.spacing(abs(latest)))
    times[is_undated] = latest + step * np.arange(1, is_undated.sum() + 1)
    return replace(rows, times=times)


def new_class_notice(model: Model, rows: RowStore, new: list[Any], threads: int) -> str:
    """Names the classes that these rows bring and, for each that may be a slip, the likely one."""
    sizes = dict(zip(rows.classes.tolist(), rows.class_rows.tolist(), strict=True))
    listed = (f"{label!r} ({counted(sizes[label])})" for label in new[:_CLASSES_TO_NAME])
    more = f" and {len(new) - _CLASSES_TO_NAME:,} more" if len(new) > _CLASSES_TO_NAME else ""
    notice = f"New {'labels' if rows.is_multilabel else 'classes'}: {', '.join(listed)}{more}."
    if rows.is_multilabel:
        notice += (
            " Earlier rows were never asked, so a new label's threshold and score rest on these,"
            " which should be a fair sample."
        )
    for label in new[:_CLASSES_TO_NAME]:
        if (meant := _likely_class(model, rows, label, threads)) is not None:
            notice += f" If {label!r} is a slip for {meant!r}, rename it to that, which joins them."
    return notice


def _likely_class(model: Model, rows: RowStore, label: Any, threads: int) -> Any:
    """One that is spelled much alike or, for a few rows, the one that the model gives them."""
    by_spelling = {
        canonical(each): each for each in model.classes.tolist() if isinstance(each, str)
    }
    if isinstance(label, str) and (close := get_close_matches(canonical(label), by_spelling, 1)):
        return by_spelling[close[0]]
    number = rows.classes.tolist().index(label)
    if rows.is_multilabel or rows.class_rows[number] > _FEW_ROWS:
        return None
    own = rows.where(rows.targets.index == number)
    predicted = Predictor.of(model).choose(own.in_memory().inputs, threads)
    return model.classes.tolist()[np.bincount(predicted).argmax()]
