"""Reads one file of any format, as batches of rows."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.messages import first_line
from ...errors import InputError
from ...settings.datasets import Dialect
from .delimited import Delimited
from .json_lines import json_batches
from .rows import RawRows, find_header, table_body, with_row_names
from .sheet import Sheet
from .statistical import STATISTICAL, read_statistical
from .text_files import find_encoding
from .workbook import Workbook

# About how many cells a batch has, which bounds the memory that a file of any length takes.
BATCH_CELLS = 1 << 20

# The suffixes of each format.
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".jsonl", ".ndjson")
ARROW = (".feather", ".arrow", ".arrows", ".ipc")
PARQUET = (".parquet", ".pq")
COMPRESSED = (".gz", ".zst", ".zstd", ".bz2")
# The formats that are refused by name, rather than misread as text.
_NOT_READ = {
    ".sav": "SPSS",
    ".zsav": "SPSS",
    ".por": "SPSS",
    ".rds": "R",
    ".rda": "R",
    ".rdata": "R",
    ".mat": "MATLAB",
    ".pkl": "pickle",
    ".pickle": "pickle",
    ".h5": "HDF5",
    ".hdf5": "HDF5",
    ".npy": "NumPy",
    ".orc": "ORC",
    ".avro": "Avro",
    ".sqlite": "SQLite",
    ".xz": "xz",
    ".7z": "7-Zip",
    ".rar": "RAR",
    ".tar": "tar",
}

# The first four bytes of each binary format. A new workbook is a zip, and an old one a compound file.
_PARQUET_START = b"PAR1"
_ARROW_FILE_START = b"ARRO"
_ARROW_STREAM_START = b"\xff\xff\xff\xff"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_NUMBER_WITH_DECIMAL_COMMA = r"^\s*\d+,\d+%?\s*$"


def format_suffix(path: Path) -> str:
    """The suffix that names a file's format, in lower case: .csv for both a.CSV and a.csv.gz."""
    if path.suffix.lower() in COMPRESSED:
        path = path.with_suffix("")
    return path.suffix.lower()


