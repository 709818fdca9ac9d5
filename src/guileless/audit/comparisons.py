"""The same rows, validated or trained in other ways. The gap and the findings read these."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from guileless.arrays import Hashes, Ints
from guileless.errors import InputError
from guileless.features.sampling import scramble, undersample
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.schema import LearningPoint
from guileless.tuning.folds import (
    folds_of_parts,
    group_keys,
    neighbour_folds,
    shuffled_folds,
    stratified_parts,
)
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Metric
from guileless.tuning.search import Ranking, Search, search
from guileless.tuning.training_set import TrainingSet
from guileless.tuning.tuned import Tuned

UNEVEN = 1.5  # the largest class over the smallest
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

    tuned: Tuned
    data: TrainingSet
    folds: list[Fold]

    @cached_property
    def class_rows(self) -> Ints:
        return np.bincount(self.data.labels, minlength=len(self.data.classes))

    @property
    def is_uneven(self) -> bool:
        return bool(self.class_rows.max() >= UNEVEN * self.class_rows.min())

    @cached_property
    def copies(self) -> int:
        """Rows that repeat an earlier row's text."""
        fingerprints = self.data.fingerprints
        with_words = fingerprints[fingerprints != 0]
        return len(with_words) - len(np.unique(with_words))

    @property
    def has_copies(self) -> bool:
        return self.copies >= 0.01 * len(self.data.labels)

    @cached_property
    def undersampled(self) -> float | None:
        """The usual mistake, made on purpose: the validation rows are undersampled too."""
        if not self.is_uneven or self.class_rows.min() < _TINY_CLASS:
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
        return self._best(_keeping_together(self.data, self.data.fingerprints, self._seed))

    @property
    def without_leaks(self) -> float | None:
        """Shuffled folds, with copies together where there are enough to matter."""
        return self.copies_together if self.has_copies else self.shuffled

    @cached_property
    def same_size(self) -> float | None:
        """The forward folds' sizes, with the rows shuffled: what they'd score without drift."""
        data = self.data
        order = np.argsort(scramble(data.fingerprints, self._seed), kind="stable")
        sizes = [(len(train), len(test)) for train, test in self.folds]
        return self._best([Fold(order[:past], order[past : past + block]) for past, block in sizes])

    @cached_property
    def neighbours(self) -> float | None:
        return self._best(neighbour_folds(self.data.labels, FOLDS))

    @cached_property
    def learning_curve(self) -> list[LearningPoint]:
        """The winner on the same held-out rows, from ever more of each fold's training rows."""
        data, found = self.data, self.tuned.search
        keys = data.fingerprints
        if self.tuned.held.scheme == "groups" and data.groups is not None:
            keys = group_keys(data.groups, keys)
        luck = scramble(keys, self._seed + 1) / 2.0**64
        scores = {}
        for share in (*_CURVE_SHARES, 1):
            folds = [Fold(train[luck[train] <= share], test) for train, test in self.folds]
            size = round(sum(len(train) for train, _ in folds) / len(folds))
            if share == 1:
                scores[size] = found.pooled(found.ranking.winner)
            elif smaller := self._search(folds, [self._winner]):
                scores[size] = smaller.pooled(0)
        return [LearningPoint(rows=rows, score=score) for rows, score in scores.items()]

    @cached_property
    def untuned(self) -> float | None:
        found = self._search(self.folds, [self._winner.untuned()])
        return None if found is None else found.pooled(0)

    @property
    def _seed(self) -> int:
        return self.tuned.plan.seed

    @property
    def _winner(self) -> Settings:
        return self.tuned.model.settings

    def _best(self, folds: Sequence[Fold]) -> float | None:
        return _best_score(self.data, folds, self.tuned.search.ranking)

    def _search(self, folds: Sequence[Fold], settings: Sequence[Settings]) -> Search | None:
        return _search(self.data, folds, settings, self.tuned.aim.metric)


def score_groups_apart(data: TrainingSet, ranking: Ranking, seed: int) -> float | None:
    if data.groups is None:
        return None
    keys = group_keys(data.groups, data.fingerprints)
    return _best_score(data, _keeping_together(data, keys, seed), ranking)


def _keeping_together(data: TrainingSet, keys: Hashes, seed: int) -> list[Fold]:
    return folds_of_parts(stratified_parts(data.labels, keys, FOLDS, seed))


def _best_score(data: TrainingSet, folds: Sequence[Fold], ranking: Ranking) -> float | None:
    found = _search(data, folds, shortlist(ranking), ranking.metric)
    return None if found is None else found.pooled(found.ranking.winner)


def _search(
    data: TrainingSet, folds: Sequence[Fold], settings: Sequence[Settings], metric: Metric
) -> Search | None:
    if any(len(fold.train) == 0 for fold in folds):
        return None
    try:
        return search(data, folds, [Candidate({}, each) for each in settings], metric, "Auditing")
    except InputError:  # these folds leave no candidate a single feature
        return None
