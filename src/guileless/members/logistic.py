"""Logistic regression on dense vectors, with every class weighing the same."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints, Mask, Singles

# The weights' prior variance, scikit-learn's C, for vectors whose variances add up to 1.
# Noisy labels want the first, and many close classes the second.
PRIOR_VARIANCES = (1.0, 10.0)
# p (1 - p) near the optimum. It sets the speed of a fit, and the size of an update.
_USUAL_CURVATURE = 0.03
# Of an update. On held-out training rows of three corpora, 3 to 10 did alike, and 1 did worse.
_DAMPING = 3
_TOLERANCE = 1e-5
_MAX_STEPS = 300


class Logistic(NamedTuple):
    """A fitted model: scores = (vector - centre) @ weights + bias."""

    centre: Floats  # the mean vector, whose scores are the bias
    weights: Floats  # [dimension, class]
    bias: Floats
    stiffness: float  # how sharply the training loss rises as the weights move towards a row

    def scores(self, vectors: Singles) -> Floats:
        return (vectors - self.centre) @ self.weights + self.bias


class Examples(NamedTuple):
    """The rows to fit."""

    vectors: NDArray[np.floating[Any]]  # [row, dimension]
    targets: Mask  # [row, class]
    weights: Floats
    is_asked: Mask  # [row, class]. Elsewhere a target costs nothing.

    def take(self, rows: Ints) -> "Examples":
        return Examples._make(column[rows] for column in self)

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        return Examples._make(map(np.concatenate, zip(*parts, strict=True)))


class Curvature(NamedTuple):
    """The rows centred and scaled, and about how the loss curves near its minimum."""

    centre: Floats
    spread: Any  # the root of the total variance
    x: Singles  # [row, dimension], with a last column of ones
    cost: Singles
    matrix: Floats  # [dimension, dimension]

    def stiffness(self, prior_variance: float) -> float:
        """The curvature along each row's own direction, averaged, in the vectors' own units."""
        of_weights = self.matrix[:-1, :-1]
        along_rows = np.square(of_weights).sum() / (np.trace(of_weights) or 1)
        return float(self.spread**2 * (along_rows + 1 / prior_variance))


def curvature_of(rows: Examples, exclusive: bool) -> Curvature:
    vectors, targets = rows.vectors.astype(np.float32), rows.targets
    row_weights, cost = rows.weights / rows.weights.mean(), _balanced(rows, exclusive)
    centre = np.average(vectors, 0, row_weights).astype(float)
    centred = (vectors - centre).astype(np.float32)
    spread = np.sqrt(np.average(np.square(centred).sum(1), 0, row_weights)) or 1.0
    # The bias is one more weight, so that it stays finite for a class with no rows.
    x = np.pad(centred / np.float32(spread), ((0, 0), (0, 1)), constant_values=1)
    usual = _USUAL_CURVATURE / (targets.shape[1] if exclusive else 1)
    return Curvature(centre, spread, x, cost, ((x.T * cost.mean(1)) @ x * usual).astype(float))


def one_blas_thread() -> AbstractContextManager[object]:
    """For many small fits, which otherwise take several times as long.

    NumPy and SciPy each bring a BLAS, whose threads spin while the other one works.
    """
    from threadpoolctl import threadpool_limits

    import_module("scipy.optimize")  # Only a BLAS that is loaded already gets the limit.
    limit: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limit


def fit_logistic(rows: Examples, prior_variance: float, *, exclusive: bool) -> Logistic:
    """Exclusive classes share a softmax; others have a sigmoid each."""
    targets = rows.targets
    if not rows.weights.any():
        nothing = np.zeros((rows.vectors.shape[1], targets.shape[1]))
        return Logistic(nothing[:, 0], nothing, nothing[0], 1.0)
    curvature = curvature_of(rows, exclusive)
    centre, spread, x, cost, matrix = curvature

    # In axes along which the loss curves about equally, descent needs far fewer steps.
    curves, axes = np.linalg.eigh(matrix)
    curves = curves.clip(0) + 1 / prior_variance
    basis = axes / np.sqrt(curves)
    precision = 1 / (prior_variance * curves[:, None])
    weights = basis @ _descend(x @ basis.astype(np.float32), 0, targets, cost, precision, exclusive)
    return Logistic(centre, weights[:-1] / spread, weights[-1], curvature.stiffness(prior_variance))


def update_logistic(fitted: Logistic, rows: Examples, *, exclusive: bool) -> Logistic:
    """Fit new rows alone, with `stiffness` holding the weights in place of the earlier rows."""
    vectors, targets = rows.vectors.astype(np.float32), rows.targets
    unit = (_DAMPING * fitted.stiffness) ** -0.5
    x = ((vectors - fitted.centre) * unit).astype(np.float32)
    cost = _balanced(rows, exclusive)
    cost /= cost.mean(0).clip(1e-12)  # A label that only one side has would otherwise cost half.
    base = fitted.scores(vectors).astype(np.float32)
    change = _descend(x, base, targets, cost, np.ones((1, 1)), exclusive)
    return fitted._replace(weights=fitted.weights + unit * change)


def _descend(
    x: Singles,
    base: Singles | int,
    targets: Mask,
    cost: Singles,
    precision: Floats,
    exclusive: bool,
) -> Floats:
    """The weights that minimise cost x log loss(base + x weights) + precision x weights^2 / 2."""
    from scipy.optimize import minimize

    loss_of = _softmax_loss if exclusive else _sigmoid_loss

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(x.shape[1], -1)
        loss, p = loss_of(base + x @ weights.astype(np.float32), targets)
        pull = precision * weights
        total = (cost * loss).sum(dtype=float) + (pull * weights).sum() / 2
        return total, (x.T @ (cost * (p - targets)) + pull).ravel()

    start = np.zeros(x.shape[1] * targets.shape[1])
    options = {"ftol": _TOLERANCE, "maxiter": _MAX_STEPS, "maxcor": 5}
    found = minimize(objective, start, method="L-BFGS-B", jac=True, options=options)
    return found.x.reshape(x.shape[1], -1)


def least_loss(scores: Singles, rows: Examples, *, exclusive: bool) -> float:
    """The log loss once the scores are rescaled and the prior is added, as the stack will do."""
    from scipy.optimize import minimize_scalar

    _, targets, row_weights, is_asked = rows
    share = (targets.sum(0) + 1) / (is_asked.sum(0) + 2)
    prior = np.log(share if exclusive else share / (1 - share)).astype(np.float32)
    loss_of = _softmax_loss if exclusive else _sigmoid_loss

    def loss(scale: float) -> float:
        losses = loss_of(np.float32(scale) * scores + prior, targets)[0]
        return row_weights @ (losses if exclusive else losses * is_asked).sum(1)

    return minimize_scalar(loss, bounds=(0, 10), options={"xatol": 0.01}).fun


def _balanced(rows: Examples, exclusive: bool) -> Singles:
    """What each error costs: [row, 1], or [row, class] where each class has its own two sides."""
    targets, weights = rows.targets, rows.weights / rows.weights.mean()
    total, inside = weights.sum(), weights @ targets
    if exclusive:
        share = (targets @ inside * np.count_nonzero(inside))[:, None]
        return (total * weights[:, None] / share.clip(1e-12 * total)).astype(np.float32)
    asked = weights @ rows.is_asked
    share = 2 * np.where(targets, inside, asked - inside)
    return (asked * weights[:, None] * rows.is_asked / share.clip(1e-12 * total)).astype(np.float32)


def _softmax_loss(scores: Singles, targets: Mask) -> tuple[Singles, Singles]:
    scores -= scores.max(1, keepdims=True)
    odds = np.exp(scores.clip(-40))  # Subnormal floats are very slow to multiply.
    total = odds.sum(1, keepdims=True)
    return np.log(total) - scores[targets][:, None], odds / total


def _sigmoid_loss(scores: Singles, targets: Mask) -> tuple[Singles, Singles]:
    odds = np.exp(-np.abs(scores).clip(max=40))
    loss = np.log1p(odds) + scores.clip(0) - scores * targets
    return loss, np.where(scores > 0, 1, odds) / (1 + odds)
