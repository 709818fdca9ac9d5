"""How sure one can be of a share that was counted."""

from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints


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
