"""A file as people really save it prepares the same data as a clean one, or is refused by name."""

import datetime
import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from samples import claims, prepared, write_csv
from wauc.data.table.dates import read_dates
from wauc.data.table.numbers import read_numbers
from wauc.data.table.reader import read_table
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

ROWS = claims()


def changed(column, change):
    return [ROWS[0], *([*row[:column], change(row[column]), *row[column + 1 :]] for row in ROWS[1:])]


def european(text):
    return f"{float(text):,.2f}".translate(str.maketrans(",.", ".,"))


def dated(pattern):
    return changed(3, lambda text: datetime.date.fromisoformat(text).strftime(pattern))


def fingerprint(path):
    # With `keep`, the audit trains no models to ask whether the dates matter, which is half of the time.
    return prepared(path.parent / "study", {"path": str(path), "label": "fraud", "keep": "filed"}).fingerprint


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return fingerprint(write_csv(tmp_path_factory.mktemp("clean") / "a.csv", ROWS))


SAVED = {
    "semicolons and decimal commas": (changed(0, european), {"delimiter": ";"}),
    "tabs": (ROWS, {"delimiter": "\t"}),
    "old Mac line ends": (ROWS, {"lineterminator": "\r"}),
    "byte-order mark": (ROWS, {"encoding": "utf-8-sig"}),
    "Windows-1252": (ROWS, {"encoding": "cp1252"}),
    "UTF-16": (ROWS, {"encoding": "utf-16", "delimiter": "\t"}),
    "title": ([["Claims, 2024"], [], *ROWS], {}),
    "padded title": ([["Claims", "", "", "", ""], ["Exported", "today", "", "", ""], *ROWS], {}),
    "title over semicolons": ([["Fraud report, 2024"], *changed(0, european)], {"delimiter": ";"}),
    "totals": ([*ROWS, [], ["Total", "", "", "", "37"]], {}),
    "other currencies": (changed(0, lambda text: f"R$ {european(text)}"), {"delimiter": ";"}),
    "kronor": (changed(0, lambda text: f"{european(text)} kr"), {"delimiter": "\t"}),
    "UTF-16 with no mark": (ROWS, {"encoding": "utf-16-le"}),
    "full-width digits": (changed(0, lambda text: text.replace("1", "\uff11")), {}),
    "some serial dates": (changed(3, lambda text: text.replace("2024-01-01", "45292")), {}),
    "all quoted": (ROWS, {"quoting": 1}),
    "unnamed index": ([[at - 1 if at else "", *row] for at, row in enumerate(ROWS)], {}),
    "R's row names": ([ROWS[0], *([at, *row] for at, row in enumerate(ROWS[1:]))], {}),
    "empty rows": ([*ROWS[:9], [], [""] * 5, [" "], *ROWS[9:], []], {}),
    "stray spaces": ([[f" {cell}\u00a0" for cell in row] for row in ROWS], {}),
    "capitals": ([[cell.upper() for cell in row] for row in ROWS], {}),
    "trailing delimiter": ([[*row, ""] for row in ROWS], {}),
    "columns reordered": ([row[::-1] for row in ROWS], {}),
    "header repeated": ([*ROWS[:50], ROWS[0], *ROWS[50:]], {}),
    "currency": (changed(0, lambda text: f"${float(text):,.2f}"), {}),
    "missing spelt out": (changed(1, lambda text: text or "N/A"), {}),
    "True and False": (changed(4, lambda text: str(text == "yes")), {}),
    "1.0 and 0.0": (changed(4, lambda text: str(float(text == "yes"))), {}),
    "day first": (dated("%d/%m/%Y"), {}),
    "month first": (dated("%m/%d/%y"), {}),
    "month named": (dated("%d %b %Y"), {}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_variant_gives_the_same_data(name, clean, tmp_path):
    rows, options = SAVED[name]
    assert fingerprint(write_csv(tmp_path / "a.csv", rows, **options)) == clean


def test_gzip_parquet_and_folders_give_the_same_data(clean, tmp_path):
    plain = write_csv(tmp_path / "a.csv", ROWS)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    frame = pd.read_csv(plain, parse_dates=["filed"]).astype({"région": "category"})
    table = pa.Table.from_pandas(frame.assign(fraud=frame.fraud == "yes"))
    pq.write_table(table, tmp_path / "a.parquet")
    (tmp_path / "parts").mkdir()
    for index, part in enumerate((table[:150], table[150:])):
        pq.write_table(part, tmp_path / "parts" / f"{index}.parquet")
    assert {fingerprint(tmp_path / name) for name in ("a.csv.gz", "a.parquet", "parts")} == {clean}


def with_cell(row_number, column, text):
    rows = [list(cells) for cells in ROWS]
    rows[row_number - 1][column] = text
    return rows


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (with_cell(7, 0, "12O.5"), r"a\.csv, column 'amount', row 7: '12O\.5' is not a finite number"),
        (with_cell(7, 0, "inf"), r"column 'amount', row 7: 'inf' is not a finite"),
        (with_cell(8, 0, "12,5"), r"column 'amount', row 8: '12,5' does not have the decimal mark"),
        (with_cell(9, 3, "2024-02-31"), r"column 'filed', row 9: '2024-02-31' is not a date"),
        (with_cell(5, 4, ""), r"column 'fraud', row 5: an empty cell is no label"),
        (with_cell(5, 4, "yse"), r"row 5: 'yse' is neither yes nor no"),
        ([*ROWS[:3], [], [*ROWS[3], "extra"], *ROWS[4:]], "row 5: 6 fields, where the header has 5"),
        ([[1.5, "red", 0]] * 5, "seems to have no header"),
        ([[" ".join(row)] for row in ROWS], "has spaces between its columns"),
        ([*ROWS, ["Exported by Ann"]], "row 402: 1 field"),
        (with_cell(1, 1, "amount"), "two columns named"),
        (with_cell(1, 4, "frauds"), "no column 'fraud'. Did you mean 'frauds'"),
        (changed(4, lambda text: "good" if text == "no" else "bad"), "classes 'good' .* Say which is positive"),
        (changed(4, lambda text: "no"), "only negatives"),
        (changed(3, lambda text: "01/02/2024"), "row 2: '01/02/2024' could start with the day or the month"),
        (with_cell(4, 2, "x" * (1 << 23)), "longer than the limit"),
        ([[str(at) for at in range(20_001)]] * 2, "the limit is 20,000"),
        (ROWS[:1], "a header and no rows"),
        ([], "is empty"),
    ],
)
def test_a_doubtful_file_is_refused_and_nothing_is_written(rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fingerprint(write_csv(tmp_path / "a.csv", rows))
    assert not list((tmp_path / "study" / "data").iterdir())


def sheet_of(tmp_path, text, **dialect):
    (tmp_path / "a.csv").write_text(text)
    return read_table(tmp_path / "a.csv", Dialect(**dialect))


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("closed_in", [None, 5, 12])
@pytest.mark.parametrize("others_quoted", [False, True])
def test_a_stray_quote_swallows_no_row(delimiter, closed_in, others_quoted, tmp_path):
    rows = [
        ["name", *"abcd"],
        *([f"pipe {at}", "1", "2", "3", '"x"' if others_quoted and at in (0, 19) else "x"] for at in range(20)),
    ]
    rows[3][0] = '"pipe'
    if closed_in:
        rows[closed_in][0] = 'pipe 5"'
    text = "\n".join(map(delimiter.join, rows))
    try:
        outcome = f"{len(sheet_of(tmp_path, text))} rows"
    except InputError as error:
        outcome = str(error)
    assert outcome == "20 rows" or ("row 4: a" in outcome and "quotation mark" in outcome)


def test_quoted_cells_keep_their_delimiters_and_lines_however_late_they_come(tmp_path):
    text = "a,b,c\n" + "1,x,2\n" * 5000 + '2,"one, ""two""\nthree, four",3\n3, "five, six",5" pipe\n'
    assert sheet_of(tmp_path, text).table[-2:].to_pylist() == [
        {"a": "2", "b": 'one, "two"\nthree, four', "c": "3"},
        {"a": "3", "b": "five, six", "c": '5" pipe'},
    ]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["São Paulo", "Zürich"]),
        ("cp1252", ["café"]),
        ("cp1252", ["£5"]),
        ("cp1252", ["5 €"]),
        ("cp1252", ["£5", "€7", "Besançon"]),
        ("cp1251", ["Москва", "Новосибирск", "Екатеринбург"] * 3),
        ("cp932", ["東京都の店舗", "大阪市のお客様"] * 3),
        ("utf-8", ["é", "§¶", "東京"]),
    ],
)
def test_an_encoding_is_found_though_its_first_letter_comes_late(encoding, words, tmp_path):
    path = write_csv(
        tmp_path / "a[1].csv", [["a", "b"], *[["x" * 99, 1]] * 12_000, *([word, 2] for word in words)], encoding
    )
    assert read_table(path, Dialect()).table["a"][-len(words) :].to_pylist() == words


