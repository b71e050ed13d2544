"""Reads the files of a table that comes as a folder or a zip."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from ...common.files import all_files, is_hidden, scratch_folder
from ...common.messages import counted, first_few, first_line
from ...common.names import normal_name
from ...errors import InputError
from .formats import ARROW, EXCEL, JSON, PARQUET, TableFile, format_suffix
from .sheet import Sheet
from .statistical import STATISTICAL

_TABLE_SUFFIXES = (".csv", ".tsv", ".zip", *PARQUET, *ARROW, *JSON, *EXCEL, *STATISTICAL)
# What gives away each kind of table whose folder keeps the files of removed rows too.
_VERSIONED_TABLES = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}
# A zip with one of these members is a workbook, of Excel or OpenDocument.
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
# How Hive and Spark name the folder of the rows with a blank.
_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# How many of the files that were left out a note names.
_MOST_NAMED = 10


def all_sheets(source: TableFile) -> Iterator[Sheet]:
    """The batches of rows in a file, or in all the files of a folder or zip."""
    if source.path.is_dir():
        yield from _folder_sheets(source)
    elif _is_archive(source.path):
        with scratch_folder() as folder:
            _unpack(source, folder)
            yield from _folder_sheets(replace(source, path=folder))
    else:
        yield from source.sheets()


def _is_archive(path: Path) -> bool:
    """Whether a file is a zip of tables. A workbook is a zip too."""
    if not zipfile.is_zipfile(path) or path.suffix.lower() in (*EXCEL, *PARQUET, *ARROW):
        return False
    with zipfile.ZipFile(path) as archive:
        return _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())


def _unpack(source: TableFile, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source.path) as archive:
            archive.extractall(folder)
    except (zipfile.BadZipFile, RuntimeError, NotImplementedError) as error:
        raise InputError(f"cannot unpack {source.shown}: {first_line(error)}") from None


def _folder_sheets(folder: TableFile) -> Iterator[Sheet]:
    for pattern, kind in _VERSIONED_TABLES.items():
        if any(folder.path.rglob(pattern)):
            problem = f"holds {kind} table, whose files include removed rows"
            raise InputError(f"{folder.shown} {problem}. Export it to Parquet")
    for name in _table_files(folder):
        file = replace(folder, path=folder.path / name, shown=folder.shown / name)
        rows = 0
        for sheet in all_sheets(file):
            rows += len(sheet)
            yield _with_partition_columns(sheet, name)
        if rows == 0:
            folder.notes.append(f"{folder.shown.name}: {name} has no rows.")


def _table_files(folder: TableFile) -> list[Path]:
    """The paths, within a folder, of the files that hold its table. A note names the other files."""
    names = [path.relative_to(folder.path) for path in all_files(folder.path)]
    visible = [name for name in names if not is_hidden(name) and not name.name.startswith("_")]
    tables = [name for name in visible if format_suffix(name) in _TABLE_SUFFIXES]
    if len(visible) == 1:
        # A lone file is the table, whatever its suffix.
        tables = visible
    left_out = [str(name) for name in sorted(set(names) - set(tables))]
    if left_out:
        count = counted(len(left_out), "file")
        listed = first_few(left_out, _MOST_NAMED)
        folder.notes.append(f"{folder.shown.name}: left out {count}, as hidden or no table: {listed}.")
    return tables


def _with_partition_columns(sheet: Sheet, name: Path) -> Sheet:
    """The sheet of the file `name`, with a column for each folder in that path that is named key=value."""
    table = sheet.table
    for folder_name in name.parent.parts:
        key, equals_sign, value = unquote(folder_name).partition("=")
        if equals_sign and normal_name(key) not in sheet.headers:
            cell = "" if value == _BLANK_PARTITION else value
            table = table.append_column(key, pa.repeat(cell, len(sheet)))
    return replace(sheet, table=table)
