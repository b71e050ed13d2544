"""The one reader of users' tables: a file, or a folder or zip of files with the same columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...common.messages import first_line
from ...common.names import normal_name
from ...errors import InputError
from ...settings.datasets import Dialect
from .folders import all_sheets
from .formats import TableFile
from .json_cells import as_json_text
from .numbers import mark_of_file
from .output_names import output_name
from .sheet import Sheet, is_text


class EmptyTableError(InputError):
    """A file or folder could be read, and has no rows."""


def read_table(
    path: Path, dialect: Dialect, expected: Iterable[str] = (), header_optional: bool = False, shown: Path | None = None
) -> Sheet:
    """All the rows of a file, folder or zip, as one sheet.

    Args:
        path: The file, or a folder or zip of files with the same columns.
        dialect: What the user has said of how the table is written.
        expected: Names of columns. The header is the first row that holds the most of them.
        header_optional: Whether a table of numbers may come without a header.
        shown: What messages call the table, if `path` is a temporary copy.
    """
    batches = list(read_log_batches(path, dialect, expected, header_optional, shown))
    return joined(batches)


def read_batches(path: Path, dialect: Dialect, expected: Iterable[str] = ()) -> Iterator[Sheet]:
    """The rows of `read_table` in batches of bounded size, all with the same columns.

    The batches share one list of notes, which is complete after the last batch.
    """
    first: Sheet | None = None
    for sheet in read_log_batches(path, dialect, expected):
        if first is None:
            first = sheet
        _require_same_columns(first, sheet, optional=())
        yield _with_columns(sheet, first.headers)


def read_log_batches(
    path: Path, dialect: Dialect, expected: Iterable[str] = (), header_optional: bool = False, shown: Path | None = None
) -> Iterator[Sheet]:
    """The batches of `read_batches`, but the columns that `predict` wrote need not be in every file.

    That is so in a log with a file for each month, of which only the later ones were scored.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist")
    notes: list[str] = []
    expected_names = {normal_name(name) for name in expected}
    source = TableFile(path, shown or path, dialect, expected_names, header_optional, notes)
    first: Sheet | None = None
    for sheet in all_sheets(source):
        if first is None:
            first = sheet
        predicted = _written_by_predict(sheet)
        _require_same_columns(first, sheet, optional={*predicted, *_written_by_predict(first)})
        yield _with_columns(sheet, first.headers | predicted)
    if first is None:
        sentences = [f"{source.shown} is empty, or has a header and no rows"]
        sentences += [note.removesuffix(".") for note in notes]
        raise EmptyTableError(". ".join(sentences))


def joined(sheets: list[Sheet]) -> Sheet:
    """The rows of several sheets in one. A column that only some sheets have is blank in the others."""
    headers: dict[str, str] = {}
    for sheet in sheets:
        headers |= sheet.headers
    sheets = [_with_columns(sheet, headers) for sheet in sheets]
    schema = common_schema([sheet.table.schema for sheet in sheets])
    # Numbers that join a column of text take its decimal mark.
    types_differ = any(not sheet.table.schema.equals(schema) for sheet in sheets)
    has_decimal_comma = types_differ and any(mark_of_file(sheet) == "," for sheet in sheets)
    table = pa.concat_tables(cast_to_schema(sheet.table, schema, has_decimal_comma) for sheet in sheets)
    origins = [origin for sheet in sheets for origin in sheet.origins]
    # A semicolon in any file is kept as the delimiter, as it hints at how numbers are written.
    template = next((sheet for sheet in sheets if sheet.delimiter == ";"), sheets[0])
    if any(sheet.value_labels != template.value_labels for sheet in sheets):
        # One file's labels do not hold for another's codes.
        template = replace(template, value_labels={})
    return replace(template, table=table, origins=origins, has_types=all(sheet.has_types for sheet in sheets))


def with_test_rows(sheet: Sheet, test: Sheet, optional: Iterable[str]) -> Sheet:
    """One sheet with the test rows last, so that both are read alike. The test rows may lack the `optional` columns."""
    may_be_absent = {sheet.key(name) for name in optional} | set(sheet.index)
    absent = may_be_absent - test.headers.keys()
    test_columns = [pa.nulls(len(test)) if key in absent else test.column(key) for key in sheet.headers]
    training_columns = [sheet.column(key) for key in sheet.headers]
    headers = sheet.table.column_names
    sheet.notes += test.notes
    training = replace(sheet, table=pa.table(training_columns, headers))
    test = replace(test, table=pa.table(test_columns, headers), notes=sheet.notes)
    both = joined([training, test])
    if training.stands_for is None and test.stands_for is None:
        return both
    stands_for = [np.ones(len(part)) if part.stands_for is None else part.stands_for for part in (training, test)]
    return replace(both, stands_for=np.concatenate(stands_for))


def common_schema(schemas: Collection[pa.Schema]) -> pa.Schema:
    """A schema that holds the values of several with the same columns. A column whose types clash becomes text."""
    fields = [_common_field(fields_of_column) for fields_of_column in zip(*schemas, strict=True)]
    first_schema = next(iter(schemas))
    return pa.schema(fields, first_schema.metadata)


def cast_to_schema(table: pa.Table, schema: pa.Schema, comma: bool = False) -> pa.Table:
    """The table, cast to a `common_schema`. With `comma`, numbers that become text get a decimal comma."""
    columns = []
    for column, field in zip(table.columns, schema, strict=True):
        if pa.types.is_nested(column.type) and is_text(field.type):
            column = as_json_text(column)
        try:
            cast = column.cast(field.type, safe=False)
        except pa.ArrowException as error:
            problem = f"the files disagree on the type of the column {field.name!r}"
            raise InputError(f"{problem}: {first_line(error)}") from None
        has_fractions = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
        if comma and has_fractions and is_text(field.type):
            cast = pc.replace_substring(cast, ".", ",")
        columns.append(cast)
    return pa.table(columns, schema=schema)


def _common_field(fields: Sequence[pa.Field]) -> pa.Field:
    try:
        unified = pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive")
    except pa.ArrowException:
        return pa.field(fields[0].name, pa.string())
    return unified.field(0)


def _written_by_predict(sheet: Sheet) -> dict[str, str]:
    """The headers of the columns that `predict` wrote, by their keys.

    A name such as `score` may well be the user's own, so it counts only beside a decision and a chance.
    """
    outputs = {}
    for key in sheet.headers:
        output = output_name(key)
        if output:
            outputs[key] = output
    has_decision = "decision" in outputs.values()
    has_chance = any(output.startswith("chance") for output in outputs.values())
    if has_decision and has_chance:
        return {key: sheet.headers[key] for key in outputs}
    return {key: sheet.headers[key] for key, output in outputs.items() if output == "label_weight"}


def _require_same_columns(first: Sheet, sheet: Sheet, optional: Collection[str]) -> None:
    in_only_one = sheet.headers.keys() ^ first.headers.keys()
    in_only_one -= {*sheet.index, *first.index, *optional}
    if in_only_one:
        raise InputError(f"only one of {first.path} and {sheet.path} has the column {min(in_only_one)!r}")


def _with_columns(sheet: Sheet, headers: dict[str, str]) -> Sheet:
    """The sheet with just these columns, in their order and spelling. A column that the sheet lacks is blank."""
    names = list(headers.values())
    if sheet.table.column_names == names:
        return sheet
    columns = [sheet.column(key) if key in sheet.headers else pa.nulls(len(sheet)) for key in headers]
    return replace(sheet, table=pa.table(columns, names))
