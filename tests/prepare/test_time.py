"""Tables in time: hours and zones, groups, and what the forward folds decide. All are synthetic."""

import time

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import wauc
from logs import QUICK, START
from samples import prepared
from wauc.data.table.dates import read_dates
from wauc.data.table.frames import read_frame
from wauc.errors import InputWarning
from wauc.settings.datasets import Dialect

RANDOM = np.random.default_rng(0)
DAYS, RISK, LUCK = np.sort(RANDOM.uniform(0, 200, 3000)), RANDOM.normal(size=3000), RANDOM.random(3000)
EVENTS = pd.DataFrame({"at": (START + pd.to_timedelta(DAYS, "D")).floor("min"), "risk": RISK})


def with_labels(logits, **columns):
    return EVENTS.assign(y=expit(logits) > LUCK, **columns)


def prepare_events(tmp_path, events, **settings):
    events.to_parquet(tmp_path / "a.parquet")
    return prepared(
        tmp_path / "study", {"path": str(tmp_path / "a.parquet"), "label": "y", "time": "at"} | settings, folds=4
    )


AT_NIGHT = with_labels(-3 + 3 * (EVENTS["at"].dt.hour < 5) + 3 * (EVENTS["at"].dt.day_of_week == 6))


@pytest.fixture(scope="module")
def night_model():
    return wauc.compare(AT_NIGHT, "y", "0.7", time="at", **QUICK).model


def test_the_hour_and_the_weekday_are_features(night_model):
    rows = pd.DataFrame({"at": ["2025-03-04 03:00", "2025-03-09 14:00", "2025-03-04 14:00"], "risk": 0})
    assert list(night_model.predict(rows).decision) == [1, 1, 0]
    with pytest.warns(InputWarning, match="at: 3 rows with no such column, so no hour or weekday"):
        assert night_model.predict(rows[["risk"]], explain=2).chance.between(0, 1).all()


def test_a_zone_that_training_lacked_is_read_by_its_own_clock(night_model):
    rows = AT_NIGHT[:50]
    with pytest.warns(InputWarning, match="at: 50 rows with a time zone where training had none"):
        zoned = night_model.predict(rows.assign(at=rows["at"].astype(str) + "+09:00"))
    assert zoned.equals(night_model.predict(rows))


@pytest.mark.parametrize("role", [{"time": "at"}, {}])
def test_days_and_hours_are_local_however_the_times_are_written(role):
    local = AT_NIGHT.assign(at=AT_NIGHT["at"].dt.tz_localize("Etc/GMT+7"))
    model = wauc.compare(local, "y", "0.99", capacity="2 per day", **role, **QUICK).model
    one_day = local[local["at"].dt.day_of_year == 7]
    expected = model.predict(one_day)
    assert expected.decision.sum() == 2
    for times in (one_day["at"].astype(str), one_day["at"].dt.tz_convert("UTC"), one_day["at"].dt.tz_localize(None)):
        pd.testing.assert_frame_equal(model.predict(one_day.assign(at=times)), expected, atol=1e-6)


def instants(cells):
    days = read_dates(read_frame(pd.DataFrame({"at": cells}), Dialect()), "at").instants
    return {str(moment) for moment in pd.to_datetime(days, unit="D").round("s")}


