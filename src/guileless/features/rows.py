"""Labelled rows: the one type in which files, tables and Spark hand them over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Floats, Ids, Ints, Labels, Mask, Targets
from guileless.features.inputs import Inputs
from guileless.features.label_sets import (
    as_mask,
    rarest_labels,
    recoded_sets,
    recoded_unasked,
    set_keys,
)
from guileless.features.sparse import Sparse
from guileless.features.texts import Texts


class Origin(NamedTuple):
    """Rows as their file has them, for a command that writes them out again."""

    columns: dict[str, Any]  # all of them, untouched: each a list or an Arrow array
    lines: Ints  # the line or sheet row on which each row starts, as an editor numbers it


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch of rows in memory. Each array has one entry a row."""

    inputs: Inputs
    classes: Labels
    labels: Ids  # positions in `classes`; -1 in rows that were read without their labels
    weights: Floats | None = None
    groups: Labels | None = None  # any values; rows with equal ones belong together
    times: Floats | None = None  # NaN: none
    times_are_dates: bool = False
    places: Ints | None = None  # in the user's file, from 0; None if the rows are all of it
    # [row, class], where a row may have several labels or none. `labels` then only guides splits.
    label_sets: Sparse | None = None
    # [row, class]: labels that a row was never asked about, so that lacking them isn't a no.
    unasked: Sparse | None = None
    picked: Mask | None = None  # rows that a model chose for labelling, and so no fair sample
    origin: Origin | None = None  # only in a batch as a reader gave it

    @classmethod
    def of_sets(cls, inputs: Inputs, classes: Labels, sets: Sparse, **rest: Any) -> "Rows":
        return cls(inputs, classes, rarest_labels(sets), label_sets=sets, **rest)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def texts(self) -> Texts:
        return self.inputs.texts

    @property
    def cells(self) -> dict[str, Any]:
        """The file's own columns."""
        assert self.origin is not None
        return self.origin.columns

    @property
    def positions(self) -> Ints:
        return np.arange(len(self)) if self.places is None else self.places

    @property
    def targets(self) -> Sparse:
        """The labels as a [row, class] matrix of ones, whether a row has one or several."""
        if self.label_sets is not None:
            return self.label_sets
        return Sparse.of_sizes(np.ones(len(self), int), self.labels, None, len(self.classes))

    @property
    def is_asked(self) -> Mask:
        """[row, class]: whether `targets` says yes or no there, and not merely nothing."""
        if self.unasked is None:
            return np.broadcast_to(True, (len(self), len(self.classes)))
        return ~as_mask(self.unasked)

    def where_asked(self, choice: Targets, classes: Labels, rows: Ints | slice) -> Targets:
        """A model's answers for these rows, less the labels that a row was never asked about."""
        if self.unasked is None:
            return choice
        code = {label: number for number, label in enumerate(self.classes.tolist())}
        is_asked = np.pad(self.is_asked[rows], ((0, 0), (0, 1)), constant_values=True)
        return choice & is_asked[:, [code.get(label, -1) for label in classes.tolist()]]

    @property
    def arrivals(self) -> Ids:
        """Equal for rows that may arrive together: of one class, or asked about the same labels."""
        return self.labels if self.unasked is None else set_keys(self.unasked)

    @property
    def label_keys(self) -> Ids:
        """Equal for rows that are labelled alike."""
        return self.labels if self.label_sets is None else set_keys(self.label_sets)

    @property
    def class_rows(self) -> Ints:
        labels = self.labels if self.label_sets is None else self.label_sets.index
        return np.bincount(labels, minlength=len(self.classes))

    def take(self, rows: Ints) -> "Rows":
        def of(column: Any) -> Any:
            return None if column is None else column[rows]

        return replace(
            self,
            inputs=self.inputs.take(rows),
            labels=self.labels[rows],
            weights=of(self.weights),
            groups=of(self.groups),
            times=of(self.times),
            picked=of(self.picked),
            places=self.positions[rows],
            label_sets=None if self.label_sets is None else self.label_sets.take(rows),
            unasked=None if self.unasked is None else self.unasked.take(rows),
            origin=None,
        )

    def with_weight(self) -> "Rows":
        """Without the rows that weigh nothing."""
        return (
            self
            if self.weights is None or self.weights.all()
            else self.take(self.weights.nonzero()[0])
        )

    def recoded(self, classes: Labels, place: Ids) -> "Rows":
        """Under other classes, among which class c is number place[c]."""
        if self.label_sets is None:
            return replace(self, classes=classes, labels=place[self.labels])
        sets = recoded_sets(self.label_sets, place, len(classes))
        unasked = None if self.unasked is None else recoded_unasked(self.unasked, place, sets)
        return replace(
            self, classes=classes, labels=rarest_labels(sets), label_sets=sets, unasked=unasked
        )

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        """Batches of one file, end to end. The last has every class."""

        def of(name: str) -> Any:
            columns = [getattr(part, name) for part in parts]
            return None if columns[0] is None else np.concatenate(columns)

        arrays = {name: of(name) for name in ("labels", "groups", "times", "places")}
        for name, usual in (("weights", 1.0), ("picked", False)):  # Only some parts may have these.
            given = [(getattr(part, name), len(part)) for part in parts]
            if any(own is not None for own, _ in given):
                filled = [np.full(size, usual) if own is None else own for own, size in given]
                arrays[name] = np.concatenate(filled)
        for name in ("label_sets", "unasked"):
            if (last := getattr(parts[-1], name)) is not None:
                stacked = Sparse.stacked([getattr(part, name) for part in parts])
                arrays[name] = replace(stacked.ones, columns=last.columns)
        inputs = Inputs.joined([part.inputs for part in parts])
        return replace(parts[-1], inputs=inputs, origin=None, **arrays)
