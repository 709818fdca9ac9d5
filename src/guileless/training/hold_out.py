"""Test rows set aside from the training file, the way the folds would."""

import numpy as np

from guileless.arrays import Floats, Ids, Ints, Mask
from guileless.errors import InputError
from guileless.features.label_sets import rarest_labels
from guileless.features.row_store import RowStore
from guileless.features.sampling import scramble
from guileless.phrases import counted
from guileless.tuning.folds import rows_that_measure, time_cuts
from guileless.tuning.ties import Ties, at_first_of_family, encode_groups


def check_share(share: float | None, test_path: str | None) -> None:
    if share is not None and test_path is not None:
        raise InputError("--hold-out and --test each give the test rows. Use one of them.")
    if share is not None and not 0 < share < 1:
        raise InputError(f"--hold-out takes a share between 0 and 1, such as 0.2; got {share:g}.")


def choose_test_rows(rows: RowStore, share: float, seed: int, threads: int) -> tuple[Mask, str]:
    """The test rows, and words that complete "Set aside 200 test rows, ...".

    A row that a model picked is never among them, and so neither are its copies.
    """
    labels = rarest_labels(rows.targets) if rows.is_multilabel else rows.targets.index
    families = rows.copy_index(threads).families(threads)
    is_picked = ~rows_that_measure(rows.picked, len(rows))
    if rows.times is not None:
        times = at_first_of_family(rows.times, families)
        is_free = ~np.isin(families, families[is_picked])
        is_test, how = _latest(np.where(is_free, times, np.nan), share), "the latest"
    else:
        groups = None if rows.groups is None else encode_groups(rows.groups)
        # Not the folds' own order, or those that stay would be dealt by what is left of it.
        keys = scramble(Ties.of(families, groups, None, labels).keys, seed + 2)
        is_free, is_test = ~np.isin(keys, keys[is_picked]), np.zeros(len(rows), bool)
        if is_free.any():
            unit = np.unique(keys[is_free], return_inverse=True)[1]
            is_test[is_free] = _share_of_each_class(unit, labels[is_free], share)[unit]
        how = "at random from each class" if groups is None else "in whole groups"
    _require_two_classes(labels, is_test)
    return is_test, how


def _latest(times: Floats, share: float) -> Mask:
    """Rows of one time stay together, and a row with no time trains."""
    distinct, rows_at = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(distinct) < 2:
        raise InputError(
            "--hold-out takes the latest rows, which needs at least two different times. "
            "Leave --time out, or give finer times."
        )
    return times >= time_cuts(distinct, rows_at, np.array([1 - share]))[0]


def _share_of_each_class(unit: Ints, labels: Ids, share: float) -> Mask:
    """The first units of each class, never its last. A unit goes with most of its rows.

    What one class falls short by is asked of the next, up to a unit, so that small classes add up.
    """
    sizes, classes = np.bincount(unit), int(labels.max()) + 1
    pairs, rows = np.unique(unit * classes + labels, return_counts=True)
    commonest_last = pairs[np.lexsort((rows, pairs // classes))]
    is_last = np.diff(commonest_last // classes, append=-1) != 0
    # Classes are numbered as the file meets them. Their first units don't depend on its order.
    _, first, place = np.unique(
        commonest_last[is_last] % classes, return_index=True, return_inverse=True
    )
    label = first[place]

    chosen, owed = np.zeros(len(sizes), bool), 0.0
    by_class = np.argsort(label, kind="stable")
    for units in np.split(by_class, np.flatnonzero(np.diff(label[by_class])) + 1):
        taken = np.cumsum(sizes[units]) - sizes[units]
        one_unit = sizes[units].mean()
        owed = np.clip(owed, -one_unit, one_unit) + share * sizes[units].sum()
        count = int(np.abs(taken - owed).argmin())
        chosen[units[:count]] = True
        owed -= taken[count]
    return chosen


def _require_two_classes(labels: Ids, is_test: Mask) -> None:
    for side, rows, way in (("test", is_test, "larger"), ("training", ~is_test, "smaller")):
        if len(np.unique(labels[rows])) < 2:
            raise InputError(
                f"--hold-out leaves {counted(int(rows.sum()), f'{side} row')}, with fewer than two "
                f"classes among them. Try a {way} share, or give test rows with --test."
            )
