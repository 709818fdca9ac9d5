"""Labels as one-vs-rest problems: for each target class, a row is a yes or a no."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Hashes, Ids
from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.features.sparse import Sparse

# Where labels overlap, few rows say yes and many that could have are left out. Costs this much
# lower, and only half way to balanced, scored best on held-out rows.
_COST_WHERE_LABELS_OVERLAP = 0.3


class OneVsRest(NamedTuple):
    """Each target is one class against the rest. A class with no target always scores 0."""

    classes: int
    target_classes: Ids  # each target's class; -1 once that class has left the model
    overlap: bool = False  # of the first rows: whether one may have several labels

    @classmethod
    def of(cls, rows: Rows) -> "OneVsRest":
        """For two classes that exclude each other, one problem is enough."""
        classes, overlap = len(rows.classes), rows.label_sets is not None
        first = int(classes == 2 and not overlap)
        return cls(classes, np.arange(first, classes, dtype=np.int32), overlap)

    @property
    def targets(self) -> int:
        return len(self.target_classes)

    def relabelled(self, new_label: Ids, classes: int) -> "OneVsRest":
        return self._replace(
            classes=classes, target_classes=np.append(new_label, np.int32(-1))[self.target_classes]
        )

    def by_class(self, table: Sparse) -> Sparse:
        """A table with a column for each target, as one with a column for each class."""
        is_there = self.target_classes >= 0
        if is_there.all() and (np.diff(self.target_classes) > 0).all():
            return replace(table, index=self.target_classes[table.index], columns=self.classes)
        return table.times(
            Sparse.of_sizes(is_there, self.target_classes[is_there], None, self.classes), 1
        )

    def target_of(self, classes: int) -> Ids:
        """For each of so many classes, its target or -1."""
        found = np.full(classes + 1, -1, np.int32)
        found[self.target_classes] = np.arange(self.targets)
        return found[:-1]

    def indicators(self, rows: Rows) -> "Indicators":
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        target_of = self.target_of(self.classes)
        unasked = Sparse.empty(len(rows), self.classes) if rows.unasked is None else rows.unasked
        sides = (each.renumbered(target_of, self.targets) for each in (rows.targets, unasked))
        return Indicators(next(sides), next(sides), weights)


class Indicators(NamedTuple):
    """Some rows' labels as an indicator matrix, and their sample weights."""

    yes: Sparse  # [row, target]
    unasked: Sparse  # the same, where a row is neither a yes nor a no
    weights: Floats

    def hashes(self) -> Hashes:
        each = scramble(self.yes.index.astype(np.uint64), 0)
        return np.diff(np.append(np.uint64(0), np.cumsum(each))[self.yes.start])

    def class_costs(self, problems: OneVsRest) -> "ClassCosts":
        mean = self.weights.sum() / max(1, np.count_nonzero(self.weights))
        yes, unasked = (
            np.bincount(side.index, np.repeat(self.weights, side.sizes), side.columns)
            for side in (self.yes, self.unasked)
        )
        return ClassCosts.of(yes / mean, (self.weights.sum() - unasked) / mean, problems, mean)


class ClassCosts(NamedTuple):
    """What a mistake costs on a row of weight 1, for each target."""

    yes: Floats
    no: Floats
    unit: float  # the mean weight of the first rows

    @classmethod
    def of(
        cls, yes: Floats, total: Floats | float, problems: OneVsRest, unit: float = 1
    ) -> "ClassCosts":
        """scikit-learn's class_weight="balanced", from the weight of the yes rows and of all."""
        if problems.overlap:
            cost = _COST_WHERE_LABELS_OVERLAP * np.sqrt(
                np.maximum(total, 0) / 2 / np.maximum([yes, total - yes], 1)
            )
            return cls(cost[0] / unit, cost[1] / unit, unit)
        share = total / problems.classes
        no = share / np.maximum(total - yes, 1) if problems.targets == 1 else np.ones(len(yes))
        return cls(share / np.maximum(yes, 1) / unit, no / unit, unit)