def test_rows_keep_their_numbers_across_batches(monkeypatch, tmp_path):
    monkeypatch.setattr("wauc.data.table.formats.BATCH_CELLS", 1)
    with pytest.raises(InputError, match="column 'a', row 355: 'x'"):
        read_numbers(sheet_of(tmp_path, "a,b\n\n" + "1,2\n" * 250 + "\n\n" + "1,2\n" * 100 + "x,2\n1,2\n"), "a")


def test_an_ambiguous_mark_is_settled_by_the_file_or_the_user(tmp_path):
    with pytest.raises(InputError, match=r"row 2: '1\.234' could have a decimal mark or a thousands mark"):
        read_numbers(sheet_of(tmp_path, "a;b\n1.234;1\n5;2\n"), "a")
    assert list(read_numbers(sheet_of(tmp_path, "a;b\n1.234;1,5\n5;2\n"), "a")) == [1234, 5]
    assert list(read_numbers(sheet_of(tmp_path, "a;b\n1.234;1\n5;2\n", decimal="."), "a")) == [1.234, 5]


def test_accountants_numbers(tmp_path):
    sheet = sheet_of(tmp_path, "a\tb\n(1,200.50)\t1\n12.5%\t1\n\u22123\t1\n1 000\t1\n7-\t1\n-\t1\n")
    np.testing.assert_array_equal(read_numbers(sheet, "a"), [-1200.5, 0.125, -3, 1000, -7, np.nan])


