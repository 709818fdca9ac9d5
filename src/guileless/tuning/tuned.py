"""All that a tuning run found, for the audit to read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.members.counts import Counts
from guileless.members.family import Fold
from guileless.model.model import Model
from guileless.schema import EncoderUse
from guileless.tuning.additions import Additions, Aim
from guileless.tuning.held_out import HeldOut
from guileless.tuning.plan import Plan
from guileless.tuning.search import Search
from guileless.tuning.training_set import TrainingSet


class Refits(NamedTuple):
    """The tuning rows, ready to be counted and validated in other ways."""

    data: TrainingSet
    folds: list[Fold]


class Shipped(NamedTuple):
    """What the model's weights and thresholds were fitted to."""

    held: HeldOut
    additions: Additions
    rows: Ints  # among the tuning rows


@dataclass(frozen=True, eq=False)
class Tuned:
    plan: Plan
    aim: Aim
    search: Search
    held: HeldOut
    additions: Additions
    shipped: Shipped  # the same two, unless a sample was scored again at the file's full size
    model: Model
    class_rows: Ints  # of every row, tuned on or not
    refits: Refits | None  # None on Spark, where no text reaches the driver
    penalty_counts: Counts | None  # for the best candidate that searched for its ratio
    groups_apart: float | None  # the best score on unseen groups, if the folds mixed them
    encoder: EncoderUse | None = None

    @property
    def rows(self) -> int:
        return len(self.refits.data.labels) if self.refits else int(self.class_rows.sum())

    def held_out_probabilities(self, given: int | None = None) -> Floats:
        """For every row: the mean over the folds that held it out, or NaN if none did.

        `given` is the number of rows in memory before those of no weight were dropped.
        """
        rows, p = self.search.rows, np.exp(self.additions.log_p)
        if given is not None and self.refits:
            rows = self.refits.data.rows.positions[rows]
        return mean_by_row(p, rows, given or self.rows)


def mean_by_row(p: Floats, rows: Ints, size: int) -> Floats:
    times_held = np.bincount(rows, minlength=size)[:, None]
    total = np.zeros((len(times_held), p.shape[1]))
    if times_held.max() > 1:
        np.add.at(total, rows, p / times_held[rows])
    else:
        total[rows] = p
    total[times_held[:, 0] == 0] = np.nan
    return total
