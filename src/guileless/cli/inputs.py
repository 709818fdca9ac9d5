"""Data files as the rows that a model takes, and some of those rows again as the file has them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Ints
from guileless.cli.console import notify
from guileless.data import Columns, Dataset, ReadOptions, SeveralFiles, open_dataset
from guileless.features.cells import as_list
from guileless.features.inputs import Inputs
from guileless.features.labels import encode_labels
from guileless.features.row_store import InputSource, RowStore
from guileless.features.rows import Rows
from guileless.limits import CHARACTERS_IN_MEMORY, ROWS_IN_MEMORY
from guileless.own_files import is_frozen
from guileless.predict.predictor import Predictor
from guileless.work import Progress, thread_count

if TYPE_CHECKING:
    from guileless.model.model import Model

THREADS = thread_count(-1)


def load_either(path: Path) -> tuple[Predictor, "Model | None"]:
    """A file's predictor and, unless it is frozen, the full model."""
    if is_frozen(path):
        return Predictor.load(path), None
    from guileless.storage import load_model

    model = load_model(path)
    return Predictor.of(model), model


def open_for(
    model: "Model | Predictor",
    path: str,
    reading: ReadOptions,
    *,
    labelled: bool,
    also: str | None = None,
) -> Dataset:
    """Open a file with the columns and the spelling of labels that the model knows.

    `also` is a further column that will be asked for.
    """
    remembered = Columns.of_record(named) if (named := model.facts.columns) else None
    labels: list[Any] = model.classes.tolist()
    return open_dataset(
        path,
        reading,
        labelled=labelled,
        remembered=remembered,
        known_labels=labels,
        notify=notify,
        is_multilabel=model.is_multilabel,
        also=also,
    )


def batches(dataset: Dataset | SeveralFiles, stage: str, show: Progress) -> Iterator[Rows]:
    for batch in dataset.batches():
        share = dataset.progress()
        show(stage, share or 0, None if share is None else 1)
        yield batch


def read_through(dataset: Dataset, show: Progress) -> None:
    """One pass finds the file's classes, and any fault in it."""
    for _ in batches(dataset, "Reading", show):
        pass


def stored_rows(dataset: Dataset | SeveralFiles, show: Progress) -> RowStore:
    """Every labelled row, from one pass, under the sorted classes."""
    without_texts: list[Rows] = []

    def read() -> Iterator[Inputs]:
        for rows in batches(dataset, "Reading", show):
            without_texts.append(replace(rows, inputs=rows.inputs.part(0, 0), origin=None))
            yield rows.inputs

    source = _gathered(read())
    if not without_texts:
        return no_rows(dataset.columns, dataset.is_multilabel)
    store = replace(RowStore.of(Rows.joined(without_texts)), sources=(source,))
    return store.recoded(*encode_labels(dataset.classes, len(dataset.classes)))


def no_rows(columns: Columns, is_multilabel: bool) -> RowStore:
    """For a model that has these columns, and no labelled row yet."""
    several = columns.text if len(columns.text) > 1 else ()
    inputs = Inputs.of_columns((), dict.fromkeys(several, ()), dict.fromkeys(columns.fields, ()))
    groups = None if columns.group is None else np.empty(0, object)
    times = None if columns.time is None else np.empty(0)
    rows = Rows(inputs, np.empty(0, object), np.empty(0, np.int32), groups=groups, times=times)
    return replace(RowStore.of(rows), is_multilabel=is_multilabel)


def _gathered(pieces: Iterator[Inputs]) -> InputSource:
    held: list[Inputs] = []
    rows = characters = 0
    for inputs in pieces:
        held.append(inputs)
        rows, characters = rows + len(inputs), characters + int(inputs.texts.lengths().sum())
        if rows > ROWS_IN_MEMORY or characters > CHARACTERS_IN_MEMORY:
            from guileless.storage.rows_file import spilled

            _core.reuse_freed_memory()  # It is for the whole process, so only a command may ask.
            earlier, held = iter(held), []
            return spilled(chain(earlier, pieces))
    return InputSource(lambda: held, rows)


def texts_at(dataset: Dataset | SeveralFiles, rows: list[int]) -> dict[int, str]:
    """The texts of these rows, numbered from 1, by another pass over the file."""
    found: dict[int, str] = {}
    for batch in dataset.batches():
        if len(found) == len(rows):
            break
        for i in np.flatnonzero(np.isin(batch.positions + 1, rows)).tolist():
            found[int(batch.positions[i]) + 1] = batch.texts.at(i)
    return found


class OwnRows(NamedTuple):
    """Rows with every column of their file, beside what the model reads of them."""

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


def _taken(cells: Any, rows: Ints) -> Any:
    return cells.take(rows) if hasattr(cells, "take") else [cells[i] for i in rows.tolist()]


def _joined(parts: list[Any]) -> Any:
    """Arrow columns stay so, and keep their type."""
    types = {getattr(part, "type", None) for part in parts}
    if None in types or len(types) > 1:
        return list(chain.from_iterable(map(as_list, parts)))
    import pyarrow as pa

    return pa.chunked_array(parts).combine_chunks()
