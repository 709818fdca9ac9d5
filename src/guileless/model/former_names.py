"""The names that classes had before a rename, and rows that still come under them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from xxhash import xxh3_128_hexdigest

from guileless.arrays import Ids, Labels
from guileless.features.cells import canonical, whole
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.work import Notify

_AnyRows = TypeVar("_AnyRows", Rows, RowStore)


def spelling(label: Any) -> str:
    """Names are remembered as text, since a rename may turn numbers into words."""
    return str(whole(label))


def _digest(name: str) -> str:
    return xxh3_128_hexdigest(name.encode("utf-8", "surrogatepass"))


def hashed(names: Mapping[str, str]) -> dict[str, str]:
    """For a frozen file, which is shipped. A class may have been renamed to hide its name."""
    loosely = {_digest(canonical(old)): new for old, new in names.items()}
    return loosely | {_digest(old): new for old, new in names.items()}


class FormerNames(NamedTuple):
    """`names` leads from the spelling of each former name to that of its class among `classes`.

    They may be `hashed`, which is enough to recognise one.
    """

    names: Mapping[str, str]
    classes: Labels

    def after(self, renames: Mapping[Any, Any], classes: Labels) -> dict[str, str]:
        """Once these renames have given these classes. A name in use is no former one."""
        steps = {spelling(old): spelling(new) for old, new in renames.items()}
        names = {old: steps.get(new, new) for old, new in self.names.items()} | steps
        in_use = set(map(spelling, classes.tolist()))
        return {old: new for old, new in names.items() if old != new and old not in in_use}

    def among(self, labels: Iterable[Any]) -> dict[Any, Any]:
        """Those that are former names, in any case, each with the label that it stands for."""
        if not self.names:
            return {}
        own = {spelling(label): label for label in self.classes.tolist()}
        known = {**self.names, **hashed(self.names)}
        found = {
            label: known.get(_digest(name)) or known.get(_digest(canonical(name)))
            for label in labels
            if (name := spelling(label)) not in own
        }
        return {label: own.get(new, new) for label, new in found.items() if new is not None}

    def recoding(self, labels: Labels, notify: Notify) -> tuple[Labels, Ids] | None:
        """The labels under today's names, and each one's place among those. None if they are so.

        They keep their order, so a file's batches still number their classes alike.
        """
        if not (renamed := self.among(labels.tolist())):
            return None
        for old, new in renamed.items():
            notify(
                f"Read the label {old!r} as {new!r}, since the class was renamed. To make it a "
                f"class of its own again, first rename {old!r} to itself."
            )
        number: dict[Any, int] = {}
        place = [number.setdefault(renamed.get(c, c), len(number)) for c in labels.tolist()]
        return np.fromiter(number, object), np.array(place, np.int32)

    def applied(self, rows: _AnyRows, notify: Notify) -> _AnyRows:
        """These rows under today's names."""
        recoding = self.recoding(rows.classes, notify)
        return rows if recoding is None else rows.recoded(*recoding)

    def applied_to_each(self, batches: Iterable[Rows], notify: Notify) -> Iterator[Rows]:
        once = cache(notify)
        return (self.applied(rows, once) for rows in batches)
