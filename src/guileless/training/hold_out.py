"""Test rows set aside from the training file, the way the folds would.

One pass settles a rule, and the next applies it, so the file need never be in memory.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from guileless.arrays import Hashes, Ids, Ints, Mask
from guileless.errors import InputError
from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.features.tokenizer import Tokenizer
from guileless.phrases import counted
from guileless.tuning.folds import time_cuts, unit_keys

# Past so many rows, chance alone keeps the classes' shares, and no more keys need be held.
_DEALT_ROWS = 1_000_000


@dataclass(frozen=True)
class Split:
    """A rule that sets rows aside, which any pass over a file can apply to any batch."""

    is_test: Callable[[Rows], Mask]
    how: str = ""  # completes "Set aside 200 test rows, ..."

    def training(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        return self._side(batches, False)

    def test(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        return self._side(batches, True)

    def _side(self, batches: Iterable[Rows], is_test: bool) -> Iterator[Rows]:
        for rows in batches:
            if len(kept := np.flatnonzero(self.is_test(rows) == is_test)):
                yield rows if len(kept) == len(rows) else rows.take(kept)


def check_share(share: float | None, test_path: str | None) -> None:
    if share is not None and test_path is not None:
        raise InputError("--hold-out and --test each give the test rows. Use one of them.")
    if share is not None and not 0 < share < 1:
        raise InputError(f"--hold-out takes a share between 0 and 1, such as 0.2; got {share:g}.")


def choose_split(
    batches: Iterable[Rows], share: float, tokenizer: Tokenizer, seed: int, threads: int
) -> Split:
    batches = iter(batches)
    first = next(batches)
    every = chain([first], batches)
    if first.times is not None:
        return _latest(every, share)

    def keys_of(rows: Rows) -> Hashes:
        # Not the folds' own order, or those that stay would be dealt by what is left of it.
        return scramble(
            unit_keys(rows.groups, tokenizer.fingerprints(rows.texts, threads)), seed + 2
        )

    how = "at random from each class" if first.groups is None else "in whole groups"
    return _dealt(every, share, keys_of, how)


def _latest(batches: Iterable[Rows], share: float) -> Split:
    """Rows of one time stay together, and a row with no time trains."""
    times, labels = map(np.concatenate, zip(*((b.times, b.labels) for b in batches), strict=True))
    distinct, rows_at = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(distinct) < 2:
        raise InputError(
            "--hold-out takes the latest rows, which needs at least two different times. "
            "Leave --time out, or give finer times."
        )
    start = time_cuts(distinct, rows_at, np.array([1 - share]))[0]
    _require_two_classes(labels, times >= start)
    return Split(lambda rows: np.asarray(rows.times) >= start, "the latest")


def _dealt(
    batches: Iterable[Rows], share: float, keys_of: Callable[[Rows], Hashes], how: str
) -> Split:
    seen: list[tuple[Hashes, Ids]] = []
    rows_seen, is_whole = 0, True
    for batch in batches:
        if rows_seen >= _DEALT_ROWS:
            is_whole = False
            break
        seen.append((keys_of(batch), batch.labels))
        rows_seen += len(batch)
    keys, labels = map(np.concatenate, zip(*seen, strict=True))
    known, unit = np.unique(keys, return_inverse=True)
    chosen = _share_of_each_class(unit, labels, share)
    if is_whole:
        _require_two_classes(labels, chosen[unit])

    def is_test(rows: Rows) -> Mask:
        keys = keys_of(rows)
        place = np.searchsorted(known, keys).clip(max=len(known) - 1)
        return np.where(known[place] == keys, chosen[place], keys / 2.0**64 < share)

    return Split(is_test, how)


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
