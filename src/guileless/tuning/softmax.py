"""Fit weights for several tables of scores, and an offset per class, by log loss.

This is a conditional logit model. It has few parameters and a convex loss, so Newton's method
needs a handful of steps however alike the tables are.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints
from guileless.predict.scores import log_softmax

# Gaussian priors, on weights in units of their table's spread and on offsets in nats. They matter
# only when rows are few or perfectly separated.
_WEIGHT_PRECISION = 4.0
_OFFSET_PRECISION = 2.0
_MAX_STEPS = 40
_SCORES_AT_ONCE = 1 << 19


class Fit(NamedTuple):
    weights: Floats
    offsets: Floats
    loss: float

    def logits(self, tables: NDArray[Any], base: Floats) -> Floats:
        return np.tensordot(self.weights.astype(tables.dtype), tables, 1) + self.offsets + base


def fit_softmax(
    tables: NDArray[Any],
    base: Floats,
    truth: Ints,
    *,
    with_offsets: bool,
    start: Fit | None = None,
) -> Fit:
    """`tables` is [table, row, class], of unit spread; `base` is added to the logits as it is."""
    count, rows, classes = tables.shape
    free_offsets = classes if with_offsets else 0
    precision = np.repeat([_WEIGHT_PRECISION, _OFFSET_PRECISION], [count, free_offsets])
    stride = max(classes, _SCORES_AT_ONCE // (count * classes))
    row_parts = [slice(first, first + stride) for first in range(0, rows, stride)]
    at_truth = np.arange(rows), truth
    observed = np.append(
        tables[:, at_truth[0], truth].sum(1, dtype=float),
        np.bincount(truth, minlength=classes)[:free_offsets],
    )

    def evaluate(theta: Floats) -> tuple[Fit, Floats]:
        fit = Fit(theta[:count], theta[count:] if with_offsets else np.zeros(classes), 0)
        log_p = log_softmax(fit.logits(tables, base))
        return fit._replace(loss=float(precision @ theta**2 / 2 - log_p[at_truth].sum())), log_p

    theta = np.append(np.full(count, 1 / count), np.zeros(free_offsets))
    if start is not None:
        theta = np.append(start.weights, start.offsets[:free_offsets])
    fit, log_p = evaluate(theta)
    for _ in range(_MAX_STEPS):
        parts = [_moments(tables[:, part], np.exp(log_p[part]), with_offsets) for part in row_parts]
        expected, curvature = (np.sum(each, 0) for each in zip(*parts, strict=True))
        gradient = expected - observed + precision * theta
        step = np.linalg.solve(curvature + np.diag(precision), -gradient)
        if -gradient @ step < 1e-5 * rows:
            break
        for size in 0.5 ** np.arange(12):
            trial, trial_log_p = evaluate(theta + size * step)
            if trial.loss < fit.loss:
                theta, fit, log_p = theta + size * step, trial, trial_log_p
                break
        else:
            break
    return fit


def _moments(tables: NDArray[Any], p: Floats, with_offsets: bool) -> tuple[Floats, Floats]:
    """The mean and covariance, summed over rows, of what each parameter multiplies."""
    # Tiny probabilities add nothing, but as subnormal floats they are very slow to multiply.
    p = np.where(p > 1e-12, p, 0).astype(tables.dtype)
    means = np.einsum("trc,rc->tr", tables, p)
    root = np.sqrt(p)
    centred = tables - means[:, :, None]
    centred *= root
    flat = centred.reshape(len(tables), -1)
    covariance = (flat @ flat.T).astype(float)
    if not with_offsets:
        return means.sum(1, dtype=float), covariance
    mixed = np.einsum("trc,rc->tc", centred, root)
    class_mass = p.sum(0, dtype=float)
    among_offsets = np.diag(class_mass) - p.T @ p
    return (
        np.append(means.sum(1, dtype=float), class_mass),
        np.block([[covariance, mixed], [mixed.T, among_offsets]]),
    )
