"""What turns raw scores into probabilities that mean what they say."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats
from guileless.members.settings import Settings


class Member(NamedTuple):
    """One candidate's evidence, counted weight / known_words ** power times."""

    settings: Settings
    weight: float
    power: float


@dataclass(frozen=True, eq=False)
class Calibration:
    """logit(c) = log P(c) + offset[c] + the members' evidence. Several members make a blend."""

    members: tuple[Member, ...]
    offsets: Floats
    prior: Settings  # only its prior is used


def length_discount(known_words: Floats, power: float) -> Floats:
    """Words aren't independent, so a long text's evidence is worth less than its sum."""
    return np.maximum(known_words, 1) ** -power
