"""Formats and headers that are easy to misread in silence. The rows are synthetic."""

import bz2
import errno
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import wauc
from wauc.common.files import scratch_folder
from wauc.data.columns import Number
from wauc.data.table import delimited
from wauc.data.table.growing_file import GrowingFile
from wauc.data.table.reader import read_table
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

FRAME = pd.DataFrame({"x": [1.5, 2.5, 4.0], "colour": ["red", "blue", "red"], "y": [1, 0, 1]})
LONG = [73519024681357924601, 73519024681357924602]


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
    assert [list(Number(name).read(sheet)[0]) for name in "xy"] == [list(FRAME.x), list(FRAME.y)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.sav", b"$FL2", "SPSS format"),
        ("a.sas7bdat", b"cut off", "as SAS"),
        ("a.csv.gz", gzip.compress(b"x" * 20_000_000), "longer than the limit"),
        ("a.jsonl", json.dumps(dict.fromkeys(range(30_000))).encode(), "more than 20,000 different keys"),
        ("a.jsonl", b'{"a": 1}\n{"a": ', "line 2: this is not JSON"),
        ("a.jsonl", b'{"a": 1}\n{"a": 1, "a": 2}', "line 2: an object has the key 'a' twice"),
        ("a.csv", b"a,b\n1,x\n2,y\0\n", "line 3 has a NUL character"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_says_why(name, content, expected, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=expected):
        read_table(tmp_path / name, Dialect())


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(("after_header", "after_rows"), [(0, 1), (1, 0), (0, 3)])
def test_delimiters_that_end_lines_add_no_cells(delimiter, after_header, after_rows, tmp_path):
    header = f"a{delimiter}b" + after_header * delimiter
    row = f'1{delimiter}"x{delimiter}y"' + after_rows * delimiter
    (path := tmp_path / "a.csv").write_text(f"{header}\n{row}\n")
    expected = [{"a": "1", "b": f"x{delimiter}y"}]
    followed = GrowingFile(path, Path(path.name), Dialect(), ["a"])
    assert followed.changes().sheet.table.to_pylist() == expected
    with path.open("a") as file:
        file.write(f"{row}\n")
    change = followed.changes()
    assert (change.is_whole, change.sheet.table.to_pylist()) == (False, expected)


def test_a_delimiter_may_first_end_a_late_row(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + "1,2\n" * 30_000 + "3,4,\n")
    assert read_table(tmp_path / "a.csv", Dialect()).table[-1:].to_pylist() == [{"a": "3", "b": "4"}]


def test_a_backslash_escape_may_come_late(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + '"x",1\n' * 30_000 + '"5\\" pipe, bent",2\n')
    assert read_table(tmp_path / "a.csv", Dialect()).table["a"][-1].as_py() == '5" pipe, bent'


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("wauc.data.table.delimited._written_to", fail)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    FRAME.to_csv(tmp_path / "a.csv", encoding="utf-16")
    with pytest.raises(InputError, match=f"the temporary folder {tmp_path} is full"):
        read_table(tmp_path / "a.csv", Dialect())


LINES = 'a,b\n"two\nlines",é\n\nx,y\n'


@pytest.mark.parametrize(
    ("name", "text", "is_copied"),
    [
        ("unix.csv", LINES, False),
        ("windows.csv", LINES.replace("\n", "\r\n"), True),
        ("not compressed.csv.gz", LINES, False),
        ("old mac.csv", LINES.replace("\n", "\r"), True),
        ("joined.csv", LINES.replace("x", "\ufeffx"), True),
        ("dos.csv", LINES + "\x1a", True),
        ("[a].csv", LINES, True),
    ],
)
def test_a_file_is_copied_only_if_it_must_be_converted(tmp_path, monkeypatch, name, text, is_copied):
    copies = []
    monkeypatch.setattr(delimited, "scratch_folder", lambda: copies.append(name) or scratch_folder())
    (tmp_path / "a.csv").write_text("another,file\n1,2\n")
    (tmp_path / name).write_bytes(text.encode())
    sheet = read_table(tmp_path / name, Dialect())
    assert sheet.table.to_pydict() == {"a": ["two\nlines", "x"], "b": ["é", "y"]}
    assert bool(copies) == is_copied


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
