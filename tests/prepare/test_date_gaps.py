"""The days between a row's dates, as features. All rows are synthetic."""

import numpy as np
import pandas as pd
import pytest

import wauc
from logs import QUICK, START
from samples import prepared
from wauc.data.dataset import SPLITS
from wauc.errors import InputError, InputWarning

SIZE = 1500
RANDOM = np.random.default_rng(0)
WAIT = RANDOM.integers(40, size=SIZE)
VISIT = pd.Series(START + pd.to_timedelta(np.arange(SIZE) // 5, "D"))
VISITS = pd.DataFrame(
    {
        "Booked": VISIT - pd.to_timedelta(WAIT, "D"),
        "visit": VISIT,
        "age": RANDOM.normal(size=SIZE),
        "y": RANDOM.random(SIZE) < np.where(WAIT > 25, 0.6, 0.05),
    }
)
GAP = "days from booked to visit"


@pytest.fixture
def prepare(tmp_path):
    def prepare_rows(rows, **settings):
        rows.to_parquet(tmp_path / "a.parquet")
        return prepared(tmp_path / "study", {"path": str(tmp_path / "a.parquet"), "label": "y"} | settings, folds=2)

    return prepare_rows


def gaps(data):
    return [column.name for column in data.schema.columns if column.kind == "gap between dates"]


def in_file_order(data, name):
    values = np.concatenate([data.column(split, name) for split in SPLITS])
    return values[np.argsort(data.joined("rows", SPLITS))].tolist()


def test_a_saved_model_scores_explains_and_watches_the_gap(tmp_path):
    packed = VISITS.assign(visit=VISIT.dt.strftime("%d%m%Y").astype(int))
    wauc.compare(packed, "y", "0.7", time="visit", monotone=f"{GAP}=+", **QUICK).model.save(tmp_path)
    model = wauc.load_model(tmp_path)
    rows = pd.DataFrame({"Booked": ["2026-01-02", "2026-02-01"], "visit": 3022026, "age": [0, 1]})
    scored = model.predict(rows, explain=1)
    assert list(scored.decision) == [1, 0]
    assert scored.reason_1[0] == "Booked is 32 days before visit (raises the score)"
    with pytest.warns(InputWarning, match=f"{GAP}: 1 row with no column 'visit'"):
        model.predict(rows[:1].drop(columns="visit"))
    with pytest.warns(InputWarning, match=f"{GAP}.* of the rows are above"):
        model.predict(packed.assign(Booked=packed.Booked - pd.Timedelta(days=60)))


SPELLINGS = {
    "hours against whole days": VISITS.assign(Booked=VISITS.Booked + pd.Timedelta(hours=18)),
    "serial days": VISITS.assign(Booked=(VISITS.Booked - pd.Timestamp("1899-12-30")).dt.days),
    "Unix seconds": VISITS.assign(**{name: VISITS[name].dt.as_unit("s").astype(int) for name in ("Booked", "visit")}),
    "two zones": VISITS.assign(
        Booked=(VISITS.Booked + pd.Timedelta(hours=5)).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        visit=(VISIT + pd.Timedelta(hours=5)).dt.tz_localize("UTC"),
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_gap_is_the_same_however_the_dates_are_written(spelling, prepare):
    assert in_file_order(prepare(SPELLINGS[spelling], time="visit"), GAP) == WAIT.tolist()


def test_with_no_time_the_closest_pairs_of_dates_count(prepare):
    others = {f"d{number}": START - pd.to_timedelta(RANDOM.integers(999, size=SIZE), "D") for number in range(6)}
    data = prepare(VISITS.assign(**others), keep=["booked", "visit", *others])
    assert (gaps(data)[0], len(gaps(data))) == (GAP, 10)
    assert in_file_order(data, GAP) == WAIT.tolist()


def test_settings_may_name_a_gap_or_its_date(prepare):
    assert gaps(prepare(VISITS, time="visit", drop="booked")) == gaps(prepare(VISITS, time="visit", drop=GAP)) == []
    data = prepare(VISITS, time="visit", monotone=f"{GAP}=+", reasons=f"{GAP}=a long wait")
    assert (data.schema.find(GAP).direction, data.roles.wordings) == (1, {GAP: "a long wait"})
    assert not data.schema.find("booked").has_features
    with pytest.raises(InputError, match=f"no gap between two dates. The gaps are: {GAP}"):
        prepare(VISITS, time="visit", drop="days from age to visit")


@pytest.mark.parametrize("settings", [{"time": "visit"}, {"keep": ["visit", "booked"]}])
def test_a_date_that_tells_the_label_only_through_its_gap_is_asked_about(settings, prepare):
    closed = VISIT + pd.to_timedelta(RANDOM.integers(5, size=SIZE) + 6 * VISITS.y, "D")
    with pytest.raises(InputError, match=r"through the days from .*--drop closed_at.*--keep closed_at") as stop:
        prepare(VISITS.assign(closed_at=closed), **settings)
    assert len(str(stop.value).splitlines()) == 2


def test_a_date_that_only_positives_have_cannot_hide_behind_its_gap(prepare):
    rows = VISITS.assign(closed_at=(VISIT + pd.to_timedelta(WAIT % 7, "D")).where(VISITS.y))
    with pytest.raises(InputError, match=r"'closed_at' gives the label away. With") as stop:
        prepare(rows, time="visit")
    assert len(str(stop.value).splitlines()) == 2
    assert "days from closed_at to visit" in gaps(prepare(rows, time="visit", keep="closed_at"))


def test_a_date_after_the_time_is_warned_of(prepare):
    assert any("'visit' is later than the time in 9" in warning for warning in prepare(VISITS, time="booked").warnings)
