"""How the templates spell numbers, labels and words."""

import re
from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from guileless.features.characters import KIND_OF, Kind
from guileless.phrases import counted
from guileless.printable import printable

_LONGEST_NAME = 80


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
