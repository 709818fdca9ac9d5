"""An input's label columns as codes, chunk by chunk, and what is worth saying about them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from guileless.arrays import Ids, Mask
from guileless.data.joined_labels import joined_labels
from guileless.data.label_cells import CellForm, forms_of, has_several, labels_in
from guileless.data.labels import MISSING, LabelCoder, LabelError, plain_key
from guileless.data.notices import cell_place, quote, quote_all
from guileless.data.options import Columns, ReadOptions
from guileless.data.source import Source
from guileless.data.table import Chunk, Reader
from guileless.features.cells import as_list
from guileless.features.label_sets import label_sets, of_mask, rarest_labels, separator_for
from guileless.features.sparse import Sparse
from guileless.phrases import counted


class ChunkLabels(NamedTuple):
    """The first three are as in `Rows`, and have only the rows that `is_labelled` marks."""

    labels: Ids
    sets: Sparse | None
    unasked: Sparse | None
    is_labelled: Mask


class LabelReader:
    """`known` are the classes of a model that the rows are for, which may be `is_multilabel`."""

    def __init__(
        self,
        source: Source,
        reader: Reader,
        columns: Columns,
        options: ReadOptions,
        known: Sequence,
        is_multilabel: bool,
    ) -> None:
        self._source, self._reader, self._columns, self._options = source, reader, columns, options
        self._known, self.coder, self.is_multilabel = list(known), LabelCoder(known), is_multilabel
        self._name = next(iter(columns.labels), "")  # the one that messages name
        self._forms: dict[str, CellForm] = {}
        self._rows_counted = 0

    def judge(self, first: Chunk, chunks: Callable[[], Iterator[Chunk]]) -> None:
        """Settle how the cells hold their labels. It may take the whole input to tell."""
        separator, names = self._columns.label_separator, self._columns.labels
        if self.is_multilabel and separator is None and len(names) < 2:
            separator = separator_for(self._known)  # as `predict` joins them
        is_asked = len(names) > 1 or bool(self._options.label_separator)
        if self._known and is_asked and not self.is_multilabel:
            raise self._source.error(
                "the model gives one label a row, so it takes one --label and no --label-separator."
            )
        self.is_multilabel |= is_asked
        separator = separator if self.is_multilabel else None
        self._forms = forms_of(self._cells(first), self._known, separator)
        form = self._forms[self._name]
        if not (self.is_multilabel or self._known) and (
            form.is_nested or self._reader.may_mix_labels
        ):
            self.is_multilabel = has_several(form, map(self._labels_of, chunks()))
        if form.are_votes:
            self._source.notify(
                f"The lists in {quote(self._name)} repeat their labels, so they count as votes. "
                "The most votes win, and a tie gives no label."
            )
        if self.is_multilabel and form.is_partial:
            self._source.notify(
                f"A row counts neither for nor against a label that its {quote(self._name)} lacks."
            )
            # To say which labels a row lacks, it takes them all.
            self.coder.encode(self._known, count=False)
            for chunk in chunks():
                self.read(chunk)

    def read(self, chunk: Chunk) -> ChunkLabels:
        is_new = chunk.numbers[-1] >= self._rows_counted
        self._rows_counted = max(self._rows_counted, chunk.numbers[-1] + 1)
        cells, form = self._cells(chunk), self._forms[self._name]
        with self._located(chunk):
            if not self.is_multilabel:
                codes = self.coder.encode(form.single(cells[self._name]), count=is_new)
                return ChunkLabels(codes[codes != MISSING], None, None, codes != MISSING)
            rows, labels, is_labelled = labels_in(cells, self._forms)
            codes = self.coder.encode(labels, count=is_new)
        # Only a column of lists has a way to say that none applies, other than an empty cell.
        if not self._options.is_partly_labelled:
            is_labelled |= not form.is_nested or self._reader.may_mix_labels or len(cells) > 1
        kept = np.flatnonzero(is_labelled)
        sets = label_sets(np.array(rows, np.int64), codes, len(is_labelled), len(self.coder))
        sets = sets.take(kept)
        unasked = self._unasked([cells[self._name][i] for i in kept]) if form.is_partial else None
        return ChunkLabels(rarest_labels(sets), sets, unasked, is_labelled)

    def finish(self, labelled: int, with_none: int) -> None:
        """After a pass over so many labelled rows, of which some have no label that applies."""
        notify, classes = self._source.notify, self.coder.classes
        is_empty = not labelled or (labelled == with_none and not self._known)
        if is_empty and not (self._options.is_partly_labelled and self._options.named_classes):
            raise self._source.error(
                f"no row has a label in {quote(self._name)}. Choose a column with --label."
            )
        found = set(map(plain_key, classes))
        is_new = not found <= set(map(plain_key, self._known))
        if (
            is_new
            and (self.is_multilabel or not self._known)
            and (joined := joined_labels(classes))
        ):
            notify(
                f"Cells such as {quote(joined.example)} look like several labels, but each counts "
                f"as one. To split them, add --label-separator '{joined.separator}'."
            )
        flags = [name for name, form in self._forms.items() if form.flag and not self._known]
        if unused := [name for name in flags if plain_key(name) not in found]:
            notify(f"No row has the label {quote_all(unused, 5)}, so it is left out.")
        try:
            doubt = self.coder.check_for_scores()
            self.coder.refuse_identifiers(self._options.named_classes)
        except LabelError as error:
            raise self._source.error(str(error), f"column {quote(self._name)}") from None
        if doubt:
            notify(f"In column {quote(self._name)}, {doubt}")
        for group in self.coder.lookalikes()[:5]:
            notify(f"The labels {quote_all(group, 5)} look alike, but stay apart.")
        if merges := list(self.coder.merges()):
            more = (
                f"; and so on for {counted(len(merges) - 5, 'more class', 'more classes')}"
                if len(merges) > 5
                else ""
            )
            notify(f"Read the labels {'; '.join(merges[:5])}{more}.")

    def _cells(self, chunk: Chunk) -> dict[str, list]:
        if not self._columns.labels:
            return {"": [self._options.label_as] * len(chunk.places)}
        return {name: as_list(chunk.columns[name]) for name in self._columns.labels}

    def _labels_of(self, chunk: Chunk) -> list[list | None]:
        with self._located(chunk):
            return self._forms[self._name].each(self._cells(chunk)[self._name])

    def _unasked(self, cells: list) -> Sparse:
        unasked = np.zeros((len(cells), len(self.coder)), bool)
        for row, asked in enumerate(map(self._forms[self._name].asked, cells)):
            if asked is not None:
                unasked[row] = True
                unasked[row, self.coder.codes_of(asked)] = False
        return of_mask(unasked)

    @contextmanager
    def _located(self, chunk: Chunk) -> Iterator[None]:
        try:
            yield
        except LabelError as error:
            column = error.column or self._name
            advice = f" Name it, as in --label {quote(f'{column}.{error.key}')}." * bool(error.key)
            place = cell_place(self._reader.unit, chunk, error.index, column)
            raise self._source.error(f"{error}{advice}", place) from None
