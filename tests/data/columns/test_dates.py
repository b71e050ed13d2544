"""Dates in every spelling, and numbers that are dates or only look so. The cells are synthetic."""

import numpy as np
import pandas as pd
import pytest

from wauc.data.columns import KINDS, Clock, Date
from wauc.data.history.delay import Delay
from wauc.data.history.ripeness import read_moments
from wauc.data.table.frames import read_frame
from wauc.data.table.queues import queue_keys
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

DAYS = pd.date_range("2024-11-01", "2025-06-10")
HOURS = pd.date_range("2025-05-28", periods=200, freq="h")
MINUTES = pd.date_range("2025-05-31 22:00", periods=200, freq="7min")
MONTHS = pd.date_range("2023-01-01", periods=30, freq="MS")
WEEKS = pd.date_range("2024-01-01", periods=70, freq="W-MON")
RANDOM = np.random.default_rng(0)


def sheet_of(cells, name="a", **dialect):
    return read_frame(pd.DataFrame({name: cells}), Dialect(**dialect))


def learnt(cells, name="a", **dialect):
    sheet = sheet_of(cells, name, **dialect)
    return next(kind for kind in KINDS if kind.recognises(sheet, name)).learn(sheet, name, [])


def days(moments):
    return pytest.approx(list((pd.to_datetime(moments) - pd.Timestamp("1970")) / pd.Timedelta(days=1)), abs=1e-8, rel=0)


@pytest.mark.parametrize(
    ("moments", "pattern", "name"),
    [
        (DAYS, "%Y%m%d", "a"),
        (HOURS, "%Y%m%d%H", "a"),
        (MINUTES, "%Y%m%d%H%M", "a"),
        (MINUTES, "%Y%m%d%H%M%S", "a"),
        (MONTHS, "%Y%m", "a"),
        (DAYS, "%d%m%Y", "a"),
        (DAYS, "%m%d%Y", "a"),
        (DAYS, "%Y%m%d", "date_id"),
        (DAYS, "%y%m%d", "due date"),
        (DAYS, "%d%m%y", "due date"),
        (DAYS, "%Y%j", "day"),
        (MONTHS, "%m%Y", "period"),
        (WEEKS, "%G%V", "week"),
    ],
)
def test_packed_dates_are_dates_in_every_type_and_in_a_single_row(moments, pattern, name):
    text = pd.Series(moments.strftime(pattern))
    for cells in (text, text.astype(int), text.astype(float), text.astype(float).astype(str)):
        column, values = learnt(cells, name)
        assert (column.kind, list(values)) == ("date", days(moments))
        assert list(column.read(sheet_of(cells[2:3], name))[0]) == days(moments[2:3])
    clock, values = Clock.learn(sheet_of(text.astype(int)), "a", [])
    assert list(values) == days(moments)
    assert list(clock.read(sheet_of(moments[:1].astype(str)))[0]) == days(moments[:1])


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (1_748_736_000 + 3600 * np.arange(200), "time"),
        (2_025_060_113 + 3607 * np.arange(200), "time"),
        (np.arange(1, 400), "day"),
        (np.arange(20_100, 20_400), "date"),
        (np.arange(200_001, 200_040), "day"),
        (np.arange(2_000_001, 2_000_300), "day"),
        (np.arange(20_250_001, 20_251_300), "a"),
        (np.arange(45_000, 45_300), "step"),
        (RANDOM.integers(190_000, 210_000, 300), "price"),
        (RANDOM.integers(30_000, 60_000, 300), "a"),
    ],
)
def test_other_numbers_stay_numbers(cells, name):
    assert not Date.recognises(sheet_of(cells, name), name)
    assert Clock.learn(sheet_of(cells, name), name, [])[0].is_number


def test_codes_that_would_pass_for_dates_are_none():
    assert not Date.recognises(sheet_of(HOURS.strftime("%Y%m%d%H"), "order_id"), "order_id")
    assert learnt([10203, 10204, 20101, 30512] * 9)[0].kind == "number"
    assert learnt([201001, 201002, 201005] * 9)[0].kind == "number"
    assert learnt([12000, 22000, 32000] * 9, "fee per month")[0].kind == "number"


