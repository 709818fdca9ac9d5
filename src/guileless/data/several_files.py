"""Several labelled inputs, read end to end as one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from guileless.data.dataset import Dataset, open_dataset
from guileless.data.options import Columns, ReadOptions
from guileless.data.table import Notify
from guileless.errors import InputError
from guileless.features.cells import in_order_of
from guileless.features.rows import Rows

_SOURCE_COLUMN = "source"


class SeveralFiles:
    """It has the first input's columns. A later one is read as a model's test rows would be."""

    def __init__(self, paths: Sequence[str], options: ReadOptions, notify: Notify) -> None:
        if options.skip_rows:
            raise InputError("--skip-rows numbers the lines of one file. Give one, or edit them.")
        if paths.count("-") > 1:
            raise InputError("Standard input can be read only once. Give - once.")
        self._paths, self._options, self._notify = paths, options, notify
        self._opened = [first := open_dataset(paths[0], options, labelled=True, notify=notify)]
        self.columns, self.is_multilabel = first.columns, first.is_multilabel
        self._names: dict[str, None] = {}  # of the columns that any of them has
        self._reading = 0

    @property
    def classes(self) -> list:
        return list(dict.fromkeys(label for each in self._opened for label in each.classes))

    @property
    def times_are_dates(self) -> bool:
        return self._opened[0].times_are_dates

    @property
    def date_format(self) -> str | None:
        return self._opened[0].date_format

    @property
    def unlabelled_rows(self) -> int:
        return sum(each.unlabelled_rows for each in self._opened)

    def progress(self) -> float | None:
        return (self._reading + (self._opened[self._reading].progress() or 0)) / len(self._paths)

    def batches(self) -> Iterator[Rows]:
        """Rows are numbered on from file to file. From the second pass, all have every column."""
        rows_before = 0
        for number, path in enumerate(self._paths):
            dataset, self._reading = self._dataset(number), number
            for batch in dataset.batches():
                self._check_times(dataset, batch, path)
                assert batch.origin is not None
                origin = batch.origin._replace(
                    columns=self._own_columns(batch, dataset.columns, path)
                )
                batch = replace(batch, places=batch.positions + rows_before, origin=origin)
                yield self._recoded(replace(batch, times_are_dates=self.times_are_dates))
            rows_before += dataset.data_rows

    def _dataset(self, number: int) -> Dataset:
        if number == len(self._opened):
            dataset = open_dataset(
                self._paths[number],
                self._options,
                labelled=True,
                remembered=self.columns,
                known_labels=self.classes,
                notify=self._notify,
                is_multilabel=self.is_multilabel,
                follows=self._paths[0],
            )
            self._opened.append(dataset)
        return self._opened[number]

    def _check_times(self, dataset: Dataset, batch: Rows, path: str) -> None:
        if dataset.times_are_ranks:
            raise InputError(
                f"The times of {path} are ids, which give an order within one file only. Join the "
                "files, or give --time a column of dates or numbers."
            )
        has_times = batch.times is not None and not np.isnan(batch.times).all()
        if has_times and dataset.times_are_dates != self.times_are_dates:
            raise InputError(
                f"Of {self._paths[0]} and {path}, one has dates for its times and one doesn't. "
                "Give them in one form."
            )

    def _recoded(self, batch: Rows) -> Rows:
        code = {label: number for number, label in enumerate(self.classes)}
        place = np.array([code[label] for label in batch.classes], np.int32)
        return batch.recoded(np.fromiter(code, object), place)

    def _own_columns(self, batch: Rows, own: Columns, path: str) -> dict[str, Any]:
        """Those in use get the first input's names, and one more says where each row is from."""
        pairs = ((own.text, self.columns.text), (own.labels, self.columns.labels))
        names = {
            its: name
            for theirs, first in pairs
            for its, name in zip(in_order_of(first, theirs), first, strict=True)
            if its
        }
        columns = {name: cells for name, cells in batch.cells.items() if name not in names}
        columns |= {names[name]: batch.cells[name] for name in names}
        columns.setdefault(_SOURCE_COLUMN, [path] * len(batch))
        self._names |= dict.fromkeys([*(names.get(name, name) for name in batch.cells), *columns])
        return {name: columns.get(name, [None] * len(batch)) for name in self._names}
