"""Labelled rows: the one type in which files, tables and Spark hand them over."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ids, Ints, Labels
from guileless.features.texts import Texts


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a model reads of each row."""

    texts: Texts  # the text columns, joined
    columns: Mapping[str, Texts] = field(default_factory=dict)  # the same apart, if several
    fields: Mapping[str, Texts] = field(default_factory=dict)  # values as spelled; "" if missing

    def __len__(self) -> int:
        return len(self.texts)

    def column(self, name: str | None) -> Texts:
        """None names the joined text."""
        if name is None:
            return self.texts
        return self.columns[name] if name in self.columns else self.fields[name]

    def take(self, rows: Ints) -> "Inputs":
        return Inputs(
            self.texts.take(rows),
            {name: column.take(rows) for name, column in self.columns.items()},
            {name: column.take(rows) for name, column in self.fields.items()},
        )

    def part(self, start: int, stop: int) -> "Inputs":
        return Inputs(
            self.texts.part(start, stop),
            {name: column.part(start, stop) for name, column in self.columns.items()},
            {name: column.part(start, stop) for name, column in self.fields.items()},
        )


@dataclass(frozen=True, eq=False)
class Rows:
    inputs: Inputs
    classes: Labels
    labels: Ids  # positions in `classes`
    weights: Floats | None = None
    groups: Labels | None = None  # any values; rows with equal ones belong together
    times: Floats | None = None  # NaN: none
    times_are_dates: bool = False
    places: Ints | None = None  # in the user's file, from 0; None if the rows are all of it

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def texts(self) -> Texts:
        return self.inputs.texts

    @property
    def positions(self) -> Ints:
        return np.arange(len(self)) if self.places is None else self.places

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
            places=self.positions[rows],
        )
