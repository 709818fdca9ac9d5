"""Any input as batches of text, label, group and time."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np

from guileless.data.cells import as_list, field_value, tidy, whole
from guileless.data.columns import choose_columns
from guileless.data.formats import open_table
from guileless.data.labels import MISSING, LabelCoder, LabelError
from guileless.data.notices import Tally, quote, quote_all
from guileless.data.options import Columns, ReadOptions
from guileless.data.source import Source
from guileless.data.table import Chunk, Column, Notify
from guileless.data.texts import composed, first_longer_than, join_texts
from guileless.data.times import TimeError, TimeParser, outliers
from guileless.errors import InputError
from guileless.limits import MAX_TEXT_CHARACTERS


@dataclass(frozen=True)
class Batch:
    texts: Column  # A list of str or None, or Arrow strings.
    labels: np.ndarray | None  # int32 codes into `Dataset.classes`.
    groups: list[str | None] | None
    times: np.ndarray | None  # float64; NaN where missing.
    rows: np.ndarray  # Positions among the input's data rows, counting those without a label.
    columns: dict[str, Column]  # The input's own columns, untouched.
    parts: dict[str, Column]  # Each text column apart, where there are several.
    fields: dict[str, list[str]]  # "" where missing.
    editor_rows: np.ndarray  # The line or sheet row on which each row starts, if it has one.

    def __len__(self) -> int:
        return len(self.rows)


def open_dataset(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    labelled: bool,
    remembered: Columns | None = None,
    known_labels: Sequence = (),
    notify: Notify,
) -> "Dataset":
    """Open a file, a folder or standard input ("-"), and choose its columns.

    `remembered` and `known_labels` are a model's columns and classes. `notify` gets each notice
    once, however often the input is read.
    """
    source = Source(path, options.encoding, cache(notify))
    dataset = Dataset(source, options, labelled, remembered, known_labels)
    if choice := dataset.describe_choice():
        notify(choice)
    return dataset


class Dataset:
    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        labelled: bool,
        remembered: Columns | None = None,
        known_labels: Sequence = (),
    ) -> None:
        if options.label_as is not None and (options.label or not tidy(options.label_as)):
            raise InputError("--label-as takes a label for every row, and can't go with --label.")
        self._source, self._options, self._labelled = source, options, labelled
        needs_labels = labelled and options.label_as is None
        if remembered and not labelled:  # An odd date is no reason to refuse a prediction.
            remembered = replace(remembered, group=None, time=None)
        expected = [*options.text, options.label, options.group, options.time, *options.fields]
        if remembered:
            expected += [*remembered.text, remembered.label, *remembered.fields]
        self._reader = open_table(source, options, list(filter(None, expected)), needs_labels)

        chunks = self._reader.chunks()
        first = next(chunks, None)
        if first is None or not first.columns:
            raise source.error("there are no rows.")
        self._first_pass: Iterator[Chunk] | None = chain([first], chunks)
        self.columns = choose_columns(
            source, first, self._reader.fixed_columns, options, remembered, needs_labels
        )
        self._labels = LabelCoder(known_labels)
        self._rows_counted = 0
        self._times = TimeParser(options.date_format, self._time_column)

    @property
    def classes(self) -> list:
        """The label of each code. Final after one full pass."""
        return self._labels.classes

    @property
    def times_are_dates(self) -> bool:
        return bool(self._times.are_dates)

    def progress(self) -> float | None:
        return (self._reader.progress or self._source.progress)()

    def describe_choice(self) -> str | None:
        """The columns in use, unless the user or the format named them."""
        guessed_label = self.columns.label and not self._options.label
        if self._reader.fixed_columns or (self._options.text and not guessed_label):
            return None
        label = f", labels from {quote(self.columns.label)}" if self.columns.label else ""
        return f"{self._source.name}: text from column {quote_all(self.columns.text)}{label}."

    def batches(self) -> Iterator[Batch]:
        chunks, self._first_pass = self._first_pass or self._reader.chunks(), None
        unlabelled, outlying = Tally(self._reader.unit), Tally(self._reader.unit)
        done = 0
        for chunk in chunks:
            rows = np.arange(done, done + len(chunk.places), dtype=np.int64)
            done += len(rows)
            labels = self._encode_labels(chunk, done) if self._labelled else None
            if labels is not None and (labels == MISSING).any():
                skipped = np.flatnonzero(labels == MISSING).tolist()
                unlabelled.add(*(chunk.places[i] for i in skipped))
                kept = np.flatnonzero(labels != MISSING)
                chunk, labels, rows = _take(chunk, kept.tolist()), labels[kept], rows[kept]
            if len(rows):
                parts = {name: composed(chunk.columns[name]) for name in self.columns.text}
                yield Batch(
                    self._texts(chunk, list(parts.values())),
                    labels,
                    self._groups(chunk),
                    self._parse_times(chunk, outlying),
                    rows,
                    chunk.columns,
                    parts if len(parts) > 1 else {},
                    self._fields(chunk),
                    np.array(chunk.places) if isinstance(chunk.places[0], int) else rows + 1,
                )
        if unlabelled.count == done:
            raise self._source.error(
                f"no row has a label in {quote(self.columns.label)}. Choose a column with --label."
            )
        self._finish_labels()
        unlabelled.report(self._source.notify, "Skipped {} without a label")
        outlying.report(self._source.notify, "Found {} dated years away from the rest")

    def _encode_labels(self, chunk: Chunk, done: int) -> np.ndarray:
        if self.columns.label is None:
            values = [self._options.label_as] * len(chunk.places)
        else:
            values = as_list(chunk.columns[self.columns.label])
        is_new, self._rows_counted = done > self._rows_counted, max(done, self._rows_counted)
        try:
            return self._labels.encode(values, count=is_new)
        except LabelError as error:
            raise self._error(error, self.columns.label, chunk, error.index) from None

    def _finish_labels(self) -> None:
        try:
            self._labels.refuse_identifiers()
        except LabelError as error:
            raise self._source.error(str(error), f"column {quote(self.columns.label)}") from None
        if merges := list(self._labels.merges()):
            more = f"; and so on for {len(merges) - 5:,} more classes" if len(merges) > 5 else ""
            self._source.notify(f"Read the labels {'; '.join(merges[:5])}{more}.")

    def _texts(self, chunk: Chunk, parts: list[Column]) -> Column:
        texts = join_texts(parts)
        if (index := first_longer_than(texts, MAX_TEXT_CHARACTERS)) is not None:
            message = f"the text is over the limit of {MAX_TEXT_CHARACTERS:,} characters."
            raise self._error(message, self.columns.text[0], chunk, index)
        return texts

    def _fields(self, chunk: Chunk) -> dict[str, list[str]]:
        return {
            name: list(map(field_value, as_list(chunk.columns[name])))
            for name in self.columns.fields
        }

    def _groups(self, chunk: Chunk) -> list[str | None] | None:
        if self.columns.group is None:
            return None
        return [tidy(whole(cell)) or None for cell in as_list(chunk.columns[self.columns.group])]

    def _parse_times(self, chunk: Chunk, outlying: Tally) -> np.ndarray | None:
        if self.columns.time is None:
            return None
        try:
            times = self._times.parse(chunk.columns[self.columns.time])
        except TimeError as error:
            raise self._error(error, self.columns.time, chunk, error.index) from None
        if self.times_are_dates:
            outlying.add(*(chunk.places[i] for i in outliers(times)))
        return times

    def _time_column(self) -> Iterator[Column]:
        assert self.columns.time is not None
        return (chunk.columns[self.columns.time] for chunk in self._reader.chunks())

    def _error(
        self, cause: object, column: str | None, chunk: Chunk, index: int | None
    ) -> InputError:
        row = "" if index is None else f"{self._reader.unit} {chunk.places[index]}, "
        return self._source.error(str(cause), f"{row}column {quote(column)}")


def _take(chunk: Chunk, kept: list[int]) -> Chunk:
    def take(column: Column) -> Column:
        is_python = isinstance(column, Sequence) or not kept
        return [column[i] for i in kept] if is_python else column.take(kept)

    return Chunk({name: take(cells) for name, cells in chunk.columns.items()}, take(chunk.places))
