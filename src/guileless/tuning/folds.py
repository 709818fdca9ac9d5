"""Folds that imitate the data to come, and which held-out rows must be resampled together."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from guileless.arrays import Floats, Hashes, Ids, Ints, Mask
from guileless.errors import InputError
from guileless.features.sampling import rank_within, scramble
from guileless.limits import MAX_FOLDS
from guileless.members.family import Fold
from guileless.tuning.ties import Ties
from guileless.work import Notify

# Placing a unit with care takes a Python step, which only the largest are worth.
_CAREFULLY_PLACED = 2000
Scheme = Literal["shuffled", "groups", "time", "given"]
_TIME_BLOCKS = 30
LEAST_TO_MEASURE = 20  # rows that weren't picked. With fewer, picked rows have to be held out too.
_CROSS_FIT_PARTS = 5


def folds_of_parts(part: Ints) -> list[Fold]:
    """Hold out each part in turn."""
    return [Fold(np.flatnonzero(part != p), np.flatnonzero(part == p)) for p in np.unique(part)]


def stratified_parts(labels: Ids, keys: Hashes, parts: int, seed: int) -> Ints:
    """Deal rows into parts with like class mixes, keeping rows with one key together."""
    distinct, first_row, unit, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.lexsort((scramble(distinct, seed), -sizes))
    careful = min(_CAREFULLY_PLACED, int(np.count_nonzero(sizes > 1)))
    part = np.empty(len(distinct), np.int64)

    class_rows = np.maximum(np.bincount(labels), 1)
    load, rows = np.zeros((parts, len(class_rows))), np.zeros(parts)
    rows_by_unit, ends = np.argsort(unit), np.cumsum(sizes)
    for u in order[:careful]:
        members = rows_by_unit[ends[u] - sizes[u] : ends[u]]
        mix = np.bincount(labels[members], minlength=len(class_rows)) / class_rows
        part[u] = np.lexsort((rows, load @ mix))[0]
        load[part[u]] += mix
        rows[part[u]] += sizes[u]

    rest = order[careful:]
    rest = rest[np.argsort(labels[first_row[rest]], kind="stable")]
    part[rest] = np.argsort(rows, kind="stable")[np.arange(len(rest)) % parts]
    return part[unit]


def shuffled_folds(labels: Ids, count: int, seed: int) -> list[Fold]:
    """Plain stratified folds, as people usually make them: copies fall where they may."""
    return folds_of_parts(
        stratified_parts(labels, np.arange(len(labels), dtype=np.uint64), count, seed)
    )


def neighbour_folds(labels: Ids, count: int) -> list[Fold]:
    """Each class cut into runs of consecutive rows."""
    return folds_of_parts(rank_within(labels) * count // np.bincount(labels)[labels])


def time_cuts(times: Floats, rows_at: Ints, shares: Floats) -> Floats:
    """Of the sorted, distinct `times`, those with nearest to these shares of the rows before."""
    before = np.cumsum(rows_at)[:-1] / rows_at.sum()
    return np.unique([times[1 + np.abs(before - share).argmin()] for share in shares])


def forward_cuts(times: Floats, rows_at: Ints, count: int) -> Floats:
    """Where each block of the later half starts. Earlier ones would train on too little."""
    if len(times) < 2:
        raise InputError(
            "Validating forward in time needs at least two different times. "
            "Leave the times out, or give finer ones."
        )
    return time_cuts(times, rows_at, 0.5 + 0.5 * np.arange(count) / count)


def forward_folds(times: Floats, measures: Mask, count: int) -> list[Fold]:
    """Train on the past and validate on the next block. A row with no time joins no fold."""
    dated = times[~np.isnan(times) & measures]
    cuts = forward_cuts(*np.unique(dated, return_counts=True), count)
    blocks = ((times >= start) & (times < stop) for start, stop in pairwise([*cuts, np.inf]))
    return [
        Fold(np.flatnonzero(times < start), np.flatnonzero(block & measures))
        for start, block in zip(cuts, blocks, strict=True)
    ]


def dealt_folds(labels: Ids, keys: Hashes, measures: Mask, count: int, seed: int) -> list[Fold]:
    """Stratified, with rows of one key together.

    A row that doesn't measure trains in every fold, but for one that holds out a row of its key.
    """
    rows = np.flatnonzero(measures)
    part = stratified_parts(labels[rows], keys[rows], count, seed)
    if measures.all():
        return folds_of_parts(part)
    tests = (rows[part == each] for each in np.unique(part))
    return [Fold(np.flatnonzero(~np.isin(keys, keys[test])), test) for test in tests]


def given_folds(pairs: Iterable[Any], is_kept: Mask) -> list[Fold]:
    """The pairs number all the rows, and the folds only those that are kept."""
    rows, place = len(is_kept), np.cumsum(is_kept) - 1

    def indices(side: Any) -> Ints:
        try:
            array = np.asarray(side)
        except ValueError:  # ragged
            array = np.empty(0)
        if array.dtype == bool and array.shape == (rows,):
            array = np.flatnonzero(array)
        if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iu":
            raise InputError("Each fold in cv must be two non-empty lists of row indices.")
        if array.min() < -rows or array.max() >= rows:
            raise InputError(f"A fold in cv has an index outside the {rows:,} rows.")
        if not is_kept[array].any():
            raise InputError("A fold in cv has a side where every row has a sample_weight of 0.")
        return place[array[is_kept[array]]]

    try:
        folds = [Fold(*map(indices, pair)) for pair in pairs]
    except TypeError:
        folds = []
    if not folds:
        raise InputError("cv must be a number, a splitter or a list of (train, test) index pairs.")
    return folds


@dataclass(frozen=True, eq=False)
class Validation:
    """The folds of a run, and the scheme that they follow."""

    scheme: Scheme
    folds: list[Fold]


def check_fold_count(count: int) -> None:
    if not 2 <= count <= MAX_FOLDS:
        raise InputError(f"The number of folds must be from 2 to {MAX_FOLDS:,}, got {count}.")


def rows_that_measure(picked: Mask | None, rows: int) -> Mask:
    """A model picks the rows that it finds hardest, so they would understate its score."""
    is_enough = picked is not None and np.count_nonzero(~picked) >= LEAST_TO_MEASURE
    return ~np.asarray(picked) if is_enough else np.ones(rows, bool)


def plan_validation(
    count: int, labels: Ids, ties: Ties, measures: Mask, seed: int, notify: Notify
) -> Validation:
    """So many folds, which hold out only rows that `measures` marks."""
    if ties.times is not None:
        validation = Validation("time", forward_folds(ties.times, measures, count))
        units = "late times"
    else:
        folds = dealt_folds(labels, ties.keys, measures, count, seed)
        validation = Validation("shuffled" if ties.groups is None else "groups", folds)
        units = "texts" if ties.groups is None else "groups"
        if len(folds) < 2:
            raise InputError(
                f"Cross-validation needs at least two different {units}; there is one."
            )
    notify_if_fewer(len(validation.folds), count, units, notify)
    return validation


def notify_if_fewer(found: int, count: int, units: str, notify: Notify) -> None:
    if found < count:
        notify(f"Too few different {units} for {count} folds, so there are {found}.")


def resampling_units(scheme: Scheme, ties: Ties) -> Ints:
    """Number the held-out rows so that those which aren't independent share a number."""
    if scheme == "time" and (times := ties.times) is not None:
        distinct, unit = np.unique(times, return_inverse=True)
        # With too few times for 20 blocks, runs of rows within a time have to serve.
        before = np.searchsorted(np.sort(times), times)
        if len(distinct) < 20:
            before += rank_within(unit)
        if len(distinct) > _TIME_BLOCKS or len(distinct) < 20:
            unit = before * _TIME_BLOCKS // len(times)
        return np.unique(unit, return_inverse=True)[1]
    return np.unique(scramble(ties.keys, 0), return_inverse=True)[1]


def cross_fitting(scheme: Scheme, rows: Ints, fold: Ints, unit: Ints) -> list[Fold]:
    """Parts of the held-out rows, each with the others that its calibration may be fitted on.

    The parts are the folds, unless those are too few or hold a row out more than once. Forward in
    time, a part is fitted on the earlier ones alone, except for the first.
    """
    folds_serve = fold.max() >= 2 and len(np.unique(rows)) == len(rows)
    part = fold if folds_serve else unit
    if scheme != "time":
        return folds_of_parts(part % _CROSS_FIT_PARTS)
    first, *later = folds_of_parts(part := part * _CROSS_FIT_PARTS // (part.max() + 1))
    return [first, *(Fold(np.flatnonzero(part < part[test[0]]), test) for _, test in later)]
