"""Labels as yes-or-no questions. A row may say yes to several, or to none."""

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


class Questions(NamedTuple):
    """Each target is one class against the rest. A class with no target always scores 0."""

    classes: int
    asked: Ids  # each target's class; -1 once that class has left the model
    overlap: bool = False  # of the first rows: whether one may have several labels

    @classmethod
    def of(cls, rows: Rows) -> "Questions":
        """For two classes that exclude each other, one question is enough."""
        classes, overlap = len(rows.classes), rows.label_sets is not None
        first = int(classes == 2 and not overlap)
        return cls(classes, np.arange(first, classes, dtype=np.int32), overlap)

    @property
    def targets(self) -> int:
        return len(self.asked)

    def relabelled(self, new_label: Ids, classes: int) -> "Questions":
        return self._replace(classes=classes, asked=np.append(new_label, np.int32(-1))[self.asked])

    def by_class(self, table: Sparse) -> Sparse:
        """A table with a column for each target, as one with a column for each class."""
        is_there = self.asked >= 0
        if is_there.all() and (np.diff(self.asked) > 0).all():
            return replace(table, index=self.asked[table.index], columns=self.classes)
        return table.times(Sparse.of_sizes(is_there, self.asked[is_there], None, self.classes), 1)

    def answers(self, rows: Rows) -> "Memberships":
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        target_of = np.full(self.classes + 1, -1, np.int32)
        target_of[self.asked] = np.arange(self.targets)
        return Memberships(rows.targets.renumbered(target_of[:-1], self.targets), weights)


class Memberships(NamedTuple):
    yes: Sparse  # [row, target]
    weights: Floats

    def hashes(self) -> Hashes:
        each = scramble(self.yes.index.astype(np.uint64), 0)
        return np.diff(np.append(np.uint64(0), np.cumsum(each))[self.yes.start])

    def balance(self, questions: Questions) -> "Balance":
        mean = self.weights.sum() / max(1, np.count_nonzero(self.weights))
        yes = np.bincount(self.yes.index, np.repeat(self.weights, self.yes.sizes), self.yes.columns)
        return Balance.of(yes / mean, self.weights.sum() / mean, questions, mean)


class Balance(NamedTuple):
    """What a mistake costs on a row of weight 1, for each target."""

    yes: Floats
    no: Floats
    unit: float  # the mean weight of the first rows

    @classmethod
    def of(
        cls, yes: Floats, total: Floats | float, questions: Questions, unit: float = 1
    ) -> "Balance":
        """scikit-learn's class_weight="balanced", from the weight of the yes rows and of all."""
        if questions.overlap:
            cost = _COST_WHERE_LABELS_OVERLAP * np.sqrt(
                total / 2 / np.maximum([yes, total - yes], 1)
            )
            return cls(cost[0] / unit, cost[1] / unit, unit)
        share = total / questions.classes
        no = share / np.maximum(total - yes, 1) if questions.targets == 1 else np.ones(len(yes))
        return cls(share / np.maximum(yes, 1) / unit, no / unit, unit)
