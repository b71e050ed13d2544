"""Writes batches of rows in the format that a file's suffix names."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from wauc.common.escaping import FORMULA, spreadsheet_cell
from wauc.common.files import PARTIAL
from wauc.common.messages import first_line
from wauc.data.table.formats import ARROW, JSON, PARQUET, format_suffix
from wauc.data.table.reader import common_schema, conformed
from wauc.data.table.rows import unnamed
from wauc.data.table.sheet import is_text
from wauc.errors import InputError

_DELIMITERS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}


class TableWriter:
    """The batches wait on disk, as a later one may widen a column's type. The file appears only once it is whole."""

    def __init__(self, path: Path) -> None:
        self.path, self.format = path, format_suffix(path)
        self.compression = _COMPRESSIONS.get(path.suffix.lower())
        known = (*_DELIMITERS, *JSON) if self.compression else (*_DELIMITERS, *JSON, *PARQUET, *ARROW)
        if (self.format if self.compression else path.suffix.lower()) not in known:
            formats = ".csv, .tsv or .jsonl, perhaps with .gz or .zst; or in .parquet or .feather"
            raise InputError(f"--out cannot be {path.name}: it must end in {formats}")
        self._schemas: list[pa.Schema] = []
        # Called as the file is written, with each batch and its place among all rows. It keeps the columns.
        self.revise: Callable[[pa.Table, slice], pa.Table] = lambda table, rows: table

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._folder = tempfile.TemporaryDirectory(PARTIAL, f".{self.path.name}.", self.path.parent)
        return self

    def write(self, table: pa.Table) -> None:
        with pa.ipc.new_stream(str(Path(self._folder.name, str(len(self._schemas)))), table.schema) as stream:
            stream.write_table(table)
        self._schemas.append(table.schema)

    def __exit__(self, error_type: object, *details: object) -> None:
        with self._folder as folder:
            if error_type is None:
                with pa.output_stream(whole := Path(folder, "whole"), self.compression) as sink:
                    self._write_all(sink, common_schema(self._schemas))
                whole.replace(self.path)

    def _tables(self, schema: pa.Schema) -> Iterator[pa.Table]:
        start = 0
        for index in range(len(self._schemas)):
            with pa.OSFile(str(path := Path(self._folder.name, str(index)))) as file:
                table = pa.ipc.open_stream(file).read_all()
            yield conformed(self.revise(table, slice(start, start + len(table))), schema)
            start += len(table)
            path.unlink()

    def _write_all(self, sink: Any, schema: pa.Schema) -> None:
        if self.format in (*PARQUET, *ARROW):
            if self.format in ARROW:
                # That format has one list of categories for all batches.
                schema = pa.schema([it.with_type(_spelt_out(it.type)) for it in schema], schema.metadata)
            with (pq.ParquetWriter if self.format in PARQUET else pa.ipc.new_file)(sink, schema) as writer:
                for table in self._tables(schema):
                    writer.write_table(table)
            return
        rows = 0
        for table in self._tables(schema):
            table = _with_index(table, rows)
            if self.format in JSON:
                sink.write("".join(map(_json_line, table.to_pylist())).encode())
            else:
                self._write_delimited(sink, table, first=not rows)
            rows += len(table)

    def _write_delimited(self, sink: Any, table: pa.Table, first: bool) -> None:
        nameless = unnamed(0), "__index_level_0__"
        names = ["" if name in nameless else spreadsheet_cell(name) for name in table.column_names]
        try:
            guarded = pa.table([_as_text(column) for column in table.columns], names)
            delimiter = _DELIMITERS[self.format]
            if first:
                csv.writer(header := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerow(names)
                sink.write(header.getvalue().encode())
            # Arrow quotes all text or none, and numbers that were read as text should not turn into it.
            texts = (column for column in guarded.columns if is_text(column.type))
            special = (pc.match_substring_regex(column, f'["\r\n{delimiter}]') for column in texts)
            style = "needed" if any(pc.any(it).as_py() for it in special) else "none"
            options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=style)
            pyarrow.csv.write_csv(guarded, sink, options)
        except pa.ArrowException as error:
            raise InputError(f"CSV cannot hold these columns ({first_line(error)}); name a .parquet file") from None


def _with_index(table: pa.Table, earlier_rows: int) -> pa.Table:
    """First, as pandas writes it in text. In other formats it comes last, or in a note if it is evenly spaced."""
    for index in reversed((table.schema.pandas_metadata or {}).get("index_columns", [])):
        if isinstance(index, str):
            table = table.select(sorted(table.column_names, key=lambda name: name != index))
        elif (index["name"], index["start"], index["step"]) != (None, 0, 1):
            first, step = index["start"] + earlier_rows * index["step"], index["step"]
            values = pa.array(range(first, first + step * len(table), step))
            table = table.add_column(0, str(index["name"] or unnamed(0)), values)
    return table


def _json_line(row: dict[str, Any]) -> str:
    # JSON has no NaN.
    cells = {name: cell if cell == cell else None for name, cell in row.items()}
    return json.dumps(cells, default=str, ensure_ascii=False) + "\n"


def _spelt_out(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """So that no spreadsheet runs a cell as a formula."""
    if not is_text(_spelt_out(column.type)):
        return column.cast(_spelt_out(column.type))
    return pc.replace_substring_regex(column.cast(pa.large_string()), f"({FORMULA})", r"'\1", max_replacements=1)
