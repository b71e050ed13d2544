"""Every format gives the same dataset, and no file or value is passed over without a word."""

import numpy as np
import pandas as pd
import pytest

from formats import SUFFIXES, write
from samples import claims_frame, prepared
from wauc.data.schema import Schema
from wauc.data.typed import join_columns, split_columns
from wauc.errors import InputError

FRAME = claims_frame().astype({"filed": "datetime64[s]"})


def read(path, **more):
    # With `keep`, the audit trains no models to ask whether the dates matter, which is half of the time.
    return prepared(path.parent / "study", {"path": str(path), "label": "fraud", "keep": "filed"} | more)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return read(write(FRAME, tmp_path_factory.mktemp("clean") / "a.csv")).fingerprint


def with_columns(tmp_path, columns, **options):
    """The data of a file with these further columns, whose cells repeat down the rows."""
    frame = FRAME.assign(**{name: (cells * 400)[:400] for name, cells in columns.items()})
    return read(write(frame, tmp_path / "a.tsv", **options))


def first_values(data, name, count):
    """A column's values in the first rows of the file."""
    position = [column.name for column in data.schema.columns].index(name)
    file_order = np.argsort(data.everything("rows"))
    return list(split_columns(data.everything("x"))[position][file_order][:count])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_the_same_data(suffix, clean, tmp_path):
    assert read(write(FRAME, tmp_path / f"a.{suffix}")).fingerprint == clean


def test_a_folder_of_mixed_and_empty_parts_gives_all_rows_and_names_the_rest(clean, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    write(FRAME[:100], folder / "1.csv", sep=";", decimal=",")
    write(FRAME[100:200][FRAME.columns[::-1]], folder / "2.xlsx")
    write(FRAME[200:300], folder / "3.csv.zip", sep=";", decimal=",")
    write(FRAME[300:].set_index(np.arange(100) ** 2), folder / "4.parquet")
    write(FRAME[:0], folder / "0.parquet")
    write(FRAME[:0], folder / "5.csv")
    for name in ("6.csv", "_SUCCESS", "notes.docx"):
        (folder / name).touch()
    data = read(folder)
    assert data.fingerprint == clean
    assert all(name in " ".join(data.notes) for name in ("0.parquet", "5.csv", "6.csv", "_SUCCESS", "notes.docx"))
    (folder / "_delta_log").mkdir()
    with pytest.raises(InputError, match="a Delta table"):
        read(folder)


def test_a_workbooks_sheet_is_found_or_chosen(clean, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Claims of 2024"]}).to_excel(book, sheet_name="Read me", index=False)
        meanings = pd.DataFrame({"column": list(FRAME), "meaning": "See the manual"})
        meanings.to_excel(book, sheet_name="Dictionary", index=False)
        meanings.T.to_excel(book, sheet_name="Across", header=False)
        FRAME.to_excel(book, sheet_name="2024", index=False, startrow=3, startcol=1)
        book.sheets["2024"]["A1"] = "All claims"
    data = read(path)
    assert (data.fingerprint, any("left out Read me" in note for note in data.notes)) == (clean, True)
    with pd.ExcelWriter(path, mode="a") as book:
        FRAME[:200].assign(amount=[1, 2, "lots", 4] * 50).to_excel(book, sheet_name="2025", index=False, startrow=1)
    with pytest.raises(InputError, match=r"has the sheets 2024, 2025\. Choose one"):
        read(path)
    assert read(path, sheet=2024).fingerprint == clean
    with pytest.raises(InputError, match="column 'amount', row 5: 'lots'"):
        read(path, sheet="2025")


@pytest.mark.parametrize(("decimal", "expected"), [(",", [950, 1200, 2500]), (".", [950, 1.2, 2.5])])
def test_thousands_dots_follow_the_files_decimal_commas(decimal, expected, tmp_path):
    data = with_columns(tmp_path, {"new": ["950", "1.200", "2.500"]}, decimal=decimal)
    assert first_values(data, "new", 3) == expected


@pytest.fixture(scope="module")
def odd_columns(tmp_path_factory):
    columns = {
        "market": ["NA", "", "EMEA"],
        "zip": ["02134", "2134", "99501"],
        "visits": ["NA", "0", "10"],
        "born": ["25/03/55", "14/07/24"],
        "paid": ["US$ 5", "-€7.50", "(12 zł)"],
    }
    return with_columns(tmp_path_factory.mktemp("odd"), columns)


def test_na_and_leading_zeros_are_categories(odd_columns):
    assert odd_columns.schema.find("market").categories == ["", "emea", "na"]
    assert odd_columns.schema.find("zip").categories == ["02134", "2134", "99501"]
    np.testing.assert_array_equal(first_values(odd_columns, "visits", 3), [np.nan, 0, 10])


def test_short_years_and_mixed_currencies_are_spoken_of(odd_columns):
    days = first_values(odd_columns, "born", 2)
    assert np.array(days, int).astype("datetime64[D]").astype(str).tolist() == ["1955-03-25", "2024-07-14"]
    assert any("1940 to 2039" in note for note in odd_columns.notes)
    assert first_values(odd_columns, "paid", 3) == [5, -7.5, -12]
    assert "mixes US$ and zł and €" in odd_columns.warnings[0]


@pytest.fixture(scope="module")
def huge_value(tmp_path_factory):
    return with_columns(tmp_path_factory.mktemp("huge"), {"new": [1e39, *np.linspace(0, 1, 30)]})


@pytest.mark.parametrize("style", ["one-hot", "splines"])
def test_a_huge_value_is_named_and_flattens_no_other(style, huge_value):
    data = huge_value
    column = data.schema.find("new")
    assert "'new' has 13 values far beyond all others, such as 1e+39" in data.warnings[0]
    rows = join_columns([data.column("train", column.name)])
    _, features = Schema([column]).fit_encoding(style, rows, data.training("y"))
    assert np.diff(np.unique(features[:, 0])).min() > 0.01
    assert len(np.unique(features[:, 0])) == 31


def test_prepared_data_is_smaller_than_its_csv(tmp_path):
    path = write(claims_frame(5000), tmp_path / "a.csv")
    assert sum(file.stat().st_size for file in read(path).folder.iterdir()) < path.stat().st_size
