"""Some rows of a user's file, as the file has them."""

from collections.abc import Collection
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Ints
from guileless.cli.console import notify
from guileless.data import Dataset, SeveralFiles
from guileless.features.cells import as_list
from guileless.features.inputs import Inputs


class OwnRows(NamedTuple):
    columns: dict[str, Any]
    inputs: Inputs


def own_rows_at(dataset: Dataset | SeveralFiles, rows: Ints) -> tuple[OwnRows, Ints]:
    """These data rows in this order, by another pass, and their numbers in the user's editor."""
    columns: list[dict[str, Any]] = []
    inputs, numbers = [], []
    for batch in dataset.batches():
        wanted = np.flatnonzero(np.isin(batch.positions, rows))
        if len(wanted) or not columns:
            columns.append({name: _taken(cells, wanted) for name, cells in batch.cells.items()})
            inputs.append(batch.inputs.take(wanted))
            assert batch.origin is not None
            numbers.append(batch.origin.lines[wanted])
    order = np.searchsorted(np.sort(rows), rows)
    own = {name: _taken(_joined([part[name] for part in columns]), order) for name in columns[0]}
    return OwnRows(own, Inputs.joined(inputs).take(order)), np.concatenate(numbers)[order]


def unused_names(wanted: Collection[str], taken: Collection[str]) -> list[str]:
    """Spreadsheets and this package match names whatever their case."""
    used = {name.strip().casefold() for name in taken}
    names = []
    for name in wanted:
        options = (name if n == 1 else f"{name}_{n}" for n in count(1))
        names.append(next(option for option in options if option.casefold() not in used))
        used.add(names[-1].casefold())
    if renamed := [new for new, name in zip(names, wanted, strict=True) if new != name]:
        notify(f"The input has columns of the same name, so the new ones are {', '.join(renamed)}.")
    return names


def _taken(cells: Any, rows: Ints) -> Any:
    return cells.take(rows) if hasattr(cells, "take") else [cells[i] for i in rows.tolist()]


def _joined(parts: list[Any]) -> Any:
    """Arrow columns stay so, and keep their type."""
    types = {getattr(part, "type", None) for part in parts}
    if None in types or len(types) > 1:
        return list(chain.from_iterable(map(as_list, parts)))
    import pyarrow as pa

    return pa.chunked_array(parts).combine_chunks()
