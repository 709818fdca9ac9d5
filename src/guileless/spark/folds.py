"""Folds as rules that any executor can apply to any row, whatever its partition.

The driver deals the sample as one machine would. Any other row goes with its group, or with a row
of the sample that it nearly copies, or else by its time or its hash.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from guileless.arrays import Floats, Hashes, Ids, Ints, Longs, Mask
from guileless.errors import InputError
from guileless.features.near_copies import CopyIndex, Shingles
from guileless.features.sampling import scramble
from guileless.limits import MAX_FOLDS, TUNE_ROWS
from guileless.spark import passes
from guileless.spark.frame import Frame, Slab, changed_rows
from guileless.tuning.folds import Scheme, forward_cuts, notify_if_fewer, plan_validation
from guileless.tuning.ties import Ties, encode_groups
from guileless.work import Notify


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


@dataclass(frozen=True, eq=False)
class Sample:
    """What the driver knows of the sampled rows, in order of their hash. It has no text."""

    row_hash: Longs
    labels: Ids
    keys: Hashes  # as `Slab.keys`
    ties: Ties
    index: CopyIndex | None  # if there are other rows to look up

    @classmethod
    def collect(cls, rows: Frame) -> "Sample":
        def describe(batch: Slab) -> tuple[Any, ...]:
            times = batch.column("time") if "time" in batch.table.column_names else np.empty(0)
            own = (
                batch.column("row_hash"),
                batch.labels,
                batch.keys,
                np.array(batch.groups or [], "O"),
            )
            return _shingles(batch), *own, times

        pieces = passes.collect(rows.sample, rows.classes, describe)
        if not pieces:
            raise InputError(
                "Cross-validation needs more different texts: nearly all are the same."
            )
        shingles, *columns = zip(*pieces, strict=True)
        order = np.argsort(np.concatenate(columns[0]))
        row_hash, labels, keys, names, times = (
            each[order] if len(each) else each for each in map(np.concatenate, columns)
        )
        if np.isinf(times).any():
            raise InputError("timeCol holds an infinite time. Make it null, or drop those rows.")
        index = CopyIndex.of(Shingles.joined(shingles).take(order))
        groups = encode_groups(names) if len(names) else None
        ties = Ties.of(index.families(1), groups, times if len(times) else None, labels)
        return cls(row_hash, labels, keys, ties, index if rows.is_sampled else None)

    def places_of(self, row_hash: Ints) -> Ints:
        """Each of these rows' place in the sample, or -1."""
        place = np.searchsorted(self.row_hash, row_hash).clip(max=len(self.row_hash) - 1)
        return np.where(self.row_hash[place] == row_hash, place, -1)

    def standing_for(self, batch: Slab) -> Ints:
        """For each row, its own place in the sample, or that of a row that it copies, or -1."""
        place = self.places_of(batch.column("row_hash"))
        if self.index is None:
            return place
        return np.where(place < 0, self.index.nearest(_shingles(batch), 1), place)


def no_folds() -> Folds:
    return Folds("given", np.zeros((0, 1), bool), _one_part)


def plan_folds(rows: Frame, sample: Sample, count: int, seed: int, notify: Notify) -> Folds:
    if "fold" in rows.frame.columns:
        return _given_folds(rows)
    if sample.ties.times is None:
        return dealt_folds(sample, count, seed, notify)
    dated = sample.ties.times[~np.isnan(sample.ties.times)]
    cuts = forward_cuts(*np.unique(dated, return_counts=True), count)
    notify_if_fewer(len(cuts), count, "late times", notify)
    # After the folds' own parts come the early rows, and then those with no time.
    trains_on = np.tri(len(cuts), len(cuts) + 2, -1, dtype=bool)
    trains_on[:, len(cuts)] = True
    return Folds("time", trains_on, partial(_part_by_time, sample, cuts))


def dealt_folds(sample: Sample, count: int, seed: int, notify: Notify) -> Folds:
    """Shuffled, or with groups apart, whether or not there are times."""
    ties, every_row = sample.ties._replace(times=None), np.ones(len(sample.labels), bool)
    validation = plan_validation(count, sample.labels, ties, every_row, seed, notify)
    part, folds = np.empty(len(every_row), np.int16), len(validation.folds)
    for number, fold in enumerate(validation.folds):
        part[fold.test] = number
    rule = partial(_part_by_key, sample, part, folds, seed)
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


def _shingles(batch: Slab) -> Shingles:
    return Shingles.of(batch.texts, 1, TUNE_ROWS)  # The batch's own size must have no say.


def _one_part(batch: Slab) -> Ints:
    return np.zeros(len(batch.table), np.int64)


def _part_by_key(sample: Sample, part: Ints, parts: int, seed: int, batch: Slab) -> Ints:
    keys, first = np.unique(sample.keys, return_index=True)
    place = np.searchsorted(keys, batch.keys).clip(max=len(keys) - 1)
    has_group = batch.keys != batch.fingerprints
    row = np.where(has_group, -1, sample.standing_for(batch))
    row = np.where(keys[place] == batch.keys, first[place], row)
    by_hash = (scramble(batch.keys, seed) % np.uint64(parts)).astype(np.int64)
    return np.where(row < 0, by_hash, part[row])


def _part_as_given(values: Longs, batch: Slab) -> Ints:
    if not np.isin(batch.column("fold"), values).all():
        raise changed_rows()
    return np.searchsorted(values, batch.column("fold"))


def _part_by_time(sample: Sample, cuts: Floats, batch: Slab) -> Ints:
    _, _, sampled_times, late = sample.ties
    assert sampled_times is not None
    assert late is not None
    times = late.spread(batch.column("time"), batch.labels, batch.fingerprints)
    borrowed = np.append(sampled_times, np.nan)[sample.standing_for(batch)]
    times = np.where(np.isnan(times) | np.isnan(borrowed), times, borrowed)
    block = np.searchsorted(cuts, times, "right") - 1
    return np.select([np.isnan(times), block < 0], [len(cuts) + 1, len(cuts)], block)
