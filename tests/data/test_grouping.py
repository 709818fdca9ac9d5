from datetime import date, timedelta

import pytest

from guileless.data.grouping import group_rows
from guileless.errors import InputError

DAYS = [date(2023, 12, 1) + timedelta(days=n) for n in range(400)]


def named(cells, period=None):
    grouping = group_rows("when", cells, period, None, lambda notice: None)
    return grouping, [grouping.names[code] for code in grouping.codes]


@pytest.mark.parametrize(
    ("period", "name"),
    [
        ("day", str),
        ("week", lambda day: str(day - timedelta(days=day.weekday()))),
        ("month", lambda day: f"{day:%Y-%m}"),
        (None, lambda day: f"{day:%Y-%m}"),
        ("quarter", lambda day: f"{day.year}-Q{(day.month + 2) // 3}"),
        ("year", lambda day: str(day.year)),
    ],
)
def test_dates_fall_into_the_calendars_periods(period, name):
    grouping, names = named([f"{day:%d/%m/%Y} 23:59" for day in DAYS[::-1]] + [None], period)
    assert names == [*map(name, DAYS[::-1]), "(none)"]
    assert grouping.names == [*dict.fromkeys(map(name, DAYS)), "(none)"]
    assert grouping.timeline == len(grouping.names) - 1


@pytest.mark.parametrize(
    ("cells", "order", "timeline"),
    [
        (["10", "9", "", "9"], ["9", "10", "(none)"], 2),
        (["web", "", "mail"], ["mail", "web", "(none)"], 0),
        (["Mar 2024", "Feb 2024"], ["Feb 2024", "Mar 2024"], 2),
        (["2024-01-01", "soon"], ["2024-01-01", "soon"], 0),
    ],
)
def test_a_few_values_stay_as_they_are(cells, order, timeline):
    grouping, names = named(cells)
    assert (grouping.names, grouping.timeline) == (order, timeline)
    assert names == [cell or "(none)" for cell in cells]


@pytest.mark.parametrize(
    ("cells", "period", "message"),
    [
        ([f"ticket number {n}" for n in range(1001)], None, "1,001 groups"),
        (list(map(str, range(1001))), None, "1,001 groups"),
        (["1", "2"], "month", "not dates"),
        (["2024-01-01", "soon"], "month", "'soon'"),
    ],
)
def test_refusals(cells, period, message):
    with pytest.raises(InputError, match=message):
        named(cells, period)
