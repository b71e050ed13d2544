"""Cells, types and formats that are easy to misread in silence. The rows are synthetic."""

import bz2
import errno
import gzip
import json
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import wauc
from studies import call
from wauc.data.columns import KINDS, Category, Date, Number
from wauc.data.table.frames import read_frame
from wauc.data.table.reader import read_table
from wauc.errors import InputError, InputWarning
from wauc.report.plots.style import as_png, for_a_page, new_figure
from wauc.settings.datasets import Dialect
from wauc_pipelines.export.pyfunc import _Predictor

FRAME = pd.DataFrame({"x": [1.5, 2.5, 4.0], "colour": ["red", "blue", "red"], "y": [1, 0, 1]})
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


def test_json_keeps_every_key_and_digit(tmp_path):
    rows = [{"a": 1, "A": 2.5, "id": LONG[0]}, {"a": 3, "id": LONG[1], "late": "é"}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "a.json").write_text(json.dumps(rows, indent=1))
    (tmp_path / "b.json").write_text("\n".join(json.dumps(row, indent=1) for row in rows))
    expected = {"a": [1, 3], "A": [2.5, None], "id": list(map(str, LONG)), "late": [None, "é"]}
    assert [read_table(path, Dialect()).table.to_pydict() for path in tmp_path.iterdir()] == [expected] * 3


def write_stream(path):
    with pa.ipc.new_stream(path, pa.table(FRAME).schema) as stream:
        stream.write(pa.table(FRAME))


ARFF = "@relation a\n@attribute x numeric\n@attribute colour {red,blue}\n@attribute y {0,1}\n@data\n"
WRITERS = {
    "a.dta": lambda path: FRAME.to_stata(path, write_index=False),
    "a.arff": lambda path: path.write_text(ARFF + FRAME.to_csv(index=False, header=False)),
    "a.arrow": write_stream,
    "a.csv.bz2": lambda path: path.write_bytes(bz2.compress(FRAME.to_csv(index=False).encode(), 5)),
    "a.csv": lambda path: FRAME.to_csv(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_its_rows_and_no_others(name, tmp_path, monkeypatch):
    (scratch := tmp_path / "key=value").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    WRITERS[name](tmp_path / name)
    sheet = read_table(tmp_path / name, Dialect(), ["y"])
    assert (list(sheet.headers), sheet.notes) == (list(FRAME), [])
    assert sheet.text("colour").to_pylist() == list(FRAME.colour)
    assert [list(Number(it).read(sheet)[0]) for it in "xy"] == [list(FRAME.x), list(FRAME.y)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.sav", b"$FL2", "SPSS format"),
        ("a.sas7bdat", b"cut off", "as SAS"),
        ("a.csv.gz", gzip.compress(b"x" * 20_000_000), "longer than the limit"),
        ("a.jsonl", json.dumps(dict.fromkeys(range(30_000))).encode(), "more than 20,000 different keys"),
        ("a.jsonl", b'{"a": 1}\n{"a": ', "line 2: this is not JSON"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_says_why(name, content, expected, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=expected):
        read_table(tmp_path / name, Dialect())


def test_a_backslash_escape_may_come_late(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + '"x",1\n' * 30_000 + '"5\\" pipe, bent",2\n')
    assert read_table(tmp_path / "a.csv", Dialect()).table["a"][-1].as_py() == '5" pipe, bent'


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("wauc.data.table.delimited.Delimited._copy_as_utf8", fail)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    FRAME.to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match=f"the temporary folder {tmp_path} is full"):
        read_table(tmp_path / "a.csv", Dialect())


def test_a_word_in_a_workbook_costs_no_digits(tmp_path):
    pd.DataFrame({"a": [1.5e-11, "n.a.", 0.1234567890123], "b": 1}).to_excel(tmp_path / "a.xlsx", index=False)
    values = Number("a").read(read_table(tmp_path / "a.xlsx", Dialect(missing=["n.a."])))[0]
    np.testing.assert_array_equal(values, [1.5e-11, np.nan, 0.1234567890123])


def test_columns_whose_names_differ_in_case_are_both_read():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"b": random.normal(size=400), "B": random.normal(size=400)})
    frame["y"], quick = frame.B + random.normal(size=400) > 1, {"methods": "logistic", "folds": 2}
    both, one = (wauc.compare(frame, "y", "0.7", drop=drop, **quick) for drop in (None, "B"))
    assert both.results.auc[0] > 0.75 > one.results.auc[0]
    assert both.model.predict(frame[["B", "b"]]).equals(both.model.predict(frame))
    with pytest.raises(InputError, match="needs the column 'b'"):
        both.model.predict(frame[["B"]])
    with pytest.raises(InputError, match="differ from it only in letter case"):
        wauc.compare(frame, "y", "fn=abs(B), fp=1", **quick)


def test_trees_split_the_categories_of_a_small_table():
    shops = np.random.default_rng(0).integers(12, size=300)
    frame = pd.DataFrame({"shop": [f"s{it}" for it in shops], "y": shops % 4 == 0})
    assert wauc.compare(frame, "y", "0.7", methods="gbdt", trials=1, folds=2).results.auc[0] > 0.95


def test_a_served_model_reads_pandas_json_and_shows_what_it_cannot(tmp_path):
    times = pd.date_range("2024-01-01", periods=600, freq="37min")
    frame = pd.DataFrame({"at": times, "x": np.arange(600) % 7})
    wauc.compare(frame.assign(y=times.hour < 5), "y", "0.7", methods="logistic", folds=2).model.save(tmp_path)
    served, sent = _Predictor(tmp_path), frame.assign(at=times.as_unit("ms").asi8)
    pd.testing.assert_frame_equal(served.predict(sent), served.predict(frame))
    with pytest.warns(InputWarning):
        assert list(served.predict(frame[:2].assign(x=["3", "three"])).unreadable) == ["", "x"]


def test_an_option_that_a_folder_of_images_lacks_is_named(tmp_path):
    (tmp_path / "images/c3").mkdir(parents=True)
    (tmp_path / "images/c3/a.png").touch()
    options = ["--positive", "c3", "--group", "patient", "--out", "study"]
    assert "takes no `group`" in call("compare", "images", *options, cwd=tmp_path, status=2)


@pytest.mark.parametrize(("label", "kind"), [("金额", "svg"), ("Größe", "png")])
def test_a_plots_labels_are_readable_in_any_script(label, kind):
    figure = new_figure()
    figure.subplots().set_title(label)
    with warnings.catch_warnings(action="error"):
        assert for_a_page(figure, as_png(figure)).startswith(f"data:image/{kind}")


def test_a_duration_can_be_the_time():
    frame = pd.DataFrame({"since": pd.to_timedelta(np.arange(400), "h").astype(str), "x": np.arange(400) % 5})
    options = {"time": "since", "cut": "12 days", "methods": "logistic", "folds": 2}
    assert "112 test rows" in wauc.compare(frame.assign(y=frame.x > 3), "y", "0.7", keep="x", **options).verdict