def test_zeros_and_declared_codes_are_blank_and_a_faulty_date_is_refused():
    cells = [*DAYS.strftime("%Y%m%d").astype(int), 0, 99999999, np.nan, -1]
    assert np.isnan(learnt(cells, missing=["-1"])[1]).tolist() == [False] * len(DAYS) + [True] * 4
    with pytest.raises(InputError, match=r"'20250231' is not a date \(YYYYMMDD\)"):
        learnt([*DAYS.strftime("%Y%m%d"), "20250231"])
    with pytest.raises(InputError, match="float32 has rounded"):
        Date("a", None, [], layout="YYYYMMDD").read(sheet_of(np.float32([20250529])))
    values, problems = Date("a", None, [], layout="YYYYMMDDhhmmss").read(sheet_of([2025063213]))
    assert np.isnan(values[0])
    assert problems["with no readable date, taken as blank"][0]


def test_digits_that_fit_two_layouts_are_refused_until_that_is_settled():
    cells = MONTHS.strftime("%d%m%Y")
    with pytest.raises(InputError, match=r"could be DDMMYYYY or MMDDYYYY. Set `day_first`"):
        learnt(cells)
    assert list(learnt(cells, day_first=True)[1]) == days(MONTHS)
    with pytest.raises(InputError, match="could be YYMMDD or DDMMYY"):
        Clock.learn(sheet_of(MONTHS.strftime("%y%m%d")), "a", [])


def test_serial_days_are_dates_under_the_name_of_one_and_as_the_time():
    serials = (DAYS - pd.Timestamp("1899-12-30")).days
    assert list(learnt(serials, "signup_date")[1]) == days(DAYS)
    assert list(Clock.learn(sheet_of(serials + 0.5), "a", [])[1]) == days(DAYS + pd.Timedelta(hours=12))


def test_delays_moments_and_queues_go_by_the_calendar():
    by_day, _ = Clock.learn(sheet_of(DAYS.strftime("%d%m%Y")), "a", [])
    assert by_day.length("7") == by_day.length("7d")
    assert list(read_moments(by_day, ["01062025", "20250601", "2025-06-01"], "cut", Dialect()).times) == days(
        ["2025-06-01"] * 3
    )
    assert list(queue_keys(sheet_of([2011970]), "a", True, [], by_day.layout)) == ["day 1"]
    by_month, _ = Clock.learn(sheet_of(MONTHS.strftime("%Y%m")), "a", [])
    assert Delay.parse(by_month, "3").months == 3
    by_hour, _ = Clock.learn(sheet_of(HOURS.strftime("%Y%m%d%H")), "a", [])
    with pytest.raises(InputError, match="needs a unit"):
        by_hour.length("7")


def test_a_column_of_written_dates_tells_packed_ones_from_unix_time():
    column = Date("a", None, [])
    assert list(column.read(sheet_of([20250531, 2025060113]))[0]) == days(["2025-05-31 00:00", "2025-06-01 13:00"])
    unix = [2025060113, 2025069999]
    assert list(column.read(sheet_of(unix))[0]) == days(pd.to_datetime(unix, unit="s"))


def test_one_column_may_mix_spellings_zones_and_centuries():
    expected = {
        "03/04/41 2:57 PM": "1941-04-03 14:57",
        "25-SEP-39": "2039-09-25 00:00",
        "2024-03-04": "2024-03-04 00:00",
        "20240304T145700Z": "2024-03-04 14:57",
        "Mon, 4 Mar 2024 14:57:00 -0330": "2024-03-04 18:27",
        "2024-03-04 14:57:00.000000001 +0200 CEST": "2024-03-04 12:57",
        "9999-12-31": "9999-12-31 00:00",
    }
    column = Date("a", True, [-3.5, 0, 2])
    times, _ = column.times(sheet_of(list(expected)))
    is_zoned = np.array([0, 0, 0, 1, 1, 1, 0], bool)
    assert list(np.where(is_zoned, times.instants, times.clock)) == days(list(expected.values()))
    assert column.times(sheet_of(["today", "March", "2024-25-03", "2024-03-04 10:00 +99:00"]))[0].unreadable.all()
