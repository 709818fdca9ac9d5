"""Fit a calibration to out-of-fold scores, and cross-fit it to see how it does on new rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints, Mask
from guileless.features.weighting import WEIGHTINGS
from guileless.members.settings import Settings
from guileless.model.stack import Share, Stack, length_discount
from guileless.predict.scores import log_softmax
from guileless.tuning.held_out import HeldOut
from guileless.tuning.softmax import Fit, fit_softmax

_POWERS = (0, 0.25, 0.5, 0.75, 1)
_MAX_CLASSES_WITH_OFFSETS = 300  # their cost grows with the square of the number of classes
_SCORES_TO_FIT_ON = 2_000_000  # rows x classes; more would hardly move so few parameters
_LEAST_WEIGHT = 1e-3  # a lone candidate's evidence is never read backwards


class Calibrated(NamedTuple):
    stack: Stack
    log_p: Floats  # each row's, from a fit that didn't see its part


class _Tables(NamedTuple):
    members: list[Share]  # whose weights turn evidence into these values
    values: NDArray[Any]  # [member, row, class], of unit spread


class Calibrator:
    def __init__(self, held: HeldOut, usable: Mask, given_prior: bool) -> None:
        self._held, self._part = held, held.parts
        rows = np.flatnonzero(usable)
        self._rows = rows[:: -(-held.winner_evidence.size // _SCORES_TO_FIT_ON)]
        weight = held.class_weight
        share = weight / weight.sum(1, keepdims=True)
        self._empirical = np.log(share, out=np.full(share.shape, -np.inf), where=weight > 0)
        # The rows follow the empirical mix, so that is the prior to fit under. The user's prior
        # takes its place afterwards.
        self._applied = held.winner_bias if given_prior else self._empirical
        self._prior = Settings(prior=held.winner.prior) if given_prior else Settings()
        self._with_offsets = not given_prior and weight.shape[1] <= _MAX_CLASSES_WITH_OFFSETS

    def single(self) -> Calibrated:
        """A scale for the winner's evidence, with the discount for length that fits best."""
        held = self._held
        evidence = held.winner_evidence[None].astype(np.float32)
        fits: list[Fit] = []
        losses = []
        for power in _POWERS:
            tables = self._scaled(evidence.copy(), [Share(held.winner, 1, power)])
            fits.append(self._fit(tables, self._rows, fits[-1] if fits else None))
            log_p = self._log_p(tables, fits[-1], self._rows, self._empirical)
            losses.append(-log_p[np.arange(len(log_p)), held.truth[self._rows]])

        def best_for(chosen: Mask) -> tuple[_Tables, Fit]:
            best = int(np.argmin([loss[chosen].sum() for loss in losses]))
            return self._scaled(evidence.copy(), [Share(held.winner, 1, _POWERS[best])]), fits[best]

        log_p = np.empty(evidence.shape[1:])
        for part in np.unique(self._part):
            self._cross_fit(*best_for(self._part[self._rows] != part), part, log_p)
        return Calibrated(self._calibration(*best_for(np.ones(len(self._rows), bool))), log_p)

    def blend(self) -> Calibrated:
        """Uses up the members' evidence, which is too large to copy."""
        # Weightings of unit length have divided by about the root of the length already.
        members = [
            Share(settings, 1, 0 if WEIGHTINGS[settings.weighting].unit_length else 0.5)
            for settings in self._held.blend
        ]
        tables = self._scaled(self._held.blend_evidence, members)
        fit = self._fit(tables, self._rows, None)
        log_p = np.empty(tables.values.shape[1:])
        for part in np.unique(self._part):
            self._cross_fit(tables, fit, part, log_p)
        return Calibrated(self._calibration(tables, fit), log_p)

    def _scaled(self, evidence: NDArray[Any], members: list[Share]) -> _Tables:
        scaled = []
        for table, member in zip(evidence, members, strict=True):
            table *= length_discount(self._held.known_words, member.power)[:, None]
            spread = float(table.std(dtype=float))
            weight = 1 / spread if spread > 1e-9 else 0
            table *= weight
            scaled.append(member._replace(weight=weight))
        return _Tables(scaled, evidence)

    def _fit(self, tables: _Tables, rows: Ints, start: Fit | None) -> Fit:
        held = self._held
        fit = fit_softmax(
            tables.values.take(rows, 1),
            self._empirical[held.fold[rows]],
            held.truth[rows],
            with_offsets=self._with_offsets,
            start=start,
        )
        if len(fit.weights) == 1:
            return fit._replace(weights=np.maximum(fit.weights, _LEAST_WEIGHT))
        return fit

    def _cross_fit(self, tables: _Tables, start: Fit, part: int, log_p: Floats) -> None:
        fit = self._fit(tables, self._rows[self._part[self._rows] != part], start)
        rows = np.flatnonzero(self._part == part)
        log_p[rows] = self._log_p(tables, fit, rows, self._applied)

    def _log_p(self, tables: _Tables, fit: Fit, rows: Ints, prior: Floats) -> Floats:
        return log_softmax(fit.logits(tables.values.take(rows, 1), prior[self._held.fold[rows]]))

    def _calibration(self, tables: _Tables, fit: Fit) -> Stack:
        members = [
            member._replace(weight=member.weight * float(weight))
            for member, weight in zip(tables.members, fit.weights, strict=True)
        ]
        return Stack(tuple(members), self._prior, fit.offsets)
