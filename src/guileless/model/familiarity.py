"""How much a text looks like the training rows.

Confidence can't tell: it is high whenever one class beats the next, however poorly both fit. So a
text's look is how far its best class stands above the average one, less its share of unknown
words, each in units of its spread on held-out rows.
"""

from bisect import bisect_right
from math import ceil
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats
from guileless.errors import require

UNFAMILIAR = 0.05  # a text is called unfamiliar below this familiarity

# Both did best over ten trials on training rows, whose strangers were classes left out or rows of
# another corpus. The added words keep one odd word from condemning a short text.
_WEIGHT_OF_UNKNOWN = 0.25
_ADDED_WORDS = 5
# With several labels a row, a usual text may have none or all, and so no lead. Unknown words alone
# found strangers better on the training rows of two corpora, so there the lead only breaks ties.
_TIE_BREAKER = 0.01
_QUANTILES = 200
_LEAST_SPREAD = 0.01


class Familiarity(TypedDict):
    """What is kept of the held-out rows."""

    lead_spread: float
    unknown_spread: float
    # The look at the end of each equal step through the rows, in order.
    looks: list[float]


def check_familiarity(scale: Familiarity) -> None:
    """For one that was read from a file."""
    spreads, looks = [scale["lead_spread"], scale["unknown_spread"]], scale["looks"]
    in_range = min(spreads) >= _LEAST_SPREAD and all(abs(n) <= 1e100 for n in spreads + looks)
    require(looks and in_range and looks == sorted(looks), "its familiarity is out of range")


def lead_of(logits: NDArray[Any]) -> Floats:
    """The best class's score less the mean of the classes that can occur."""
    possible = np.isfinite(logits)
    total = np.where(possible, logits, 0).sum(1, float)
    return logits.max(1) - total / possible.sum(1)


def fit_familiarity(
    lead: Floats, known_words: Floats, words: Floats, is_exclusive: bool = True
) -> Familiarity | None:
    """None if no held-out row had a known word. `is_exclusive` means one label a row."""
    if not known_words.any():
        return None
    unknown = _unknown_share(known_words, words)
    scale = Familiarity(
        lead_spread=max(float(lead.std()), _LEAST_SPREAD) / (1 if is_exclusive else _TIE_BREAKER),
        unknown_spread=max(float(unknown.std()), _LEAST_SPREAD),
        looks=[],
    )
    looks = _look(scale, lead, unknown)
    looks = np.sort(np.where(known_words > 0, looks, looks.min()))
    steps = min(_QUANTILES, len(looks))
    scale["looks"] = looks[np.arange(1, steps + 1) * len(looks) // steps - 1].tolist()
    return scale


def familiarity_of(scale: Familiarity, lead: Floats, known_words: Floats, words: Floats) -> Floats:
    """The share of held-out rows that looked less familiar; 0 for a text with no known word."""
    looks = _look(scale, lead, _unknown_share(known_words, words))
    lower = np.searchsorted(scale["looks"], looks)
    return np.where(known_words > 0, lower / len(scale["looks"]), 0)


def usual_share(scale: Familiarity) -> float:
    """Of held-out rows that are unfamiliar: more than the limit if many of them look the same."""
    looks = scale["looks"]
    return bisect_right(looks, looks[ceil(UNFAMILIAR * len(looks)) - 1]) / len(looks)


def _unknown_share(known_words: Floats, words: Floats) -> Floats:
    return (words - known_words) / (words + _ADDED_WORDS)


def _look(scale: Familiarity, lead: Floats, unknown: Floats) -> Floats:
    return lead / scale["lead_spread"] - _WEIGHT_OF_UNKNOWN * unknown / scale["unknown_spread"]
