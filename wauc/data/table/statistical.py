"""Reads the files of statistics programs. Each is read whole."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...common.messages import first_line
from ...errors import InputError
from ...settings.datasets import Dialect
from .arff import read_arff
from .frames import read_frame
from .numbers import is_typed_number
from .sheet import Sheet
from .text_files import text_blocks
from .value_labels import are_categories, as_labels, without_missing

# The name of each format, by its suffix.
STATISTICAL = {".dta": "Stata", ".sas7bdat": "SAS", ".xpt": "SAS", ".arff": "ARFF"}


def read_statistical(path: Path, shown: Path, dialect: Dialect, encoding: str | None) -> Sheet:
    """The table of a Stata, SAS or ARFF file, which messages call `shown`. It may have no rows."""
    suffix = path.suffix.lower()
    try:
        frame = _read_frame(path, shown, encoding)
        labels = _stata_labels(path) if suffix == ".dta" else {}
    except InputError:
        raise
    # These libraries raise errors of many kinds on a file that they cannot follow.
    except Exception as error:
        problem = f"cannot read {shown} as {STATISTICAL[suffix]}: {first_line(error).removesuffix('.')}"
        raise InputError(f"{problem}. Save it as CSV or Parquet") from None
    return _with_labels(read_frame(frame, dialect, str(shown), may_be_empty=True), labels)


def _read_frame(path: Path, shown: Path, encoding: str | None) -> pd.DataFrame:
    suffix = path.suffix.lower()
    if suffix == ".dta":
        # pandas knows all of Stata's kinds of date, such as months and quarters.
        return pd.read_stata(path, convert_categoricals=False)
    if suffix == ".arff":
        return read_arff("".join(text_blocks(path, shown, encoding or "utf-8")))
    if suffix == ".xpt":
        # pandas reads each 0 in this format as 5.4e-79.
        import pyreadstat

        frame, _ = pyreadstat.read_xport(path, encoding=encoding or "cp1252")
        return frame
    return pd.read_sas(path, format="sas7bdat", encoding=encoding or "infer")


def _stata_labels(path: Path) -> dict[str, dict[int, str]]:
    """By column, the label of each code that has one. Stata's missing values, such as .a, are left out."""
    import pyreadstat

    _, metadata = pyreadstat.read_dta(path, metadataonly=True)
    return {
        header: {int(code): label for code, label in labels.items() if not isinstance(code, str)}
        for header, labels in metadata.variable_value_labels.items()
    }


def _with_labels(sheet: Sheet, labels_by_header: dict[str, dict[int, str]]) -> Sheet:
    """The sheet with labels for codes, in the columns of categories. It keeps the labels of all columns."""
    table = sheet.table
    kept = {}
    for header, labels in labels_by_header.items():
        if not is_typed_number(sheet.column(header)):
            continue
        codes = without_missing(sheet.column(header), labels, sheet.dialect.missing)
        cells = as_labels(codes, labels) if are_categories(codes, labels) else codes
        table = table.set_column(table.column_names.index(header), header, cells)
        kept[sheet.key(header)] = labels
    return replace(sheet, table=table, value_labels=kept)
