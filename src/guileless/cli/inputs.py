"""Data files as the rows that a model takes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from guileless.cli.console import notify
from guileless.data import Batch, Columns, Dataset, ReadOptions, SeveralFiles, open_dataset
from guileless.features.label_sets import rarest_labels
from guileless.features.labels import encode_labels
from guileless.features.row_store import InputSource, RowStore
from guileless.features.rows import Inputs, Rows
from guileless.features.texts import Texts
from guileless.limits import CHARACTERS_IN_MEMORY, ROWS_IN_MEMORY
from guileless.own_files import is_frozen
from guileless.predict.predictor import Predictor
from guileless.progress import Progress
from guileless.threads import thread_count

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


def remembered_columns(columns: Mapping[str, Any] | None) -> Columns | None:
    """A model's columns, but for its group and its time, which only learning needs."""
    if not columns:
        return None
    return Columns(
        tuple(columns["text"]),
        columns["label"],
        fields=tuple(columns.get("fields", ())),
        more_labels=tuple(columns.get("more_labels", ())),
        label_separator=columns.get("label_separator"),
    )


def open_for(
    model: "Model | Predictor", path: str, reading: ReadOptions, *, labelled: bool
) -> Dataset:
    """Open a file with the columns and the spelling of labels that the model knows."""
    remembered = remembered_columns(model.facts.columns)
    labels: list[Any] = model.classes.tolist()
    return open_dataset(
        path,
        reading,
        labelled=labelled,
        remembered=remembered,
        known_labels=labels,
        notify=notify,
        is_multilabel=model.is_multilabel,
    )


def batches(dataset: Dataset | SeveralFiles, stage: str, show: Progress) -> Iterator[Batch]:
    for batch in dataset.batches():
        share = dataset.progress()
        show(stage, share or 0, None if share is None else 1)
        yield batch


def read_through(dataset: Dataset, show: Progress) -> None:
    """One pass finds the file's classes, and any fault in it."""
    for _ in batches(dataset, "Reading", show):
        pass


def inputs_of(batch: Batch) -> Inputs:
    return Inputs(
        Texts(batch.texts),
        {name: Texts(column) for name, column in batch.parts.items()},
        {name: Texts(column) for name, column in batch.fields.items()},
    )


def labelled_rows(dataset: Dataset | SeveralFiles, stage: str, show: Progress) -> Iterator[Rows]:
    """Their classes are the file's so far, in the order met, and final after one pass."""
    for batch in batches(dataset, stage, show):
        labels = batch.labels if batch.label_sets is None else rarest_labels(batch.label_sets)
        assert labels is not None
        yield Rows(
            inputs_of(batch),
            np.fromiter(dataset.classes, object),
            labels,
            groups=None if batch.groups is None else np.array(batch.groups, object),
            times=batch.times,
            times_are_dates=dataset.times_are_dates,
            places=batch.rows,
            label_sets=batch.label_sets,
        )


def stored_rows(dataset: Dataset | SeveralFiles, show: Progress) -> RowStore:
    """Every labelled row, from one pass, under the sorted classes."""
    without_texts: list[Rows] = []

    def read() -> Iterator[Inputs]:
        for rows in labelled_rows(dataset, "Reading", show):
            without_texts.append(replace(rows, inputs=rows.inputs.part(0, 0)))
            yield rows.inputs

    source = _gathered(read())
    store = replace(RowStore.of(Rows.joined(without_texts)), sources=(source,))
    return store.recoded(*encode_labels(dataset.classes, len(dataset.classes)))


def _gathered(pieces: Iterator[Inputs]) -> InputSource:
    held: list[Inputs] = []
    rows = characters = 0
    for inputs in pieces:
        held.append(inputs)
        rows, characters = rows + len(inputs), characters + int(inputs.texts.lengths().sum())
        if rows > ROWS_IN_MEMORY or characters > CHARACTERS_IN_MEMORY:
            from guileless.storage.rows_file import spilled

            return spilled(chain(held, pieces))
    return InputSource(lambda: held, rows)


def texts_at(dataset: Dataset | SeveralFiles, rows: list[int]) -> dict[int, str]:
    """The texts of these rows, numbered from 1, by another pass over the file."""
    found: dict[int, str] = {}
    for batch in dataset.batches():
        if len(found) == len(rows):
            break
        texts = Texts(batch.texts)
        for i in np.flatnonzero(np.isin(batch.rows + 1, rows)).tolist():
            found[int(batch.rows[i]) + 1] = texts.at(i)
    return found
