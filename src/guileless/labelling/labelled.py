"""`Labelled`: a snapshot of the ledger, as the rows that the library trains on."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from guileless.arrays import Ints, Labels, Mask
from guileless.features.hints import Hints
from guileless.features.label_sets import of_mask
from guileless.features.labels import sorted_classes
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.labelling.ledger import Class, Entry, Ledger
from guileless.labelling.sheet import Sheet
from guileless.lazy import lazy


@dataclass(frozen=True, eq=False)
class Labelled:
    """It never changes, so a thread can work on it while labelling goes on."""

    sheet: Sheet
    version: int  # the log's last action
    is_multilabel: bool
    known: Mapping[int, Class]
    entries: Mapping[int, Entry]
    skipped: frozenset[int]
    checked: frozenset[int]
    of_file: Mapping[tuple[str, ...], tuple[int, ...] | None]  # what the file's labels now mean

    @classmethod
    def of(cls, sheet: Sheet, ledger: Ledger, version: int) -> "Labelled":
        return cls(
            sheet,
            version,
            ledger.is_multilabel,
            dict(ledger.classes),
            dict(ledger.labels),
            frozenset(ledger.skipped),
            frozenset(ledger.checked),
            {names: ledger.of_file(names) for names in sheet.label_spellings},
        )

    def __len__(self) -> int:
        return len(self.entries)

    @lazy
    def classes(self) -> Labels:
        """Their names, in the model's order."""
        return sorted_classes({each.name for each in self.known.values()})

    @lazy
    def numbers(self) -> list[int]:
        """The ledger's number for each of `classes`."""
        return sorted(self.known, key=lambda number: self.known[number].name)

    @lazy
    def items(self) -> Ints:
        return np.fromiter(self.entries, np.int64, len(self))

    @lazy
    def truth(self) -> Mask:
        """[labelled item, class]."""
        place = {number: place for place, number in enumerate(self.numbers)}
        truth = np.zeros((len(self), len(place)), bool)
        for row, entry in zip(truth, self.entries.values(), strict=True):
            row[[place[number] for number in entry.classes]] = True
        return truth

    @lazy
    def is_asked(self) -> Mask:
        """[labelled item, class]. With several a row, early labels can't deny a late class."""
        actions = np.array([entry.action for entry in self.entries.values()], int)
        since = np.array([self.known[number].since for number in self.numbers], int)
        return self.truth | (actions[:, None] >= since) | (not self.is_multilabel)

    @lazy
    def measures(self) -> Mask:
        """The labelled items that are a random sample of the file: the check rows.

        The draw doesn't show a text that has a label already, but it does count it. Left out, the
        easy texts that a search had labelled would be missing from the sample.
        """
        passed = takewhile(self.is_done, map(int, self.sheet.draw))
        return np.isin(self.items, [*self.checked, *passed])

    def label_of(self, row: int) -> tuple[int, ...] | None:
        """A row of the file has its item's label, but the file may give copies different ones."""
        item = int(self.sheet.item_of_row[row])
        entry = self.entries.get(item)
        is_files_own = item < 0 or (entry is not None and entry.how == "file")
        if is_files_own and row in self.sheet.row_labels:
            return self.of_file[self.sheet.row_labels[row]]
        return None if entry is None else entry.classes

    def is_done(self, item: int) -> bool:
        return item in self.entries or item in self.skipped

    def without_labels(self, items: Ints) -> Ints:
        return items[~np.isin(items, self.items)]

    def rows(self, wanted: Mask | None = None) -> Rows:
        """Those of the labelled items, or all. Any but a check row is marked as picked."""
        among = np.arange(len(self)) if wanted is None else np.flatnonzero(wanted)
        inputs, truth = self.sheet.inputs.take(self.items[among]), self.truth[among]
        picked = ~self.measures[among]
        if not self.is_multilabel:
            return Rows(inputs, self.classes, truth.argmax(1).astype(np.int32), picked=picked)
        unasked = None if self.is_asked[among].all() else of_mask(~self.is_asked[among])
        return Rows.of_sets(inputs, self.classes, of_mask(truth), unasked=unasked, picked=picked)

    def store(self, rows: Rows, pool: Ints) -> RowStore:
        """With the descriptions, and those of these items that have no label."""
        descriptions = {each.name: each.description for each in self.known.values()}
        unlabelled = self.sheet.inputs.take(self.without_labels(pool))
        return RowStore.of(rows, Hints(descriptions, unlabelled))
