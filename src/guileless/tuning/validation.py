"""Which folds a run uses, and which rows must be resampled together."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np

from guileless.arrays import Floats, Hashes, Ids, Ints
from guileless.errors import InputError
from guileless.features.sampling import rank_within, scramble
from guileless.limits import MAX_FOLDS
from guileless.members.family import Fold
from guileless.tuning.folds import (
    folds_of_parts,
    forward_folds,
    given_folds,
    group_keys,
    stratified_parts,
)

Scheme = Literal["shuffled", "groups", "time", "given"]
_TIME_BLOCKS = 30
_CROSS_FIT_PARTS = 5


@dataclass(frozen=True, eq=False)
class Validation:
    scheme: Scheme
    folds: list[Fold]


def check_fold_count(count: int) -> None:
    if not 2 <= count <= MAX_FOLDS:
        raise InputError(f"The number of folds must be from 2 to {MAX_FOLDS:,}, got {count}.")


def plan_validation(
    cv: Any,
    labels: Ids,
    fingerprints: Hashes,
    groups: Ids | None,
    times: Floats | None,
    seed: int,
    notify: Callable[[str], None],
) -> Validation:
    """`cv` is a number of folds, or (train, test) index pairs to use as they are."""
    if not isinstance(cv, Integral):
        return Validation("given", given_folds(cv, len(labels)))
    count = int(cv)
    if groups is not None and (blank := int((groups < 0).sum())):
        notify(f"{blank:,} of {len(labels):,} rows have no group; each is a group of its own.")
    if times is not None:
        if undated := int(np.isnan(times).sum()):
            notify(f"{undated:,} of {len(labels):,} rows have no time; they are in no fold.")
        validation, units = Validation("time", forward_folds(times, count)), "late times"
    else:
        keys = fingerprints if groups is None else group_keys(groups, fingerprints)
        folds = folds_of_parts(stratified_parts(labels, keys, count, seed))
        validation = Validation("shuffled" if groups is None else "groups", folds)
        units = "texts" if groups is None else "groups"
        if len(folds) < 2:
            raise InputError(
                f"Cross-validation needs at least two different {units}; there is one."
            )
    if len(validation.folds) < count:
        notify(
            f"Too few different {units} for {count} folds, so there are {len(validation.folds)}."
        )
    return validation


def resampling_units(
    scheme: Scheme, fingerprints: Hashes, groups: Ids | None, times: Floats | None
) -> Ints:
    """Number the held-out rows so that those which aren't independent share a number."""
    if scheme == "time" and times is not None:
        distinct, unit = np.unique(times, return_inverse=True)
        # With too few times for 20 blocks, runs of rows within a time have to serve.
        before = np.searchsorted(np.sort(times), times)
        if len(distinct) < 20:
            before += rank_within(unit)
        if len(distinct) > _TIME_BLOCKS or len(distinct) < 20:
            unit = before * _TIME_BLOCKS // len(times)
        return np.unique(unit, return_inverse=True)[1]
    keys = fingerprints if groups is None else group_keys(groups, fingerprints)
    return np.unique(scramble(keys, 0), return_inverse=True)[1]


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
