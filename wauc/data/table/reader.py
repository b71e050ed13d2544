"""The one reader of users' tables: a file, or a folder of files with the same columns."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...common.messages import first_line
from ...errors import InputError
from ...settings.datasets import Dialect
from .delimited import read_delimited
from .sheet import Sheet, normal_name

_SUFFIXES = (".parquet", ".pq", ".csv", ".tsv", ".csv.gz", ".tsv.gz")


def table_files(folder: Path) -> list[Path]:
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name.lower().endswith(_SUFFIXES))
    return sorted(it for it in paths if not any(part.startswith((".", "_")) for part in it.relative_to(folder).parts))


def read_table(path: Path, dialect: Dialect, expected: Iterable[str] = (), header_optional: bool = False) -> Sheet:
    names = {normal_name(name) for name in expected}
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_dir():
        return _read_file(path, dialect, names, header_optional)
    sheets = [_with_partitions(_read_file(file, dialect, names, False), path) for file in table_files(path)]
    if not sheets:
        raise InputError(f"{path} holds no CSV, TSV or Parquet file")
    first = sheets[0]
    for sheet in sheets:
        if odd := sheet.headers.keys() ^ first.headers.keys():
            raise InputError(f"only one of {first.path} and {sheet.path} has the column {min(odd)!r}")
    tables = [pa.table({header: sheet.column(name) for name, header in first.headers.items()}) for sheet in sheets]
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"the files in {path} disagree on a column's type: {first_line(error)}") from None
    notes = [note for sheet in sheets for note in sheet.notes]
    return Sheet(table, [sheet.origins[0] for sheet in sheets], dialect, first.delimiter, notes)


def read_frame(frame: Any, dialect: Dialect) -> Sheet:
    """A pandas data frame, or anything that makes one. Its index is no column."""
    import pandas as pd

    frame = pd.DataFrame(frame).rename(columns=str)
    if frame.empty:
        raise InputError("the data frame has no rows")
    if frame.columns.has_duplicates:
        raise InputError(
            f"the data frame has two columns named {frame.columns[frame.columns.duplicated()][0]!r}; rename one"
        )
    # A column of mixed objects has no Arrow type, but it does have a text.
    frame = frame.astype({name: "string" for name, kind in frame.dtypes.items() if kind == np.dtype(object)})
    table = pa.Table.from_pandas(frame, preserve_index=False)
    return Sheet(table, [(Path("the data frame"), np.arange(1, len(frame) + 1))], dialect)


def _read_file(path: Path, dialect: Dialect, expected: set[str], header_optional: bool) -> Sheet:
    try:
        with path.open("rb") as file:
            if file.read(4) != b"PAR1" and path.suffix.lower() != ".parquet":
                return read_delimited(path, dialect, expected, header_optional)
        with pq.ParquetFile(path) as parquet:
            table = parquet.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot read {path}: {first_line(error)}") from None
    if not table.num_rows:
        raise InputError(f"{path} has no rows")
    indexes = [name for name in table.column_names if name.startswith("__index_level_")]
    notes = [f"{path.name}: left out the index that pandas saved."] if indexes else []
    return Sheet(table.drop_columns(indexes), [(path, np.arange(1, table.num_rows + 1))], dialect, notes=notes)


def _with_partitions(sheet: Sheet, folder: Path) -> Sheet:
    """A folder named key=value holds a column."""
    table = sheet.table
    for part in sheet.path.relative_to(folder).parts[:-1]:
        key, equals, value = unquote(part).partition("=")
        if equals and normal_name(key) not in sheet.headers:
            table = table.append_column(
                key, pa.repeat("" if value == "__HIVE_DEFAULT_PARTITION__" else value, len(sheet))
            )
    return Sheet(table, sheet.origins, sheet.dialect, sheet.delimiter, sheet.notes)
