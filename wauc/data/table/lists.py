"""Reads cells that hold several items: Arrow's lists, `["a", "b"]` as programs write them, or `a|b` as people do."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .sheet import MISSING, Sheet, is_text, matches

_SEPARATOR = re.compile(r"[|;,\n]")
_SEPARATOR_OR_SPACE = re.compile(r"[|;,\s]")
# As JSON, Python, NumPy and PostgreSQL write a list.
_BRACKETED = re.compile(r"\[.*\]|\{[^:]*\}", re.DOTALL)
# An item between brackets: in double quotes, in single quotes, a number, or any other text up to a comma.
_BRACKETED_ITEM = re.compile(
    r"""(?P<json>"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")|'(?P<quoted>[^']*)'"""
    r"|(?P<bare>[-+.\de]+(?=\s+[-+.\d]|\s*$)|[^,\s][^,]*)"
)
# An amount with thousands marks or a decimal comma, and any sign or unit around it.
_AMOUNT = re.compile(r"\D*(\d{1,3}([,. ']\d{2,3})*[,. ']\d{3}|\d+)([.,]\d+)?\D*")
_THREE_DIGIT_CODES = re.compile(r"[1-9]\d\d([, ]+[1-9]\d\d)+")

# A column is told by so many cells, of which at least so many must differ.
_SAMPLE_CELLS = 5000
_LEAST_VALUES = 20
# At least this share of the distinct cells have several items.
_SHARE_OF_SEVERAL = 0.2
# The items at odd places and those at even places have at least this share in common,
_LEAST_OVERLAP = 0.1
# and at least this much of what the items of two halves of the cells have in common.
_SHARE_OF_USUAL_OVERLAP = 0.4
# Cells can be amounts if this share of them read so. Their digits are codes if more than the rest start with 0.
_SHARE_OF_AMOUNTS = 0.98
# A column has a form if this share of its cells have it, which allows for slips.
_NEARLY_ALL = 0.9
# One in ten groups of an amount's digits starts with 0. Among so many cells, none doing so is no luck.
_CELLS_TO_RULE_OUT_AMOUNTS = 50


def is_list(kind: pa.DataType) -> bool:
    """Whether a type is one of Arrow's lists."""
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def holds_lists(sheet: Sheet, name: str) -> bool:
    """Whether the cells of a column are lists, by their type, their brackets, or the way in which their parts recur."""
    kind = sheet.column(name).type
    if not is_text(kind):
        return is_list(kind)
    # This first look spares most columns the rest.
    if not matches(sheet.sample(name), _SEPARATOR_OR_SPACE.pattern).any():
        return False
    cells = _distinct_cells(sheet, name)
    if np.mean([_BRACKETED.fullmatch(cell) is not None for cell in cells]) >= _NEARLY_ALL:
        # A few bands, such as [10, 20], are categories.
        lengths = {len(items_of(cell, at_spaces=False)) for cell in cells}
        return len(lengths) > 1 or len(cells) >= _LEAST_VALUES
    return _are_lists(cells, at_spaces=False) or _are_spaced_codes(cells)


def parts_at_spaces(sheet: Sheet, name: str) -> bool:
    """Whether a column's lists have only a space between their items."""
    if not is_text(sheet.column(name).type):
        return False
    cells = _distinct_cells(sheet, name)
    return not _are_lists(cells, at_spaces=False) and _are_spaced_codes(cells)


def read_lists(sheet: Sheet, name: str, at_spaces: bool) -> tuple[list[list[str]], np.ndarray]:
    """Lists of the text of a column's items, without missing ones; and the position of each row's list among them."""
    column = sheet.column(name)
    if not is_list(column.type):
        encoded = column.dictionary_encode("encode")
        cells = _texts(sheet, name, encoded.dictionary)
        lists = [items_of(cell or "", at_spaces) for cell in cells]
        return [_without_missing(sheet, items) for items in lists], encoded.indices.to_numpy()
    rows = np.arange(len(column))
    while is_list(column.type):
        rows = rows.repeat(pc.list_value_length(column).fill_null(0).to_numpy())
        column = column.flatten()
    lists = [[] for _ in range(len(sheet))]
    for row, item in zip(rows.tolist(), _texts(sheet, name, column), strict=True):
        if item is not None:
            lists[row].append(item)
    return [_without_missing(sheet, items) for items in lists], np.arange(len(sheet))