@pytest.mark.parametrize("zone", ["UTC", "EST5EDT", "Asia/Tokyo"])
def test_a_zone_in_words_is_the_same_on_every_machine(zone, monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            clocks = ["12:00:00+03:00", "12:00 GMT+3", "12:00:00 UTC+03:00", "04:00:00 EST", "09:00 UTC", "6:00 PM JST"]
            assert instants([f"2024-06-03 {clock}" for clock in clocks]) == {"2024-06-03 09:00:00"}
    finally:
        time.tzset()


def test_months_are_times(tmp_path):
    assert instants(["2022-09", "Sep-2022", "September 2022", "09/2022", "2022/09", "2022 Sep"]) == {
        "2022-09-01 00:00:00"
    }
    events = with_labels(RISK - 2, at=(START + pd.to_timedelta(3 * DAYS, "D")).strftime("%b-%Y"))
    data = prepare_events(tmp_path, events[::-1], cuts="2025-06")
    assert {*events["at"][::-1].iloc[data.array("test", "rows")]} == {"Jun-2025", "Jul-2025", "Aug-2025"}


@pytest.mark.parametrize("groups", [np.arange(3000) // 7, RANDOM.integers(150, size=3000)], ids=["brief", "lasting"])
def test_with_groups_a_fold_is_later_than_its_training_rows_and_of_other_groups(groups, tmp_path):
    data = prepare_events(tmp_path, with_labels(RISK - 1, case=groups), group="case")
    for fold in range(data.folds):
        trained = data.training("rows", fold)
        for held in (data.validation("rows", fold), data.array("test", "rows")):
            assert DAYS[trained].max() < DAYS[held].min()
            assert not {*groups[trained]} & {*groups[held]}
    assert not {*groups[data.array("val", "rows")]} & {*groups[data.array("test", "rows")]}
    assert len(data.everything("rows")) == 3000


def test_ids_are_warned_of_and_used_only_where_they_last(tmp_path):
    random = np.random.default_rng(1)
    shop, user = (random.integers(size, size=3000) for size in (120, 400))
    # A shop keeps its risk. A user's holds only until the log's middle, and then turns round.
    logits = 3 * (shop % 5 == 0) + 3 * ((user % 4 == 0) == (DAYS < 90)) - 5
    columns = {"shop": [f"s{code}" for code in shop], "who": user, "age": random.normal(200, 40, 3000).round()}
    data = prepare_events(tmp_path, with_labels(logits, **columns))
    assert [warning.split("'")[1] for warning in data.warnings if "--entity" in warning] == ["shop", "who"]
    assert [column.name for column in data.schema.columns] == ["age", "risk", "shop", "at"]
    shuffled = prepare_events(tmp_path, with_labels(logits, **columns), time=None, keep=["shop", "at"])
    assert shuffled.schema.find("who")


def test_a_column_that_grows_with_time_is_used_only_where_it_helps(tmp_path):
    random = np.random.default_rng(2)
    price = DAYS / 30 + random.normal(size=3000)
    bad_spell = DAYS // 25 % 2
    columns = {
        "count": np.arange(3000) + random.random(3000),
        "price": price,
        "signed": START + pd.to_timedelta(DAYS // 1, "D"),
    }
    data = prepare_events(tmp_path, with_labels(2 * np.sin(2 * price) + 2 * bad_spell - 3, **columns))
    assert {column.name: getattr(column, "trend", None) for column in data.schema.columns} == {
        "price": None,
        "risk": None,
        "signed": False,
        "at": False,
    }


def test_recent_rows_count_more_only_where_the_past_misleads(tmp_path):
    steady = prepare_events(tmp_path, with_labels(2 * RISK - 2))
    assert len(steady.everything("rows")) == 3000
    changing = prepare_events(tmp_path, with_labels(3 * RISK * np.cos(DAYS / 55) - 1))
    kept = DAYS[changing.everything("rows")]
    assert any("Recent rows count more" in note for note in changing.notes)
    assert (np.count_nonzero(kept > 190), np.mean(kept < 100) < 0.25) == (np.count_nonzero(DAYS > 190), True)


def test_the_test_rows_have_no_say_in_what_is_used(tmp_path):
    events = with_labels(RISK - 2, user=np.random.default_rng(3).integers(200, size=3000))
    flipped = events.assign(y=events.y ^ (DAYS > 180))
    first, second = (prepare_events(tmp_path, rows, entity="user") for rows in (events, flipped))
    assert (first.schema.columns, first.notes) == (second.schema.columns, second.notes)
