"""Cells that hold lists and objects, even where a CSV file can only spell them out."""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

from guileless.features.cells import canonical

_QUOTED = re.compile(r""" "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' """, re.VERBOSE)
# NumPy puts no commas between the items, where Python would join such strings into one.
_STRINGS = re.compile(rf"\[\s*(?:(?:{_QUOTED.pattern})[\s,]*)*+\]", re.VERBOSE)
_NUMBERS = re.compile(r"\[[\s,]*+(?:(?:[0-9]++(?:\.0*+)?|True|False|true|false)[\s,]*+)++\]")
_OF_STRINGS = re.compile(r"""[\[{(]\s*[\[{]?\s*["']""")
_LONGEST_LITERAL = 100_000


def as_plain(cell: Any) -> Any:
    """Any kind of sequence as a list, and any kind of mapping as a dict."""
    if isinstance(cell, Mapping):
        return dict(cell)
    if getattr(cell, "ndim", 0) == 1:
        cell = cell.tolist()
    if not isinstance(cell, list | tuple | Set):
        return cell
    # Arrow and pandas give a map as its (key, value) pairs.
    are_pairs = all(type(item) is tuple and len(item) == 2 for item in cell)
    return dict(cell) if cell and are_pairs and isinstance(cell, list) else list(cell)


def unspelled(cell: Any) -> Any:
    """The list or object that a text spells as JSON, Python or NumPy would. Any other cell stays.

    Bare numbers stay text, as they do in a CSV file's other cells.
    """
    if not isinstance(cell, str):
        return as_plain(cell)
    if not (bare := cell.strip()).startswith(("[", "{", "(")):
        return cell
    if _STRINGS.fullmatch(bare):
        return [_literal(each) or each[1:-1] for each in _QUOTED.findall(bare)]
    if _NUMBERS.fullmatch(bare):
        return re.findall(r"(\w+)(?:\.0*)?", bare)
    value = _literal(bare) if bare == "{}" or _OF_STRINGS.match(bare) else None
    return as_plain(value) if isinstance(value, list | dict | tuple | set) else cell


def _literal(spelled: str) -> Any:
    """None if it is neither JSON nor Python."""
    with suppress(ValueError, RecursionError):
        return json.loads(spelled)
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),  # of a backslash that escapes nothing
    ):
        return ast.literal_eval(spelled) if len(spelled) <= _LONGEST_LITERAL else None
    return None


def follow(cell: Any, keys: Sequence[str]) -> Any:
    """The value under these keys, or None. Through a list, it is a list of its items' values."""
    if not keys:
        return cell
    cell, (key, *rest) = unspelled(cell), keys
    if isinstance(cell, dict):
        own = key if key in cell else next((k for k in cell if canonical(k) == canonical(key)), key)
        return follow(cell.get(own), rest)
    if not isinstance(cell, list):
        return None
    found = (follow(item, keys) for item in cell if not isinstance(item, str))
    values = (each if isinstance(each, list) else [each] for each in found)
    return [value for each in values for value in each if value is not None]