@dataclass(frozen=True)
class TableFile:
    """A file of a table, with all that is needed to read it."""

    path: Path
    # What messages call the file. This differs from `path` for a file that came out of a zip.
    shown: Path
    dialect: Dialect
    # The names that mark the header.
    expected: Collection[str]
    # Whether a table of numbers may come without a header.
    header_optional: bool
    # Shared with every sheet that is read, and added to along the way.
    notes: list[str]
    # Whether a row of blanks or of totals is a row too, as in a request, whose reply must have an entry for each.
    keeps_every_row: bool = False

    def sheets(self) -> Iterator[Sheet]:
        """The file's rows in batches. Nothing, for a file without rows."""
        unread_format = _NOT_READ.get(format_suffix(self.path))
        if unread_format:
            raise InputError(f"{self.shown} is in {unread_format} format, which is not read. Save it as CSV or Parquet")
        try:
            yield from self._sheets_by_format()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"cannot read {self.shown}: {first_line(error)}") from None

    def _sheets_by_format(self) -> Iterable[Sheet]:
        """Tells the format from the file's first bytes, or else from its suffix."""
        suffix = format_suffix(self.path)
        with self.path.open("rb") as file:
            start = file.read(4)
        if not start:
            return []
        if start == _PARQUET_START or suffix in PARQUET:
            return self._parquet()
        if start in (_ARROW_FILE_START, _ARROW_STREAM_START) or suffix in ARROW:
            return self._arrow(is_stream=start == _ARROW_STREAM_START)
        if self.path.suffix.lower() in STATISTICAL:
            return self._statistical()
        if start in _WORKBOOK_STARTS:
            return self._workbook()
        if suffix in JSON or suffix == ".json":
            return self._typed_sheets(json_batches(self.path, self.shown, BATCH_CELLS))
        return self._delimited()

    def _parquet(self) -> Iterator[Sheet]:
        import pyarrow.parquet as pq

        with pq.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield from self._typed_sheets(file.iter_batches(use_threads=False))

    def _arrow(self, is_stream: bool) -> Iterator[Sheet]:
        with pa.OSFile(str(self.path)) as source:
            if is_stream:
                batches = pa.ipc.open_stream(source)
            else:
                file = pa.ipc.open_file(source)
                batches = (file.get_batch(number) for number in range(file.num_record_batches))
            yield from self._typed_sheets(batches)

    def _statistical(self) -> Iterator[Sheet]:
        is_text = self.path.suffix.lower() == ".arff"
        encoding = self._encoding() if is_text else self.dialect.encoding
        sheet = read_statistical(self.path, self.shown, self.dialect, encoding)
        if len(sheet):
            yield replace(sheet, notes=self.notes)

    def _workbook(self) -> Iterator[Sheet]:
        book = Workbook(self.path, self.shown, self.dialect.sheet, self.expected, self.header_optional, self.notes)
        for rows in book.rows():
            yield self._sheet(rows, has_types=False)

    def _delimited(self) -> Iterator[Sheet]:
        file = Delimited(self.path, self.shown, self._encoding(), self.expected)
        batches = file.rows(BATCH_CELLS)
        head = next(batches, None)
        if head is None:
            return
        if self.header_optional and file.delimiter == ",":
            head = _with_decimal_commas(head)
            batches = map(_with_decimal_commas, batches)
        header = find_header(self.shown, head, self.expected, self.header_optional, self.notes)
        if header is None:
            return
        first_rows = head[header.body_start :]
        names = with_row_names(header.names, first_rows)
        body = chain([first_rows], batches)
        for rows in table_body(
            self.shown, names, body, is_padded=True, notes=self.notes, keeps_every_row=self.keeps_every_row
        ):
            yield self._sheet(rows, file.delimiter, has_types=False)

    def _encoding(self) -> str:
        """The encoding that the user gave, or else the one that is found."""
        if self.dialect.encoding:
            return self.dialect.encoding
        encoding = find_encoding(self.path, self.shown)
        if not encoding.startswith("utf"):
            self.notes.append(f"{self.shown.name} is not UTF-8, and was read as {encoding}. Set `encoding` if not.")
        return encoding

    def _typed_sheets(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Sheet]:
        """The sheets of a format that names and types its own columns. A large batch is cut into several."""
        rows_read = 0
        for batch in batches:
            most_rows = max(BATCH_CELLS // max(batch.num_columns, 1), 1)
            for start in range(0, len(batch), most_rows):
                table = pa.table(batch[start : start + most_rows])
                yield self._sheet(RawRows(table, rows_read + 1 + np.arange(len(table))))
                rows_read += len(table)

    def _sheet(self, rows: RawRows, delimiter: str = ",", has_types: bool = True) -> Sheet:
        return Sheet(rows.table, [(self.shown, rows.numbers)], self.dialect, delimiter, self.notes, has_types=has_types)


def _with_decimal_commas(rows: RawRows) -> RawRows:
    """The rows with their first two cells joined again, if they are a list of costs such as 0,25 cut at its commas."""
    table = rows.table
    if table.num_columns < 2:
        return rows
    whole_parts, fractions, *other_columns = table.columns
    if any(column.null_count < len(column) for column in other_columns):
        return rows
    # Null for a row that has no comma, which `pc.all` passes over.
    cut_numbers = pc.binary_join_element_wise(whole_parts, fractions, ",")
    if not pc.all(pc.match_substring_regex(cut_numbers, _NUMBER_WITH_DECIMAL_COMMA)).as_py():
        return rows
    numbers = pc.binary_join_element_wise(whole_parts, fractions, ",", null_handling="skip")
    table = table.set_column(0, "c0", numbers)
    table = table.set_column(1, "c1", pa.nulls(len(table), pa.string()))
    return RawRows(table, rows.numbers)
