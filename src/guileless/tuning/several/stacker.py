"""Choose Naive Bayes' settings, then weigh the members and set the thresholds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Mask, Singles
from guileless.members.settings import Settings
from guileless.model.stack import Share, Stack
from guileless.schema import Addition, MemberScore
from guileless.tuning.additions import NAIVE_BAYES, Step
from guileless.tuning.earning import least_standard_errors, stack_without
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import LEAST_LOG_PROBABILITY, Metric
from guileless.tuning.search import Ranking
from guileless.tuning.several.held_out import LENGTH_POWER, HeldOutSets
from guileless.tuning.several.sigmoid import SigmoidFit, Sigmoids
from guileless.tuning.several.thresholds import fit_thresholds

# A label is tiny beside the rest, so additive smoothing takes every rare word as a sign of it.
_GRID = [
    {"weighting": "binary", "ngram_range": (1, longest), "smoothing": "interpolated", "mix": mix}
    for longest in (1, 2)
    for mix in (0.9, 0.97)
]
CANDIDATES = [Candidate(params, Settings.from_params(params)) for params in _GRID]


class Headed(NamedTuple):
    stack: Stack
    fit: SigmoidFit
    logits: Singles  # cross-fitted, like `given`
    given: Mask
    score: float


class Stacks(NamedTuple):
    held: HeldOutSets
    alone: Headed  # Naive Bayes
    shipped: Headed
    trials: list[Addition]
    members: list[MemberScore]


class SigmoidStacker:
    def __init__(self, held: HeldOutSets, prior: Floats, metric: Metric) -> None:
        self._held, self._prior, self._metric = held, prior, metric

    def rank(self, tables: Sequence[Singles]) -> Ranking:
        """`tables` are the scores of `CANDIDATES`."""
        held = self._held
        folds: list[Ints] = [np.flatnonzero(held.fold == f) for f in range(len(held.is_taught))]
        scores = [
            [held.score(self._metric, given, rows) for rows in folds]
            for given in map(self._given_alone, tables)
        ]
        return Ranking(self._metric, CANDIDATES, np.array(scores), {})

    def score_alone(self, table: Singles) -> float:
        return self._held.score(self._metric, self._given_alone(table))

    def stack(self, winner: Settings, own: Singles, others: Mapping[str, Singles]) -> Stacks:
        tables = {NAIVE_BAYES: own, **others}
        alone = shipped = self._headed(winner, [], Sigmoids(self._held, [own], self._prior))
        trials, members = [self._trial("calibration", alone, True)], []
        if others:
            bars = least_standard_errors(others)
            sigmoids = Sigmoids(self._held, list(tables.values()), self._prior, bars)
            stacked = self._headed(winner, list(others), sigmoids)
            trials.append(self._trial("stack", stacked, bool(stacked.stack.weights)))
            trials[-1]["kept"] &= trials[-1]["log_loss"] < trials[0]["log_loss"]
            shipped = stacked if trials[-1]["kept"] else alone
            shares = stacked.fit.shares if shipped is stacked else np.eye(len(tables))[0]

            def score_with(used: Mask) -> float:
                given = self._given(sigmoids, sigmoids.only(used, stacked.fit))
                return self._held.score(self._metric, given)

            whole = score_with(shares > 0)
            for number, (name, share) in enumerate(zip(tables, shares.tolist(), strict=True)):
                rest = stack_without(number, shares, others)
                score = self.score_alone(tables[name]) if number else alone.score
                earned = whole - score_with(rest) if share and shipped is stacked else 0.0
                members.append(
                    MemberScore(name=name, score=score, earned=earned, weight=share, kept=share > 0)
                )
        return Stacks(self._held, alone, shipped, trials, members)

    def _headed(self, winner: Settings, others: list[str], sigmoids: Sigmoids) -> Headed:
        fit = sigmoids.earning()
        logits = sigmoids.cross_fitted(fit)
        thresholds, given = fit_thresholds(self._held, logits, self._metric)
        own, *weights = fit.weights.tolist()
        stack = Stack(
            (Share(winner, own, LENGTH_POWER),),
            Settings(),
            fit.offsets,
            {name: weight for name, weight in zip(others, weights, strict=True) if weight},
            -thresholds,
            head="sigmoid",
        )
        return Headed(stack, fit, logits, given, self._held.score(self._metric, given))

    def _given_alone(self, table: Singles) -> Mask:
        sigmoids = Sigmoids(self._held, [table], self._prior)
        return self._given(sigmoids, sigmoids.earning())

    def _given(self, sigmoids: Sigmoids, fit: SigmoidFit) -> Mask:
        """For comparisons: only the thresholds are cross-fitted, where nearly all the luck is."""
        return fit_thresholds(self._held, sigmoids.logits(fit), self._metric).given

    def _trial(self, step: Step, headed: Headed, kept: bool) -> Addition:
        """The log loss is a row's, summed over the labels."""
        held, logits = self._held, headed.logits
        losses = np.logaddexp(0, np.where(held.truth, -logits, logits))
        of_rows = np.minimum(losses, -LEAST_LOG_PROBABILITY).sum(1, float)[held.fair]
        weights = None if held.weights is None else held.weights[held.fair]
        log_loss = float(np.average(of_rows, weights=weights))
        return Addition(step=step, score=headed.score, log_loss=log_loss, kept=kept)
