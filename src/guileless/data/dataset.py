"""Any input as batches of `Rows`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from sys import intern

import numpy as np

from guileless.data.columns import (
    ColumnsError,
    as_model_names,
    choose_columns,
    is_picked_name,
    named_labels,
    notify_of_namesakes,
    require_column,
)
from guileless.data.exports import recognise
from guileless.data.formats import open_table
from guileless.data.label_cells import as_flags
from guileless.data.label_reader import LabelReader
from guileless.data.labels import MISSING
from guileless.data.notices import DataRowTally, cell_place, quote, quote_all
from guileless.data.options import Columns, ReadOptions
from guileless.data.selection import dotted_columns, selected
from guileless.data.source import Source
from guileless.data.table import Chunk, Column, Notify, Place
from guileless.data.times import TimeError, TimeParser, look_like_day_counts, outliers
from guileless.errors import InputError
from guileless.features.cells import as_list, field_value, tidy, whole
from guileless.features.inputs import Inputs, blanks, composed, first_longer_than, join_texts
from guileless.features.rows import Origin, Rows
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
    also: str | None = None,
    follows: str | None = None,
) -> "Dataset":
    """Open a file, a folder or standard input ("-"), and choose its columns.

    `remembered` and `known_labels` are a model's columns and classes, and `is_multilabel` says
    whether it gives several labels a row. `notify` gets each notice once, however often the input
    is read. `also` is a further column that will be asked for. `follows` is the input that
    the command's flags describe, if this one must have its `remembered` columns.
    """
    source = Source(path, options.encoding, cache(notify))
    dataset = Dataset(
        source, options, labelled, remembered, known_labels, is_multilabel, also, follows
    )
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
        also: str | None = None,
        follows: str | None = None,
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
        self._remembered = remembered or Columns(())
        wanted = [*expected, self._remembered.group, self._remembered.time, also]
        options, aside = self._select(first, list(filter(None, wanted)), needs_labels)
        chunks = self._selected(chain([first], chunks))
        first = next(chunks)
        self._first_pass: Iterator[Chunk] | None = chain([first], chunks)
        try:
            self.named_labels = named_labels(source, self._names, options.labels)
            self.columns = choose_columns(
                source,
                first,
                self._reader.fixed_columns,
                options,
                remembered,
                needs_labels,
                known_labels if labelled else (),
                known_labels if is_multilabel else (),
                aside,
            )
        except ColumnsError:
            if follows is None:
                raise
            raise self._unlike(follows) from None
        notify_of_namesakes(source, self._names, self.columns)
        self._rows_counted = 0
        self.unlabelled_rows = 0  # that the last full pass skipped
        self._labels = LabelReader(
            source, self._reader, self.columns, options, known_labels, is_multilabel
        )
        if labelled:
            self._labels.judge(first, self._chunks)
        self.is_multilabel = labelled and self._labels.is_multilabel
        self._times = TimeParser(options.date_format, self._time_column, source.notify)

    def _unlike(self, first: str) -> InputError:
        its = self._remembered
        needed = [*its.text, *its.fields, *its.labels, *filter(None, (its.group, its.time))]
        return self._source.error(
            f"it needs the columns of {first}, {quote_all(needed)}, but has "
            f"{quote_all(self._names)}. Rename its columns to match: flags can't name them for "
            "one file alone."
        )

    @property
    def classes(self) -> list:
        """The label of each code. Final after one full pass."""
        return self._labels.coder.classes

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
        chunks, self._first_pass = self._first_pass or self._chunks(), None
        unlabelled, without, blank, outlying = (DataRowTally(self._reader.unit) for _ in range(4))
        edges: dict[int, tuple[Place, int]] = {}
        done = 0
        for chunk in chunks:
            rows, done = chunk.numbers, done + len(chunk.places)
            self._rows_counted = max(self._rows_counted, int(rows[-1]) + 1)
            labels, sets, unasked = np.full(len(rows), MISSING, np.int32), None, None
            if self._labelled:
                labels, sets, unasked, is_labelled = self._labels.read(chunk)
                if not is_labelled.all():
                    unlabelled.add_rows(np.flatnonzero(~is_labelled).tolist(), rows, chunk.places)
                    chunk = chunk.take(np.flatnonzero(is_labelled).tolist())
                    rows = chunk.numbers
            if sets is not None:
                without.add_rows(np.flatnonzero(sets.sizes == 0).tolist(), rows, chunk.places)
            if len(rows):
                parts = {name: composed(chunk.columns[name]) for name in self.columns.text}
                texts = self._texts(chunk, list(parts.values()))
                if self._labelled or not self._reader.fixed_columns:
                    blank.add_rows(blanks(texts), rows, chunk.places)
                if self._labelled and sets is None:
                    _note_edges(edges, rows, chunk.places, labels)
                apart = as_model_names(parts if len(parts) > 1 else {}, self._remembered.text)
                fields = as_model_names(self._fields(chunk), self._remembered.fields)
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
                    unasked=unasked,
                    picked=self._picked(chunk),
                    origin=Origin(chunk.columns, lines),
                )
        if self._labelled:
            self._labels.finish(done - unlabelled.count, without.count)
        self.unlabelled_rows = unlabelled.count
        if not self._options.is_partly_labelled:
            unlabelled.report(self._source.notify, "Skipped {} without a label")
        without.report(self._source.notify, "Took {} without a label to mean that none applies")
        blank.report(self._source.notify, "Found no text in {}")
        self._report_lone_labels(edges)
        outlying.report(self._source.notify, "Found {} dated years away from the rest")

    def _select(
        self, first: Chunk, wanted: list[str], needs_labels: bool
    ) -> tuple[ReadOptions, frozenset[str]]:
        """Settle the columns to add and the rows to keep. A tool's export stands in for flags."""
        options, source, export = self._options, self._source, None
        if needs_labels or options.labels:
            export = recognise(first, options.labels or self._remembered.labels)
        else:
            wanted = [name for name in wanted if name not in self._remembered.labels]
        own = export.derived if export else {}
        # A column that is there already has been read once, and perhaps corrected since.
        own = {name: cells for name, cells in own.items() if name not in first.columns}
        self._derived = {**dotted_columns(first, wanted), **own}
        self._names = list(dict.fromkeys([*first.columns, *self._derived]))
        self._where: dict[str, Sequence[str]] = {}
        for name, values in options.wanted_values.items():
            name = self.column("--where", name)
            self._where[name] = [*self._where.get(name, ()), *values]
        if export is None:
            return options, frozenset()

        source.notify(f"Read {source.name} as {export.how}.")
        self._where = {**(export.where if needs_labels else {}), **self._where}
        labels = tuple(export.instead_of.get(name, name) for name in options.labels)
        if not labels and set(self._remembered.labels).isdisjoint(export.labels):
            labels = export.labels
            if len(labels) > 1:
                raise source.error(
                    f"it has the questions {quote_all(labels)}. Choose one with --label."
                )
        return replace(options, labels=labels), export.aside.difference(own)

    def _selected(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        return selected(self._source, chunks, self._reader.unit, self._derived, self._where)

    def _chunks(self) -> Iterator[Chunk]:
        return self._selected(self._reader.chunks())

    def _report_lone_labels(self, edges: dict[int, tuple[Place, int]]) -> None:
        """A row of questions, units or totals sits at an edge, and makes a class of its own."""
        lone = {row: edge for row, edge in edges.items() if self._labels.coder.is_lone(edge[1])}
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
        marks = [as_flags(as_list(chunk.columns[name])) for name in names]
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
        return (chunk.columns[self.columns.time] for chunk in self._chunks())

    def _error(
        self, cause: object, column: str | None, chunk: Chunk, index: int | None
    ) -> InputError:
        return self._source.error(str(cause), cell_place(self._reader.unit, chunk, index, column))


def _note_edges(edges: dict, rows: np.ndarray, places: Sequence[Place], labels: np.ndarray) -> None:
    """Keep the place and label of the first few rows and the last few so far."""
    for i in sorted({*range(len(rows))[:_ROWS_AT_AN_EDGE], *range(len(rows))[-_ROWS_AT_AN_EDGE:]}):
        edges[int(rows[i])] = places[i], int(labels[i])
    for row in list(edges)[_ROWS_AT_AN_EDGE:-_ROWS_AT_AN_EDGE]:
        del edges[row]
