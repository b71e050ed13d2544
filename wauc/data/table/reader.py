"""The one reader of users' tables: a file, or a folder or zip of files with the same columns."""

import zipfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.files import all_files, is_hidden, scratch_folder
from ...common.messages import counted, first_few, first_line
from ...common.names import normal_name
from ...errors import InputError
from ...settings.datasets import Dialect
from .formats import ARROW, EXCEL, JSON, PARQUET, TableFile, format_suffix
from .numbers import mark_of_file
from .output_names import output_name
from .sheet import Sheet, is_text
from .statistical import STATISTICAL

_SUFFIXES = (".csv", ".tsv", ".zip", *PARQUET, *ARROW, *JSON, *EXCEL, *STATISTICAL)
# Their folders keep the files of removed rows too.
_LOGGED_TABLES = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}
_NAMED = 10


def read_table(path: Path, dialect: Dialect, expected: Iterable[str] = (), header_optional: bool = False) -> Sheet:
    """The header is the first row that holds the `expected` names."""
    return joined(list(read_log_batches(path, dialect, expected, header_optional)))


def with_test_rows(sheet: Sheet, test: Sheet, optional: Iterable[str]) -> Sheet:
    """One table, so that both are read alike. The test rows may lack the `optional` columns."""
    absent = {*(sheet.key(name) for name in optional), *sheet.index} - test.headers.keys()
    columns = [pa.nulls(len(test)) if name in absent else test.column(name) for name in sheet.headers]
    own = pa.table(list(map(sheet.column, sheet.headers)), sheet.table.column_names)
    sheet.notes += test.notes
    test = replace(test, table=pa.table(columns, own.column_names), notes=sheet.notes)
    both = joined([replace(sheet, table=own), test])
    if sheet.stands_for is None and test.stands_for is None:
        return both
    weights = [np.ones(len(it)) if it.stands_for is None else it.stands_for for it in (sheet, test)]
    return replace(both, stands_for=np.concatenate(weights))


def joined(sheets: list[Sheet]) -> Sheet:
    """One sheet of batches. A column that only some have is blank in the others."""
    headers = {name: header for sheet in sheets for name, header in sheet.headers.items()}
    sheets = [_with_columns(sheet, headers) for sheet in sheets]
    first = next((it for it in sheets if it.delimiter == ";"), sheets[0])
    schema = common_schema([sheet.table.schema for sheet in sheets])
    # Numbers that join a column of text take its decimal mark.
    comma = any(not it.table.schema.equals(schema) for it in sheets) and "," in map(mark_of_file, sheets)
    table = pa.concat_tables(conformed(sheet.table, schema, comma) for sheet in sheets)
    return replace(first, table=table, origins=[origin for sheet in sheets for origin in sheet.origins])


def read_batches(path: Path, dialect: Dialect, expected: Iterable[str] = ()) -> Iterator[Sheet]:
    """Of bounded size, with the same columns. They share one list of notes, which is complete after the last."""
    first: Sheet | None = None
    for sheet in read_log_batches(path, dialect, expected):
        first = first or sheet
        _require_same_columns(first, sheet, ())
        yield _with_columns(sheet, first.headers)


