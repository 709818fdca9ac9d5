"""`TrainingRun`: all that a training found, for the audit to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.audit.balance import BestBalanced
from guileless.members.counts import Counts
from guileless.members.family import Fold
from guileless.model.model import Model
from guileless.schema import EncoderUse
from guileless.stack.head import Head, Stacking
from guileless.stack.held_out import HeldOut
from guileless.tuning.plan import Objective, Plan
from guileless.tuning.search import Search
from guileless.tuning.training_set import TrainingSet


class Refits(NamedTuple):
    """The tuning rows, ready to be counted and validated in other ways."""

    data: TrainingSet
    folds: list[Fold]


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """The model, with the search and the held-out answers that led to it."""

    plan: Plan
    head: Head
    objective: Objective
    search: Search
    stacking: Stacking  # fitted to the folds' scores
    # The model's own. It is `stacking`, unless a sample was scored again at the file's full size.
    shipped: Stacking
    model: Model
    class_rows: Ints  # of every row, tuned on or not
    refits: Refits | None  # None on Spark, where no text reaches the driver
    penalty_counts: Counts | None  # for the best candidate that searched for its ratio
    groups_apart: float | None  # the best score on unseen groups, if the folds mixed them
    encoder: EncoderUse | None = None
    unlabelled_rows: int | None = None  # that it learned from, if class names counted
    balanced: Sequence[BestBalanced] = ()  # if the classes are uneven, and it is audited

    @property
    def held(self) -> HeldOut:
        return self.stacking.held

    @property
    def rows(self) -> int:
        """The number of rows that were tuned on."""
        return len(self.refits.data.labels) if self.refits else self.all_rows

    @property
    def all_rows(self) -> int:
        """The number of training rows, tuned on or not, and before any undersampling."""
        return int(self.class_rows.sum()) if self.head.is_exclusive else self.model.rows

    def held_out_probabilities(self, given: int | None = None) -> Floats:
        """For every row: the mean over the folds that held it out, or NaN if none did.

        `given` is the number of rows in memory before those of no weight were dropped.
        """
        rows, p = self.held.rows, self.head.probabilities(self.stacking.logits)
        if given is not None and self.refits:
            rows = self.refits.data.rows.positions[rows]
        return mean_by_row(p, rows, given or self.rows)


def mean_by_row(p: Floats, rows: Ints, size: int) -> Floats:
    """For each of so many rows, the mean of its entries in `p`, or NaN if it has none."""
    times_held = np.bincount(rows, minlength=size)[:, None]
    total = np.zeros((len(times_held), p.shape[1]))
    if times_held.max() > 1:
        np.add.at(total, rows, p / times_held[rows])
    else:
        total[rows] = p
    total[times_held[:, 0] == 0] = np.nan
    return total
