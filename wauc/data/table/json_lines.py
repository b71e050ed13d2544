"""Reads JSON Lines, and a JSON list of records."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...errors import InputError
from .json_cells import as_column, cell_type, column_type, object_of_pairs
from .sheet import MAX_COLUMNS
from .text_files import MAX_LINE, read_bytes, text_blocks

_START_OF_VALUE = re.compile(r"\S")
# A byte-order mark and white space, which may come before the first value, and the bytes that are searched for it.
_LEADING_BYTES = b"\xef\xbb\xbf \t\r\n"
_START_BYTES = 4096


def json_batches(path: Path, shown: Path, batch_cells: int) -> Iterator[pa.RecordBatch]:
    """The records of a file in batches of about `batch_cells` cells. Messages call the file `shown`.

    The file is read twice, as a key may first come in its last line.
    """
    types = _column_types(path, shown)
    if not types:
        return
    batch_rows = max(batch_cells // len(types), 1)
    # The first reading has checked the keys.
    records = _records(path, shown, json.JSONDecoder())
    while batch := list(islice(records, batch_rows)):
        columns = {key: as_column([record.get(key) for record in batch], kind) for key, kind in types.items()}
        yield pa.record_batch(columns)


def _column_types(path: Path, shown: Path) -> dict[str, pa.DataType]:
    types_by_key: dict[str, set[type]] = defaultdict(set)
    for record in _records(path, shown, json.JSONDecoder(object_pairs_hook=object_of_pairs)):
        for key, value in record.items():
            types_by_key[key].add(cell_type(value))
        if len(types_by_key) > MAX_COLUMNS:
            raise InputError(f"{shown} has more than {MAX_COLUMNS:,} different keys, which is the limit on columns")
    return {key: column_type(types) for key, types in types_by_key.items()}


def _records(path: Path, shown: Path, decoder: json.JSONDecoder) -> Iterator[dict[str, Any]]:
    for value in _top_level_values(_blocks(path, shown), shown, decoder):
        records = value if isinstance(value, list) else [value]
        for record in records:
            if not isinstance(record, dict):
                raise InputError(f"{shown}: each row must be a JSON object, with a key for each column")
            yield record


def _blocks(path: Path, shown: Path) -> Iterable[str]:
    """The file's text in blocks of whole lines. A file that holds a list is one block."""
    start = read_bytes(path, _START_BYTES).lstrip(_LEADING_BYTES)
    if start.startswith(b"["):
        return [read_bytes(path).decode("utf-8-sig", "replace")]
    return text_blocks(path, shown, "utf-8")


def _top_level_values(blocks: Iterable[str], shown: Path, decoder: json.JSONDecoder) -> Iterator[object]:
    """Each JSON value in turn. An object may span lines, and so two blocks."""
    # The text that is not yet decoded, and how many lines of the file come before it.
    text = ""
    lines_before = 0
    # None marks the end of the file.
    for block in chain(blocks, [None]):
        if block is not None:
            text += block
        decoded_up_to = 0
        while next_value := _START_OF_VALUE.search(text, decoded_up_to):
            try:
                value, decoded_up_to = decoder.raw_decode(text, next_value.start())
            except json.JSONDecodeError as error:
                may_end_in_next_block = block is not None and len(text) - decoded_up_to < MAX_LINE
                if may_end_in_next_block:
                    break
                line = lines_before + error.lineno
                raise InputError(f"{shown}, line {line}: this is not JSON ({error.msg})") from None
            except InputError as error:
                line = lines_before + text.count("\n", 0, next_value.start()) + 1
                raise InputError(f"{shown}, from line {line}: {error}") from None
            yield value
        lines_before += text.count("\n", 0, decoded_up_to)
        text = text[decoded_up_to:]
