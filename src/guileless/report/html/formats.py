"""How the templates spell numbers, labels and words, and where they put a bar."""

import re
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple

from markupsafe import Markup

from guileless.features.characters import KIND_OF, Kind
from guileless.phrases import counted, printable

_LONGEST_NAME = 80
_LEAST_SPAN = 0.05  # or a step of 0.001 would fill the chart
_MOST_LOSS = 2.5  # times the usual one; a bar that goes further is cut short


def encodable(value: Any) -> Any:
    """A lone surrogate, as from an undecodable file name, would stop the page being saved."""
    if not isinstance(value, str):
        return value
    return type(value)(value.encode("utf-8", "backslashreplace").decode())


def name(value: Any) -> Markup:
    """A label or word, isolated so that right-to-left text can't reorder its neighbours."""
    if isinstance(value, list):  # a row's several labels
        return Markup(", ").join(map(name, value)) or Markup("nothing")
    text = printable(str(value))
    if len(text) <= _LONGEST_NAME:
        breakable = Markup("_<wbr>").join(text.split("_"))
        return Markup("<bdi>{}</bdi>").format(breakable)
    # Long labels often share their start, as paths in a taxonomy do, so keep both ends.
    half = _LONGEST_NAME // 2
    return Markup('<bdi title="{}">{}…{}</bdi>').format(text, text[:half], text[-half:])


def word(ngram: str) -> Markup:
    """An n-gram as it is written: with no spaces between Chinese or Thai characters."""

    def gap(space: re.Match[str]) -> str:
        neighbours = ngram[space.start() - 1] + ngram[space.end()]
        return "" if all(map(_is_unspaced, neighbours)) else " "

    return name(re.sub("(?<=.) (?=.)", gap, ngram))


def _is_unspaced(character: str) -> bool:
    return character.isalpha() and KIND_OF["words"](character) == Kind.SINGLE


def score(value: float, digits: int = 3) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


def change(value: float) -> str:
    return f"{value:+z.3f}".replace("-", "−")


def percent(share: float, digits: int = 0) -> str:
    """Never rounds some to none, or nearly all to all."""
    step = 0.01 / 10**digits
    if 0 < share <= step / 2:
        return f"<{step:.{digits}%}"
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{digits}%}"
    return f"{share:.{digits}%}"


def count(number: int, noun: str = "", several: str = "") -> str:
    return counted(number, noun, several) if noun else f"{number:,}"


def cell(value: Any) -> str:
    """Any value of a curve's table."""
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1 else f"{value:.15g}"
    return re.sub(r"(?<=\d)T(?=\d)", " ", str(value))  # a space between a date and its time


def capital(text: str) -> str:
    """Unlike `str.capitalize`, leaves the F of macro-F1 alone."""
    return text[:1].upper() + text[1:]


FILTERS: dict[str, Callable[..., str]] = {
    "capital": capital,
    "cell": cell,
    "change": change,
    "count": count,
    "name": name,
    "percent": percent,
    "score": score,
    "word": word,
}


class Scale(NamedTuple):
    """The values at the left and right ends of a cell with a bar in it."""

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
