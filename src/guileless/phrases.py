"""Nouns that agree with their number."""

from collections.abc import Sequence


def plural(number: int, noun: str, several: str = "") -> str:
    return noun if number == 1 else several or f"{noun}s"


def counted(number: int, noun: str = "row", several: str = "") -> str:
    return f"{number:,} {plural(number, noun, several)}"


def listing(labels: Sequence[object], most: int = 5) -> str:
    more = f" and {len(labels) - most} more" if len(labels) > most else ""
    return ", ".join(map(repr, labels[:most])) + more
