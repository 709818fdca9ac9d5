"""All that a run with several labels a row found, for the audit to read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from guileless.arrays import Floats
from guileless.members.against_rest import LabelledMatrix
from guileless.members.family import Fold
from guileless.model.model import Model
from guileless.model.scores import sigmoid
from guileless.tuning.plan import Plan
from guileless.tuning.search import Ranking
from guileless.tuning.several.held_out import HeldOutSets, naive_bayes_scores
from guileless.tuning.several.stacker import SigmoidStacker, Stacks
from guileless.tuning.training_set import TrainingSet
from guileless.tuning.tuned import mean_by_row
from guileless.tuning.validation import Validation


@dataclass(frozen=True, eq=False)
class TunedSets:
    plan: Plan
    data: TrainingSet
    matrix: LabelledMatrix
    folds: list[Fold]
    held: HeldOutSets
    prior: Floats  # each label's log odds
    known_words: Floats  # of each held-out row
    ranking: Ranking
    stacks: Stacks
    final: Stacks  # the same, unless they were fitted again at the full size of a large file
    model: Model

    def winner_on(self, folds: Sequence[Fold]) -> float | None:
        """Naive Bayes' score on other folds of the same rows."""
        if len(folds) == 0 or any(len(side) == 0 for fold in folds for side in fold):
            return None
        held = HeldOutSets.of(self.data, Validation(self.held.scheme, list(folds)))
        (table,), _ = naive_bayes_scores(
            self.matrix, folds, [self.model.settings], self.data.threads
        )
        return SigmoidStacker(held, self.prior, self.ranking.metric).score_alone(table)

    def held_out_probabilities(self, given: int | None = None) -> Floats:
        """As `Tuned.held_out_probabilities`."""
        rows = self.held.rows if given is None else self.data.rows.positions[self.held.rows]
        p = sigmoid(self.stacks.shipped.logits.astype(np.float64))
        return mean_by_row(p, rows, given or len(self.data.rows))
