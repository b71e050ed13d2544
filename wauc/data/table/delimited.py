"""CSV and TSV. charset-normalizer finds the encoding, and DuckDB the dialect and the cells."""

import io
import re
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.names import normal_name
from ...errors import InputError
from .rows import HEAD_ROWS, Rows
from .sheet import MAX_COLUMNS, flags

MAX_LINE = 1 << 22
_BLOCK = 1 << 20
# With every code page on offer, a few accents in a table of numbers are often taken for a neighbouring one.
_ENCODINGS = ["utf_8", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bz2"}
# DuckDB is given a last row of our own: if that does not come back, an open quotation mark has swallowed it.
_END = "\x03"


def connect() -> Any:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config=offline | {"threads": 1, "memory_limit": "256MB", "temp_directory": ""})


def make_room(database: Any, columns: int) -> None:
    """DuckDB holds thousands of rows at a time, however wide they are."""
    database.execute(f"SET memory_limit = '{256 + columns // 4}MB'")


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        start = file.read(4)
    compression = next((name for mark, name in _COMPRESSIONS.items() if start.startswith(mark)), None)
    return io.BufferedReader(pa.input_stream(path, compression))


def find_encoding(path: Path, shown: Path) -> str:
    """From the lines that are not plain ASCII, wherever in the file the first of them are."""
    from charset_normalizer import from_bytes

    with open_bytes(path) as file:
        sample = b""
        while len(sample) < _BLOCK // 16 and (block := file.read(_BLOCK)):
            if 0 in block:
                # The lines of UTF-16 and UTF-32 do not end at a byte.
                sample = block
            elif not (block := block + file.readline()).isascii():
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
    offered = _WIDE_ENCODINGS if 0 in sample else _ENCODINGS
    found = from_bytes(sample, threshold=1, cp_isolation=offered, preemptive_behaviour=False, enable_fallback=False)
    if not found:
        raise InputError(
            f"{shown} is not text in a usual encoding. Set `encoding`, or save the table as CSV or Parquet"
        )
    # Other text is hardly ever valid UTF-8 by chance. Where no language shows, as in £5, the usual one is likeliest.
    shows_language = found[0].multi_byte_usage > 0.25 or any(it.coherence for it in found)
    likely = [it for it in found if it.encoding == "utf_8"] or [found[0]] * shows_language
    return min((name for it in likely or found for name in it.could_be_from_charset), key=offered.index)


