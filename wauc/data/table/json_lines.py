"""JSON Lines, and a JSON list of records."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...errors import InputError
from .sheet import MAX_COLUMNS
from .text_files import MAX_LINE, read_bytes, text_blocks

_NEXT_VALUE = re.compile(r"\S")
# The types that a column may keep. Dates and mixed values are text, to be read as any other file's.
_KEPT = {(bool,): pa.bool_(), (int,): pa.int64(), (float,): pa.float64(), (float, int): pa.float64()}


def json_batches(path: Path, shown: Path, batch_cells: int) -> Iterator[pa.RecordBatch]:
    """The file is read twice, as a key may first come in its last line."""
    if not (types := _column_types(path, shown)):
        return
    records = _records(path, shown)
    while batch := list(islice(records, max(batch_cells // len(types), 1))):
        yield pa.record_batch({key: _column([it.get(key) for it in batch], kind) for key, kind in types.items()})


def _column_types(path: Path, shown: Path) -> dict[str, pa.DataType]:
    found: dict[str, set[type]] = defaultdict(set)
    for record in _records(path, shown):
        for key, value in record.items():
            # A long id would lose its last digits in a float.
            found[key].add(str if type(value) is int and abs(value) > 2**53 else type(value))
        if len(found) > MAX_COLUMNS:
            raise InputError(f"{shown} has more than {MAX_COLUMNS:,} different keys, which is the limit on columns")
    return {key: _KEPT.get(tuple(sorted(own - {type(None)}, key=str)), pa.string()) for key, own in found.items()}


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        values = [it if it is None or isinstance(it, str) else json.dumps(it, ensure_ascii=False) for it in values]
    return pa.array(values, kind)


def _records(path: Path, shown: Path) -> Iterator[dict[str, Any]]:
    for value in _values(path, shown):
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise InputError(f"{shown}: each row must be a JSON object, with a key for each column")
            yield record


def _values(path: Path, shown: Path) -> Iterator[Any]:
    """A list is read whole. An object may span lines, and so two blocks."""
    is_list = read_bytes(path, 4096).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
    blocks = [read_bytes(path).decode("utf-8-sig", "replace")] if is_list else text_blocks(path, shown, "utf-8")
    decoder, text, lines_before = json.JSONDecoder(), "", 0
    for block in chain(blocks, [None]):
        text, end = text + (block or ""), 0
        while start := _NEXT_VALUE.search(text, end):
            try:
                value, end = decoder.raw_decode(text, start.start())
            except json.JSONDecodeError as error:
                if block is not None and len(text) - end < MAX_LINE:
                    break
                line = lines_before + error.lineno
                raise InputError(f"{shown}, line {line}: this is not JSON ({error.msg})") from None
            yield value
        text, lines_before = text[end:], lines_before + text.count("\n", 0, end)
