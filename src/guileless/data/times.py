"""Dates, timestamps and plain numbers as one float per row."""

import math
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from functools import cache
from numbers import Number
from typing import Any

import numpy as np

from guileless.arrays import without_arrow_scalars
from guileless.data.notices import quote
from guileless.data.table import Notify
from guileless.errors import InputError, Notice
from guileless.features.cells import NUMBER, as_list, as_text, whole

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR = 365.25 * 86400
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "nat", "<na>", "none", "null"}
_ORDERS = {"day-first": True, "month-first": False}
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_HAS_YEAR = re.compile(
    r"(?<![\d:+])\d{4}|"
    r"\d[-/. ]?[A-Za-z]{3,9}[-/., ]*\d\d(?![\d:])|[A-Za-z]{3}[-/ ]\d\d?(, |[-/])\d\d"
)
# dateutil reads GMT+1 and CST+0800 as POSIX does, hours behind. Exports mean hours ahead.
_BEFORE_OFFSET = re.compile(
    r"(?<![A-Za-z])(?:(?:GMT|UTC?) ?(?=[+-]\d)|(?![AP]M)[A-Z]{2,5} ?(?=[+-][01]\d:?[0-5]\d(?!\d)))"
)
_ZONE_COMMENT = re.compile(r"(?<=[+-]\d{4}) \([^()]*\)$")
# Such as H6-001-001 and PROJ-17, but not Mar-24 or Q1-2024, which don't sort by time.
_SORTABLE_ID = re.compile(
    r"(?!(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|[a-z]{1,2}\d\d?[-_/](?:19|20)?\d\d$)"
    r"([a-z]+)[-_]?\d[\w./-]{0,40}|\d{4}[-_ ]?[qh]\d",
    re.IGNORECASE | re.ASCII,
)
_ZONE_HOURS = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"CET": 1, "CEST": 2, "BST": 1, "WET": 0, "WEST": 1, "EET": 2, "EEST": 3, "MSK": 3},
    **{"JST": 9, "KST": 9, "HKT": 8, "SGT": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"UTC": 0, "UT": 0, "GMT": 0, "Z": 0},
}


class TimeError(InputError):
    """A cell that can't be a time. `index` is its place among those given."""

    index = 0


def as_times(values: Any, date_format: str | None = None) -> tuple[np.ndarray, bool]:
    """Times as floats, NaN where missing, and whether they are dates (seconds since 1970)."""
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        raise InputError(f"times must have one value for each row, not be {quote(values)}.")
    if getattr(values, "ndim", 1) != 1:
        raise InputError(f"times must be one column, but has the shape {np.shape(values)}.")
    values = without_arrow_scalars(values)
    parser = TimeParser(date_format, lambda: [values], _warn, "Convert the column to dates first.")
    if not hasattr(values, "__len__"):
        values = list(values)
    try:
        return parser.parse(values), bool(parser.are_dates)
    except TimeError as error:
        raise InputError(f"times[{error.index}]: {error}") from None


def _warn(notice: str) -> None:
    warnings.warn(notice, Notice, stacklevel=2)


