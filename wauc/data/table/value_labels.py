"""Spells a column of labelled codes, as Stata has them, by its codes or by their labels."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from .categories import normal_value
from .sheet import Sheet, is_text


def are_categories(codes: pa.Array, labels: Mapping[int, str]) -> bool:
    """Whether most of a column's values have labels. In a column of amounts only a few do, such as 9999 for refused."""
    distinct = codes.drop_null().unique().to_pylist()
    return 2 * sum(code in labels for code in distinct) > len(distinct)


def as_labels(codes: pa.Array, labels: Mapping[int, str]) -> pa.Array:
    """A column of categories, named by their labels. A code with no label names itself."""
    encoded = codes.dictionary_encode()
    names = [labels.get(code) or f"{code:.15g}" for code in encoded.dictionary.to_pylist()]
    return pa.array(names, pa.string()).take(encoded.indices).dictionary_encode()


def without_missing(codes: pa.Array, labels: Mapping[int, str], missing: Collection[str]) -> pa.Array:
    """The codes, with null for each labelled one that `missing` lists, as a code or by its label."""
    spellings = {normal_value(value) for value in missing}
    listed = [code for code, label in labels.items() if not spellings.isdisjoint([str(code), normal_value(label)])]
    return pc.if_else(pc.is_in(codes.cast(pa.float64()), pa.array(listed, pa.float64())), None, codes)


def respelt(sheet: Sheet, name: str, labels: Mapping[int, str]) -> Sheet:
    """The sheet in which a column has only these of its labels, and codes for the rest."""
    codes = sheet.column(name)
    if is_text(codes.type):
        code_of_label = {label: str(code) for code, label in sheet.value_labels[name].items()}
        encoded = codes.dictionary_encode()
        distinct = [float(code_of_label.get(label, label)) for label in encoded.dictionary.to_pylist()]
        codes = pa.array(distinct, pa.float64()).take(encoded.indices)
    header = sheet.headers[name]
    cells = as_labels(codes, labels) if labels else codes
    return replace(sheet, table=sheet.table.set_column(sheet.table.column_names.index(header), header, cells))
