"""Any input as batches of `Rows`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from sys import intern

import numpy as np

from guileless.data import multilabel
from guileless.data.columns import (
    as_model_names,
    choose_columns,
    is_picked_name,
    notify_of_namesakes,
    require_column,
)
from guileless.data.formats import open_table
from guileless.data.labels import MISSING, LabelCoder, LabelError, plain_key
from guileless.data.notices import DataRowTally, quote, quote_all
from guileless.data.options import Columns, ReadOptions
from guileless.data.source import Source
from guileless.data.table import Chunk, Column, Notify, Place
from guileless.data.times import TimeError, TimeParser, look_like_day_counts, outliers
from guileless.errors import InputError
from guileless.features.cells import as_list, field_value, tidy, whole
from guileless.features.inputs import Inputs, blanks, composed, first_longer_than, join_texts
from guileless.features.label_sets import label_sets, rarest_labels, separator_for
from guileless.features.rows import Origin, Rows
from guileless.features.sparse import Sparse
from guileless.limits import MAX_TEXT_CHARACTERS
from guileless.phrases import plural

_ROWS_AT_AN_EDGE = 3


def open_dataset(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    labelled: bool,
    remembered: Columns | None = None,
    known_labels: Sequence = (),
    notify: Notify,
    names_columns: bool = True,
    is_multilabel: bool = False,
) -> "Dataset":
    """Open a file, a folder or standard input ("-"), and choose its columns.

    `remembered` and `known_labels` are a model's columns and classes, and `is_multilabel` says
    whether it gives several labels a row. `notify` gets each notice once, however often the input
    is read.
    """
    source = Source(path, options.encoding, cache(notify))
    dataset = Dataset(source, options, labelled, remembered, known_labels, is_multilabel)
    if names_columns and (choice := dataset.describe_choice()):
        notify(choice)
    return dataset


class Dataset:
    """One input with its columns chosen. It can be read any number of times."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        labelled: bool,
        remembered: Columns | None = None,
        known_labels: Sequence = (),
        is_multilabel: bool = False,
    ) -> None:
        if options.label_as is not None and (options.labels or not tidy(options.label_as)):
            raise InputError("--label-as takes a label for every row, and can't go with --label.")
        self._source, self._options, self._labelled = source, options, labelled
        needs_labels = labelled and options.label_as is None
        if remembered and not labelled:  # An odd date is no reason to refuse a prediction.
            remembered = replace(remembered, group=None, time=None)
        expected: list[str | None] = [*options.names]
        if remembered:
            expected += [*remembered.text, *remembered.labels, *remembered.fields]
        self._reader = open_table(
            source, options, list(filter(None, expected)), needs_labels, known_labels
        )

        chunks = self._reader.chunks()
        first = next(chunks, None)
        if first is None or not first.columns:
            raise source.error("there are no rows.")
        self._names, self._remembered = list(first.columns), remembered or Columns(())
        self._first_pass: Iterator[Chunk] | None = chain([first], chunks)
        self.columns = choose_columns(
            source,
            first,
            self._reader.fixed_columns,
            options,
            remembered,
            needs_labels,
            known_labels if labelled else (),
            known_labels if is_multilabel else (),
        )
        self._label = next(iter(self.columns.labels), None)  # the one that messages name
        notify_of_namesakes(source, list(first.columns), self.columns)
        self._labels = LabelCoder(known_labels)
        self._rows_counted = 0
        self._known_keys = set(map(plain_key, known_labels))
        self._separator = self.columns.label_separator
        if is_multilabel and self._separator is None and len(self.columns.labels) < 2:
            self._separator = separator_for(known_labels)  # as `predict` joins them
        self.is_multilabel = labelled and (is_multilabel or self._finds_multilabel(first))
        self._are_flags = len(self.columns.labels) > 1 and multilabel.are_flags(
            as_list(first.columns[name]) for name in self.columns.labels
        )
        self._times = TimeParser(options.date_format, self._time_column, source.notify)

    @property
    def classes(self) -> list:
        """The label of each code. Final after one full pass."""
        return self._labels.classes

    @property
    def times_are_dates(self) -> bool:
        return bool(self._times.are_dates)

    @property
    def times_are_ranks(self) -> bool:
        return self._times.are_ranks

    @property
    def date_format(self) -> str | None:
        return self._times.date_format

    @property
    def data_rows(self) -> int:
        """Of labelled input, after one full pass. Rows without a label count."""
        return self._rows_counted

    def column(self, flag: str, wanted: str) -> str:
        """The file's own spelling of a column that this flag names."""
        return require_column(self._source, self._names, flag, wanted)

    def progress(self) -> float | None:
        return (self._reader.progress or self._source.progress)()

    def describe_choice(self) -> str | None:
        """The columns in use, unless the user or the format named them."""
        guessed_label = self.columns.labels and not self._options.labels
        if self._reader.fixed_columns or (self._options.text and not guessed_label):
            return None
        label = f", labels from {quote_all(self.columns.labels, 5)}" if self.columns.labels else ""
        text = f"{plural(len(self.columns.text), 'column')} {quote_all(self.columns.text)}"
        return f"{self._source.name}: text from {text}{label}."

    def batches(self) -> Iterator[Rows]:
        """Their classes are the input's so far, in the order met, and final after one pass."""
        chunks, self._first_pass = self._first_pass or self._reader.chunks(), None
        unlabelled, without, blank, outlying = (DataRowTally(self._reader.unit) for _ in range(4))
        edges: dict[int, tuple[Place, int]] = {}
        done = 0
        for chunk in chunks:
            rows = np.arange(done, done + len(chunk.places), dtype=np.int64)
            done += len(rows)
            labels = sets = None
            if self.is_multilabel:
                sets = self._encode_sets(chunk, done)
                without.add_rows(np.flatnonzero(sets.sizes == 0).tolist(), rows, chunk.places)
            elif self._labelled:
                labels = self._encode_labels(chunk, done)
            if labels is not None and (labels == MISSING).any():
                unlabelled.add_rows(np.flatnonzero(labels == MISSING).tolist(), rows, chunk.places)
                kept = np.flatnonzero(labels != MISSING)
                chunk, labels, rows = chunk.take(kept.tolist()), labels[kept], rows[kept]
            if len(rows):
                parts = {name: composed(chunk.columns[name]) for name in self.columns.text}
                texts = self._texts(chunk, list(parts.values()))
                if self._labelled or not self._reader.fixed_columns:
                    blank.add_rows(blanks(texts), rows, chunk.places)
                if labels is not None:
                    _note_edges(edges, rows, chunk.places, labels)
                apart = as_model_names(parts if len(parts) > 1 else {}, self._remembered.text)
                fields = as_model_names(self._fields(chunk), self._remembered.fields)
                if labels is None:
                    labels = np.full(len(rows), -1, "i4") if sets is None else rarest_labels(sets)
                lines = np.array(chunk.places) if isinstance(chunk.places[0], int) else rows + 1
                yield Rows(
                    Inputs.of_columns(texts, apart, fields),
                    np.fromiter(self.classes, object),
                    labels,
                    groups=self._groups(chunk),
                    times=self._parse_times(chunk, rows, outlying),
                    times_are_dates=self.times_are_dates,
                    places=rows,
                    label_sets=sets,
                    picked=self._picked(chunk),
                    origin=Origin(chunk.columns, lines),
                )
        if unlabelled.count == done or (without.count == done and not self._known_keys):
            raise self._source.error(
                f"no row has a label in {quote(self._label)}. Choose a column with --label."
            )
        self._finish_labels()
        unlabelled.report(self._source.notify, "Skipped {} without a label")
        without.report(self._source.notify, "Took {} without a label to mean that none applies")
        blank.report(self._source.notify, "Found no text in {}")
        self._report_lone_labels(edges)
        outlying.report(self._source.notify, "Found {} dated years away from the rest")

    def _finds_multilabel(self, first: Chunk) -> bool:
        """Lists of one label at most are classes, so it may take the whole input to tell."""
        is_asked = len(self.columns.labels) > 1 or bool(self._options.label_separator)
        if self._known_keys and is_asked:
            raise self._source.error(
                "the model gives one label a row, so it takes one --label and no --label-separator."
            )
        if is_asked or self._known_keys or self._label is None:
            return is_asked
        cells = self._label_cells(first, self._label)
        if multilabel.holds_lists(cells):
            return True
        if not (self._reader.may_mix_labels or multilabel.may_be_multilabel(cells)):
            return False
        later = islice(self._reader.chunks(), 1, None)
        return any(multilabel.holds_lists(self._label_cells(c, self._label)) for c in later)

    def _label_cells(self, chunk: Chunk, column: str | None) -> list:
        if column is None:
            return [self._options.label_as] * len(chunk.places)
        return as_list(chunk.columns[column])

    def _is_new(self, done: int) -> bool:
        """Whether these rows come for the first time, in any pass."""
        is_new, self._rows_counted = done > self._rows_counted, max(done, self._rows_counted)
        return is_new

    def _encode_labels(self, chunk: Chunk, done: int) -> np.ndarray:
        try:
            cells = self._label_cells(chunk, self._label)
            return self._labels.encode(cells, count=self._is_new(done))
        except LabelError as error:
            raise self._error(error, self._label, chunk, error.index) from None

    def _encode_sets(self, chunk: Chunk, done: int) -> Sparse:
        rows, codes, is_new = [], [], self._is_new(done)
        for name in self.columns.labels or [None]:
            cells = self._label_cells(chunk, name)
            try:
                if self._are_flags:
                    among, labels = multilabel.labels_of_flags(str(name), cells)
                else:
                    among, labels = multilabel.labels_of_cells(
                        cells, self._separator, self._known_keys
                    )
                codes.append(self._labels.encode(labels, count=is_new))
            except LabelError as error:
                raise self._error(error, name, chunk, error.index) from None
            rows += among
        size, classes = len(chunk.places), len(self._labels)
        return label_sets(np.array(rows, np.int64), np.concatenate(codes), size, classes)

    def _finish_labels(self) -> None:
        is_new = not set(map(plain_key, self.classes)) <= self._known_keys
        could_split = self._labelled and is_new and (self.is_multilabel or not self._known_keys)
        if could_split and (joined := multilabel.joined_labels(self.classes)):
            self._source.notify(
                f"Cells such as {quote(joined.example)} look like several labels, but each counts "
                f"as one. To split them, add --label-separator '{joined.separator}'."
            )
        if self._are_flags and not self._known_keys:
            found = set(map(plain_key, self.classes))
            if unused := [name for name in self.columns.labels if plain_key(name) not in found]:
                self._source.notify(
                    f"No row has the label {quote_all(unused, 5)}, so it is left out."
                )
        try:
            doubt = self._labels.check_for_scores()
            self._labels.refuse_identifiers()
        except LabelError as error:
            raise self._source.error(str(error), f"column {quote(self._label)}") from None
        if doubt:
            self._source.notify(f"In column {quote(self._label)}, {doubt}")
        for group in self._labels.lookalikes()[:5]:
            self._source.notify(f"The labels {quote_all(group, 5)} look alike, but stay apart.")
        if merges := list(self._labels.merges()):
            more = f"; and so on for {len(merges) - 5:,} more classes" if len(merges) > 5 else ""
            self._source.notify(f"Read the labels {'; '.join(merges[:5])}{more}.")

    def _report_lone_labels(self, edges: dict[int, tuple[Place, int]]) -> None:
        """A row of questions, units or totals sits at an edge, and makes a class of its own."""
        lone = {row: edge for row, edge in edges.items() if self._labels.is_lone(edge[1])}
        if lone and self._reader.is_grid:
            places, codes = zip(*lone.values(), strict=True)
            tally = DataRowTally(self._reader.unit)
            tally.add_rows(range(len(lone)), np.array(list(lone)), places)
            tally.report(
                self._source.notify,
                "Found {} at the top or bottom with a label that no other row has",
                advice=f" If {quote_all([self.classes[code] for code in codes])} is a heading, a "
                f"unit or a total, add --skip-rows {','.join(map(str, places))}.",
            )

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

    def _picked(self, chunk: Chunk) -> np.ndarray | None:
        """A column of that name with other uses or other values is the user's own."""
        own = self.columns
        used = {*own.text, *own.labels, *own.fields, own.group, own.time}
        names = (name for name in chunk.columns if is_picked_name(name) and name not in used)
        marks = [multilabel.as_flags(as_list(chunk.columns[name])) for name in names]
        flags = [each for each in marks if each is not None]
        return np.any(flags, 0) if flags else None

    def _groups(self, chunk: Chunk) -> np.ndarray | None:
        if self.columns.group is None:
            return None
        cells = as_list(chunk.columns[self.columns.group])
        return np.array([intern(tidy(whole(cell))) or None for cell in cells], object)

    def _parse_times(
        self, chunk: Chunk, rows: np.ndarray, outlying: DataRowTally
    ) -> np.ndarray | None:
        if self.columns.time is None:
            return None
        try:
            times = self._times.parse(chunk.columns[self.columns.time])
        except TimeError as error:
            raise self._error(error, self.columns.time, chunk, error.index) from None
        if self.times_are_dates:
            outlying.add_rows(outliers(times).tolist(), rows, chunk.places)
        elif self._reader.is_grid and look_like_day_counts(times):
            self._source.notify(
                f"Took {quote(self.columns.time)} as plain numbers. If they are a spreadsheet's "
                "dates, their order is the same."
            )
        return times

    def _time_column(self) -> Iterator[Column]:
        assert self.columns.time is not None
        return (chunk.columns[self.columns.time] for chunk in self._reader.chunks())

    def _error(
        self, cause: object, column: str | None, chunk: Chunk, index: int | None
    ) -> InputError:
        row = "" if index is None else f"{self._reader.unit} {chunk.places[index]}, "
        return self._source.error(str(cause), f"{row}column {quote(column)}")


def _note_edges(edges: dict, rows: np.ndarray, places: Sequence[Place], labels: np.ndarray) -> None:
    """Keep the place and label of the first few rows and the last few so far."""
    for i in sorted({*range(len(rows))[:_ROWS_AT_AN_EDGE], *range(len(rows))[-_ROWS_AT_AN_EDGE:]}):
        edges[int(rows[i])] = places[i], int(labels[i])
    for row in list(edges)[_ROWS_AT_AN_EDGE:-_ROWS_AT_AN_EDGE]:
        del edges[row]
