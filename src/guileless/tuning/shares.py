"""The share of each class among unlabelled rows, from their probabilities.

The mean probability leans towards the training mix. Expectation maximisation (Saerens et al.,
2002) removes the lean, but where the words have drifted too it magnifies their error. So a file
is corrected only as far as its mix departs beyond what held-out folds did, and only as strongly
as helped on those folds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints
from guileless.model.record import ShareRecord

_STRENGTHS = (0, 0.5, 0.7, 0.9, 1)
_USUAL_DEPARTURES = 2  # so many times the held-out departure is put down to chance
_STEPS = 100
_SETTLED = 1e-5
_PERIODS = 5
_SCORES_TO_TRY_ON = 50_000  # rows x classes of a period
_FLOOR = 1e-9


def corrected(p: NDArray[Any], weights: Floats, mix: Floats, strength: float) -> Floats:
    """The shares that give themselves back once they replace `mix` as the prior, to a power."""
    weights, shares = weights / weights.sum(), mix
    for _ in range(_STEPS):
        factor = np.maximum(shares / mix, _FLOOR) ** strength
        shares, before = factor * ((weights / (p @ factor)) @ p), shares
        if np.abs(shares - before).sum() < _SETTLED:
            break
    return shares


def strength_for(record: ShareRecord, mean: Floats, rows: float) -> float:
    """How strongly to correct so many rows with this mean probability."""
    usual = record["row_departure"] / rows + record["period_departure"]
    departure = max(_departure(mean, np.array(record["mix"])), _FLOOR)
    return record["strength"] * max(0, 1 - _USUAL_DEPARTURES * usual / departure)


def fit_shares(p: Floats, truth: Ints, period: Ints, labels: list[Any], seed: int) -> ShareRecord:
    """From held-out probabilities. A period is a fold, which may or may not be one in time."""
    mix = np.maximum(p.mean(0), _FLOOR)
    periods = [np.flatnonzero(period % _PERIODS == each) for each in np.unique(period % _PERIODS)]
    sizes = np.array([len(rows) for rows in periods])
    means = np.array([p[rows].mean(0) for rows in periods])
    actual = np.array([_shares_of(truth[rows], len(mix)) for rows in periods])
    row_departure = float((p.var(0) / mix).sum())
    departures = [_departure(mean, mix) for mean in means] - row_departure / sizes
    # What is left of the squared error once the variance of each row's own label is taken off.
    label_variance = (mix - (p * p).mean(0)) * (1 / sizes).mean()
    record = ShareRecord(
        labels=labels,
        mix=mix.tolist(),
        error=np.sqrt((((means - actual) ** 2).mean(0) - label_variance).clip(0)).tolist(),
        rows=len(p),
        row_departure=row_departure,
        period_departure=max(0.0, float(departures.mean())),
        strength=1.0,
    )

    rng, errors = np.random.default_rng(seed), np.zeros(len(_STRENGTHS))
    for rows in periods:
        rows = rng.permutation(rows)[: max(200, _SCORES_TO_TRY_ON // len(mix))]
        # The period as it was, and with each class made more or less common.
        for weights in (np.ones(len(rows)), rng.lognormal(size=len(mix))[truth[rows]]):
            worth = weights.sum() ** 2 / (weights @ weights)
            full = strength_for(record, np.average(p[rows], 0, weights), worth)
            if full == 0:
                continue
            wanted = _shares_of(truth[rows], len(mix), weights)
            for i, strength in enumerate(_STRENGTHS):
                found = corrected(p[rows], weights, mix, strength * full)
                errors[i] += np.abs(found - wanted).sum()
    # Of strengths that the folds can't tell apart, the fullest is right in theory.
    record["strength"] = float(_STRENGTHS[np.flatnonzero(errors <= errors.min() + _SETTLED)[-1]])
    return record


def _departure(mean: Floats, mix: Floats) -> float:
    return float(((mean - mix) ** 2 / mix).sum())


def _shares_of(labels: Ints, classes: int, weights: Floats | None = None) -> Floats:
    totals = np.bincount(labels, weights, classes)
    return totals / totals.sum()
