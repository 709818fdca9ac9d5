"""Single values, whatever type their format gave them."""

import json
import re
import unicodedata
from typing import Any

from guileless.data.table import Column

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")


def as_list(column: Column) -> list:
    if isinstance(column, list):
        return column
    return column.to_pylist() if hasattr(column, "to_pylist") else column.tolist()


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


def tidy(value: Any) -> str:
    """A cell without padding, its accents composed."""
    return unicodedata.normalize("NFC", as_text(value)).strip().strip("\ufeff\u200b").strip()


def fold(value: Any) -> str:
    """The form in which names and labels are compared."""
    return " ".join(tidy(value).casefold().split())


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
