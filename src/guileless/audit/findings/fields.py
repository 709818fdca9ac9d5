"""Checks on the columns of values beside the text."""

from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Ids, Ints
from guileless.features.label_sets import as_mask
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.features.values import ValueSplitter, bin_edges
from guileless.phrases import listing
from guileless.schema import Finding

# A rarer value, such as an id, agrees with its own rows' label without telling of any other's.
_LEAST_ROWS_OF_VALUE = 5
_LEAST_ROWS_OF_CLASS = 20
_MOST_ERRORS = 0.1  # for each row of the class, or of the rest if they are fewer


class _GivenAway(NamedTuple):
    hits: int
    rows: int
    others: int
    label: int


def giveaway_field(rows: Rows, labels: list[Any]) -> Finding | None:
    """A field whose value alone finds nearly all of a class's rows, and almost no others."""
    found = {
        name: given
        for name, cells in rows.inputs.fields.items()
        if (given := _labels_given_away(_values(cells), rows))
    }
    if not found:
        return None
    names = sorted(found, key=lambda name: -sum(each.hits for each in found[name]))
    top = max(found[names[0]])
    others = f" So does each of {listing(names[1:])}." if len(names) > 1 else ""
    return Finding(
        code="giveaway-field",
        message=f"The field {names[0]!r} all but gives the label away: alone, it finds "
        f"{top.hits:,} of {top.rows:,} {labels[top.label]!r} rows and {top.others:,} others."
        + others,
        advice="If it is filled in after the label is known, leave it out and train again.",
        evidence={"fields": names, "labels": [labels[each.label] for each in found[names[0]]]},
    )


def _values(cells: Texts) -> Ints:
    """A number for each value, as the model bins it, and for a blank."""
    split, strings = ValueSplitter(bin_edges(cells)), cells.strings()
    number: dict[tuple[str, ...], int] = {}
    value_of = {
        cell: number.setdefault(tuple(split(cell)), len(number)) for cell in dict.fromkeys(strings)
    }
    return np.array([value_of[cell] for cell in strings], np.int64)


def _labels_given_away(value: Ints, rows: Rows) -> list[_GivenAway]:
    if rows.label_sets is None:
        return _given_away(value, rows.labels, len(rows.classes))
    return [
        found._replace(label=label)
        for label, has_it in enumerate(as_mask(rows.label_sets).T)
        for found in _given_away(value, has_it.astype(np.int32), 2)
        if found.label
    ]


def _given_away(value: Ints, truth: Ids, classes: int) -> list[_GivenAway]:
    """Each value stands for its commonest class."""
    pairs, counts = np.unique(value * classes + truth, return_counts=True)
    most = np.zeros(value.max() + 1, np.int64)
    np.maximum.at(most, pairs // classes, counts * classes + pairs % classes)
    guess = np.where(most // classes >= _LEAST_ROWS_OF_VALUE, most % classes, -1)[value]

    rows, hits, named = (
        np.bincount(each, minlength=classes)
        for each in (truth, truth[guess == truth], guess[guess >= 0])
    )
    smaller_side = np.minimum(rows, len(truth) - rows)
    is_given = (smaller_side >= _LEAST_ROWS_OF_CLASS) & (
        rows + named - 2 * hits <= _MOST_ERRORS * smaller_side
    )
    return [
        _GivenAway(int(hits[c]), int(rows[c]), int(named[c] - hits[c]), c)
        for c in np.flatnonzero(is_given).tolist()
    ]