def items_of(cell: str, at_spaces: bool) -> list[str]:
    """The items of a list that is written as text."""
    if _BRACKETED.fullmatch(cell):
        items = [_unquoted(match) for match in _BRACKETED_ITEM.finditer(cell[1:-1])]
    else:
        items = (_SEPARATOR_OR_SPACE if at_spaces else _SEPARATOR).split(cell)
    return [item.strip() for item in items if item.strip()]


def _unquoted(match: re.Match[str]) -> str:
    if match["json"]:
        return json.loads(match["json"], strict=False)
    if match["bare"] == "None":
        return ""
    return match["quoted"] or match["bare"] or ""


def _texts(sheet: Sheet, name: str, cells: pa.Array) -> list[str | None]:
    """The trimmed text of some cells or items, or None for a null. `NA` is kept, as it may be a code."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if is_text(cells.type):
        return pc.utf8_trim_whitespace(cells.cast(pa.large_string())).to_pylist()
    if pa.types.is_floating(cells.type):
        # Arrow would write a long code as 4e+10.
        return [None if number is None else f"{number:.15g}" for number in cells.to_pylist()]
    return sheet.text(name, cells).to_pylist()


def _without_missing(sheet: Sheet, items: Iterable[str]) -> list[str]:
    missing = (*MISSING, *(code.strip().lower() for code in sheet.dialect.missing))
    kept = [item for item in items if item.lower() not in missing]
    return [] if kept == ["NA"] else kept


def _distinct_cells(sheet: Sheet, name: str) -> list[str]:
    return sheet.sample(name, _SAMPLE_CELLS).unique().to_pylist()


def _are_spaced_codes(cells: list[str]) -> bool:
    """Whether cells are lists of codes with spaces between them, and no sentences, dates or telephone numbers."""
    spaced = [cell for cell in cells if " " in cell]
    if len(spaced) < _SHARE_OF_SEVERAL * len(cells) or not spaced:
        return False
    have_digits = [any(map(str.isdigit, word)) for cell in spaced[:_LEAST_VALUES] for word in cell.split()]
    if np.mean(have_digits) < _NEARLY_ALL:
        return False
    cells_by_length = Counter(len(cell.split()) for cell in cells)
    return max(cells_by_length.values()) < _NEARLY_ALL * len(cells) and _are_lists(cells, at_spaces=True)


def _are_lists(cells: list[str], at_spaces: bool) -> bool:
    """Whether distinct cells are lists: their items come from one stock, whatever their place in the cell."""
    separator = _SEPARATOR_OR_SPACE if at_spaces else _SEPARATOR
    with_several = [cell for cell in cells if separator.search(cell)]
    if len(cells) < _LEAST_VALUES or len(with_several) < _SHARE_OF_SEVERAL * len(cells) or _are_amounts(with_several):
        return False
    lists = [items_of(cell.casefold(), at_spaces) for cell in cells]
    # In a pair, such as a route or a score, each place has a meaning of its own.
    if all(len(items) == 2 for items in lists if len(items) > 1) and len(with_several) > _NEARLY_ALL * len(cells):
        return False
    by_place = _overlap([items[0::2] for items in lists], [items[1::2] for items in lists])
    by_half = _overlap(lists[0::2], lists[1::2])
    return by_place >= max(_LEAST_OVERLAP, _SHARE_OF_USUAL_OVERLAP * by_half)


def _are_amounts(cells: list[str]) -> bool:
    """Whether cells can be read as amounts, such as 128,450,377, and their digits are those of amounts."""
    if np.mean([_AMOUNT.fullmatch(cell) is not None for cell in cells]) < _SHARE_OF_AMOUNTS:
        return False
    have_leading_zeros = np.mean([re.match(r"0\d", cell) is not None for cell in cells]) > 1 - _SHARE_OF_AMOUNTS
    if have_leading_zeros:
        return False
    are_codes = all(_THREE_DIGIT_CODES.fullmatch(cell) for cell in cells)
    return not (are_codes and len(cells) >= _CELLS_TO_RULE_OUT_AMOUNTS)


def _overlap(some_lists: list[list[str]], other_lists: list[list[str]]) -> float:
    """The share that the distributions of the items of two sets of lists have in common."""
    first = Counter(chain.from_iterable(some_lists))
    second = Counter(chain.from_iterable(other_lists))
    first_total = first.total()
    second_total = second.total()
    return sum(min(first[item] / first_total, second[item] / second_total) for item in first.keys() & second.keys())
