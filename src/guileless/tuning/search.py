"""Cross-validate every candidate and pick the winner."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ids, Ints, with_nulls
from guileless.errors import InputError
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.members.table import no_features_message
from guileless.model.record import Arguments, SearchRecord
from guileless.predict.scores import best_class
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Tallies, score_predictions
from guileless.tuning.penalty import Crossings, RatioScores, find_crossings, score_steps
from guileless.tuning.sweep import Scored
from guileless.tuning.training_set import TrainingSet

_TIE = 1e-12
CURVE_COLUMNS = ("ratio_low", "ratio_high", "score")


@dataclass(frozen=True, eq=False)
class Ranking:
    """Each candidate's score in each fold."""

    metric: str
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
            "metric": self.metric,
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
    truth: Ints
    predictions: Ints  # [candidate, row]
    crossings: dict[int, list[Crossings]]
    classes: int

    def pooled(self, candidate: int, metric: str | None = None) -> float:
        """Its score on all the held-out rows together."""
        metric = metric or self.ranking.metric
        return score_predictions(metric, self.truth, self.predictions[candidate], self.classes)

    def predictions_at(self, candidate: int, ratio: float) -> Ints:
        return np.concatenate([fold.predictions(ratio) for fold in self.crossings[candidate]])


def decide(scored: Scored) -> Ints | Crossings:
    """All that a search needs to keep of a candidate's scores."""
    if scored.unseen is None:
        return best_class(scored.scores).astype(np.int16)
    return find_crossings(scored.scores, scored.unseen)


def search(
    data: TrainingSet,
    folds: Sequence[Fold],
    candidates: Sequence[Candidate],
    metric: str,
    stage: str = "Trying settings",
    watch: Callable[[int, Settings, Scored], None] | None = None,
) -> Search:
    decided: list[dict[int, Any]] = [{} for _ in candidates]

    def store(fold: int, candidate: int, scored: Scored) -> None:
        decided[candidate][fold] = decide(scored)
        if watch:
            watch(fold, candidates[candidate].settings, scored)

    data.sweep_folds(stage, folds, candidates, store)

    classes = len(data.classes)
    truths = [data.labels[fold.test] for fold in folds]
    rows = np.concatenate([fold.test for fold in folds])
    resolved, curves, crossings = list(candidates), {}, {}
    split_scores = np.full((len(candidates), len(folds)), np.nan)
    predictions = np.zeros((len(candidates), len(rows)), np.int16)
    for i, candidate in enumerate(candidates):
        if len(decided[i]) < len(folds):
            continue
        by_fold = [decided[i].pop(fold) for fold in range(len(folds))]
        if candidate.searches_ratio:
            crossings[i] = by_fold
            curves[i] = _curve(metric, truths, by_fold, classes)
            ratio = curves[i].best()[0]
            resolved[i] = candidate.at_ratio(ratio)
            by_fold = [fold.predictions(ratio) for fold in by_fold]
        predictions[i] = np.concatenate(by_fold)
        split_scores[i] = [
            score_predictions(metric, *pair, classes) for pair in zip(truths, by_fold, strict=True)
        ]
    fold_of = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    ranking = Ranking(metric, resolved, split_scores, curves)
    return Search(ranking, rows, fold_of, data.labels[rows], predictions, crossings, classes)


def _curve(
    metric: str, truths: Sequence[Ints], folds: Sequence[Crossings], classes: int
) -> RatioScores:
    steps = [
        score_steps(metric, Tallies.of(truth, f.first, classes), f.at, truth[f.row], f.old, f.new)
        for truth, f in zip(truths, folds, strict=True)
    ]
    return RatioScores.of(steps)