def test_offsets_are_taken_to_utc(tmp_path):
    sheet = sheet_of(tmp_path, "a,b\n1970-01-02T14:00:00+02:00,1\n1970-01-02 12:00,1\n")
    assert list(read_dates(sheet, "a").instants) == [1.5, 1.5]


@pytest.mark.parametrize(
    ("odd", "expected"),
    [('"pipe,1', "a quotation mark"), ('1,"pipe\n1,2', "a quotation mark"), ("1,2,3", "more fields"), ("1", "1 field")],
)
@pytest.mark.parametrize("after", [0, 3])
def test_a_fault_far_into_a_file_loses_no_row(odd, expected, after, tmp_path):
    with pytest.raises(InputError, match=f"row 250,?002: {expected}"):
        sheet_of(tmp_path, "a,b\n" + '"x, y",1\n' * 250_000 + f"{odd}\n" + "z,2\n" * after)


@pytest.mark.parametrize("title", ["", "Report, 2024\n\n"])
@pytest.mark.parametrize("row", [["1,5", "2,5"], ["one, two, three", "2,5"]])
def test_commas_in_every_row_do_not_hide_the_semicolons(title, row, tmp_path):
    (tmp_path / "a.csv").write_text(f"{title}a;b\n" + f"{';'.join(row)}\n" * 50)
    assert read_table(tmp_path / "a.csv", Dialect(), ["b"]).table.to_pydict() == {"a": row[:1] * 50, "b": row[1:] * 50}
