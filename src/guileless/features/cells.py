"""Single values, whatever type their format gave them."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

SHEET_CELL_UNITS = 32_767  # of UTF-16
NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_MANY_MARKS = re.compile(r"[^\w\x00-\u02ff]{32,}")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")


def as_list(column: Any) -> list:
    if isinstance(column, list):
        return column
    if not hasattr(column, "to_pylist"):
        return column.tolist()
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):  # Python's dates hold no nanoseconds and no year 10000.
        return column.cast("string").to_pylist()


def as_text(value: Any) -> str:
    """A cell as it would be written in a CSV file. A missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def compose(text: str) -> str:
    """NFC. `unicodedata` orders a run of marks in quadratic time, so long runs are sorted first."""
    if len(text) > 500:
        if unicodedata.is_normalized("NFC", text):
            return text
        text = _MANY_MARKS.sub(_in_canonical_order, text)
    return unicodedata.normalize("NFC", text)


def _in_canonical_order(found: re.Match[str]) -> str:
    parts = "".join(unicodedata.normalize("NFD", character) for character in found[0])
    runs = groupby(parts, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)


def storable(text: str) -> str:
    """UTF-8 can't hold half of a surrogate pair, as in an emoji that was cut in two."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def cut_for_sheet(text: str) -> str:
    """As much of it as a workbook's cell holds."""
    if 2 * len(text) <= SHEET_CELL_UNITS:
        return text
    units = text.encode("utf-16-le", "surrogatepass")
    if len(units) <= 2 * SHEET_CELL_UNITS:
        return text
    # Composed first, as a model reads it, so that the copy can be recognised when it comes back.
    units = compose(text).encode("utf-16-le", "surrogatepass")
    return units[: 2 * SHEET_CELL_UNITS].decode("utf-16-le", "ignore")


def tidy(value: Any) -> str:
    """A cell without padding, its accents composed."""
    return compose(as_text(value)).strip().strip("\ufeff\u200b").strip()


def canonical(value: Any) -> str:
    """The form in which names and labels are compared."""
    return " ".join(tidy(value).casefold().split())


def in_order_of(names: Sequence[str], given: Iterable[str]) -> list[str]:
    """As many names, each where `names` has it in any case. The rest fill the gaps in order."""
    rest = list(given)
    own = [next((each for each in rest if canonical(each) == canonical(n)), None) for n in names]
    others = (each for each in rest if each not in own)
    return [next(others, "") if each is None else each for each in own]


def field_value(value: Any) -> str:
    """One spelling for a value, whether its format stored it as text, a number or a boolean."""
    text = tidy(whole(value))
    if _DECIMAL.fullmatch(text):
        return text.rstrip("0").removesuffix(".")
    return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text


def whole(value: Any) -> Any:
    """Spreadsheets, and data frames with gaps, store whole numbers as floats."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if is_whole else value
