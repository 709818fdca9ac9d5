"""Fit weights for several tables of scores, and an offset per class, by log loss.

This is a conditional logit model. It has few parameters and a convex loss, so Newton's method
needs a handful of steps however alike the tables are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ids, Ints, Mask, Singles
from guileless.stack.held_out import among

_OFFSET_PRECISION = 2.0  # of their Gaussian prior, in nats
_MAX_STEPS = 40
_NEAR = 2e-3
_SCORES_TO_START_ON = 100_000  # rows x classes


class Evidence(NamedTuple):
    """A table of scores, brought to unit spread."""

    scores: Singles  # [row, class]
    scale: Floats  # of each row, `unit` included
    unit: float  # 1 / the spread, or 0 if there is none
    # Its weight's Gaussian prior, which matters only when rows are few or perfectly separated.
    mean: float = 0
    precision: float = 4

    @classmethod
    def of(cls, scores: Singles, discount: Floats | float = 1) -> "Evidence":
        squares = np.einsum("rc,rc->r", scores, scores).astype(float) / scores.shape[1]
        variance = np.maximum(squares - scores.mean(1, dtype=float) ** 2, 0)
        spread = float(np.sqrt(np.mean(variance * discount**2)))
        unit = 1 / spread if spread > 1e-9 else 0
        return cls(scores, np.full(len(scores), unit) * discount, unit)


class Fit(NamedTuple):
    """logit[row, class] = base + the sum over tables of weight x evidence + offset[class]."""

    weights: Floats
    offsets: Floats
    loss: float
    errors: Floats  # the weights' standard errors


class SharedSums:
    """Lets fits to the same tables, from the same start, pass over each part of the rows once."""

    def __init__(self, parts: Sequence[Ints]) -> None:
        self._parts = parts
        self._sums: dict[tuple[bytes, bytes], Floats] = {}

    def total(self, rows: Ints, start: bytes, sums_of: Callable[[Ints], Floats]) -> Floats:
        """Each of the rows is in one part."""
        found = []
        for part in self._parts:
            own = part[np.isin(part, rows, kind="table")]
            if (key := (start, own.tobytes())) not in self._sums:
                self._sums[key] = sums_of(own)
            found.append(self._sums[key])
        return np.sum(found, 0)


@dataclass(frozen=True, eq=False)
class Softmax:
    """The held-out rows' side of the problem, which any tables of evidence can be fitted to."""

    base: Floats  # [fold, class]: added to the logits as it is
    fold: Ids
    truth: Ids
    importance: Floats | None  # of each row
    with_offsets: bool
    threads: int

    def fit(
        self,
        tables: Sequence[Evidence],
        rows: Ints,
        start: Fit | None = None,
        used: Mask | None = None,
        shared: SharedSums | None = None,
    ) -> Fit:
        """A table that isn't `used` gets no weight."""
        count, classes = len(tables), self.base.shape[1]
        if start is None and len(rows) * classes > 2 * _SCORES_TO_START_ON:
            # The first steps cost the most, while every class is likely, and need the fewest rows.
            start = self.fit(
                tables, rows[:: len(rows) * classes // _SCORES_TO_START_ON], None, used
            )
        sizes = [count, classes * self.with_offsets]
        precision = np.repeat([0, _OFFSET_PRECISION], sizes)
        precision[:count] = [each.precision for each in tables]
        free = np.ones(len(precision), bool)
        free[:count] = True if used is None else used
        mean = np.pad(among(np.array([each.mean for each in tables]), free[:count]), (0, sizes[1]))
        # A class that none of these rows has would only be pushed down, on no evidence.
        is_validated = np.bincount(self.truth[rows], minlength=classes) > 0
        base = np.where(is_validated, self.base, -np.inf)

        def evaluate(
            theta: Floats, shared: SharedSums | None = None
        ) -> tuple[float, Floats, Floats]:
            offsets = theta[count:] if self.with_offsets else np.zeros(classes)
            logits = self._logits(tables, theta[:count], offsets, base)

            def sums_of(rows: Ints) -> Floats:
                return logits.loss_and_derivatives(
                    rows.astype(np.int64),
                    self.truth,
                    self.importance,
                    self.with_offsets,
                    self.threads,
                )

            state = theta.tobytes() + is_validated.tobytes()
            sums = shared.total(rows, state, sums_of) if shared else sums_of(rows)
            gradient, curvature = np.split(sums[1:], [len(theta)])
            curvature = curvature.reshape(len(theta), -1) + np.diag(precision)
            loss = sums[0] + precision @ (theta - mean) ** 2 / 2
            return loss, (gradient + precision * (theta - mean))[free], curvature[free][:, free]

        theta = np.repeat([1 / count, 0], sizes)
        if start is not None:
            theta = np.append(start.weights, (start.offsets * is_validated)[: sizes[1]])
        theta, step = theta * free, np.zeros(len(theta))
        loss, gradient, curvature = evaluate(theta, shared)
        for _ in range(_MAX_STEPS):
            step[free] = np.linalg.solve(curvature, -gradient)
            # So near the minimum, a step lands on it and needs no checking.
            if (twice_the_gain := float(-gradient @ step[free])) < _NEAR * loss:
                theta, loss = theta + step, loss - twice_the_gain / 2
                break
            for size in 0.5 ** np.arange(12):
                if (trial := evaluate(theta + size * step))[0] < loss:
                    theta, (loss, gradient, curvature) = theta + size * step, trial
                    break
            else:
                break
        errors = np.full(len(theta), np.inf)
        errors[free] = np.sqrt(np.abs(np.linalg.inv(curvature).diagonal()))
        offsets = theta[count:] if self.with_offsets else np.zeros(classes)
        return Fit(theta[:count], offsets, float(loss), errors[:count])

    def log_p(self, tables: Sequence[Evidence], fit: Fit, rows: Ints, base: Floats) -> Floats:
        logits = self._logits(tables, fit.weights, fit.offsets, base)
        return logits.log_probabilities(rows.astype(np.int64), self.threads)

    def _logits(
        self, tables: Sequence[Evidence], weights: Floats, offsets: Floats, base: Floats
    ) -> _core.Logits:
        scores, scales = [each.scores for each in tables], [each.scale for each in tables]
        return _core.Logits(scores, scales, weights, offsets, base, self.fold)
