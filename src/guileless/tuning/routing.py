"""Thresholds of confidence above which the answers are right as often as was asked for."""

import numpy as np

from guileless.arrays import Floats, Ints, Labels, Mask
from guileless.model.routing import Routing
from guileless.tuning.distributions import design_effect, wilson_bound

# In standard errors. 90% confidence takes 1.28 for one threshold, but every one is tried. In
# simulation, 1.8 still broke more than one promise in ten that was barely out of reach.
_SURE = 2.33


class RankedAnswers:
    """Held-out predictions, the most confident first."""

    def __init__(
        self, choice: Ints, confidence: Floats, right: Mask, units: Ints, eligible: Mask
    ) -> None:
        order = np.flatnonzero(eligible)[np.argsort(-confidence[eligible], kind="stable")]
        self._choice, self._confidence, self._right = choice[order], confidence[order], right[order]
        self._crowding = design_effect(right - confidence, units)

    def routing(self, precision: float, classes: Labels) -> Routing:
        threshold = _lowest(self._confidence, self._assured() >= precision)
        routing = Routing(precision=precision, threshold=threshold, raised=[])
        if threshold is None:
            return routing
        answered = self._confidence >= threshold
        for number, label in enumerate(classes.tolist()):
            own = answered & (self._choice == number)
            right = self._right[own]
            if own.any() and wilson_bound(right.mean(), len(right), _SURE) < precision:
                enough = _running_share(right) >= precision
                routing["raised"].append((label, _lowest(self._confidence[own], enough)))
        return routing

    def best_precision(self) -> float:
        """The highest target that any threshold can promise."""
        return float(self._assured()[_ends_a_tie(self._confidence)].max(initial=0))

    def _assured(self) -> Floats:
        """The precision that can be promised of the first answer, the first two, and so on."""
        rows = np.arange(1, len(self._right) + 1) / self._crowding
        return wilson_bound(_running_share(self._right), rows, -_SURE)


def _running_share(right: Mask) -> Floats:
    return np.cumsum(right) / np.arange(1, len(right) + 1)


def _ends_a_tie(confidence: Floats) -> Mask:
    """A threshold takes all of the rows with one confidence, or none."""
    return np.diff(confidence, append=-1) < 0


def _lowest(confidence: Floats, enough: Mask) -> float | None:
    places = np.flatnonzero(enough & _ends_a_tie(confidence))
    return min(1.0, float(confidence[places[-1]])) if len(places) else None