@dataclass
class Delimited:
    path: Path
    shown: Path
    encoding: str
    expected: Collection[str]
    delimiter: str = ","
    # DuckDB passes over empty lines, and row numbers count them. For each: how many other lines come before it.
    _empty: list[int] = field(default_factory=list)
    _quoted: bool = False

    def rows(self, batch_cells: int) -> Iterator[Rows]:
        """Every cell as text. Where a row ends early, its cells are null."""
        import duckdb

        with tempfile.TemporaryDirectory() as folder, connect() as database:
            plain = Path(folder, "table.csv")
            try:
                if (head := self._copy(plain)).strip():
                    options = self._sniff(database, head, Path(folder, "head.csv"))
                    yield from self._parse(database, plain, options, batch_cells)
            except UnicodeError as error:
                raise InputError(f"{self.shown} is not in {self.encoding} ({error}). Set `encoding`") from None
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                raise self._explained(str(error)) from None

    def _copy(self, plain: Path) -> str:
        """As UTF-8, with one kind of line end. Returns the first lines."""
        head, lines = "", 0
        with (
            io.TextIOWrapper(open_bytes(self.path), self.encoding) as source,
            plain.open("w", encoding="utf-8") as copy,
        ):
            # DOS tools end a file with Ctrl-Z, and joined files keep their byte-order marks.
            while block := (source.read(_BLOCK) + source.readline(MAX_LINE)).replace("\ufeff", "").rstrip("\x1a"):
                if "\0" in block:
                    raise InputError(f"{self.shown} is not a text file. Save the table as CSV or Parquet")
                if "\n\n" in block or block[0] == "\n":
                    for at in (at for at, line in enumerate(block.split("\n")[:-1]) if not line):
                        self._empty.append(lines + at - len(self._empty))
                head, lines, self._quoted = head or block, lines + block.count("\n"), self._quoted or '"' in block
                copy.write(block)
            copy.write(f"\n{_END}\n")
        return head

    def _sniff(self, database: Any, head: str, path: Path) -> dict[str, Any]:
        """DuckDB goes by the first line that it is shown, so it is not shown a title."""
        lines = head.split("\n", 20 * HEAD_ROWS)[: 20 * HEAD_ROWS]
        cells = [{normal_name(it).strip('"') for it in re.split("[,;\t|]", line)} for line in lines[:HEAD_ROWS]]
        first = max(range(len(cells)), key=lambda at: (len(cells[at]) > 1, len(cells[at] & {*self.expected}), -at))
        if (width := max(map(lines[first].count, ",;\t|")) + 1) > MAX_COLUMNS:
            raise InputError(f"{self.shown} has {width:,} columns; the limit is {MAX_COLUMNS:,}")
        make_room(database, width)
        path.write_text(sample := "\n".join(lines[first:]), encoding="utf-8")
        query = "SELECT Delimiter, Quote, Escape, len(Columns) FROM sniff_csv(?, header = false, all_varchar = true, "
        query += f"comment = '', ignore_errors = true, max_line_size = {MAX_LINE})"
        ((self.delimiter, quote, escape, width),) = database.execute(query, [str(path)]).fetchall()
        # A sample with no quoted cell says nothing about the rest of the file.
        unquoted = quote == "(empty)" and re.search(f'(?m)(^|{re.escape(self.delimiter)})"', sample)
        widest = min(max(line.count(self.delimiter) for line in lines[:HEAD_ROWS]) + 1, width + 20)
        return {
            "delimiter": self.delimiter,
            "quotechar": "" if unquoted else '"',
            "escapechar": "" if unquoted else "\\" if escape == "\\" else '"',
            "columns": {f"c{at}": "VARCHAR" for at in range(max(width, widest) + 1)},
        }

    def _parse(self, database: Any, plain: Path, options: dict[str, Any], batch_cells: int) -> Iterator[Rows]:
        options |= {"auto_detect": False, "header": False, "null_padding": True, "parallel": False, "na_values": "\x01"}
        options |= {"max_line_size": MAX_LINE, "buffer_size": 2 * MAX_LINE}
        size, read, ended = max(batch_cells // len(options["columns"]), HEAD_ROWS), 0, False
        for batch in database.read_csv(str(plain), **options).to_arrow_reader(size):
            ended, indices = batch[0][-1].as_py() == _END, np.arange(read, read + len(batch))
            rows = Rows(pa.table(batch), indices + np.searchsorted(self._empty, indices, "right") + 1)
            read, last = read + len(batch), rows.numbers[-1]
            if self._quoted:
                self._check_quotes(rows)
            yield rows[: len(batch) - ended]
        if not ended:
            raise InputError(f"{self.shown}, row {last if read else 1}: a quotation mark is opened and never closed")

    def _check_quotes(self, rows: Rows) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        for column, cells in enumerate(rows.table.columns):
            # One search of all the bytes is far quicker than one in each cell.
            if not any(b"\n" in bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks):
                continue
            for at in np.flatnonzero(flags(pc.match_substring(cells, "\n"))):
                gaps = sum(it[at].is_valid for it in rows.table.columns) - 1
                counts = [line.count(self.delimiter) for line in cells[at].as_py().split("\n")]
                fits = counts == [gaps - column, *[gaps] * (len(counts) - 2), column]
                if fits and gaps and (len(counts) > 2 or gaps > 3 or self.delimiter == "\t"):
                    where = f"{self.shown}, column {column + 1}, row {rows.numbers[at]}"
                    raise InputError(f"{where}: a stray quotation mark swallows {len(counts) - 1} of the next rows")

    def _explained(self, message: str) -> InputError:
        if not (line := re.search(r"CSV Error on Line: (\d+)", message)):
            return InputError(f"cannot read {self.shown}: {message.strip().splitlines()[0][:300]}")
        if "Maximum line size" in message:
            problem = f"the line is longer than the limit of {MAX_LINE:,} characters"
        elif "Expected Number of Columns" in message:
            problem = "more fields than the header has. Quote a value that holds the delimiter"
        else:
            problem = "a quotation mark is opened, and not closed at the end of its cell"
        return InputError(f"{self.shown}, row {line[1]}: {problem}")
