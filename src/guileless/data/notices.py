"""Wording shared by notices and errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from guileless.data.table import Notify, Place

_PLACES_SHOWN = 5


@dataclass
class Tally:
    """Counts rows of one kind and remembers where the first few are."""

    unit: str
    count: int = 0
    first: list[Place] = field(default_factory=list)

    def add(self, *places: Place) -> None:
        self.count += len(places)
        self.first += places[: _PLACES_SHOWN - len(self.first)]

    def report(self, notify: Notify, message: str, noun: str = "row") -> None:
        """Send `message`, with `{}` standing for "3 rows", if anything was counted."""
        if self.count:
            where = ", ".join(map(str, self.first)) + (", ..." * (self.count > len(self.first)))
            unit = self.unit + "s" * (self.count > 1)
            counted = f"{self.count:,} {noun}" + "s" * (self.count > 1)
            notify(f"{message.replace('{}', counted, 1)} ({unit} {where}).")


def quote(value: object) -> str:
    """A value from a file, made short and free of control characters."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def quote_all(values: Sequence, most: int = 30) -> str:
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quote, values[:most])) + rest
