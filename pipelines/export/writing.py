"""Writes batches of rows in the format that a file's suffix names."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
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
from wauc.data.table.json_cells import as_json_text
from wauc.data.table.reader import cast_to_schema, common_schema
from wauc.data.table.rows import unnamed
from wauc.data.table.sheet import is_text, may_contain
from wauc.errors import InputError

# The suffixes of delimited text, each with its delimiter.
_DELIMITERS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
# The suffixes that may follow that of a text format, each with Arrow's name for its compression.
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
# What pandas calls an index with no name, in Parquet and Arrow files.
_UNNAMED_INDEX = "__index_level_0__"
# Parquet gives up a column's dictionary at this size. With its own 1 MB, it would list a batch's ids and amounts.
_DICTIONARY_BYTES = 1 << 16
# Every `FORMULA` has one of these.
_FORMULA_SIGNS = "=@+-"


class TableWriter:
    """Writes a table a batch at a time, as a context manager. The file appears at the end, and only if it is whole.

    The batches wait on disk until then, as a later one may widen a column's type.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._format = format_suffix(path)
        self._compression = _COMPRESSIONS.get(path.suffix.lower())
        if self._compression:
            is_known = self._format in (*_DELIMITERS, *JSON)
        else:
            is_known = path.suffix.lower() in (*_DELIMITERS, *JSON, *PARQUET, *ARROW)
        if not is_known:
            formats = ".csv, .tsv or .jsonl, perhaps with .gz or .zst; or in .parquet or .feather"
            raise InputError(f"--out cannot be {path.name}: it must end in {formats}")
        # The schema of each batch that waits.
        self._schemas: list[pa.Schema] = []
        # Called as the file is written, with each batch and its place among all rows. It must keep the columns.
        self.revise: Callable[[pa.Table, slice], pa.Table] | None = None

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._scratch = tempfile.TemporaryDirectory(suffix=PARTIAL, prefix=f".{self.path.name}.", dir=self.path.parent)
        return self

    def write(self, table: pa.Table) -> None:
        """Adds a batch of rows."""
        with pa.ipc.new_stream(str(self._batch_path(len(self._schemas))), table.schema) as stream:
            stream.write_table(table)
        self._schemas.append(table.schema)

    def __exit__(self, error_type: object, *details: object) -> None:
        with self._scratch as scratch:
            if error_type is None:
                whole = Path(scratch, "whole")
                with pa.output_stream(whole, self._compression) as sink:
                    self._write_all(sink)
                whole.replace(self.path)

    def _batch_path(self, number: int) -> Path:
        return Path(self._scratch.name, str(number))

    def _final_batches(self, schema: pa.Schema) -> Iterator[pa.Table]:
        """The waiting batches, revised and in this schema. Each is deleted once it has been taken."""
        start = 0
        for number in range(len(self._schemas)):
            path = self._batch_path(number)
            with pa.OSFile(str(path)) as file:
                table = pa.ipc.open_stream(file).read_all()
            if self.revise:
                table = self.revise(table, slice(start, start + len(table)))
            yield cast_to_schema(table, schema)
            start += len(table)
            path.unlink()

    def _write_all(self, sink: pa.NativeFile) -> None:
        schema = common_schema(self._schemas)
        if self._format in PARQUET:
            with pq.ParquetWriter(sink, schema, dictionary_pagesize_limit=_DICTIONARY_BYTES) as writer:
                for table in self._final_batches(schema):
                    writer.write_table(table)
        elif self._format in ARROW:
            # That format has one list of categories for all batches, so categories are written as their values.
            schema = pa.schema([field.with_type(_value_type(field.type)) for field in schema], schema.metadata)
            with pa.ipc.new_file(sink, schema) as writer:
                for table in self._final_batches(schema):
                    writer.write_table(table)
        else:
            self._write_text(sink, self._final_batches(schema))

    def _write_text(self, sink: pa.NativeFile, batches: Iterable[pa.Table]) -> None:
        earlier_rows = 0
        for batch in batches:
            table = _with_index_first(batch, earlier_rows)
            if self._format in JSON:
                sink.write("".join(_json_line(row) for row in table.to_pylist(maps_as_pydicts="lossy")).encode())
            else:
                _write_delimited(sink, table, _DELIMITERS[self._format], with_header=earlier_rows == 0)
            earlier_rows += len(table)


def _write_delimited(sink: pa.NativeFile, table: pa.Table, delimiter: str, with_header: bool) -> None:
    headers = ["" if name in (unnamed(0), _UNNAMED_INDEX) else spreadsheet_cell(name) for name in table.column_names]
    try:
        guarded = pa.table([_without_formulas(column) for column in table.columns], headers)
        if with_header:
            line = io.StringIO()
            csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(headers)
            sink.write(line.getvalue().encode())
        # Arrow quotes all text or none, and numbers that were read as text should not turn into text.
        quoting = "needed" if _needs_quotes(guarded, delimiter) else "none"
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
        pyarrow.csv.write_csv(guarded, sink, options)
    except pa.ArrowException as error:
        raise InputError(f"CSV cannot hold these columns ({first_line(error)}); name a .parquet file") from None


def _needs_quotes(table: pa.Table, delimiter: str) -> bool:
    """Whether any cell holds a quote, a line end or the delimiter."""
    special = f'"\r\n{delimiter}'
    texts = (column for column in table.columns if is_text(column.type) and may_contain(column, special))
    return any(_any_matches(column, f"[{special}]") for column in texts)


def _any_matches(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _with_index_first(table: pa.Table, earlier_rows: int) -> pa.Table:
    """The batch with any index of pandas as its first columns, which is where pandas writes an index in text.

    In Parquet and Arrow an index comes last or, if it is evenly spaced, is only described in the metadata.
    """
    metadata = table.schema.pandas_metadata or {}
    for index in reversed(metadata.get("index_columns", [])):
        if isinstance(index, str):
            table = table.select(sorted(table.column_names, key=lambda name: name != index))
            continue
        is_default = index["name"] is None and index["start"] == 0 and index["step"] == 1
        if not is_default:
            step = index["step"]
            first = index["start"] + earlier_rows * step
            values = pa.array(range(first, first + step * len(table), step))
            table = table.add_column(0, str(index["name"] or unnamed(0)), values)
    return table


def _json_line(row: dict[str, Any]) -> str:
    # JSON has no NaN, which is the one value that differs from itself.
    cells = {name: cell if cell == cell else None for name, cell in row.items()}
    return json.dumps(cells, default=str, ensure_ascii=False) + "\n"


def _value_type(kind: pa.DataType) -> pa.DataType:
    """The type of a column's values, which for categories is the type of their names."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _without_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column's values, with `'` before each text that a spreadsheet would run as a formula."""
    kind = _value_type(column.type)
    if pa.types.is_nested(kind):
        return pa.chunked_array([as_json_text(column)])
    if not is_text(kind):
        return column.cast(kind)
    text = column.cast(pa.large_string())
    if not may_contain(text, _FORMULA_SIGNS) or not _any_matches(text, FORMULA):
        return text
    return pc.replace_substring_regex(text, f"({FORMULA})", r"'\1", max_replacements=1)
