from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from guileless.data import as_times
from guileless.errors import InputError

DAY = datetime(2024, 3, 25, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        *((text, 0) for text in ("2024-03-25", "2024/3/25", "25/03/2024", "3/25/24", "25.3.2024")),
        *((text, 0) for text in ("25 March 2024", "Mar 25, 2024", "25-Mar-24", " 2024.03.25 ")),
        ("2024-03", -24 * 24),
        ("2024-03-25T14:00:00Z", 14),
        ("2024-03-25 14:00:00+02:00", 12),
        ("3/25/2024 2:30 PM", 14.5),
        ("Mon, 25 Mar 2024 14:00:00 -0500", 19),
        ("Mon Mar 25 14:00:00 PDT 2024", 21),
    ],
)
def test_spellings(text, hours):
    times, are_dates = as_times([text])
    assert (times.tolist(), are_dates) == ([DAY + 3600 * hours], True)


@pytest.mark.parametrize(
    "values",
    [
        [date(2024, 3, 25), None],
        ["2024-03-25", "N/A"],
        np.array(["2024-03-25", "NaT"], "M8[D]"),
        [np.datetime64("2024-03-25"), np.datetime64("NaT", "D")],
        pd.Series(pd.to_datetime(["2024-03-25", None]), index=[5, 9]),
        pd.Series(pd.to_datetime(["2024-03-25", None], utc=True)).dt.tz_convert("Asia/Tokyo"),
        pd.Series(["2024-03-25", None], dtype="string"),
        pl.Series([date(2024, 3, 25), None]),
        pa.chunked_array([[datetime(2024, 3, 25), None]]),
        pa.array(["2024-03-25", None]).dictionary_encode(),
    ],
)
def test_containers_of_dates(values):
    times, are_dates = as_times(values)
    np.testing.assert_array_equal(times, [DAY, np.nan])
    assert are_dates


@pytest.mark.parametrize(
    "values",
    [
        [3, None],
        ["3", ""],
        (Decimal(3), float("nan")),
        np.array([3, np.inf]),
        pd.Series([3, None], dtype="Int64"),
        pl.Series([3, None]),
        pa.array([3, None]),
    ],
)
def test_containers_of_numbers(values):
    times, are_dates = as_times(values)
    np.testing.assert_array_equal(times, [3, np.nan])
    assert not are_dates


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/02/2024"], "day from the month"),
        (["25/03/2024", "03/26/2024"], r"times\[1\].*day first"),
        (["2024-03-25", 5], "mix dates and plain numbers"),
        (["12:30"], "can't read"),
        (["March 5"], "can't read"),
        (["2024-02-30"], "can't read"),
        (["2024-25-03"], "can't read"),
        ("2024-03-25", "one value for each row"),
        (np.zeros((2, 2)), "one column"),
    ],
)
def test_refusals(values, message):
    with pytest.raises(InputError, match=message):
        as_times(values)


def test_unclear_day_and_month_need_the_flag(load):
    content = "text,label,day\nrain,a,02/01/1970\n"
    with pytest.raises(InputError, match=r"line 2, column 'day'.*--date-format day-first"):
        load("a.csv", content, time="day")
    for date_format, days in [("day-first", 1), ("month-first", 31), ("%m/%d/%Y", 31)]:
        assert load("a.csv", content, time="day", date_format=date_format).times == [days * 86400]


def test_a_later_batch_settles_day_and_month(load, small_batches):
    rows = "".join(f"rain,a,{day:02}/01/1970\n" for day in (2, 3, 4, 13))
    found = load("a.csv", "text,label,day\n" + rows, time="day")
    assert found.times == [86400 * days for days in (1, 2, 3, 12)]
    assert found.dataset.times_are_dates


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024/03/25 2:30:05 PM GMT+1", "2024-03-25 13:30:05"),
        ("2024/03/25 2:30:05 PM UTC-05:30", "2024-03-25 20:00:05"),
        ("Mon Mar 25 2024 14:30:05 GMT+0100 (Central European Time)", "2024-03-25 13:30:05"),
        ("2024-03-25 14:30 JST", "2024-03-25 05:30"),
        ("2024-03-25 14:30 UTC", "2024-03-25 14:30"),
        ("Mon, 25 Mar 2024 14:30:00 GMT", "2024-03-25 14:30"),
        ("22/Aug/19 5:18 PM", "2019-08-22 17:18"),
        ("22AUG19", "2019-08-22"),
        ("25-Mar-70", "1970-03-25"),
        ("25/03/70", "1970-03-25"),
        ("25-Mar-68", "2068-03-25"),
        ("25/03/68", "2068-03-25"),
    ],
)
def test_zones_and_centuries(text, expected):
    assert (
        as_times([text])[0][0]
        == datetime.fromisoformat(expected + " 00:00" * (":" not in expected) + "Z").timestamp()
    )


def test_an_unclear_zone_is_refused_with_a_way_out():
    with pytest.raises(InputError, match=r"'IST'.*--date-format"):
        as_times(["2024-03-25 00:00 IST"])
    assert as_times(["2024-03-25 00:00 IST"], "%Y-%m-%d %H:%M IST")[0][0] == DAY


@pytest.mark.parametrize(
    "ordered",
    [
        ["H5-120-009", "H6-001-001", "H6-001-002"],
        ["BUG-9", "BUG-10", "BUG-2019"],
        ["2023Q4", "2024Q1", "2024Q2"],
    ],
)
def test_sortable_ids_give_an_order(load, small_batches, ordered):
    rows = "".join(f"rain,a,{ordered[i] if i >= 0 else ''}\n" for i in (2, -1, 0, 1))
    found = load("a.csv", "text,label,key\n" + rows, time="key")
    np.testing.assert_array_equal(found.times, [2, np.nan, 0, 1])
    assert "sorted order" in found.said
    assert not found.dataset.times_are_dates


@pytest.mark.parametrize(
    "values", [["Q4-2023", "Q1-2024"], ["Okt-23", "Dez-23"], ["BUG-1", "soon"], ["WEB-1", "APP-2"]]
)
def test_names_that_do_not_sort_by_time_are_refused(values):
    with pytest.raises(InputError, match="can't read"):
        as_times(values)


def test_dates_that_lost_their_format_are_reported(load):
    found = load("a.csv", "text,label,day\nrain,a,45352\n", time="day")
    assert (found.times, "as plain numbers" in found.said) == ([45352], True)
