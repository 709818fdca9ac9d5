"""The members beside Naive Bayes, and the stack that weighs them all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from guileless.arrays import Labels
from guileless.features.rows import Rows
from guileless.members.family import Family
from guileless.model.stack import Stack


@dataclass(frozen=True, eq=False)
class Others:
    """They know only the classes that they were trained on, and rest while the model has others."""

    classes: Labels
    stack: Stack
    families: tuple[Family, ...]

    def restacked(self, stack: Stack) -> "Others":
        """Under other weights, and without the members that those leave out."""
        kept = stack.weights.keys()
        families = tuple(each.only(kept) for each in self.families if kept & each.names)
        return Others(self.classes, stack, families)

    def learned(self, rows: Rows, threads: int) -> "Others":
        for own in self._of_own_classes(rows):
            return replace(self, families=tuple(f.learned(own, threads) for f in self.families))
        return self

    def forgotten(self, rows: Rows, threads: int) -> "Others":
        for own in self._of_own_classes(rows):
            return replace(self, families=tuple(f.forgotten(own, threads) for f in self.families))
        return self

    def _of_own_classes(self, rows: Rows) -> Iterator[Rows]:
        """Those of the rows that they can take, if there are any."""
        number = {label: place for place, label in enumerate(self.classes.tolist())}
        place = np.array([number.get(label, -1) for label in rows.classes.tolist()], np.int32)
        rows = rows.with_weight().recoded(self.classes, place)
        if (rows.labels >= 0).any():
            yield rows.take(np.flatnonzero(rows.labels >= 0))
