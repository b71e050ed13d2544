"""Tells ids in which letter case matters, such as 6Vm9r and 6Vm9R, from values that were typed in several cases."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .sheet import Sheet, is_text

# A spelling of this many characters and no digit, such as eBay, is taken for a word.
_SHORTEST_WORD = 4
# Slips of the keyboard make up less than this share of a value's rows.
_SLIPS = 0.25

# For each value that comes in more than one letter case: the number of rows of each spelling.
Namesakes = list[dict[str, int]]


def namesakes_in(sheet: Sheet, name: str) -> Namesakes:
    """The values of a column that differ from another only in letter case."""
    if not is_text(sheet.column(name).type):
        return []
    distinct, positions = sheet.distinct(name)
    spellings = sheet.text(name, distinct)
    if pc.count_distinct(pc.utf8_lower(spellings)) == pc.count_distinct(spellings):
        return []
    rows_by_spelling: dict[str, int] = defaultdict(int)
    for spelling, rows in zip(spellings.to_pylist(), np.bincount(positions).tolist(), strict=True):
        if spelling:
            rows_by_spelling[spelling] += rows
    return namesakes_among(rows_by_spelling)


def namesakes_among(rows_by_spelling: Mapping[str, int]) -> Namesakes:
    """The spellings that differ from another only in letter case."""
    by_value: dict[str, dict[str, int]] = defaultdict(dict)
    for spelling, rows in rows_by_spelling.items():
        by_value[spelling.casefold()][spelling] = rows
    return [spellings for spellings in by_value.values() if len(spellings) > 1]


def case_matters(namesakes: Namesakes) -> bool:
    """Whether at least half of a column's namesakes are different codes."""
    different = sum(map(_are_different_codes, namesakes))
    return bool(namesakes) and 2 * different >= len(namesakes)


def without_usual_case(text: pa.Array) -> pa.Array:
    """The texts in lower case, apart from those whose capitals follow no usual pattern, and so may matter."""
    is_usual = pc.equal(text, pc.utf8_upper(text))
    for recase in (pc.utf8_title, pc.utf8_capitalize):
        is_usual = pc.or_(is_usual, pc.equal(text, recase(text)))
    return pc.if_else(is_usual, pc.utf8_lower(text), text)


def _are_different_codes(rows_by_spelling: dict[str, int]) -> bool:
    """Whether spellings differ in a way that neither typing nor a program's change of case would give."""
    unusual = [spelling for spelling in rows_by_spelling if not _has_usual_case(spelling)]
    if not unusual or " " in unusual[0] or "@" in unusual[0]:
        return False
    if len(unusual) > 1:
        return True
    (spelling,) = unusual
    is_word = len(spelling) >= _SHORTEST_WORD and not any(character.isdigit() for character in spelling)
    was_recased = spelling.lower() in rows_by_spelling and spelling.upper() in rows_by_spelling
    if is_word or was_recased:
        return False
    share_of_others = 1 - rows_by_spelling[spelling] / sum(rows_by_spelling.values())
    return share_of_others >= _SLIPS


def _has_usual_case(spelling: str) -> bool:
    return spelling in (spelling.lower(), spelling.upper(), spelling.title(), spelling.capitalize())
