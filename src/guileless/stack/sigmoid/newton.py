"""Fit a weight for each member and an offset for each label, by log loss over (row, label) pairs.

The labels share the weights, so a rare one borrows them from the rest. Its offset is drawn towards
what the other labels' offsets say of one with its share of the rows.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Mask, Singles
from guileless.features.sampling import scramble
from guileless.model.scores import sigmoid
from guileless.stack.head import least_standard_errors
from guileless.stack.held_out import HeldOut, among

# Gaussian priors, on weights in units of their table's spread and on offsets in nats.
_WEIGHT_PRECISION = 1.0
_OFFSET_PRECISION = 1.0
_LINE_PRECISION = 0.01
_MAX_STEPS = 40
_PAIRS_OF_A_KIND = 50_000
_LEAST_WEIGHT = 1e-3  # a lone member's evidence is never read backwards


class SigmoidFit(NamedTuple):
    """logit[row, label] = the sum over members of weight x score + offset[label]."""

    weights: Floats  # of the tables as they were given
    offsets: Floats
    shares: Floats  # each table's part of the evidence
    theta: Floats  # for another fit to start from


class Sigmoids:
    """The members' held-out scores, ready to be fitted with any of the rows or members."""

    def __init__(
        self, held: HeldOut, tables: Sequence[Singles], others: Collection[str] = ()
    ) -> None:
        """`tables` are the members' scores, each [row, label]: one alone, or Naive Bayes' and then
        those of the `others`.
        """
        self._held, self._tables, self._bars = held, tables, least_standard_errors(others)
        prior = held.winner_bias[0]
        self._line = np.array([np.ones(len(prior)), prior - prior.mean()])
        self._centres = np.array([table.mean(0, dtype=float) for table in tables])
        spreads = np.sqrt([table.var(0, dtype=float).mean() for table in tables])
        self._units = np.divide(1, spreads, out=np.zeros(len(tables)), where=spreads > 1e-6)
        self._means = held.prior_weights(others) * (self._units > 0) * bool(others)
        self._precision = held.prior_precision if others else _WEIGHT_PRECISION
        pairs, self._importance = self._sample()
        self._row, self._label = np.divmod(pairs, len(prior))
        if held.weights is not None:
            self._importance *= held.weights[self._row]
        self._is_yes = held.truth.ravel()[pairs]
        scores = np.array([table.ravel()[pairs] for table in tables]) * self._units[:, None]
        self._design = np.concatenate([scores, self._line[:, self._label]])
        centres = self._centres.mean(1) * self._units
        self._start = np.concatenate([0 * centres, [prior.mean(), 1], 0 * prior])

    def earning(self, rows: Ints | None = None, start: SigmoidFit | None = None) -> SigmoidFit:
        """Drop the member with the least claim to a weight above 0, until all left have one."""
        used = np.ones(len(self._tables), bool)
        while True:
            start, errors = self._newton(rows, start, used)
            claim = np.where(used, start.theta[: len(used)] / errors / self._bars, np.inf)
            if claim.min() >= 1 or used.sum() == 1:
                return start
            used[claim.argmin()] = False

    def only(self, used: Mask, start: SigmoidFit | None = None) -> SigmoidFit:
        return self._newton(None, start, used)[0]

    def logits(self, fit: SigmoidFit, rows: Ints | slice = slice(None)) -> Singles:
        """A label that a row's fold never saw can't be given."""
        held = self._held
        logits = np.where(held.is_known, fit.offsets, -np.inf).astype(np.float32)[held.fold[rows]]
        for table, weight in zip(self._tables, fit.weights.astype(np.float32), strict=True):
            if weight:
                logits += weight * table[rows]
        return logits

    def cross_fitted(self, start: SigmoidFit) -> Singles:
        """Each row's logits from a fit that didn't see its part."""
        logits = np.empty(self._held.truth.shape, np.float32)
        for others, part in self._held.cross_fitting:
            logits[part] = self.logits(self.earning(others, start), part)
        return logits

    def _sample(self) -> tuple[Ints, Floats]:
        """The pairs to fit on, and how many each stands for. Most pairs are an easy no."""
        held = self._held
        pairs = np.flatnonzero(held.where_asked(held.is_known[held.fold]))
        if len(pairs) <= 3 * _PAIRS_OF_A_KIND:
            return pairs, np.ones(len(pairs))
        parts = zip(self._tables, self._centres, self._units, strict=True)
        rough = np.sum([(t - c.astype("f")) * np.float32(u) for t, c, u in parts], 0).ravel()[pairs]
        is_hard = rough > np.partition(rough, -_PAIRS_OF_A_KIND)[-_PAIRS_OF_A_KIND]
        kind = np.where(held.truth.ravel()[pairs], 2, is_hard)
        stands_for = np.maximum(np.bincount(kind) / _PAIRS_OF_A_KIND, 1)[kind]
        kept = scramble(pairs.astype(np.uint64), 0) * stands_for < 2.0**64
        return pairs[kept], stands_for[kept]

    def _newton(
        self, rows: Ints | None, start: SigmoidFit | None, used: Mask
    ) -> tuple[SigmoidFit, Floats]:
        """Also gives the weights' standard errors."""
        label, labels, members = self._label, self._line.shape[1], len(used)
        importance, shared = self._importance, members + 2
        if rows is not None:
            importance = (
                importance * (np.bincount(rows, minlength=len(self._held.rows)) > 0)[self._row]
            )
        free = np.concatenate([used, np.ones(2 + labels, bool)])
        design = self._design * free[:shared, None]
        precision = np.repeat(
            [self._precision, _LINE_PRECISION, _OFFSET_PRECISION], [members, 2, labels]
        )
        mean = np.pad(among(self._means, used), (0, 2 + labels))

        def evaluate(theta: Floats) -> tuple[float, Floats]:
            logits = np.einsum("m,mp->p", theta[:shared], design) + theta[shared:][label]
            p = sigmoid(logits)
            log_p = np.log(np.maximum(np.where(self._is_yes, p, 1 - p), 1e-300))
            return float(precision @ (theta - mean) ** 2 / 2 - (importance * log_p).sum()), p

        theta = (self._start if start is None else start.theta) * free
        loss, p = evaluate(theta)
        for _ in range(_MAX_STEPS):
            residual, bend = importance * (p - self._is_yes), importance * p * (1 - p)
            by_shared = np.einsum("mp,p->m", design, residual)
            gradient = np.append(by_shared, np.bincount(label, residual, labels))
            gradient += precision * (theta - mean)
            # No offset bends with another, so they can be eliminated, however many there are.
            bent = design * bend
            own = np.bincount(label, bend, labels) + _OFFSET_PRECISION
            mixed = np.array([np.bincount(label, each, labels) for each in bent])
            curvature = np.einsum("mp,np->mn", bent, design) + np.diag(precision[:shared])
            covariance = np.linalg.inv(curvature - (mixed / own) @ mixed.T)
            step = covariance @ (mixed @ (gradient[shared:] / own) - gradient[:shared])
            step = np.append(step, -(gradient[shared:] + step @ mixed) / own)
            if -gradient @ step < 1e-5 * loss + 1e-9:
                break
            for size in 0.5 ** np.arange(16):
                if (trial := evaluate(theta + size * step))[0] < loss:
                    theta, (loss, p) = theta + size * step, trial
                    break
            else:
                break
        weights = np.maximum(theta[:members], _LEAST_WEIGHT) * used
        offsets = theta[members:shared] @ self._line + theta[shared:]
        fit = SigmoidFit(weights * self._units, offsets, weights / weights.sum(), theta)
        return fit, np.sqrt(covariance.diagonal()[:members])
