"""Folds as rules that any executor can apply to any row, whatever its partition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, functions

from guileless.arrays import Floats, Hashes, Ints, Longs, Mask
from guileless.errors import InputError
from guileless.features.sampling import scramble
from guileless.limits import MAX_FOLDS
from guileless.spark import passes
from guileless.spark.frame import Frame, Slab, changed_rows
from guileless.tuning.folds import Scheme, encode_groups, forward_cuts, plan_validation

BINS = 4096


@dataclass(frozen=True, eq=False)
class Folds:
    """Each row is in one part. Fold f holds out part f; further parts are never held out."""

    scheme: Scheme
    trains_on: Mask  # [fold, part]
    part_of: Callable[[Slab], Ints]

    def __len__(self) -> int:
        return len(self.trains_on)

    @property
    def parts(self) -> int:
        return self.trains_on.shape[1]


def no_folds() -> Folds:
    return Folds("given", np.zeros((0, 1), bool), _one_part)


def plan_folds(rows: Frame, count: int, seed: int, notify: Callable[[str], None]) -> Folds:
    if "fold" in rows.frame.columns:
        return _given_folds(rows)
    if "time" in rows.frame.columns:
        return _forward_folds(rows, count, notify)
    return dealt_folds(rows, count, seed, notify)


def dealt_folds(rows: Frame, count: int, seed: int, notify: Callable[[str], None]) -> Folds:
    """Deal the sample as one machine would. It holds every large group; a hash places the rest."""

    def describe(batch: Slab) -> tuple[Any, ...]:
        groups = np.array(batch.groups or [], object)
        return batch.column("row_hash"), batch.labels, batch.fingerprints, batch.keys, groups

    pieces = passes.collect(rows.sample, rows.classes, describe)
    if not pieces:
        raise InputError("Cross-validation needs more different texts: nearly all are the same.")
    row_hash, labels, fingerprints, keys, names = map(np.concatenate, zip(*pieces, strict=True))
    order = np.argsort(row_hash)
    groups = encode_groups(names[order]) if len(names) else None
    validation = plan_validation(
        count, labels[order], fingerprints[order], groups, None, seed, lambda notice: None
    )
    folds = len(validation.folds)
    _notify_if_fewer(folds, count, "texts" if groups is None else "groups", notify)
    part = np.empty(len(order), np.int16)
    for number, fold in enumerate(validation.folds):
        part[order[fold.test]] = number
    dealt, first = np.unique(keys, return_index=True)
    rule = partial(_part_by_key, dealt, part[first], folds, seed)
    return Folds(validation.scheme, ~np.eye(folds, dtype=bool), rule)


def _given_folds(rows: Frame) -> Folds:
    found = [row.fold for row in rows.frame.select("fold").distinct().take(MAX_FOLDS + 1)]
    if None in found:
        raise InputError("foldCol is null in some rows. Give every row a fold.")
    if not 2 <= len(found) <= MAX_FOLDS:
        has = "only one" if len(found) < 2 else "more"
        raise InputError(f"foldCol needs 2 to {MAX_FOLDS:,} different values, but has {has}.")
    rule = partial(_part_as_given, np.sort(found))
    return Folds("given", ~np.eye(len(found), dtype=bool), rule)


def _forward_folds(rows: Frame, count: int, notify: Callable[[str], None]) -> Folds:
    cuts = find_cuts(rows.frame, count)
    _notify_if_fewer(len(cuts), count, "late times", notify)
    # After the folds' own parts come the early rows, and then those with no time.
    trains_on = np.tri(len(cuts), len(cuts) + 2, -1, dtype=bool)
    trains_on[:, len(cuts)] = True
    return Folds("time", trains_on, partial(_part_by_time, cuts))


def _notify_if_fewer(found: int, count: int, units: str, notify: Callable[[str], None]) -> None:
    if found < count:
        notify(f"Too few different {units} for {count} folds, so there are {found}.")


def _one_part(batch: Slab) -> Ints:
    return np.zeros(len(batch.table), np.int64)


def _part_by_key(dealt: Hashes, part: Ints, parts: int, seed: int, batch: Slab) -> Ints:
    place = np.searchsorted(dealt, batch.keys).clip(max=len(dealt) - 1)
    by_hash = (scramble(batch.keys, seed) % np.uint64(parts)).astype(np.int64)
    return np.where(dealt[place] == batch.keys, part[place], by_hash)


def _part_as_given(values: Longs, batch: Slab) -> Ints:
    if not np.isin(batch.column("fold"), values).all():
        raise changed_rows()
    return np.searchsorted(values, batch.column("fold"))


def _part_by_time(cuts: Floats, batch: Slab) -> Ints:
    times = batch.column("time")
    block = np.searchsorted(cuts, times, "right") - 1
    return np.select([np.isnan(times), block < 0], [len(cuts) + 1, len(cuts)], block)


def find_cuts(frame: DataFrame, count: int) -> Floats:
    """Cut between bins of times, then split the bins beside a cut until each holds one time."""
    dated = frame.select("time").dropna()
    bins = np.array(dated.agg(*_summary()).collect(), float)  # rows of (first, last, size)
    if bins[0, 2] and not isfinite(bins[0, 1] - bins[0, 0]):
        raise InputError("timeCol holds an infinite time. Make it null, or drop those rows.")
    beside = np.array([0])
    while True:
        wide = beside[bins[beside, 0] < bins[beside, 1]]
        if len(wide):
            bins = np.concatenate([np.delete(bins, wide, 0), _split(dated, bins[wide])])
            bins = bins[np.argsort(bins[:, 0])]
        cuts = forward_cuts(bins[:, 0], bins[:, 2].astype(np.int64), count)
        if len(wide) == 0:
            return cuts
        after = np.searchsorted(bins[:, 0], cuts)
        beside = np.union1d(after - 1, after)


def _summary() -> list[object]:
    return [functions.min("time"), functions.max("time"), functions.count("time")]


def _split(dated: DataFrame, bins: Floats) -> Floats:
    time = functions.col("time")
    places = [
        functions.when(
            time.between(first, last),
            functions.floor((time - first) / (last - first) * BINS) + number * (BINS + 1),
        )
        for number, (first, last, _) in enumerate(bins.tolist())
    ]
    placed = dated.withColumn("place", functions.coalesce(*places)).dropna()
    return np.array(placed.groupBy("place").agg(*_summary()).drop("place").collect(), float)
