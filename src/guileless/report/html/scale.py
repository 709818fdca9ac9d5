"""Where a bar goes in its table cell."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

_LEAST_SPAN = 0.05  # or a step of 0.001 would fill the chart
_MOST_LOSS = 2.5  # times the usual one; a bar that goes further is cut short


class Scale(NamedTuple):
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def from_zero(cls, scores: Sequence[float]) -> "Scale":
        """Matthews' coefficient can be negative. A log loss always is, and has no floor."""
        if max(scores) < 0:
            return cls(max(min(scores), _MOST_LOSS * median(scores)), 0.0)
        return cls(min(0.0, *scores), 1.0)

    @classmethod
    def around(cls, scores: Sequence[float]) -> "Scale":
        middle = (min(scores) + max(scores)) / 2
        reach = 0.55 * max(max(scores) - min(scores), _LEAST_SPAN)
        return cls(middle - reach, middle + reach)

    def between(self, start: float, end: float) -> str:
        """As CSS."""
        start, end = max(start, self.low), max(end, self.low)
        span = self.high - self.low
        left, width = (min(start, end) - self.low) / span, abs(end - start) / span
        return f"left:{left:.1%};width:{width:.1%}"
