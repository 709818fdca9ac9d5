"""Quantiles and bounds for intervals. SciPy is imported on use, since predicting needs none."""

from statistics import NormalDist
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints

_UPPER_QUANTILE = 0.95  # of a 90% interval
Z_90 = NormalDist().inv_cdf(_UPPER_QUANTILE)


def t_90(freedom: int) -> float:
    """Student's t for a 90% interval."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, _UPPER_QUANTILE))


def binomial_cdf(trials: int, chance: float) -> Floats:
    """The probability of at most 0, 1, ... `trials` successes."""
    from scipy.special import bdtr

    return bdtr(np.arange(trials + 1), trials, chance)


def wilson_bound(share: Any, rows: Any, z: float) -> Floats:
    """Wilson's (1927) limit for a share seen in so many rows: the lower one for z below 0."""
    spread = np.sqrt(rows * share * (1 - share) + z * z / 4)
    return np.clip((rows * share + z * z / 2 + z * spread) / (rows + z * z), 0, 1)


def design_effect(values: Floats, units: Ints) -> float:
    """How many rows are worth one independent row, when those of a unit resemble each other."""
    apart = values - values.mean()
    independent = float(apart @ apart)
    together = float((np.bincount(units, apart) ** 2).sum())
    return max(1.0, together / independent) if independent else 1.0
