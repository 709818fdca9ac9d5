"""Two distributions, since importing SciPy for them would slow every command that tunes."""

from statistics import NormalDist

import numpy as np

from guileless.arrays import Floats

_UPPER_QUANTILE = 0.95  # of a 90% interval
Z_90 = NormalDist().inv_cdf(_UPPER_QUANTILE)


def t_90(freedom: int) -> float:
    """Student's t for a 90% interval. With t = root(n) tan(a), a's density is cos(a) ** (n - 1)."""
    angles = np.linspace(0, min(np.pi / 2, 12 / np.sqrt(freedom)), 4001)
    mass = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))
    angle = np.interp((2 * _UPPER_QUANTILE - 1) * mass[-1], mass, angles[1:])
    return float(np.sqrt(freedom) * np.tan(angle))


def binomial_cdf(trials: int, chance: float) -> Floats:
    """The probability of at most 0, 1, ... `trials` successes."""
    before = np.arange(trials)
    steps = np.log((trials - before) / (before + 1) * chance / (1 - chance))
    return np.exp(trials * np.log1p(-chance) + np.append(0, steps.cumsum())).cumsum()
