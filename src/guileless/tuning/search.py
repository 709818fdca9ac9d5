"""Cross-validate every candidate and pick the winner."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ids, Ints, with_nulls
from guileless.errors import InputError
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.members.table import no_features_message
from guileless.model.record import Arguments, SearchRecord
from guileless.model.scores import TOLERANCE
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Answers, Metric, Scorer
from guileless.tuning.penalty import Crossings, RatioScores, Steps, find_crossings, score_steps
from guileless.tuning.sweep import Scored
from guileless.tuning.training_set import TrainingSet

_TIE = 1e-12
CURVE_COLUMNS = ("ratio_low", "ratio_high", "score")


@dataclass(frozen=True, eq=False)
class Ranking:
    """Each candidate's score in each fold."""

    metric: Metric
    candidates: list[Candidate]  # with the ratios that the exact search found
    split_scores: Floats  # [candidate, fold]; NaN for a candidate that knew no feature
    curves: dict[int, RatioScores]

    def __post_init__(self) -> None:
        if np.isnan(self.mean).all():
            cause = no_features_message(self.candidates[0].settings)
            raise InputError(f"No candidate could be fitted in every fold. {cause}")

    @cached_property
    def mean(self) -> Floats:
        return self.split_scores.mean(1)

    @cached_property
    def rank(self) -> Ids:
        ordered = np.sort(self.mean[~np.isnan(self.mean)])
        beaten_by = len(ordered) - np.searchsorted(ordered, self.mean + _TIE, "right")
        return (1 + np.where(np.isnan(self.mean), len(ordered), beaten_by)).astype(np.int32)

    @cached_property
    def order(self) -> list[int]:
        """The usable candidates, best first."""
        usable = np.flatnonzero(~np.isnan(self.mean)).tolist()
        return sorted(usable, key=lambda i: (self.rank[i], self.candidates[i].complexity))

    @property
    def winner(self) -> int:
        return self.order[0]

    @property
    def winning_settings(self) -> Settings:
        return self.candidates[self.winner].settings

    @property
    def best_searcher(self) -> int | None:
        """The best of the candidates that searched for their penalty ratio."""
        return next((i for i in self.order if i in self.curves), None)

    def skipped(self) -> list[str]:
        causes = Counter(
            no_features_message(self.candidates[i].settings)
            for i in np.flatnonzero(np.isnan(self.mean))
        )
        return [f"Skipped {n} of the candidates. In some fold: {why}" for why, n in causes.items()]

    def record(self, arguments: Arguments) -> SearchRecord:
        curve = None
        if self.best_searcher is not None:
            columns = zip(CURVE_COLUMNS, self.curves[self.best_searcher].stretches(), strict=True)
            curve = {name: values.tolist() for name, values in columns}
        return {
            "metric": self.metric.name,
            "params": [candidate.params for candidate in self.candidates],
            "split_scores": with_nulls(self.split_scores),
            "rank": self.rank.tolist(),
            "winner": self.winner,
            "penalty_curve": curve,
            "arguments": arguments,
        }


@dataclass(frozen=True, eq=False)
class Search:
    """A ranking with its out-of-fold predictions, the folds' rows end to end."""

    ranking: Ranking
    rows: Ints
    fold: Ints  # of each of those rows
    scorer: Scorer
    answers: dict[int, Answers]  # by candidate, of those that could be fitted
    crossings: dict[int, Crossings]

    def pooled(self, candidate: int, metric: str | None = None) -> float:
        """Its score on all the held-out rows together."""
        scorer = self.scorer if metric is None else self.scorer._replace(metric=Metric(metric))
        return scorer.score(self.answers[candidate])


def decide(scored: Scored, scorer: Scorer) -> Answers | Crossings:
    """All that a search needs to keep of a candidate's scores."""
    if scored.unseen is not None:
        return find_crossings(scored.scores, scored.unseen)
    choice = _core.best_classes(scored.evidence, scored.bias, TOLERANCE)
    return (
        scorer.answers(scored.scores, choice)
        if scorer.metric.needs_probabilities
        else Answers(choice)
    )


def search(
    data: TrainingSet,
    folds: Sequence[Fold],
    candidates: Sequence[Candidate],
    metric: Metric,
    stage: str = "Trying settings",
    watch: Callable[[int, slice, Settings, Scored], None] | None = None,
) -> Search:
    everyone = Scorer(metric, data.labels, len(data.classes), data.rows.weights)
    scorers = [everyone.take(fold.test) for fold in folds]
    decided: list[list[list[Any]]] = [[[] for _ in folds] for _ in candidates]

    def store(fold: int, run: slice, candidate: int, scored: Scored) -> None:
        decided[candidate][fold].append(decide(scored, scorers[fold].take(run)))
        if watch:
            watch(fold, run, candidates[candidate].settings, scored)

    data.sweep_folds(stage, folds, candidates, store)

    resolved, curves, crossings, answers = list(candidates), {}, {}, {}
    split_scores = np.full((len(candidates), len(folds)), np.nan)
    for i, candidate in enumerate(candidates):
        runs, decided[i] = decided[i], []
        if not all(runs):
            continue
        if candidate.searches_ratio:
            changes = list(map(Crossings.joined, runs))
            curves[i] = RatioScores.of(list(map(_steps, scorers, changes)))
            ratio = curves[i].best()[0]
            resolved[i], crossings[i] = candidate.at_ratio(ratio), Crossings.joined(changes)
            by_fold = [Answers(fold.predictions(ratio)) for fold in changes]
        else:
            by_fold = list(map(Answers.joined, runs))
        answers[i], split_scores[i] = (
            Answers.joined(by_fold),
            list(map(Scorer.score, scorers, by_fold)),
        )
    rows = np.concatenate([fold.test for fold in folds])
    fold_of = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    ranking = Ranking(metric, resolved, split_scores, curves)
    return Search(ranking, rows, fold_of, everyone.take(rows), answers, crossings)


def _steps(scorer: Scorer, fold: Crossings) -> Steps:
    moved, start = scorer.take(fold.row), scorer.tallies(fold.first)
    return score_steps(
        scorer.metric, start, fold.at, moved.truth, fold.old, fold.new, moved.weights
    )
