"""Cells and types that are easy to misread in silence. The rows are synthetic."""

import numpy as np
import pandas as pd
import pytest

import wauc
from wauc.data.columns import KINDS, Category, Date
from wauc.data.table.frames import read_frame
from wauc.errors import InputWarning
from wauc.settings.datasets import Dialect
from wauc_pipelines.export.pyfunc import _Predictor

LONG = [73519024681357924601, 73519024681357924602]


def learnt(cells, **dialect):
    """The column that training makes of these cells, and their values."""
    sheet = read_frame(pd.DataFrame({"a": pd.concat([pd.Series(cells)] * 20)}), Dialect(**dialect))
    column, values = next(kind for kind in KINDS if kind.recognises(sheet, "a")).learn(sheet, "a", [])
    return column, values[: len(cells)]


def read(column, cells):
    return column.read(read_frame(pd.DataFrame({"a": cells}), Dialect()))


def days(*texts):
    return list((pd.to_datetime(list(texts)) - pd.Timestamp(0)) / pd.Timedelta(days=1))


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["25SEP2022", "01jan2023"], "date", days("2022-09-25", "2023-01-01")),
        (["25SEP2022:14:57:17"], "date", days("2022-09-25 14:57:17")),
        (["2022-09", "Oct-2022"], "date", days("2022-09-01", "2022-10-01")),
        (["14:57:17", "0:05", "2:30 PM", "12:10 am"], "time of day", [53837, 300, 52200, 600]),
        (pd.to_datetime(["2020-01-01 14:57:17"]).time, "time of day", [53837]),
        (["1 days 09:50:15", "36:00:00", "P1DT2H", "2 days, 0:00:01"], "duration", [121815, 129600, 93600, 172801]),
        (pd.to_timedelta(["90s"]), "duration", [90]),
        (LONG, "category", [0, 1]),
        (np.array([2**62 + 1, 2**62 + 2]), "category", [0, 1]),
        (pd.Categorical([30, 4]), "category", [0, 1]),
        (["1", "2-10", "11-50", "over 50"], "category", [0, 2, 1, 3]),
    ],
)
def test_a_column_is_read_as_its_kind(cells, kind, expected):
    column, values = learnt(cells)
    assert (column.kind, list(values)) == (kind, pytest.approx(expected, abs=1e-7))
    assert list(read(column, cells)[0]) == list(values)


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (["1.5", "inf", "-Infinity"], "inf"),
        ([1.5, np.inf, -np.inf], "inf"),
        (["2020-01-01", "9999-12-31", "9999-12-31 23:59:59"], "9999-12-31"),
        (np.array(["2020-01-01", "9999-12-31", "9999-12-31T23:59"], "datetime64[s]"), "9999-12-31"),
    ],
)
def test_a_code_for_missing_holds_in_every_type_and_spelling(cells, code):
    assert list(np.isnan(learnt(cells, missing=[code])[1])) == [False, True, True]


def test_codes_that_differ_in_trailing_zeros_stay_apart():
    codes = ["611", "611.0", "611.00", "72.1"]
    column, _ = Category.learn(read_frame(pd.DataFrame({"a": codes}), Dialect()), "a", [])
    assert [read(column, [code])[0].item() for code in codes] == [0, 1, 2, 3]
    assert list(read(Category("a", ["611", "72"]), ["72.0"])[0]) == [1]


def test_one_odd_date_does_not_turn_a_batch_round():
    values, problems = read(Date("a", True, []), ["03/04/2024"] * 9 + ["12/25/2024"])
    assert list(values[:9]) == days("2024-04-03") * 9
    assert sum(problems.values()).tolist() == [0] * 9 + [1]
    assert list(read(Date("a", True, []), ["03/04/2024", "12/25/2024"])[0]) == days("2024-03-04", "2024-12-25")


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_times_that_count_from_1970(unit):
    values, problems = read(Date("a", None, [2.0]), [1717416000 * unit])
    assert list(values) == pytest.approx(days("2024-06-03 14:00"), abs=1e-8)
    assert not any(map(np.any, problems.values()))


def test_trees_split_the_categories_of_a_small_table():
    shops = np.random.default_rng(0).integers(12, size=300)
    frame = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "y": shops % 4 == 0})
    assert wauc.compare(frame, "y", "0.7", methods="gbdt", trials=1, folds=2).results.auc[0] > 0.95


def test_a_served_model_reads_pandas_json_and_shows_what_it_cannot(tmp_path):
    times = pd.date_range("2024-01-01", periods=600, freq="37min")
    frame = pd.DataFrame({"at": times, "x": np.arange(600) % 7})
    wauc.compare(frame.assign(y=times.hour < 5), "y", "0.7", methods="logistic", folds=2).model.save(tmp_path)
    served, sent = _Predictor(tmp_path), frame.assign(at=times.as_unit("ms").asi8)
    pd.testing.assert_frame_equal(served.predict(sent), served.predict(frame))
    with pytest.warns(InputWarning):
        assert list(served.predict(frame[:2].assign(x=["3", "three"])).unreadable) == ["", "x"]


def test_a_duration_can_be_the_time():
    frame = pd.DataFrame({"since": pd.to_timedelta(np.arange(400), "h").astype(str), "x": np.arange(400) % 5})
    options = {"time": "since", "cut": "12 days", "methods": "logistic", "folds": 2}
    assert "112 test rows" in wauc.compare(frame.assign(y=frame.x > 3), "y", "0.7", keep="x", **options).verdict