def look_like_day_counts(times: np.ndarray) -> bool:
    """A spreadsheet counts days from 1900, and shows the count if a date loses its format."""
    known = times[~np.isnan(times)]
    return bool(len(known) and known.min() > 32_000 and known.max() < 55_000)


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
        self,
        date_format: str | None,
        whole_column: Callable[[], Iterable],
        notify: Notify,
        advice: str = "",
    ) -> None:
        self.are_dates: bool | None = None
        self._day_first = _ORDERS.get(date_format or "")
        self._pattern = None if date_format in _ORDERS else date_format
        self._whole_column = whole_column
        self._notify, self._advice = notify, advice
        self._ranks: dict[str, int] = {}
        if self._pattern is not None and "%" not in self._pattern:
            raise InputError(
                "--date-format takes day-first, month-first or a pattern such as %d/%m/%Y, "
                f"not {date_format!r}."
            )

    @property
    def are_ranks(self) -> bool:
        """Whether the times only number this column's own ids, in order."""
        return bool(self._ranks)

    @property
    def date_format(self) -> str | None:
        """The one that was given, or the order of day and month that the dates have settled."""
        order = next((name for name, day in _ORDERS.items() if day == self._day_first), None)
        return self._pattern or order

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
        text = _text(cell)
        if text.lower() in _MISSING:
            return math.nan
        if self.are_dates is None and self._pattern is None and _SORTABLE_ID.fullmatch(text):
            self.are_dates, self._ranks = False, self._rank_ids(text)
        if self._ranks:
            return self._ranks[text]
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

    def _rank_ids(self, example: str) -> dict[str, int]:
        cells = (cell for column in self._whole_column() for cell in _cells(column))
        ids = {text for cell in cells if (text := _text(cell)).lower() not in _MISSING}
        matches = list(map(_SORTABLE_ID.fullmatch, ids))
        # Several long prefixes are months in another language, or projects that run side by side.
        words = {found[1].lower() for found in matches if found and len(found[1] or "") > 2}
        if not all(matches) or len(words) > 1:
            raise self._unreadable(example)
        ordered = sorted(ids, key=_natural_order)
        self._notify(
            f"The times are not dates or numbers, so they are taken in sorted order, from "
            f"{quote(ordered[0])} to {quote(ordered[-1])}."
        )
        return {text: rank for rank, text in enumerate(ordered)}

    def _date(self, text: str) -> datetime:
        with suppress(ValueError, OverflowError, re.error):
            if self._pattern is not None:
                return _by_pattern(text, self._pattern)
            return datetime.fromisoformat(text)
        if self._pattern is not None:
            raise TimeError(f"{quote(text)} doesn't match --date-format {self._pattern!r}.")
        iso = _YEAR_LAST.sub(self._year_first, text, count=1)
        with suppress(ValueError):
            return datetime.fromisoformat(iso)
        if len(iso) < 100 and _HAS_YEAR.search(iso):
            iso = _ZONE_COMMENT.sub("", _BEFORE_OFFSET.sub("", iso))
            try:
                moment = _parser().parse(iso, default=datetime(1970, 1, 1), tzinfos=_zone_offset)
                moment.utcoffset()  # Refuses an offset of more than a day.
                return moment
            except TimeError:
                raise
            except (ValueError, ArithmeticError):
                pass
        raise self._unreadable(text)

    def _unreadable(self, text: str) -> TimeError:
        advice = self._advice or "Describe it with --date-format, such as '%d/%m/%Y %H:%M'."
        return TimeError(f"can't read {quote(text)} as a date or a number. {advice}")

    def _year_first(self, found: re.Match[str]) -> str:
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if len(found[4]) == 2:
            year = _with_century(year)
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


def _text(cell: Any) -> str:
    return as_text(whole(cell)).strip() if isinstance(cell, str | float) else str(cell)


def _natural_order(text: str) -> tuple[list, str]:
    """PROJ-9 comes before PROJ-10."""
    parts = re.split(r"(\d+)", text.lower())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], text


def _with_century(year: int) -> int:
    """The rule of `strptime`."""
    return year + (2000 if year < 69 else 1900)


@cache
def _parser() -> Any:
    from dateutil import parser  # type: ignore[import-untyped]

    class FixedCentury(parser.parserinfo):
        """dateutil's own century for a year such as 70 depends on today's date."""

        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return year if century_specified or year > 99 else _with_century(year)

    return parser.parser(FixedCentury())


def _by_pattern(text: str, pattern: str) -> datetime:
    moment = datetime.strptime(text, pattern)
    # %Z accepts this machine's own zone, and then forgets it.
    if "%Z" in pattern and moment.tzinfo is None:
        for name in re.findall(r"[A-Z]+", text):
            if name in _ZONE_HOURS:
                return moment.replace(tzinfo=timezone(timedelta(hours=_ZONE_HOURS[name])))
    return moment


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is not None or name is None:
        return offset or 0
    if name not in _ZONE_HOURS:
        raise TimeError(
            f"the time zone {quote(name)} is unknown or stands for several. Write an offset such "
            f"as +05:30, or give a --date-format that ends in {name} to take the times as UTC."
        )
    return 3600 * _ZONE_HOURS[name]
