"""Data files as the rows that a model takes."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from guileless.arrays import Ids, Labels
from guileless.cli.console import notify
from guileless.data import Batch, Columns, Dataset, ReadOptions, open_dataset
from guileless.features.label_sets import rarest_labels
from guileless.features.labels import encode_labels
from guileless.features.rows import Inputs, Rows
from guileless.features.texts import Texts
from guileless.predict.frozen import is_frozen
from guileless.predict.inner import InnerPredictor
from guileless.progress import Progress
from guileless.threads import thread_count

if TYPE_CHECKING:
    from guileless.model.model import Model

THREADS = thread_count(-1)


def load_either(path: Path) -> tuple[InnerPredictor, "Model | None"]:
    """A file's predictor and, unless it is frozen, the full model."""
    if is_frozen(path):
        return InnerPredictor.load(path), None
    from guileless.storage import load_model

    model = load_model(path)
    return model.predictor, model


def open_for(
    model: "Model | InnerPredictor", path: str, reading: ReadOptions, *, labelled: bool
) -> Dataset:
    """Open a file with the columns and the spelling of labels that the model knows."""
    remembered = None
    if columns := model.about.get("columns"):
        fields = tuple(columns.get("fields", ()))
        remembered = Columns(
            tuple(columns["text"]),
            columns["label"],
            fields=fields,
            more_labels=tuple(columns.get("more_labels", ())),
            label_separator=columns.get("label_separator"),
        )
    labels: list[Any] = model.classes.tolist()
    return open_dataset(
        path,
        reading,
        labelled=labelled,
        remembered=remembered,
        known_labels=labels,
        notify=notify,
        gives_several=model.gives_several,
    )


def batches(dataset: Dataset, stage: str, show: Progress) -> Iterator[Batch]:
    for batch in dataset.batches():
        share = dataset.progress()
        show(stage, share or 0, None if share is None else 1)
        yield batch


def read_through(dataset: Dataset, show: Progress) -> None:
    """One pass finds the file's classes, and any fault in it."""
    for _ in batches(dataset, "Reading", show):
        pass


def sorted_classes_of(dataset: Dataset) -> tuple[Labels, Ids]:
    """After a whole pass: the classes, and the place among them of each of the file's codes."""
    return encode_labels(dataset.classes, len(dataset.classes))


def inputs_of(batch: Batch) -> Inputs:
    return Inputs(
        Texts(batch.texts),
        {name: Texts(column) for name, column in batch.parts.items()},
        {name: Texts(column) for name, column in batch.fields.items()},
    )


def labelled_rows(dataset: Dataset, stage: str, show: Progress) -> Iterator[Rows]:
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


def rows_among(classes: Labels, dataset: Dataset, stage: str, show: Progress) -> Iterator[Rows]:
    """After a whole pass, another: under these classes. The label of any other is -1."""
    number = {label: place for place, label in enumerate(classes.tolist())}
    place = np.array([number.get(label, -1) for label in dataset.classes], np.int32)
    return (rows.recoded(classes, place) for rows in labelled_rows(dataset, stage, show))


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
