"""Pieces of messages: nouns that agree with their number, lists, and text made safe to print."""

import re
from collections.abc import Sequence

# Control characters, direction overrides, and halves of characters that no encoding can write.
_UNSAFE = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_IN_LINES = re.compile(f"[{_UNSAFE}]|\r(?!\n)")
_IN_ONE_LINE = re.compile(f"[{_UNSAFE}\t\r\n]")


def plural(number: int, noun: str, several: str = "") -> str:
    return noun if number == 1 else several or f"{noun}s"


def counted(number: int, noun: str = "row", several: str = "") -> str:
    return f"{number:,} {plural(number, noun, several)}"


def agreeing(number: int, one: str, several: str) -> str:
    """For a phrase whose verb changes too. The number goes where it has {}."""
    return (one if number == 1 else several).format(f"{number:,}")


def listing(labels: Sequence[object], most: int = 5) -> str:
    more = f" and {len(labels) - most} more" if len(labels) > most else ""
    return ", ".join(map(repr, labels[:most])) + more


def printable(text: str, *, keep_lines: bool = False) -> str:
    pattern = _IN_LINES if keep_lines else _IN_ONE_LINE
    return pattern.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
