"""Reads the rows of a request to a served model, by the rules of a file in the same format."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...common.files import scratch_folder
from ...common.messages import counted
from ...common.names import normal_name
from ...errors import InputError
from ...settings.datasets import Dialect
from .formats import TableFile
from .json_cells import as_column, object_of_pairs
from .reader import joined
from .sheet import MAX_COLUMNS, Sheet

# What messages call the rows.
_REQUEST = Path("the request")
_WORD = re.compile(r"\w+")


def read_file_body(content: bytes, suffix: str, dialect: Dialect, expected: Collection[str]) -> Sheet:
    """The rows of a body that is a whole file, in the format of this suffix. Text is in UTF-8."""
    names = {normal_name(name) for name in expected}
    dialect = dialect.model_copy(update={"encoding": "utf-8"})
    with scratch_folder() as folder:
        path = folder / f"request{suffix}"
        path.write_bytes(content)
        file = TableFile(path, _REQUEST, dialect, names, header_optional=False, notes=[], keeps_every_row=True)
        sheets = list(file.sheets())
    if sheets:
        return joined(sheets)
    if suffix == ".csv":
        # This is an empty batch, unless its one line is a row.
        words = set(_WORD.findall(normal_name(content.decode(errors="replace"))))
        if words and words.isdisjoint(_WORD.findall(" ".join(names))):
            raise InputError(f"{_REQUEST} seems to have no header. Add a first row of column names")
    return _sheet([], [], dialect)


def decode_json(body: str | bytes) -> Any:
    """The value of a JSON body."""
    try:
        return json.loads(body.encode() if isinstance(body, str) else body, object_pairs_hook=object_of_pairs)
    except InputError as error:
        raise InputError(f"{_REQUEST}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{_REQUEST} is not JSON ({error})") from None


def read_records(records: object, dialect: Dialect) -> Sheet:
    """The rows of a list that has an object for each. A key that a row lacks is a blank."""
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{_REQUEST}: the rows must be a list of JSON objects, with a key for each column")
    names = list(dict.fromkeys(key for record in records for key in record))
    if len(names) > MAX_COLUMNS:
        raise InputError(f"{_REQUEST} has more than {MAX_COLUMNS:,} different keys, which is the limit on columns")
    if records and not names:
        raise InputError(f"{_REQUEST} has rows with no keys")
    return _sheet(names, [[record.get(name) for record in records] for name in names], dialect)


def read_split(split: object, dialect: Dialect) -> Sheet:
    """The rows of an object with a list of cells for each row in `data`, and their names in `columns`.

    Columns with no names are numbered from 0, as those of an array are.
    """
    rows = split.get("data") if isinstance(split, dict) else None
    if not isinstance(split, dict) or not isinstance(rows, list) or not isinstance(split.get("columns", []), list):
        raise InputError(f"{_REQUEST} needs a list of its columns' names in `columns`, and of its rows in `data`")
    if not rows:
        return _sheet([], [], dialect)
    # The one cell of a row may stand alone.
    rows = [row if isinstance(row, list) else [row] for row in rows]
    names = [str(name) for name in split.get("columns") or range(len(rows[0]) or 1)]
    for number, row in enumerate(rows, start=1):
        if len(row) != len(names):
            raise InputError(
                f"{_REQUEST}, row {number}: {counted(len(row), 'cell')} for {counted(len(names), 'column')}"
            )
    return _sheet(names, [list(cells) for cells in zip(*rows, strict=True)], dialect)


def read_columns(columns: Mapping[str, Any], dialect: Dialect) -> Sheet:
    """The rows of an object that has each column's cells: as a list, or as an object with a key for each row."""
    if columns and all(isinstance(cells, dict) for cells in columns.values()):
        rows = dict.fromkeys(row for cells in columns.values() for row in cells)
        columns = {name: [cells.get(row) for row in rows] for name, cells in columns.items()}
    lengths = {len(cells): name for name, cells in columns.items()}
    if len(lengths) > 1:
        listed = " and ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
        raise InputError(f"{_REQUEST} needs as many cells in each column, but {listed}")
    return _sheet(list(columns), list(columns.values()), dialect)


def _sheet(names: list[str], columns: list[list[Any]], dialect: Dialect) -> Sheet:
    try:
        table = pa.table([as_column(cells) for cells in columns], names)
    except UnicodeError as error:
        raise InputError(f"{_REQUEST} holds text that is not Unicode ({error})") from None
    return Sheet(table, [(_REQUEST, np.arange(1, len(table) + 1))], dialect)
