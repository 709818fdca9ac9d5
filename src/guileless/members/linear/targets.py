"""Labels as yes-or-no questions. A row may say yes to several, or to none."""

from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Hashes
from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.features.sparse import Sparse

# Where labels overlap, few rows say yes and many that could have are left out. Costs this much
# lower, and only half way to balanced, scored best on held-out rows.
_COST_WHERE_LABELS_OVERLAP = 0.3


class Questions(NamedTuple):
    """Each target is one class against the rest. The first `unasked` classes always score 0."""

    classes: int
    unasked: int  # 1 for two classes that exclude each other, where one question is enough
    overlap: bool = False  # of the first rows: whether one may have several labels

    @classmethod
    def of(cls, rows: Rows) -> "Questions":
        overlap = rows.label_sets is not None
        return cls(len(rows.classes), int(len(rows.classes) == 2 and not overlap), overlap)

    @property
    def targets(self) -> int:
        return self.classes - self.unasked

    def answers(self, rows: Rows) -> "Memberships":
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        if rows.label_sets is not None:
            return Memberships(rows.label_sets, weights)
        is_asked = rows.labels >= self.unasked
        targets = rows.labels[is_asked] - self.unasked
        return Memberships(Sparse.of_sizes(is_asked, targets, None, self.targets), weights)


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
        no = share / np.maximum(total - yes, 1) if questions.unasked else np.ones(len(yes))
        return cls(share / np.maximum(yes, 1) / unit, no / unit, unit)
