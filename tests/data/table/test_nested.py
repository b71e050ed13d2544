"""The fields of nested objects are columns, in every format. The rows are synthetic."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from wauc.data.columns import Category
from wauc.data.table.frames import read_frame
from wauc.data.table.nested import with_fields
from wauc.data.table.reader import read_table
from wauc.errors import InputError
from wauc.prepare.objects import open_objects
from wauc.settings.datasets import Dialect, TableSettings

LONG = 1234567890123456781
ROWS = [
    {"y": 1, "usage": {"calls": 3, "voice": {"line": LONG, "note": "ok"}}, "items": [{"sku": "a"}, {"sku": "b"}]},
    {"y": 0, "usage": {"calls": 4}, "items": []},
    {"y": 0, "usage": None, "items": [{"sku": "c"}]},
]
FIELDS = {
    "y": ["1", "0", "0"],
    "usage.calls": ["3", "4", None],
    "usage.voice.line": [str(LONG), None, None],
    "usage.voice.note": ["ok", None, None],
    "items.sku": ['["a", "b"]', None, '["c"]'],
}


def opened(sheet, test=None, champion=None, **settings):
    settings = TableSettings.parse({"kind": "table", "path": "a", "label": "y"} | settings)
    return open_objects(settings, sheet, test, champion)


def sheet_of(rows):
    return read_frame(rows, Dialect())


def texts(sheet):
    return {name: sheet.text(name).to_pylist() for name in sheet.headers}


def as_json_cells(frame):
    return frame.assign(usage=frame.usage.map(json.dumps), items=frame["items"].map(json.dumps))


WRITERS = {
    "a.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, ROWS))),
    "a.json": lambda path: path.write_text(json.dumps(ROWS, indent=1)),
    "a.parquet": lambda path: pl.DataFrame(ROWS).write_parquet(path),
    "json.csv": lambda path: as_json_cells(pd.DataFrame(ROWS)).to_csv(path, index=False),
    "python.csv": lambda path: pd.DataFrame(ROWS).to_csv(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_files_objects_become_columns(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert texts(opened(read_table(tmp_path / name, Dialect(), ["y"])).sheet) == FIELDS


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_frames_objects_become_columns(frame):
    assert texts(opened(sheet_of(frame(ROWS))).sheet) == FIELDS


def test_maps_mixed_fields_and_cells_that_are_no_objects_lose_nothing():
    maps = pa.array([[("k", 1)], [("j", 2)], None], pa.map_(pa.string(), pa.int64()))
    for frame in (pa.table({"m": maps}), pa.table({"m": maps}).to_pandas()):
        assert texts(opened(sheet_of(frame)).sheet) == {"m.k": ["1", None, None], "m.j": [None, "2", None]}
    assert texts(opened(sheet_of({"m": ['{"k": "cut \\ud83d"}']})).sheet) == {"m.k": ["cut ?"]}
    mixed = pd.DataFrame({"m": [{"k": np.float64(1.5), "j": np.nan}, {"k": "high"}, "refused"]})
    assert texts(opened(sheet_of(mixed)).sheet) == {"m.k": ["1.5", "high", None], "m.(other)": [None, None, "refused"]}


def test_text_with_a_few_braces_stays_text():
    notes = pd.DataFrame({"note": ['{"a": 1}', "{see above}", "fine"]})
    assert list(opened(sheet_of(notes)).sheet.headers) == ["note"]


def test_an_object_keyed_by_ids_keeps_its_common_fields():
    sheet = opened(sheet_of(pd.DataFrame({"m": [json.dumps({"all": 1, row: 1}) for row in range(300)]}))).sheet
    assert (list(sheet.headers), "left out 300 fields" in sheet.notes[0]) == (["m.all"], True)


def test_settings_name_an_object_or_a_field():
    sheet = sheet_of(ROWS)
    settings = opened(sheet, drop=["Usage", "items"], keep="usage.calls").settings
    assert (settings.drop, settings.keep) == (["usage.voice.line", "usage.voice.note", "items.sku"], ["usage.calls"])
    assert opened(sheet, text="usage.voice").settings.text == ["usage.voice.note"]
    assert "usage" in opened(sheet, group="usage").sheet.headers
    with pytest.raises(InputError, match="is protected"):
        opened(sheet, protected="usage", text="usage.voice.note")


def test_later_rows_get_blanks_for_the_fields_that_they_lack():
    test = opened(sheet_of(ROWS), test=sheet_of(ROWS[1:2])).test
    assert texts(test) == {name: cells[1:2] for name, cells in FIELDS.items()}
    assert texts(with_fields(sheet_of([{"USAGE": '{"Calls": 5}'}]), ["usage.calls"]))["usage.calls"] == ["5"]
    assert list(with_fields(sheet_of([{"amount": 5}]), ["amount.usd", "usage.calls"]).headers) == ["amount"]


def test_a_model_that_read_the_objects_whole_still_does(tmp_path):
    WRITERS["a.jsonl"](tmp_path / "a.jsonl")
    sheet = with_fields(read_table(tmp_path / "a.jsonl", Dialect()), ["usage.calls"])
    values, _ = Category("usage", ["", '{"calls": 4}']).read(sheet)
    np.testing.assert_array_equal(values, [np.nan, 1, 0])
