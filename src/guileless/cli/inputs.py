"""Data files as the rows that a model takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from guileless.arrays import Ids, Labels
from guileless.cli.console import ShowProgress, notify
from guileless.data import Batch, Columns, Dataset, ReadOptions, open_dataset
from guileless.features.labels import encode_labels
from guileless.features.texts import Texts
from guileless.model.learning import Lesson
from guileless.model.model import Model
from guileless.threads import thread_count

THREADS = thread_count(-1)


def open_for(model: Model, path: str, reading: ReadOptions, *, labelled: bool) -> Dataset:
    """Open a file with the columns and the spelling of labels that the model knows."""
    remembered = None
    if model.record.columns is not None:
        remembered = Columns(tuple(model.record.columns["text"]), model.record.columns["label"])
    labels: list[Any] = model.classes.tolist()
    return open_dataset(
        path, reading, labelled=labelled, remembered=remembered, known_labels=labels, notify=notify
    )


def batches(dataset: Dataset, stage: str, show: ShowProgress) -> Iterator[Batch]:
    for batch in dataset.batches():
        share = dataset.progress()
        show(stage, share or 0, None if share is None else 1)
        yield batch


def read_through(dataset: Dataset, show: ShowProgress) -> None:
    """One pass finds the file's classes, and any fault in it."""
    for _ in batches(dataset, "Reading", show):
        pass


def sorted_classes_of(dataset: Dataset) -> tuple[Labels, Ids]:
    """After a whole pass: the classes, and the place among them of each of the file's codes."""
    return encode_labels(dataset.classes, len(dataset.classes))


def lessons(dataset: Dataset, place: Ids, stage: str, show: ShowProgress) -> Iterator[Lesson]:
    for batch in batches(dataset, stage, show):
        yield Lesson(Texts(batch.texts), place[batch.labels], rows=batch.rows)


def texts_at(dataset: Dataset, rows: list[int]) -> dict[int, str]:
    """The texts of these rows, numbered from 1, by another pass over the file."""
    found: dict[int, str] = {}
    for batch in dataset.batches():
        if len(found) == len(rows):
            break
        texts = Texts(batch.texts)
        for i in np.flatnonzero(np.isin(batch.rows + 1, rows)).tolist():
            found[int(batch.rows[i]) + 1] = texts.at(i)
    return found
