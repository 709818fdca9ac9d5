"""What every reader gives: named columns, a chunk of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

CHUNK_CHARACTERS = 16_000_000
CHUNK_ROWS = 100_000

Notify = Callable[[str], None]
Column = Any  # A list or an Arrow array, whose type can't be named without importing PyArrow.
Place = int | str


@dataclass(frozen=True)
class Chunk:
    """A run of a file's rows as raw cells, before any column has a role."""

    columns: dict[str, Column]
    places: Sequence[Place]  # Where each row is in the input: a line, a row or a file name.
    numbers: Any = None  # An array of which data row each is, from 0, once they have been counted.

    def take(self, kept: list[int]) -> "Chunk":
        def take(column: Column) -> Column:
            is_python = isinstance(column, Sequence) or not kept
            return [column[i] for i in kept] if is_python else column.take(kept)

        columns = {name: take(cells) for name, cells in self.columns.items()}
        return Chunk(
            columns, take(self.places), None if self.numbers is None else self.numbers[kept]
        )


@dataclass(frozen=True)
class Reader:
    """One opened input: how to read its chunks, and what kind of table it is."""

    chunks: Callable[[], Iterator[Chunk]]  # Each call starts from the top. No chunk is empty.
    unit: str  # What a place is, such as "line".
    # Mail and plain lines have no header: the reader itself names their `text` and `label`.
    fixed_columns: bool = False
    progress: Callable[[], float] | None = None  # Where bytes read are not the measure.
    is_grid: bool = False  # In a CSV file or a sheet, rows that aren't data can be among the rest.
    may_mix_labels: bool = False  # Any row may have a list of labels, though the first have none.


def in_chunks(names: Sequence[str], rows: Iterable[tuple[Place, Sequence, int]]) -> Iterator[Chunk]:
    """Gather rows, each given as (place, cells, size in characters)."""
    # One flat list, because a list per row would keep the garbage collector busy.
    cells: list = []
    places: list[Place] = []
    total = 0

    def chunk() -> Chunk:
        return Chunk({name: cells[i :: len(names)] for i, name in enumerate(names)}, places)

    for place, row, size in rows:
        cells += row
        places.append(place)
        total += size
        if total >= CHUNK_CHARACTERS or len(places) >= CHUNK_ROWS:
            yield chunk()
            cells, places, total = [], [], 0
    if places:
        yield chunk()
