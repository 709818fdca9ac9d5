"""What a member must show to stay in a stack, and what it is credited with, under either head."""

from collections.abc import Iterable

import numpy as np

from guileless.arrays import Floats, Mask
from guileless.members.family import ENCODER


def least_standard_errors(others: Iterable[str]) -> Floats:
    """How far above 0 a weight must be: that of Naive Bayes, then each other member's.

    The encoder slows prediction a thousandfold, so luck must not keep it.
    """
    return np.array([1.0, *(2 if name == ENCODER else 1 for name in others)])


def stack_without(member: int, shares: Floats, others: Iterable[str]) -> Mask:
    """Without the encoder, or a member that stands alone, those it pushed out would be back."""
    leads = shares[member] == 1 or [None, *others][member] == ENCODER
    return ((shares > 0) | leads) & (np.arange(len(shares)) != member)
