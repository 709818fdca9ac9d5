"""Wording shared by notices and errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from guileless.data.table import Chunk, Notify, Place
from guileless.phrases import counted, plural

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

    def report(self, notify: Notify, message: str, noun: str = "row", advice: str = "") -> None:
        """Send `message`, with `{}` standing for "3 rows", if anything was counted."""
        if self.count:
            amount = counted(self.count, noun)
            notify(f"{message.replace('{}', amount, 1)}{self._where()}.{advice}")

    def _where(self) -> str:
        return f" ({self._listed(self.unit, self.first)})"

    def _listed(self, unit: str, places: Sequence[Place]) -> str:
        more = ", ..." * (self.count > len(places))
        return f"{plural(self.count, unit)} {', '.join(map(str, places))}{more}"


@dataclass
class DataRowTally(Tally):
    """Also gives the numbers that reports and --out-of-fold use: data rows, counted from 1."""

    numbers: list[Place] = field(default_factory=list)

    def add_rows(self, indices: Sequence[int], rows: np.ndarray, places: Sequence[Place]) -> None:
        self.numbers += [int(rows[i]) + 1 for i in indices[: _PLACES_SHOWN - len(self.numbers)]]
        self.add(*(places[i] for i in indices))

    def _where(self) -> str:
        rows = "" if self.numbers == self.first else f": {self._listed('data row', self.numbers)}"
        return super()._where() + rows


def quote(value: object) -> str:
    """A value from a file, made short and free of control characters."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def cell_place(unit: str, chunk: Chunk, index: int | None, column: str | None) -> str:
    row = "" if index is None else f"{unit} {chunk.places[index]}, "
    return f"{row}column {quote(column)}"


def quote_all(values: Sequence, most: int = 30) -> str:
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quote, values[:most])) + rest
