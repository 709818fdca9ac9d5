"""Any number of labelled rows, which can be edited and read again batch by batch.

Labels, groups, times and weights are in memory. The texts stay in their sources, such as a list or
a Parquet file, and an edit only changes which of them are used. So an edit is quick, and the store
that it started from stays as it was.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from guileless.arrays import Floats, Hashes, Ids, Ints, Labels, Mask
from guileless.features.hints import Hints, fingerprints_of
from guileless.features.inputs import Inputs
from guileless.features.label_sets import as_mask, of_mask, recoded_sets, recoded_unasked
from guileless.features.near_copies import CopyIndex
from guileless.features.rows import Rows
from guileless.features.sparse import Sparse
from guileless.features.texts import Texts

BATCH_CHARACTERS = 16_000_000
BATCH_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class InputSource:
    """Each call of `read` gives the same inputs, in pieces."""

    read: Callable[[], Iterable[Inputs]]
    size: int
    computed: dict[Any, Any] = field(default_factory=dict)  # the results of `RowStore.per_row`


@dataclass(frozen=True, eq=False)
class RowStore:
    """As `Rows`, but the texts are read from `sources` only when they are needed."""

    sources: tuple[InputSource, ...]
    used: Ints  # each row's place among the sources' rows, end to end; ascending
    columns: tuple[str, ...]  # the names of the text columns, if there are several
    fields: tuple[str, ...]
    classes: Labels
    targets: Sparse  # [row, class]
    is_multilabel: bool
    # The rest are as in `Rows`.
    weights: Floats | None = None
    groups: Labels | None = None
    times: Floats | None = None
    times_are_dates: bool = False
    places: Ints | None = None
    unasked: Sparse | None = None
    picked: Mask | None = None
    hints: Hints | None = None

    @classmethod
    def of(cls, rows: Rows, hints: Hints | None = None) -> "RowStore":
        inputs = rows.inputs
        return cls(
            (InputSource(lambda: [inputs], len(rows)),),
            np.arange(len(rows)),
            tuple(inputs.columns),
            tuple(inputs.fields),
            rows.classes,
            rows.targets,
            rows.label_sets is not None,
            rows.weights,
            rows.groups,
            rows.times,
            rows.times_are_dates,
            rows.places,
            rows.unasked,
            rows.picked,
            hints,
        )

    def __len__(self) -> int:
        return len(self.used)

    @property
    def class_rows(self) -> Ints:
        return np.bincount(self.targets.index, minlength=len(self.classes))

    @property
    def is_taught(self) -> Mask:
        """For each class: whether it has a row, or was described."""
        has_rows = self.class_rows > 0
        return has_rows if self.hints is None else has_rows | self.hints.describes(self.classes)

    @property
    def asked_rows(self) -> Ints:
        """For each class, the rows that say yes or no to it."""
        return len(self) - np.bincount(self._unasked.index, minlength=len(self.classes))

    @property
    def positions(self) -> Ints:
        return np.arange(len(self)) if self.places is None else self.places

    def where(self, wanted: Mask) -> "RowStore":
        rows = np.flatnonzero(wanted)
        return replace(
            self,
            used=self.used[rows],
            targets=self.targets.take(rows),
            places=self.positions[rows],
            unasked=None if self.unasked is None else self.unasked.take(rows),
            **self._beside_labels(rows),
        )

    def with_weight(self) -> "RowStore":
        """Without the rows that weigh nothing."""
        return self if self.weights is None else self.where(self.weights > 0)

    def recoded(self, classes: Labels, place: Ids) -> "RowStore":
        """Under other classes, among which class c is number place[c]."""
        if np.array_equal(place, np.arange(len(classes))):
            return replace(self, classes=classes)
        targets = recoded_sets(self.targets, place, len(classes))
        unasked = None if self.unasked is None else recoded_unasked(self.unasked, place, targets)
        return replace(self, classes=classes, targets=targets, unasked=unasked)

    def widened(self, classes: Labels, place: Ids) -> "RowStore":
        """`recoded` among more classes. With several labels a row, none was asked of the new."""
        wider = self.recoded(classes, place)
        if not self.is_multilabel or len(classes) == len(place):
            return wider
        is_new = ~np.isin(np.arange(len(classes)), place)
        return replace(wider, unasked=of_mask(as_mask(wider._unasked) | is_new))

    def asked_of(self, labels: Mask) -> "RowStore":
        """With a no wherever a row wasn't asked about one of these labels."""
        left = self._unasked.where(~labels[self._unasked.index]).ones
        return replace(self, unasked=left if len(left.index) else None)

    def with_classes_among(self, kept: Mask) -> "RowStore":
        """Without the other classes, which have no rows."""
        return self.recoded(self.classes[kept], places_among(kept))

    def with_targets_at(self, rows: Ints, targets: Sparse) -> "RowStore":
        source = np.arange(len(self))
        source[rows] = len(self) + np.arange(len(rows))
        targets = Sparse.stacked([self.targets, targets]).ones.take(source)
        answered = np.where(source < len(self), source, -1)
        unasked = None if self.unasked is None else self.unasked.take(answered)
        return replace(self, targets=targets, unasked=unasked)

    def plus(self, later: "RowStore") -> "RowStore":
        """Followed by rows with the same columns and classes, and numbered afresh."""

        def joined(name: str, default: Any) -> Any:
            sides = [(getattr(each, name), len(each)) for each in (self, later)]
            if all(column is None for column, _ in sides):
                return None
            return np.concatenate([np.full(n, default) if c is None else c for c, n in sides])

        unasked = Sparse.stacked([self._unasked, later._unasked]).ones
        hints = self.hints or later.hints
        if self.hints and later.hints:
            hints = self.hints.plus(later.hints)
        if hints and len(hints.pool):
            hints = hints.without(later.fingerprints())
            hints = hints.without(self.fingerprints()) if later.hints else hints
        return replace(
            self,
            sources=self.sources + later.sources,
            used=np.append(self.used, later.used + sum(each.size for each in self.sources)),
            targets=Sparse.stacked([self.targets, later.targets]).ones,
            weights=joined("weights", 1.0),
            groups=joined("groups", None),
            times=joined("times", np.nan),
            times_are_dates=self.times_are_dates if len(self) else later.times_are_dates,
            picked=joined("picked", False),
            places=None,
            unasked=unasked if len(unasked.index) else None,
            hints=hints,
        )

    def mapped(self, change: Callable[[Inputs], Inputs]) -> "RowStore":
        """With this change made to the inputs whenever they are read."""

        def changed(source: InputSource) -> InputSource:
            return InputSource(lambda: map(change, source.read()), source.size)

        hints = self.hints
        if hints and len(hints.pool):
            blank = dict.fromkeys(self.fields, Texts(("",) * len(hints.pool)))
            pool = change(replace(hints.pool, fields=blank))
            hints = replace(hints, pool=replace(pool, fields={}))
        return replace(self, sources=tuple(map(changed, self.sources)), hints=hints)

    def fingerprints(self) -> Hashes:
        return self.per_row("usual fingerprints", fingerprints_of)

    def per_row(self, name: Any, compute: Callable[[Inputs], Any]) -> Any:
        """An array with a value for each row. A source computes it once for each `name`."""
        for source in self.sources:
            if name not in source.computed:
                pieces = source.read() if source.size else [self.no_inputs]
                source.computed[name] = np.concatenate(list(map(compute, pieces)))
        return np.concatenate([source.computed[name] for source in self.sources])[self.used]

    def copy_index(self, threads: int) -> CopyIndex:
        return CopyIndex.of_pieces((each.texts for each in self.pieces()), len(self), threads)

    def pieces(self) -> Iterator[Inputs]:
        """The rows' inputs, cut as their sources happen to cut them."""
        stop = 0
        for inputs in (inputs for source in self.sources for inputs in source.read()):
            start, stop = stop, stop + len(inputs)
            used = self.used[slice(*np.searchsorted(self.used, [start, stop]))]
            if len(used):
                yield inputs if len(used) == len(inputs) else inputs.take(used - start)

    def batches(self) -> Iterator[Rows]:
        """Cut by the rows alone, so that what is trained on them owes nothing to their sources."""
        stop = 0
        for inputs in _in_batches(self.pieces()):
            start, stop = stop, stop + len(inputs)
            places = np.arange(start, stop) if self.places is None else self.places[start:stop]
            yield self._rows(inputs, start, stop, places)

    def in_memory(self) -> Rows:
        inputs = Inputs.joined(list(self.pieces()) or [self.no_inputs])
        return self._rows(inputs, 0, len(self), self.places)

    @property
    def no_inputs(self) -> Inputs:
        return Inputs.of_columns(
            (), dict.fromkeys(self.columns, ()), dict.fromkeys(self.fields, ())
        )

    @property
    def _unasked(self) -> Sparse:
        none = Sparse.empty(len(self), len(self.classes)).ones
        return none if self.unasked is None else self.unasked

    def _rows(self, inputs: Inputs, start: int, stop: int, places: Ints | None) -> Rows:
        targets, rest = self.targets.part(start, stop), self._beside_labels(slice(start, stop))
        rest |= {"times_are_dates": self.times_are_dates, "places": places}
        if self.is_multilabel:
            unasked = None if self.unasked is None else self.unasked.part(start, stop)
            return Rows.of_sets(inputs, self.classes, targets, unasked=unasked, **rest)
        return Rows(inputs, self.classes, targets.index, **rest)

    def _beside_labels(self, rows: Ints | slice) -> dict[str, Any]:
        columns = {
            "weights": self.weights,
            "groups": self.groups,
            "times": self.times,
            "picked": self.picked,
        }
        return {name: None if cells is None else cells[rows] for name, cells in columns.items()}


def places_among(kept: Mask) -> Ids:
    """Each class's number once only the kept ones are left, or -1."""
    return np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)


def _in_batches(pieces: Iterable[Inputs]) -> Iterator[Inputs]:
    held: list[Inputs] = []
    rows = characters = 0
    for inputs in pieces:
        before, start = np.append(0, np.cumsum(inputs.texts.lengths())), 0
        while start < len(inputs):
            full = int(np.searchsorted(before, before[start] + BATCH_CHARACTERS - characters))
            stop = min(full, start + BATCH_ROWS - rows, len(inputs))
            held.append(inputs.part(start, stop))
            rows, characters = rows + stop - start, characters + int(before[stop] - before[start])
            start = stop
            if rows >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
                yield Inputs.joined(held)
                held, rows, characters = [], 0, 0
    if held:
        yield Inputs.joined(held)
