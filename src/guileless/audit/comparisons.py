"""The same rows, validated in other ways. The gap and the findings read these."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from guileless.arrays import Hashes, Ints
from guileless.audit.balance import is_uneven
from guileless.audit.run import TrainingRun
from guileless.features.sampling import scramble, undersample
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.schema import LearningPoint
from guileless.stack.head import Head
from guileless.tuning.folds import (
    Validation,
    dealt_folds,
    neighbour_folds,
    shuffled_folds,
)
from guileless.tuning.search import Ranking
from guileless.tuning.training_set import TrainingSet

_TINY_CLASS = 20
FOLDS = 5
# Of a wide grid, other folds try only the best candidates that share the winner's counts.
_WHOLE_GRID = 16
_LEADERS = 4
_CURVE_SHARES = (0.25, 0.5)


def shortlist(ranking: Ranking) -> list[Settings]:
    ranked = [ranking.candidates[i].settings for i in ranking.order]
    leaders = [each for each in ranked if each.view == ranked[0].view][:_LEADERS]
    return ranked if len(ranked) <= _WHOLE_GRID else leaders


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Scores pooled over the folds, each measured when first asked for. None: not applicable."""

    run: TrainingRun
    data: TrainingSet
    folds: list[Fold]
    winner_score: float  # on those folds

    @cached_property
    def class_rows(self) -> Ints:
        return self.data.rows.class_rows

    @cached_property
    def copies(self) -> int:
        """Rows that repeat an earlier row's text, or nearly do."""
        return repeats(self.data.ties.families)

    @property
    def has_copies(self) -> bool:
        return self.copies >= 0.01 * len(self.data.labels)

    @cached_property
    def undersampled(self) -> float | None:
        """The usual mistake, made on purpose: the validation rows are undersampled too."""
        if not is_uneven(self.run.head, self.class_rows) or self.class_rows.min() < _TINY_CLASS:
            return None
        data = self.data
        rows = undersample(data.labels, data.fingerprints, self._seed)
        folds = shuffled_folds(data.labels[rows], FOLDS, self._seed)
        return self._best([Fold(rows[train], rows[test]) for train, test in folds])

    @cached_property
    def shuffled(self) -> float | None:
        return self._best(shuffled_folds(self.data.labels, FOLDS, self._seed))

    @cached_property
    def copies_together(self) -> float | None:
        if self.run.held.scheme == "shuffled" and len(self.folds) == FOLDS:
            return self.winner_score
        return self._best(_keeping_together(self.data, self.data.ties.families, self._seed))

    @property
    def without_leaks(self) -> float | None:
        """Shuffled folds, with copies together where there are enough to matter."""
        return self.copies_together if self.has_copies else self.shuffled

    @cached_property
    def same_size(self) -> float | None:
        """The forward folds' sizes, with the rows shuffled: what they'd score without drift."""
        data = self.data
        order = np.argsort(scramble(data.ties.families, self._seed), kind="stable")
        sizes = [(len(train), len(test)) for train, test in self.folds]
        return self._best([Fold(order[:past], order[past : past + block]) for past, block in sizes])

    @cached_property
    def neighbours(self) -> float | None:
        """Runs of rows in the file's order, if nothing else is known to order them."""
        if self.run.held.scheme != "shuffled":
            return None
        return self._best(neighbour_folds(self.data.labels, FOLDS))

    @cached_property
    def learning_curve(self) -> list[LearningPoint]:
        """The winner on the same held-out rows, from ever more of each fold's training rows."""
        data = self.data
        keys = data.ties.keys if self.run.held.scheme == "groups" else data.ties.families
        draw = scramble(keys, self._seed + 1) / 2.0**64
        scores = {}
        for share in (*_CURVE_SHARES, 1):
            folds = [Fold(train[draw[train] <= share], test) for train, test in self.folds]
            size = round(sum(len(train) for train, _ in folds) / len(folds))
            if share == 1:
                scores[size] = self.winner_score
            elif (score := self._best(folds, [self.run.held.winner])) is not None:
                scores[size] = score
        return [LearningPoint(rows=rows, score=score) for rows, score in scores.items()]

    @cached_property
    def untuned(self) -> float | None:
        run = self.run
        return run.head.untuned_score(self.data, self.folds, run.held, run.objective.metric)

    @property
    def _seed(self) -> int:
        return self.run.plan.seed

    def _best(self, folds: list[Fold], tried: list[Settings] | None = None) -> float | None:
        if self.run.held.scheme != "given":
            tests = (test[self.data.measures[test]] for _, test in folds)
            folds = [Fold(each.train, t) for each, t in zip(folds, tests, strict=True) if len(t)]
        if not folds:
            return None
        ranking, validation = self.run.search.ranking, Validation(self.run.held.scheme, folds)
        return self.run.head.best_score(
            self.data, validation, tried or shortlist(ranking), ranking.metric
        )


def repeats(keys: Hashes) -> int:
    """The rows whose key an earlier row has. An empty text, whose key is 0, repeats nothing."""
    with_words = keys[keys != 0]
    return len(with_words) - len(np.unique(with_words))


def score_groups_apart(head: Head, data: TrainingSet, ranking: Ranking, seed: int) -> float | None:
    if data.groups is None:
        return None
    folds = _keeping_together(data, data.ties.keys, seed)
    return head.best_score(data, Validation("groups", folds), shortlist(ranking), ranking.metric)


def _keeping_together(data: TrainingSet, keys: Hashes, seed: int) -> list[Fold]:
    return dealt_folds(data.labels, keys, data.measures, FOLDS, seed)
