"""What ties rows together, so that no fold is tested on a row that it has as good as seen.

Copies and near-copies of a text are a family. A family stays on one side of every split: under
groups it joins the groups that it spans, and under time it counts at the time of its first row.
"""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Hashes, Ids, Ints
from guileless.features.characters import to_utf8
from guileless.features.sampling import scramble
from guileless.features.texts import is_missing
from guileless.tuning.distributions import binomial_cdf

# Groups are joined up to a fiftieth of the rows, or a stock phrase would fuse them all.
_JOINED_SHARE, _JOINED_ROWS = 0.02, 20
# A class is late if so few of its rows are in the earlier half, and by no likely chance.
_EARLY_SHARE, _CHANCE = 0.25, 0.01
_QUANTILES = 1000


class LateClasses(NamedTuple):
    """Classes that arrive late, and a way to spread their rows over the whole period.

    Forward folds would train on few rows of such a class, or none, and then hold out many. Its
    offset would grow to make up for that, and flood the final model, which has all its rows.
    Spread in their own order, its rows give each fold the share that the final model has.
    """

    own_times: dict[int, Floats]  # sorted, by class
    period: Floats  # evenly spaced quantiles of the other rows' times

    @classmethod
    def of(cls, times: Floats, classes: Ints) -> "LateClasses":
        dated = ~np.isnan(times)
        times, classes = times[dated], classes[dated]
        if len(np.unique(times)) < 2:
            return cls({}, times[:0])
        # Ties with the middle time are early, unless that would leave nothing late.
        middle = np.quantile(times, 0.5, method="lower")
        is_early = (times <= middle) & (times < times.max())
        names, code = np.unique(classes, return_inverse=True)
        rows, early = np.bincount(code), np.bincount(code, is_early).astype(int)
        usual = float(is_early.mean())
        late = [
            c
            for c in np.flatnonzero(early < 2 * _EARLY_SHARE * usual * rows).tolist()
            if rows[c] > 1 and (not early[c] or binomial_cdf(rows[c], usual)[early[c]] < _CHANCE)
        ]
        others = np.sort(times[~np.isin(code, late)])
        if len(np.unique(others)) < 2 or len(late) + 1 >= len(names) > 2:
            return cls({}, times[:0])  # The rows are merely sorted by class.
        period = others[np.arange(_QUANTILES) * len(others) // _QUANTILES]
        return cls({int(names[c]): np.sort(times[code == c]) for c in late}, period)

    def spread(self, times: Floats, classes: Ints, keys: Hashes) -> Floats:
        """Any rows' times, with those of a late class moved. `keys` part rows of one time."""
        moved = times.copy()
        for name, own in self.own_times.items():
            rows = np.flatnonzero((classes == name) & ~np.isnan(times))
            before, up_to = (np.searchsorted(own, times[rows], side) for side in ("left", "right"))
            rank = before + (up_to - before) * (scramble(keys[rows], 0) / 2.0**64)
            moved[rows] = self.period[
                (rank * _QUANTILES / len(own)).astype(int).clip(max=_QUANTILES - 1)
            ]
        return moved


class Ties(NamedTuple):
    """Each array has an entry for each row."""

    families: Hashes
    groups: Hashes | None  # A row with no group is in a group with its family.
    times: Floats | None  # as the folds take them; NaN for none
    late: LateClasses | None

    @classmethod
    def of(
        cls, families: Hashes, groups: Ids | None, times: Floats | None, classes: Ints
    ) -> "Ties":
        """`groups` are as `encode_groups` gives them."""
        late = None
        if times is not None:
            times = at_first_of_family(times, families)
            late = LateClasses.of(times, classes)
            times = at_first_of_family(late.spread(times, classes, families), families)
        return cls(families, None if groups is None else _joined(groups, families), times, late)

    @property
    def keys(self) -> Hashes:
        """Equal for rows that shuffled folds keep together."""
        return self.families if self.groups is None else self.groups

    def take(self, rows: Ints) -> "Ties":
        groups = None if self.groups is None else self.groups[rows]
        times = None if self.times is None else self.times[rows]
        return Ties(self.families[rows], groups, times, self.late)


def at_first_of_family(times: Floats, families: Hashes) -> Floats:
    """The times as they are, if that would leave only one. Empty texts are no family."""
    family = np.unique(families, return_inverse=True)[1]
    first = np.full(family.max(initial=0) + 1, np.nan)
    np.fmin.at(first, family, times)
    moved = np.where(np.isnan(times) | (families == 0), times, first[family])
    return moved if len(np.unique(moved[~np.isnan(moved)])) > 1 else times


def _joined(groups: Ids, families: Hashes) -> Hashes:
    keys, group, sizes = np.unique(
        group_keys(groups, families), return_inverse=True, return_counts=True
    )
    order = np.lexsort((group, families))
    family, group_in_order = families[order], group[order].astype(np.int32)
    is_link = (family[1:] == family[:-1]) & (family[1:] != 0)
    most = max(_JOINED_ROWS, int(_JOINED_SHARE * len(groups)))
    sides = group_in_order[1:][is_link], group_in_order[:-1][is_link]
    return keys[_core.join_up_to(*sides, sizes, most)[group]]


def encode_groups(values: Iterable[Any]) -> Ids:
    """A number for each group, whatever the rows' order; -1 where it is null or blank."""
    names = ["" if is_missing(value) else str(value).strip() for value in values]
    code = {name: number for number, name in enumerate(sorted(set(names) - {""}))}
    return np.array([code.get(name, -1) for name in names], np.int32)


def group_keys(groups: Ids, families: Hashes) -> Hashes:
    """A row with no group is a group of its own, along with its copies."""
    return np.where(groups < 0, families, groups.astype(np.uint64))


def unit_keys(names: Iterable[str | None] | None, fingerprints: Hashes) -> Hashes:
    """As `group_keys`, from the groups' names, so that they are the same in any batch."""
    listed = [] if names is None else list(names)
    key_of = {
        name: int.from_bytes(blake2b(to_utf8(name), digest_size=8).digest(), "little")
        for name in filter(None, set(listed))
    }
    named, keys = [row for row, name in enumerate(listed) if name], fingerprints.copy()
    keys[named] = np.array([key_of[name] for name in listed if name], np.uint64)
    return keys
