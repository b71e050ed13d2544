"""One file of any format, as batches of rows."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.messages import first_line
from ...common.names import normal_name
from ...errors import InputError, suggest
from ...settings.datasets import Dialect
from .delimited import Delimited
from .frames import read_frame
from .json_lines import json_batches
from .rows import HEAD_ROWS, RawRows, body, find_header, require_header, with_row_names
from .sheet import Sheet
from .statistical import STATISTICAL, read_statistical
from .text_files import find_encoding

BATCH_CELLS = 1 << 20
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".jsonl", ".ndjson")
ARROW = (".feather", ".arrow", ".arrows", ".ipc")
PARQUET = (".parquet", ".pq")
COMPRESSED = (".gz", ".zst", ".zstd", ".bz2")
_NOT_READ = {".sav": "SPSS", ".zsav": "SPSS", ".por": "SPSS", ".rds": "R", ".rda": "R", ".rdata": "R", ".mat": "MATLAB"}
_NOT_READ |= {".pkl": "pickle", ".pickle": "pickle", ".h5": "HDF5", ".hdf5": "HDF5", ".npy": "NumPy", ".orc": "ORC"}
_NOT_READ |= {".avro": "Avro", ".sqlite": "SQLite", ".xz": "xz", ".7z": "7-Zip", ".rar": "RAR", ".tar": "tar"}
_ROUNDED = r"^-?(0|\d+\.\d+)$"
_ARROW_STREAM = b"\xff\xff\xff\xff"


def format_suffix(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


@dataclass(frozen=True)
class TableFile:
    path: Path
    # What messages call it. It differs for a file that came out of a zip.
    shown: Path
    dialect: Dialect
    # The names that mark the header.
    expected: Collection[str]
    header_optional: bool
    notes: list[str]

    def sheets(self) -> Iterator[Sheet]:
        """Nothing, for a file without rows."""
        suffix = format_suffix(self.path)
        if suffix in _NOT_READ:
            raise InputError(
                f"{self.shown} is in {_NOT_READ[suffix]} format, which is not read. Save it as CSV or Parquet"
            )
        try:
            with self.path.open("rb") as file:
                start = file.read(4)
            if not start:
                return
            if start == b"PAR1" or suffix in PARQUET:
                yield from self._parquet()
            elif start in (b"ARRO", _ARROW_STREAM) or suffix in ARROW:
                yield from self._arrow(is_stream=start == _ARROW_STREAM)
            elif self.path.suffix.lower() in STATISTICAL:
                frame = read_statistical(self.path, self.shown, self.dialect.encoding)
                yield replace(read_frame(frame, self.dialect, str(self.shown)), notes=self.notes)
            elif start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                yield from self._excel()
            elif suffix in (*JSON, ".json"):
                yield from self._typed(json_batches(self.path, self.shown, BATCH_CELLS))
            else:
                yield from self._delimited()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"cannot read {self.shown}: {first_line(error)}") from None

    def _sheet(self, rows: RawRows, delimiter: str = ",") -> Sheet:
        return Sheet(rows.table, [(self.shown, rows.numbers)], self.dialect, delimiter, self.notes)

    def _typed(self, batches: Iterator[pa.RecordBatch]) -> Iterator[Sheet]:
        read = 0
        for batch in batches:
            size = max(BATCH_CELLS // max(batch.num_columns, 1), 1)
            for start in range(0, len(batch), size):
                table = pa.table(batch[start : start + size])
                yield self._sheet(RawRows(table, read + 1 + np.arange(len(table))))
                read += len(table)

    def _parquet(self) -> Iterator[Sheet]:
        import pyarrow.parquet as pq

        with pq.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield from self._typed(file.iter_batches(use_threads=False))

    def _arrow(self, is_stream: bool) -> Iterator[Sheet]:
        with pa.OSFile(str(self.path)) as source:
            file = pa.ipc.open_stream(source) if is_stream else pa.ipc.open_file(source)
            yield from self._typed(file if is_stream else map(file.get_batch, range(file.num_record_batches)))

    def _delimited(self) -> Iterator[Sheet]:
        encoding = self.dialect.encoding or find_encoding(self.path, self.shown)
        if not self.dialect.encoding and not encoding.startswith("utf"):
            self.notes.append(f"{self.shown.name} is not UTF-8, and was read as {encoding}. Set `encoding` if not.")
        file = Delimited(self.path, self.shown, encoding, self.expected)
        batches = file.rows(BATCH_CELLS)
        if (first := next(batches, None)) is None:
            return
        if self.header_optional and file.delimiter == ",":
            first = _with_decimal_commas(first)
        if (at := find_header(self.shown, first, self.expected, self.notes)) is not None:
            header, start = self._header(first, at)
            header = with_row_names(header, first[start:])
            rest = map(_with_decimal_commas, batches) if self.header_optional and file.delimiter == "," else batches
            for rows in body(self.shown, header, chain([first[start:]], rest), True, self.notes):
                yield self._sheet(rows, file.delimiter)

    def _header(self, rows: RawRows, at: int) -> tuple[list[str | None], int]:
        """Its cells, and the first row under it."""
        header = rows.cells(at)
        if self.header_optional and not any(re.search(r"[^\W\d_eE]", cell or "") for cell in header):
            return [None if cell is None else "" for cell in header], at
        require_header(self.shown, header, self.expected)
        return header, at + 1

    def _excel(self) -> Iterator[Sheet]:
        import fastexcel

        try:
            book = fastexcel.read_excel(self.path.read_bytes())
            options: dict[str, Any] = {"header_row": None, "eager": True}
            as_text: Any = options | {"skip_rows": 0, "n_rows": HEAD_ROWS, "dtypes": "string"}
            heads = {name: book.load_sheet(name, **as_text) for name in book.sheet_names}
            name = self._choose_sheet({name: pa.table(head) for name, head in heads.items() if len(head)})
            if name is None:
                return
            head = RawRows(pa.table(heads[name]), 1 + np.arange(len(heads[name])))
            if (at := find_header(self.shown, head, self.expected, self.notes)) is None:
                return
            header, start = self._header(head, at)
            if start == len(head) < HEAD_ROWS:
                return
            table = pa.table(book.load_sheet(name, skip_rows=start, schema_sample_rows=None, **options))
            if any(map(_has_numbers_as_text, table.columns)):
                exact = pa.table(book.load_sheet(name, skip_rows=start, dtypes="float", **options))
                table = pa.table(list(map(_with_all_digits, table.columns, exact.columns)), table.column_names)
        except fastexcel.FastExcelError as error:
            raise InputError(f"cannot read {self.shown} as a workbook: {first_line(error)}") from None
        table = pa.table(list(map(_whole_if_possible, table.columns)), table.column_names)
        rows = RawRows(table, start + 1 + np.arange(len(table)))
        yield from map(self._sheet, body(self.shown, [it or "" for it in header], iter([rows]), False, self.notes))

    def _choose_sheet(self, heads: dict[str, pa.Table]) -> str | None:
        def holds(head: pa.Table) -> int:
            cells = {normal_name(cell or "") for column in head.columns for cell in column.to_pylist()}
            return len(cells & {*self.expected})

        if wanted := self.dialect.sheet:
            if not (names := [name for name in heads if normal_name(name) == normal_name(wanted)]):
                raise InputError(f"{self.shown} has no sheet {wanted!r} with rows. {suggest(wanted, heads)}")
        else:
            counts = {name: holds(head) for name, head in heads.items()}
            names = [name for name in heads if counts[name] == max(counts.values())]
        if len(names) > 1:
            raise InputError(f"{self.shown} has the sheets {', '.join(names)}. Choose one, with --sheet or `sheet`")
        if others := [name for name in heads if name not in names]:
            self.notes.append(f"{self.shown.name}: read the sheet {names[0]}, and left out {', '.join(others)}.")
        return names[0] if names else None


def _has_numbers_as_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) and bool(pc.any(pc.match_substring_regex(column, _ROUNDED)).as_py())


def _with_all_digits(column: pa.ChunkedArray, exact: pa.ChunkedArray) -> pa.ChunkedArray:
    """Where words stand among numbers, fastexcel writes the numbers as text with at most nine decimals."""
    if not _has_numbers_as_text(column):
        return column
    rounded = pc.if_else(pc.match_substring_regex(column, _ROUNDED), column, None).cast(pa.float64())
    return pc.if_else(pc.not_equal(rounded, exact).fill_null(False), exact.cast(pa.string()), column)


def _whole_if_possible(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A workbook holds every number as a float, ids too."""
    if pa.types.is_floating(column.type) and pc.all(pc.equal(column, pc.floor(column))).as_py():
        return column.cast(pa.int64()) if pc.max(pc.abs(column)).as_py() < 2**53 else column
    return column


def _with_decimal_commas(rows: RawRows) -> RawRows:
    """A bare list of costs, such as 0,25, has been cut at its commas."""
    table = rows.table
    if table.num_columns < 2 or any(column.null_count < len(column) for column in table.columns[2:]):
        return rows
    cut = table.filter(table[1].is_valid())
    if not pc.all(
        pc.match_substring_regex(pc.binary_join_element_wise(*cut.columns[:2], ","), r"^\s*\d+,\d+%?\s*$")
    ).as_py():
        return rows
    joined = pc.binary_join_element_wise(table[0], table[1], ",", null_handling="skip")
    table = table.set_column(0, "c0", joined).set_column(1, "c1", pa.nulls(len(table), pa.string()))
    return RawRows(table, rows.numbers)
