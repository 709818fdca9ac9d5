"""How the members' scores become one.

    logit(c) = log P(c) + offset[c]
             + the sum over Naive Bayes candidates of weight x evidence(c) / known_words ** power
             + the sum over the other members of weight x score(c)

A candidate's evidence is the sum of x_w log P(w | c) over the text's words. A softmax gives the
probabilities, and the answer is the class with the highest probability x factor[c].

With several labels a row the head is a sigmoid for each. The evidence is then the label's against
the rest, the offset holds the prior, and a label is given where its odds x factor[c] are above 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ids
from guileless.members.settings import Settings, View
from guileless.members.terms import HeadName


class WeightedCandidate(NamedTuple):
    """One Naive Bayes candidate's part in a stack."""

    settings: Settings
    weight: float
    power: float


@dataclass(frozen=True, eq=False)
class Stack:
    """With one share and no other member, this is a calibration; with several shares, a blend."""

    shares: tuple[WeightedCandidate, ...]
    prior: Settings  # only its prior is used
    offsets: Floats | None = None  # None: the one share stands uncalibrated
    weights: Mapping[str, float] = field(default_factory=dict)  # of the other members, by name
    log_factors: Floats | None = None  # the decision rule
    head: HeadName = "softmax"

    @classmethod
    def uncalibrated(cls, settings: Settings) -> "Stack":
        return cls((WeightedCandidate(settings, 1, 0),), settings)

    @property
    def views(self) -> list[View]:
        return [share.settings.view for share in self.shares]

    def relabelled(self, new_label: Ids, classes: int) -> "Stack":
        """Class c becomes new_label[c], or goes at -1. A new one has no offset or factor."""

        def moved(per_class: Floats | None) -> Floats | None:
            if per_class is None:
                return None
            result = np.zeros(classes)
            result[new_label[new_label >= 0]] = per_class[new_label >= 0]
            return result

        return replace(self, offsets=moved(self.offsets), log_factors=moved(self.log_factors))


def length_discount(known_words: Floats, power: float) -> Floats:
    """Words aren't independent, so a long text's evidence is worth less than its sum."""
    return np.maximum(known_words, 1) ** -power
