"""CSV and TSV as people save them: any usual delimiter and encoding, with titles and empty rows."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

import numpy as np
import pyarrow as pa

from ...common.messages import counted
from ...errors import InputError
from ...settings.datasets import Dialect
from .sheet import MAX_COLUMNS, Sheet, normal_name

MAX_FIELD = 1 << 20
_MAX_LINE = 16 * MAX_FIELD
_DELIMITERS = ",;\t|"
_HEAD_LINES = 100
_CHUNK_CELLS = 200_000
_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_NOT_TEXT = {b"PK\x03\x04": "an Excel workbook or a zip file", b"\xd0\xcf\x11\xe0": "an Excel workbook"}
Row = tuple[int, list[str]]


def read_delimited(path: Path, dialect: Dialect, expected: Collection[str], header_optional: bool = False) -> Sheet:
    """Every cell as text. The header is the first row that holds the `expected` names."""
    csv.field_size_limit(MAX_FIELD)
    notes: list[str] = []
    try:
        encoding = dialect.encoding or _encoding(path, notes)
        with io.TextIOWrapper(_open(path), encoding, newline="") as file:
            lines = _lines(path, file)
            head = list(islice(lines, _HEAD_LINES))
            delimiter = _delimiter(head, expected, header_optional)
            rows = _rows(path, chain(head, lines), delimiter)
            header, body = _header(path, rows, expected, header_optional, notes)
            table, numbers = _body(path, header, body, notes)
    except UnicodeError as error:
        raise InputError(f"{path} is not in the encoding that it seems to be ({error}). Set `encoding`") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    return Sheet(table, [(path, numbers)], dialect, delimiter, notes)


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if zipped else path.open("rb")


def _encoding(path: Path, notes: list[str]) -> str:
    with _open(path) as file:
        block = file.read(1 << 20)
        if kind := _NOT_TEXT.get(block[:4]):
            raise InputError(f"{path} is {kind}. Save the table as CSV or Parquet")
        for mark, encoding in _MARKS.items():
            if block.startswith(mark):
                return encoding
        if block.count(0) > len(block) / 4:
            return "utf-16-le" if block[1::2].count(0) > block[::2].count(0) else "utf-16-be"
        if 0 in block:
            raise InputError(f"{path} is not a text file. Save the table as CSV or Parquet")
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while block:
                decoder.decode(block)
                block = file.read(1 << 20)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            notes.append(f"{path.name} is not UTF-8, and was read as Windows-1252. Set `encoding` if that is wrong.")
            return "cp1252"
    return "utf-8-sig"


def _lines(path: Path, file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
        if len(line) == _MAX_LINE:
            raise InputError(f"{path}, row {number}: the line is longer than the limit of {_MAX_LINE:,} characters")
        # DOS tools end a file with Ctrl-Z, and joined files keep their byte-order marks.
        yield line.strip("\x1a\ufeff")


def _delimiter(head: list[str], expected: Collection[str], header_optional: bool) -> str:
    if head and (declared := re.fullmatch(r'(?i)"?sep=(.)"?\s*', head[0])):
        head[0] = "\n"
        return declared[1]
    if header_optional and all(re.fullmatch(r"[-+\d.eE%]*|\d+,\d+%?", line.strip()) for line in head[1:]):
        # A bare list of numbers, in which a comma is a decimal one, unless a header says otherwise.
        if not head or not re.search(r"[a-zA-Z]{2}.*,", head[0]):
            return "\t"

    def fit(delimiter: str) -> tuple[int, int, bool, int]:
        try:
            rows = [row for row in csv.reader(head, delimiter=delimiter, skipinitialspace=True) if any(row)]
        except csv.Error:
            return -1, 0, False, 0
        named = max((len({normal_name(cell) for cell in row} & set(expected)) for row in rows), default=0)
        width, agreeing = max(Counter(map(len, rows)).items(), key=lambda it: it[::-1], default=(1, 0))
        # Where both fit, the commas are decimal ones.
        return named, agreeing if width > 1 else 0, delimiter != ",", width

    best = max(_DELIMITERS, key=fit)
    return best if fit(best)[1] or fit(best)[0] else ","


def _rows(path: Path, lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    """Each row that is not empty, with the line on which it starts."""
    ended: list[bool] = []

    def tracked() -> Iterator[str]:
        yield from lines
        ended.append(True)

    reader = csv.reader(tracked(), delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            # The reader asks for a line past the end only while it is within quotes.
            if ended:
                raise InputError(f"{path}, row {start}: a quotation mark is opened and never closed")
            if any(map(str.strip, cells)):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, row {start}: {error}. Is a quotation mark left open?") from None


def _header(
    path: Path, rows: Iterator[Row], expected: Collection[str], optional: bool, notes: list[str]
) -> tuple[list[str], Iterator[Row]]:
    head = list(islice(rows, _HEAD_LINES))
    if not head:
        raise InputError(f"{path} is empty")
    filled = [sum(map(bool, map(str.strip, cells))) for _, cells in head]
    named = [len({normal_name(cell) for cell in cells} & set(expected)) for _, cells in head]
    # A title fills fewer cells than the rows do.
    wide = [
        at
        for at, count in enumerate(filled)
        if count >= min(np.median(filled), max(filled) - 1, 3) and count > (max(filled) > 1)
    ]
    at = max(wide, key=lambda at: (named[at], -at))
    if at:
        notes.append(f"{path.name}: skipped {counted(at, 'row')} above the header, which is row {head[at][0]}.")
    if len(head[at][1]) > MAX_COLUMNS:
        raise InputError(f"{path} has {len(head[at][1]):,} columns; the limit is {MAX_COLUMNS:,}")
    if optional and not any(re.search(r"[^\W\d_eE]", cell) for cell in head[at][1]):
        return [""] * len(head[at][1]), chain(head[at:], rows)
    return [cell.strip() for cell in head[at][1]], chain(head[at + 1 :], rows)


def _body(path: Path, header: list[str], rows: Iterator[Row], notes: list[str]) -> tuple[pa.Table, np.ndarray]:
    width = len(header)
    named = max((at + 1 for at, name in enumerate(header) if name), default=width)
    chunks: list[list[pa.Array]] = [[] for _ in header]
    numbers, repeats = [], 0
    while block := list(islice(rows, max(_CHUNK_CELLS // width, 1))):
        kept = []
        for number, cells in block:
            if len(cells) != width:
                if len(cells) < named or any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"{path}, row {number}: {counted(len(cells), 'field')}, where the header has {named}. "
                        "Quote a value that holds the delimiter, and remove totals or notes under the table"
                    )
                cells = (cells + [""] * width)[:width]
            if cells == header:
                repeats += 1
            else:
                kept.append((number, cells))
        numbers.append(np.array([number for number, _ in kept], np.int64))
        for chunk, values in zip(chunks, zip(*(cells for _, cells in kept), strict=True), strict=False):
            chunk.append(pa.array(values, pa.large_string()))
    if not chunks[0]:
        raise InputError(f"{path} has a header and no rows")
    if repeats:
        notes.append(f"{path.name}: skipped {counted(repeats, 'repeat')} of the header.")
    columns = [
        (name or f"column {at + 1}", pa.chunked_array(chunk))
        for at, (name, chunk) in enumerate(zip(header, chunks, strict=True))
        if name or any(cell.strip() for part in chunk for cell in part.unique().to_pylist())
    ]
    return pa.table([column for _, column in columns], [name for name, _ in columns]), np.concatenate(numbers)
