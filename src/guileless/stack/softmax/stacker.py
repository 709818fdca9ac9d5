"""Fit a `Stack` to held-out scores, and cross-fit it to see how it does on rows it didn't see."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Mask, Singles, in_runs
from guileless.features.weighting import WEIGHTINGS
from guileless.limits import MAX_CLASSES_WITH_OFFSETS
from guileless.members.naive_bayes import Blend, WeightedCandidate, length_discount
from guileless.members.settings import Settings
from guileless.model.stack import Stack
from guileless.stack.head import least_standard_errors, stack_without, weights_by_name
from guileless.stack.held_out import HeldOut
from guileless.stack.softmax.newton import Evidence, Fit, SharedSums, Softmax

_POWERS = (0, 0.25, 0.5, 0.75, 1)
_SCORES_TO_FIT_ON = 2_000_000  # rows x classes; more would hardly move so few parameters
_LEAST_WEIGHT = 1e-3  # a lone candidate's evidence is never read backwards

Fitted = tuple[Sequence[Evidence], Fit]
FitOn = Callable[[Ints, SharedSums], Fitted]


class Stacked(NamedTuple):
    """The result of one stage."""

    blend: Blend
    stack: Stack
    log_p: Floats  # each row's, from a fit that didn't see its part


class Contribution(NamedTuple):
    """What one member of a stack does for it. Each call gives log probabilities for every row."""

    weight: float  # its share of the evidence; 0 if it was dropped
    alone: Callable[[], Floats]
    without: Callable[[], Floats]


class Stacker:
    """Fits each stage for one label a row to one set of held-out rows."""

    def __init__(self, held: HeldOut, given_prior: bool, threads: int) -> None:
        self.held = held
        self._is_fitted_on = held.usable
        stride = -(-held.winner_evidence.size // _SCORES_TO_FIT_ON)
        if stride > 1:
            self._is_fitted_on = held.usable & (np.arange(len(held.truth)) % stride == 0)
        self._rows = np.flatnonzero(self._is_fitted_on)
        weight = held.class_weight
        share = weight / weight.sum(1, keepdims=True)
        self._empirical = np.log(share, out=np.full(share.shape, -np.inf), where=weight > 0)
        # The rows follow the empirical mix, so that is the prior to fit under. The user's prior
        # takes its place afterwards.
        self._applied = held.winner_bias if given_prior else self._empirical
        self._prior = Settings(prior=held.winner.prior) if given_prior else Settings()
        self._softmax = Softmax(
            self._empirical,
            held.fold.astype(np.int32),
            held.truth.astype(np.int32),
            None if held.weights is None else held.weights / held.weights.mean(),
            not given_prior and weight.shape[1] <= MAX_CLASSES_WITH_OFFSETS,
            threads,
        )

    def calibrate(self) -> Stacked:
        """A scale for the winner's evidence, with the discount for length that fits best."""
        held, scores = self.held, self.held.winner_evidence.astype(np.float32, copy=False)
        tables = [Evidence.of(scores, length_discount(held.known_words, p)) for p in _POWERS]
        fits: list[Fit] = []
        losses = np.zeros((len(_POWERS), len(scores)))
        for table, loss in zip(tables, losses, strict=True):
            fits.append(self._fit_one(table, self._rows, fits[-1] if fits else None))
            log_p = self._softmax.log_p([table], fits[-1], self._rows, self._empirical)
            loss[self._rows] = -log_p[np.arange(len(log_p)), held.truth[self._rows]]
        losses *= 1 if held.weights is None else held.weights

        def fit_on(rows: Ints, _: SharedSums) -> Fitted:
            best = losses[:, rows].sum(1).argmin()
            return [tables[best]], self._fit_one(tables[best], rows, fits[best])

        best = int(losses.sum(1).argmin())
        scaled = WeightedCandidate(
            held.winner, float(fits[best].weights[0]) * tables[best].unit, _POWERS[best]
        )
        return Stacked((scaled,), Stack(self._prior, fits[best].offsets), self._cross_fit(fit_on))

    def blend(self) -> Stacked:
        """Weights of either sign for several candidates."""
        held = self.held
        # Weightings of unit length have divided by about the root of the length already.
        powers = [0 if WEIGHTINGS[each.weighting].unit_length else 0.5 for each in held.blend]
        tables = [
            Evidence.of(scores, length_discount(held.known_words, power))
            for scores, power in zip(held.blend_evidence, powers, strict=True)
        ]
        fit = self._softmax.fit(tables, self._rows)
        weights = (fit.weights * [table.unit for table in tables]).tolist()
        return Stacked(
            tuple(map(WeightedCandidate, held.blend, weights, powers)),
            Stack(self._prior, fit.offsets),
            self._cross_fit(self._refitting(tables, fit)),
        )

    def stack(
        self, naive_bayes: Stacked, others: Mapping[str, Singles]
    ) -> tuple[Stacked, list[Contribution]]:
        """A weight for Naive Bayes as it stands, and one for each other member."""
        held, inner = self.held, naive_bayes.stack
        evidence = held.winner_evidence
        if inner.offsets is not None:
            prior = self._empirical[held.fold]
            evidence = np.subtract(
                naive_bayes.log_p, prior, out=np.zeros(prior.shape), where=prior > -np.inf
            )
        tables = list(map(Evidence.of, [evidence.astype(np.float32), *others.values()]))
        tables = [
            table._replace(mean=mean * (table.unit > 0), precision=held.prior_precision)
            for table, mean in zip(tables, held.prior_weights(others), strict=True)
        ]
        bars = least_standard_errors(others)
        fit = self._fit_earning(tables, bars, self._rows, None)
        own, *weights = (fit.weights * [table.unit for table in tables]).tolist()
        stack = Stack(
            self._prior,
            fit.offsets + (0 if inner.offsets is None else own * inner.offsets),
            weights_by_name(own, others, weights),
        )
        log_p = self._cross_fit(
            lambda rows, shared: (tables, self._fit_earning(tables, bars, rows, fit, shared))
        )

        def only(used: np.ndarray) -> Callable[[], Floats]:
            return lambda: self._cross_fit(self._refitting(tables, fit, used))

        shares, each = fit.weights / fit.weights.sum(), np.eye(len(tables), dtype=bool)
        return Stacked(naive_bayes.blend, stack, log_p), [
            Contribution(
                float(share), only(each[member]), only(stack_without(member, shares, others))
            )
            for member, share in enumerate(shares)
        ]

    def _fit_one(self, table: Evidence, rows: Ints, start: Fit | None) -> Fit:
        fit = self._softmax.fit([table], rows, start)
        return fit._replace(weights=np.maximum(fit.weights, _LEAST_WEIGHT))

    def _fit_earning(
        self,
        tables: Sequence[Evidence],
        bars: Floats,
        rows: Ints,
        start: Fit | None,
        shared: SharedSums | None = None,
    ) -> Fit:
        """Drop the member with the least claim to a weight above 0, until all left have one."""
        used = np.ones(len(tables), bool)
        while True:
            start = self._softmax.fit(tables, rows, start, used, shared)
            claim = np.where(used, start.weights / start.errors / bars, np.inf)
            if claim.min() >= 1 or used.sum() == 1:
                return start._replace(weights=np.maximum(start.weights, _LEAST_WEIGHT) * used)
            used[claim.argmin()] = False

    def _refitting(self, tables: Sequence[Evidence], start: Fit, used: Mask | None = None) -> FitOn:
        return lambda rows, shared: (tables, self._softmax.fit(tables, rows, start, used, shared))

    def _cross_fit(self, fit_on: FitOn) -> Floats:
        log_p = np.empty_like(self.held.winner_evidence)
        shared = SharedSums([part for _, part in self.held.cross_fitting])
        for others, part in self.held.cross_fitting:
            tables, fit = fit_on(others[self._is_fitted_on[others]], shared)
            for run in in_runs(len(part), log_p.shape[1]):
                log_p[part[run]] = self._softmax.log_p(tables, fit, part[run], self._applied)
        return log_p