def read_log_batches(
    path: Path, dialect: Dialect, expected: Iterable[str] = (), header_optional: bool = False
) -> Iterator[Sheet]:
    """As `read_batches`, but only some files may have what `predict` wrote, as in a log with a file for each month."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    first: Sheet | None = None
    notes: list[str] = []
    for sheet in _sheets(TableFile(path, path, dialect, set(map(normal_name, expected)), header_optional, notes)):
        first = first or sheet
        written = _written_by_predict(sheet)
        _require_same_columns(first, sheet, {*written, *_written_by_predict(first)})
        yield _with_columns(sheet, first.headers | written)
    if first is None:
        raise InputError(f"{path} is empty, or has a header and no rows" + "".join(f". {it[:-1]}" for it in notes))


def _written_by_predict(sheet: Sheet) -> dict[str, str]:
    """The headers of those columns, if the sheet has a decision and a chance among them."""
    stems = {name: stem for name in sheet.headers if (stem := output_name(name))}
    if "decision" in stems.values() and any(stem.startswith("chance") for stem in stems.values()):
        return {name: sheet.headers[name] for name in stems}
    return {name: sheet.headers[name] for name, stem in stems.items() if stem == "label_weight"}


def _require_same_columns(first: Sheet, sheet: Sheet, optional: Collection[str]) -> None:
    if odd := (sheet.headers.keys() ^ first.headers.keys()) - {*sheet.index, *first.index, *optional}:
        raise InputError(f"only one of {first.path} and {sheet.path} has the column {min(odd)!r}")


def _with_columns(sheet: Sheet, headers: dict[str, str]) -> Sheet:
    """The sheet with just these columns, in their order and spelling. One that it lacks is blank."""
    if sheet.table.column_names == list(headers.values()):
        return sheet
    columns = [sheet.column(name) if name in sheet.headers else pa.nulls(len(sheet)) for name in headers]
    return replace(sheet, table=pa.table(columns, list(headers.values())))


def common_schema(schemas: Collection[pa.Schema]) -> pa.Schema:
    """A column on whose type the parts disagree becomes text."""
    fields = []
    for alike in zip(*schemas, strict=True):
        try:
            fields.append(pa.unify_schemas([pa.schema([it]) for it in alike], promote_options="permissive")[0])
        except pa.ArrowException:
            fields.append(pa.field(alike[0].name, pa.string()))
    return pa.schema(fields, next(iter(schemas)).metadata)


def conformed(table: pa.Table, schema: pa.Schema, comma: bool = False) -> pa.Table:
    columns = []
    for column, field in zip(table.columns, schema, strict=True):
        try:
            cast = column.cast(field.type, safe=False)
        except pa.ArrowException as error:
            raise InputError(
                f"the files disagree on the type of the column {field.name!r}: {first_line(error)}"
            ) from None
        has_dots = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
        columns.append(pc.replace_substring(cast, ".", ",") if comma and has_dots and is_text(field.type) else cast)
    return pa.table(columns, schema=schema)


def _sheets(file: TableFile) -> Iterator[Sheet]:
    if file.path.is_dir():
        yield from _parts(file)
    elif _is_archive(file.path):
        with scratch_folder() as folder:
            try:
                with zipfile.ZipFile(file.path) as archive:
                    archive.extractall(folder)
            except (zipfile.BadZipFile, RuntimeError, NotImplementedError) as error:
                raise InputError(f"cannot unpack {file.shown}: {first_line(error)}") from None
            yield from _parts(replace(file, path=folder))
    else:
        yield from file.sheets()


def _is_archive(path: Path) -> bool:
    """A workbook is a zip too."""
    if not zipfile.is_zipfile(path) or path.suffix.lower() in (*EXCEL, *PARQUET, *ARROW):
        return False
    with zipfile.ZipFile(path) as archive:
        return not {"[Content_Types].xml", "mimetype"} & {*archive.namelist()}


def _parts(folder: TableFile) -> Iterator[Sheet]:
    for pattern, kind in _LOGGED_TABLES.items():
        if any(folder.path.rglob(pattern)):
            raise InputError(
                f"{folder.shown} holds {kind} table, whose files include removed rows. Export it to Parquet"
            )
    names = [path.relative_to(folder.path) for path in all_files(folder.path)]
    visible = [name for name in names if not is_hidden(name) and not name.name.startswith("_")]
    parts = [name for name in visible if format_suffix(name) in _SUFFIXES] or (visible if len(visible) == 1 else [])
    if others := [str(name) for name in sorted({*names} - {*parts})]:
        listed = first_few(others, _NAMED)
        files = counted(len(others), "file")
        folder.notes.append(f"{folder.shown.name}: left out {files}, as hidden or no table: {listed}.")
    for name in parts:
        rows = 0
        for sheet in _sheets(replace(folder, path=folder.path / name, shown=folder.shown / name)):
            rows += len(sheet)
            yield _with_partitions(sheet, name)
        if not rows:
            folder.notes.append(f"{folder.shown.name}: {name} has no rows.")


def _with_partitions(sheet: Sheet, name: Path) -> Sheet:
    """A folder named key=value holds a column."""
    table = sheet.table
    for part in name.parts[:-1]:
        key, equals, value = unquote(part).partition("=")
        if equals and normal_name(key) not in sheet.headers:
            value = "" if value == "__HIVE_DEFAULT_PARTITION__" else value
            table = table.append_column(key, pa.repeat(value, len(sheet)))
    return replace(sheet, table=table)
