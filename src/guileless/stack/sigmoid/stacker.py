"""Weigh the members and set the thresholds."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Mask, Singles
from guileless.members.family import NAIVE_BAYES
from guileless.members.naive_bayes import WeightedCandidate
from guileless.members.settings import Settings
from guileless.model.stack import Stack
from guileless.schema import Addition, MemberScore
from guileless.stack.head import (
    Stacking,
    Step,
    is_clearly_worse,
    stack_without,
    weights_by_name,
)
from guileless.stack.held_out import HeldOut
from guileless.stack.sigmoid.naive_bayes import LENGTH_POWER
from guileless.stack.sigmoid.newton import SigmoidFit, Sigmoids
from guileless.stack.sigmoid.thresholds import fit_thresholds
from guileless.tuning.metrics import LEAST_LOG_PROBABILITY, Answers, Metric


class _Fitted(NamedTuple):
    """A stack, and how it does on the held-out rows."""

    stack: Stack
    fit: SigmoidFit
    logits: Singles  # cross-fitted, like `given`
    given: Mask
    score: float


class SigmoidStacker:
    """Fits stacks for several labels a row to one set of held-out rows."""

    def __init__(self, held: HeldOut, metric: Metric) -> None:
        self._held, self._metric = held, metric
        self._naive_bayes = held.winner_evidence.astype(np.float32, copy=False)

    def score(self, given: Mask) -> float:
        """On the rows that allow no look-ahead."""
        fair = np.flatnonzero(self._held.is_fair)
        return self._held.scorer(self._metric).take(fair).score(Answers(given[fair]))

    def given_alone(self, table: Singles | None = None) -> Mask:
        """The labels that one member's scores give, or Naive Bayes'."""
        sigmoids = Sigmoids(self._held, [self._naive_bayes if table is None else table])
        return self._given(sigmoids, sigmoids.earning())

    def stack(self, others: Mapping[str, Singles]) -> Stacking:
        """Naive Bayes with these members, unless they clearly raise its log loss."""
        tables = {NAIVE_BAYES: self._naive_bayes, **others}
        alone = shipped = self._fitted([], Sigmoids(self._held, [self._naive_bayes]))
        trials, members = [self._trial("calibration", alone, True)], []
        if others:
            sigmoids = Sigmoids(self._held, list(tables.values()), others)
            stacked = self._fitted(list(others), sigmoids)
            trials.append(self._trial("stack", stacked, bool(stacked.stack.others)))
            gain = self._losses(alone) - self._losses(stacked)
            trials[-1]["kept"] &= not is_clearly_worse(gain, self._held.units[self._held.is_fair])
            shipped = stacked if trials[-1]["kept"] else alone
            shares = stacked.fit.shares if shipped is stacked else np.eye(len(tables))[0]

            def score_with(used: Mask) -> float:
                return self.score(self._given(sigmoids, sigmoids.only(used, stacked.fit)))

            whole = score_with(shares > 0)
            for number, (name, share) in enumerate(zip(tables, shares.tolist(), strict=True)):
                rest = stack_without(number, shares, others)
                score = self.score(self.given_alone(tables[name])) if number else alone.score
                earned = whole - score_with(rest) if share and shipped is stacked else 0.0
                members.append(
                    MemberScore(name=name, score=score, earned=earned, weight=share, kept=share > 0)
                )
        return Stacking(
            held=self._held.without_scores(),
            blend=(WeightedCandidate(self._held.winner, 1, LENGTH_POWER),),
            naive_bayes=alone.stack,
            stack=None if shipped is alone else shipped.stack,
            logits=shipped.logits,
            answers=Answers(shipped.given),
            score=shipped.score,
            naive_bayes_score=alone.score,
            trials=trials,
            members=members,
        )

    def _fitted(self, others: list[str], sigmoids: Sigmoids) -> _Fitted:
        fit = sigmoids.earning()
        logits = sigmoids.cross_fitted(fit)
        thresholds, given = fit_thresholds(self._held, logits, self._metric)
        own, *weights = fit.weights.tolist()
        by_name = weights_by_name(own, others, weights)
        stack = Stack(Settings(), fit.offsets, by_name, -thresholds, head="sigmoid")
        return _Fitted(stack, fit, logits, given, self.score(given))

    def _given(self, sigmoids: Sigmoids, fit: SigmoidFit) -> Mask:
        """For comparisons. Only the thresholds are cross-fitted, since they overfit the most."""
        return fit_thresholds(self._held, sigmoids.logits(fit), self._metric).given

    def _trial(self, step: Step, fitted: _Fitted, kept: bool) -> Addition:
        log_loss = float(self._losses(fitted).mean())
        return Addition(step=step, score=fitted.score, log_loss=log_loss, kept=kept)

    def _losses(self, fitted: _Fitted) -> Floats:
        """Each fair row's log loss, summed over the labels, times its weight."""
        held, logits = self._held, fitted.logits
        losses = np.logaddexp(0, np.where(held.truth, -logits, logits))
        of_rows = held.where_asked(losses.clip(max=-LEAST_LOG_PROBABILITY)).sum(1, float)
        weights = (np.ones(len(of_rows)) if held.weights is None else held.weights)[held.is_fair]
        return of_rows[held.is_fair] * weights / weights.mean()
