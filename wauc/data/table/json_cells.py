"""Turns decoded JSON into columns, with every digit and spelling kept. Files and requests share these rules."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from ...errors import InputError
from ..precision import EXACT_INTEGERS_END


def object_of_pairs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object, as `object_pairs_hook` makes one. A key that it has twice is refused."""
    decoded = dict(pairs)
    if len(decoded) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"an object has the key {key!r} twice. Remove one")
    return decoded


def cell_type(value: object) -> type:
    """The type that a value counts as, which is text for a long id."""
    is_long_id = type(value) is int and abs(value) > EXACT_INTEGERS_END
    return str if is_long_id else type(value)


def column_type(cell_types: Iterable[type]) -> pa.DataType:
    """The type of a column whose values have these types. Dates and mixed values are text, read as any other file's."""
    types = set(cell_types) - {type(None)}
    if types == {bool}:
        return pa.bool_()
    if types == {int}:
        return pa.int64()
    if types in ({float}, {float, int}):
        return pa.float64()
    return pa.string()


def as_column(values: Sequence[object], kind: pa.DataType | None = None) -> pa.Array:
    """The values as a column of this type, or else of their own `column_type`."""
    if kind is None:
        kind = column_type(map(cell_type, values))
    if kind != pa.string():
        return pa.array(values, kind)
    texts = [as_text(value) for value in values]
    try:
        return pa.array(texts, kind)
    except UnicodeEncodeError:
        # JSON can hold half of an emoji, where a text was cut short.
        return pa.array([text and text.encode(errors="replace") for text in texts], kind)


def as_json_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column of lists, structs or maps as the text of JSON."""
    return as_column(python_cells(column), pa.string())


def python_cells(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """A column's cells as decoded JSON would have them, with a dict for a map."""
    return column.to_pylist(maps_as_pydicts="lossy")


def as_text(value: object) -> str | None:
    """A value's text, which is JSON for a list or an object."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict | list | int | float):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
