"""Dates, timestamps and plain numbers as one float per row."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from numbers import Number
from typing import Any

import numpy as np

from guileless.data.cells import NUMBER, as_list, as_text, whole
from guileless.data.notices import quote
from guileless.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR = 365.25 * 86400
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "nat", "<na>", "none", "null"}
_ORDERS = {"day-first": True, "month-first": False}
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_HAS_YEAR = re.compile(r"(?<![\d:+])\d{4}|\d[- ][A-Za-z]{3,}[- ]\d\d|[A-Za-z]{3} \d\d?, \d\d")
_ZONE_HOURS = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"CET": 1, "CEST": 2, "BST": 1},
}


class TimeError(InputError):
    index = 0


def as_times(values: Any, date_format: str | None = None) -> tuple[np.ndarray, bool]:
    """Times as floats, NaN where missing, and whether they are dates (seconds since 1970)."""
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        raise InputError(f"times must have one value for each row, not be {quote(values)}.")
    if getattr(values, "ndim", 1) != 1:
        raise InputError(f"times must be one column, but has the shape {np.shape(values)}.")
    parser = TimeParser(date_format, lambda: [values], "Convert the column to dates first.")
    if not hasattr(values, "__len__"):
        values = list(values)
    try:
        return parser.parse(values), bool(parser.are_dates)
    except TimeError as error:
        raise InputError(f"times[{error.index}]: {error}") from None


def outliers(times: np.ndarray) -> np.ndarray:
    """Indices of dates that lie years away from the bulk."""
    known = times[~np.isnan(times)]
    if len(known) < 5:
        return np.empty(0, int)
    margin = max(len(known) // 10, 1)
    low, high = np.sort(known)[[margin, -margin - 1]]
    reach = max(3 * (high - low), 2 * _YEAR)
    return np.flatnonzero((times < low - reach) | (times > high + reach))


class TimeParser:
    """Parses a column piece by piece. `whole_column` is consulted to tell day from month."""

    def __init__(
        self, date_format: str | None, whole_column: Callable[[], Iterable], advice: str = ""
    ) -> None:
        self.are_dates: bool | None = None
        self._day_first = _ORDERS.get(date_format or "")
        self._pattern = None if date_format in _ORDERS else date_format
        self._whole_column = whole_column
        self._advice = advice
        if self._pattern is not None and "%" not in self._pattern:
            raise InputError(
                "--date-format takes day-first, month-first or a pattern such as %d/%m/%Y, "
                f"not {date_format!r}."
            )

    def parse(self, column: Any) -> np.ndarray:
        cells = _cells(column)
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind == "M":
                self.are_dates = True
                return (cells.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
            if cells.dtype.kind in "iuf" and self._pattern is None:
                return np.where(np.isfinite(cells), cells, np.nan).astype(np.float64)
            cells = cells.tolist()
        times = np.empty(len(cells))
        parsed: dict[str, float] = {}
        try:
            for index, cell in enumerate(cells):
                if not isinstance(cell, str):
                    times[index] = self._time(cell)
                elif cell in parsed:
                    times[index] = parsed[cell]
                else:
                    times[index] = parsed[cell] = self._time(cell)
        except TimeError as error:
            error.index = index
            raise
        return times

    def _time(self, cell: Any) -> float:
        text = as_text(whole(cell)).strip() if isinstance(cell, str | float) else str(cell)
        if text.lower() in _MISSING:
            return math.nan
        is_number = isinstance(cell, Number) or NUMBER.fullmatch(text)
        is_date = self._pattern is not None or not is_number
        if self.are_dates is None:
            self.are_dates = is_date
        elif self.are_dates != is_date:
            raise TimeError(f"the times mix dates and plain numbers, as with {quote(text)}.")
        if not is_date:
            number = float(cell if isinstance(cell, bool) else text)
            return number if math.isfinite(number) else math.nan
        moment = datetime.fromisoformat(text) if isinstance(cell, date) else self._date(text)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()

    def _date(self, text: str) -> datetime:
        with suppress(ValueError, OverflowError, re.error):
            if self._pattern is not None:
                return datetime.strptime(text, self._pattern)
            return datetime.fromisoformat(text)
        if self._pattern is not None:
            raise TimeError(f"{quote(text)} doesn't match --date-format {self._pattern!r}.")
        iso = _YEAR_LAST.sub(self._year_first, text, count=1)
        with suppress(ValueError):
            return datetime.fromisoformat(iso)
        if _HAS_YEAR.search(iso) and len(iso) < 100:
            from dateutil import parser  # type: ignore[import-untyped]

            with suppress(ValueError, ArithmeticError):
                moment = parser.parse(iso, default=datetime(1970, 1, 1), tzinfos=_zone_offset)
                moment.utcoffset()  # Refuses an offset of more than a day.
                return moment
        advice = self._advice or "Describe it with --date-format, such as '%d/%m/%Y %H:%M'."
        raise TimeError(f"can't read {quote(text)} as a date or a number. {advice}")

    def _year_first(self, found: re.Match[str]) -> str:
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if len(found[4]) == 2:
            year += 2000 if year < 69 else 1900
        if self._day_first is None and first != second:
            self._day_first = self._find_order(found[0])
        day, month = (first, second) if self._day_first else (second, first)
        if month > 12:
            order = "day" if self._day_first else "month"
            raise TimeError(
                f"{quote(found[0])} is not a date with the {order} first, as others are."
            )
        return f"{year:04}-{month:02}-{day:02}"

    def _find_order(self, example: str) -> bool:
        for column in self._whole_column():
            for cell in _cells(column):
                found = _YEAR_LAST.search(cell) if isinstance(cell, str) else None
                if found and (int(found[1]) > 12) != (int(found[3]) > 12):
                    return int(found[1]) > 12
        advice = self._advice or "Add --date-format day-first or --date-format month-first."
        raise TimeError(f"can't tell the day from the month in {quote(example)}. {advice}")


def _cells(column: Any) -> np.ndarray | list:
    if isinstance(column, list):
        return column
    if str(getattr(column, "type", "")).startswith("dictionary"):
        return as_list(column)  # Arrow would fill the gaps with other values.
    return np.asarray(column) if hasattr(column, "__array__") else list(column)


def _zone_offset(name: str | None, offset: int | None) -> int:
    return offset if offset is not None else 3600 * _ZONE_HOURS.get(name or "", 0)
