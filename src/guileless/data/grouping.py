"""Rows in groups by the values of a column or, where those are dates, by period."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ids
from guileless.data.table import Notify
from guileless.data.times import TimeError, TimeParser
from guileless.errors import InputError
from guileless.limits import MAX_GROUPS

PERIODS = ("day", "week", "month", "quarter", "year")
_MISSING = "(none)"
_EASILY_READ = 36  # groups


class Grouping(NamedTuple):
    """The groups of a survey, and each row's place among them."""

    title: str
    names: list[str]
    codes: Ids  # for each row
    timeline: int  # so many of the first names follow one another, as dates and numbers do


def split_period(by: str) -> tuple[str, str | None]:
    """The column and the period of a name such as opened:month."""
    column, _, period = by.rpartition(":")
    return (column, period) if column and period in PERIODS else (by, None)


def group_rows(
    title: str,
    cells: Sequence[str | None],
    period: str | None,
    date_format: str | None,
    notify: Notify,
) -> Grouping:
    """Many different dates are put into the shortest periods that are few enough to read."""
    code: dict[str, int] = {}
    codes = np.fromiter((code.setdefault(cell or "", len(code)) for cell in cells), np.int32)
    values, times = list(code), np.full(len(code), np.nan)
    parser = TimeParser(date_format, lambda: [values], lambda notice: None)
    must_be_dates = period is not None or date_format is not None or len(values) > MAX_GROUPS
    try:
        with suppress(*[] if must_be_dates else [TimeError]):
            times = parser.parse(values)
    except TimeError as error:
        if period is None and date_format is None and error.index == 0:
            raise _too_many(title, len(values)) from None
        raise InputError(f"Can't group {title!r} by period: {error}") from None
    if period is not None and not parser.are_dates:
        raise InputError(f"Can't group {title!r} by {period}: its values are not dates.")

    dated = np.flatnonzero(~np.isnan(times))
    if parser.are_dates and len(dated) and (period or len(dated) > _EASILY_READ):
        if period is None:
            few = (p for p in PERIODS if len(set(_periods(times[dated], p))) <= _EASILY_READ)
            period = next(few, "year")
            notify(f"Grouped by {period}. For another period, write {title}:week or the like.")
        values = [""] * len(values)
        for place, name in zip(dated.tolist(), _periods(times[dated], period), strict=True):
            values[place] = name
        title = f"{period} of {title}"
    when = np.nan_to_num(times, nan=np.inf).tolist()
    values = [value.removesuffix("T00:00:00") for value in values]
    # By time, then those without one in alphabetical order, then the empty.
    order = sorted(range(len(values)), key=lambda i: (when[i], not values[i], values[i]))
    names = list(dict.fromkeys(values[i] or _MISSING for i in order))
    if len(names) > MAX_GROUPS:
        raise _too_many(title, len(names))
    number = {name: place for place, name in enumerate(names)}
    renumbered = np.array([number[value or _MISSING] for value in values], np.int32)
    return Grouping(title, names, renumbered[codes], len(set(renumbered[dated].tolist())))


def _periods(seconds: Floats, period: str) -> list[str]:
    """In UTC. A week is named by its Monday."""
    days = (seconds // 86400).astype(np.int64)
    if period == "week":
        days -= (days + 3) % 7  # day 0 was a Thursday
    unit = {"day": "D", "week": "D", "year": "Y"}.get(period, "M")
    names: list[str] = days.astype("M8[D]").astype(f"M8[{unit}]").astype(str).tolist()
    if period == "quarter":
        return [f"{name[:-3]}-Q{(int(name[-2:]) + 2) // 3}" for name in names]
    return names


def _too_many(title: str, groups: int) -> InputError:
    return InputError(
        f"{title!r} would make {groups:,} groups; the limit is {MAX_GROUPS:,}. Choose a column "
        "with fewer values or, for dates, a longer period."
    )
