"""The share of each class among unlabelled rows, from their probabilities.

The mean probability leans towards the training mix. Expectation maximisation (Saerens et al.,
2002) removes the lean, but where the words have drifted too it magnifies their error. So a file
is corrected only as far as its mix departs beyond what held-out folds did, and only as strongly
as helped on those folds.

With several labels a row, each label is a problem of two classes, and shares needn't add up to 1.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints, Mask, Targets
from guileless.model.record import ShareRecord

_STRENGTHS = (0, 0.5, 0.7, 0.9, 1)
_USUAL_DEPARTURES = 2  # so many times the held-out departure is put down to chance
_STEPS = 100
_SETTLED = 1e-5
_PERIODS = 5
_SCORES_TO_TRY_ON = 50_000  # rows x classes of a period
_FLOOR = 1e-9


def corrected(
    p: NDArray[Any], weights: Floats, mix: Floats, strength: float, is_exclusive: bool = True
) -> Floats:
    """The shares that give themselves back once they replace `mix` as the prior, to a power."""
    weights, shares = weights / weights.sum(), mix
    for _ in range(_STEPS):
        factor, before = np.maximum(shares / mix, _FLOOR) ** strength, shares
        if is_exclusive:
            shares = factor * ((weights / (p @ factor)) @ p)
        else:
            factor /= (np.maximum(1 - shares, _FLOOR) / np.maximum(1 - mix, _FLOOR)) ** strength
            shares = factor * (weights @ (p / (1 + p * (factor - 1))))
        if np.abs(shares - before).sum() < _SETTLED:
            break
    return shares


def strength_for(record: ShareRecord, mean: Floats, rows: float) -> float:
    """How strongly to correct so many rows with this mean probability."""
    usual = record["row_departure"] / rows + record["period_departure"]
    departure = max(_departure(mean, np.array(record["mix"])), _FLOOR)
    return record["strength"] * max(0, 1 - _USUAL_DEPARTURES * usual / departure)


def fit_shares(
    p: Floats, truth: Targets, is_asked: Mask | None, period: Ints, labels: list[Any], seed: int
) -> ShareRecord:
    """From held-out probabilities. A period is a fold, which may or may not be one in time."""
    mix = np.maximum(p.mean(0), _FLOOR)
    periods = [np.flatnonzero(period % _PERIODS == each) for each in np.unique(period % _PERIODS)]
    has_label = truth if truth.ndim == 2 else truth[:, None] == np.arange(len(mix))
    row_departure = float((p.var(0) / mix).sum())
    departures = [_departure(p[rows].mean(0), mix) - row_departure / len(rows) for rows in periods]
    record = ShareRecord(
        labels=labels,
        mix=mix.tolist(),
        error=_error(p, has_label, is_asked, periods).tolist(),
        rows=len(p),
        row_departure=row_departure,
        period_departure=max(0.0, float(np.mean(departures))),
        strength=1.0,
    )
    # Where a row was never asked, its probability is the best guess at its label.
    actual = has_label if is_asked is None else np.where(is_asked, has_label, p)
    record["strength"] = _best_strength(record, p, actual, periods, truth.ndim == 1, seed)
    return record


def _error(p: Floats, has_label: Mask, is_asked: Mask | None, periods: Sequence[Ints]) -> Floats:
    """How far a period's mean probability lay from its true share, beyond chance."""
    is_asked = np.broadcast_to(True, p.shape) if is_asked is None else is_asked
    sizes = np.array([is_asked[rows].sum(0) for rows in periods]).clip(1)
    misses = np.array(
        [(p[rows] - has_label[rows]).sum(0, where=is_asked[rows]) for rows in periods]
    )
    # Each row's own label is a draw from its probability, which is no fault of the model.
    label_variance = np.maximum(p.mean(0), _FLOOR) - (p * p).mean(0)
    excess = ((misses / sizes) ** 2 - label_variance / sizes).mean(0).clip(0)
    # A label that few rows were asked about was calibrated on fewer than the record's `rows`.
    return np.sqrt(excess + label_variance * (1 / sizes.sum(0) - 1 / len(p)).clip(0)).clip(0, 1)


def _best_strength(
    record: ShareRecord,
    p: Floats,
    actual: NDArray[Any],
    periods: Sequence[Ints],
    is_exclusive: bool,
    seed: int,
) -> float:
    mix, rng = np.array(record["mix"]), np.random.default_rng(seed)
    errors = np.zeros(len(_STRENGTHS))
    for rows in periods:
        rows = rng.permutation(rows)[: max(200, _SCORES_TO_TRY_ON // len(mix))]
        some, truth = p[rows], actual[rows]
        # The period as it was, and with each class made more or less common.
        for weights in (np.ones(len(rows)), np.exp(truth @ rng.normal(size=len(mix)))):
            worth = weights.sum() ** 2 / (weights @ weights)
            full = strength_for(record, np.average(some, 0, weights), worth)
            if full == 0:
                continue
            wanted = np.average(truth, 0, weights)
            for i, strength in enumerate(_STRENGTHS):
                found = corrected(some, weights, mix, strength * full, is_exclusive)
                errors[i] += np.abs(found - wanted).sum()
    # Of strengths that the folds can't tell apart, the fullest is right in theory.
    return float(_STRENGTHS[np.flatnonzero(errors <= errors.min() + _SETTLED)[-1]])


def _departure(mean: Floats, mix: Floats) -> float:
    return float(((mean - mix) ** 2 / mix).sum())
