"""Finds the columns whose values may name customers, cards or the like, each with several rows."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from ..data.columns import Category, Column, Number, Text, Typed
from ..data.columns.base import ENTITY_NAME, LEAST_ENTITIES, MANY_ENTITIES
from ..data.splitting.folds import first_rows, identical_rows
from ..data.table.sheet import Sheet
from .ids import looks_like_a_time

# A column repeats if it has no more than this many distinct values for each row.
_MOST_DISTINCT_SHARE = 0.9
# With this many rows for each value, words are taken for kinds of thing, such as towns or trades.
_ROWS_OF_A_KIND = 20
# A text is taken for ids if more than this share of its values are one word.
_SINGLE_WORD_SHARE = 0.9
# A column is constant within groups if more than this share of the rows agree with their group, which allows for slips.
_AGREEING_SHARE = 0.95
# Two numbers are related if their ranks correlate by this much.
_RELATED = 0.9
# To save time, only so many values are looked at for their spelling,
_SPELLINGS_SEEN = 200
# so many rows for numbers that repeat together,
_ROWS_SEEN = 50_000
# and so many numbers as the stand-in for an id.
_MOST_TRIED = 3


def repeating_ids(typed: list[Typed]) -> dict[str, np.ndarray]:
    """By name, the codes of each feature that may be a repeating id. Text must not have been fitted yet."""
    ids = {column.name: _codes(column.keys(values)) for column, values in typed if _may_be_an_id(column, values)}
    return ids | _stand_in_for_an_id(typed, ids.values())


def dropped_ids(sheet: Sheet, names: list[str], typed: list[Typed]) -> dict[str, np.ndarray]:
    """By name, the codes of each of these dropped columns that is a repeating id which the features give away."""
    found = {}
    for name in names:
        if not ENTITY_NAME.search(name):
            continue
        cells = sheet.column(name)
        is_nested = cells.type.num_fields > 0
        if is_nested:
            continue
        codes = cells.dictionary_encode("encode").indices.to_numpy()
        if _repeats(codes.max() + 1, len(codes), LEAST_ENTITIES) and _can_tell_apart(typed, codes):
            found[name] = codes.astype(float)
    return found


def may_be_a_measure(column: Column) -> bool:
    """Whether a column that may be an id may as well be a number whose size means something."""
    return isinstance(column, Number) and not ENTITY_NAME.search(column.name)


def unnamed_entities(typed: list[Typed], known: Collection[str]) -> Iterator[str]:
    """A hint for each column of a table in time that may be an entity, apart from the columns whose role is `known`."""
    for column, values in typed:
        if column.name not in known and column.looks_like_an_entity(values):
            yield (
                f"the column {column.name!r} looks like the id of a customer, card or other entity. With "
                f"--entity {column.name}, its recent history is used"
            )


def _may_be_an_id(column: Column, values: np.ndarray) -> bool:
    is_named_so = ENTITY_NAME.search(column.name) is not None
    if isinstance(column, Text):
        distinct = pd.unique(values)
        if not _repeats(len(distinct), len(values), MANY_ENTITIES):
            return False
        single_word_share = np.mean([" " not in text for text in distinct[:_SPELLINGS_SEEN]])
        return bool(is_named_so or single_word_share > _SINGLE_WORD_SHARE)
    if not column.looks_like_an_entity(values):
        return False
    if is_named_so:
        return True
    if isinstance(column, Number):
        return not looks_like_a_time(column.name, values)
    if isinstance(column, Category) and len(values) >= _ROWS_OF_A_KIND * len(column.categories):
        step = len(column.categories) // _SPELLINGS_SEEN + 1
        return _are_codes(column.categories[::step])
    return True


def _can_tell_apart(typed: list[Typed], id_codes: np.ndarray) -> bool:
    """Whether the features that are constant for each id take, together, more than half as many values as the id."""
    firsts = first_rows(id_codes)
    constant_features = []
    for column, values in typed:
        codes = _codes(column.keys(values))
        if _is_constant_within(firsts, codes):
            constant_features.append(codes)
    return bool(constant_features and identical_rows(constant_features).max() > id_codes.max() / 2)


def _stand_in_for_an_id(typed: list[Typed], ids: Collection[np.ndarray]) -> dict[str, np.ndarray]:
    """By name, the codes of at most one number that repeats along with an unrelated one, as an income with an age.

    That is how a repeating id shows in a table that lacks it. A number that one of the `ids` explains does not count.
    """
    numbers = {column.name: values for column, values in typed if type(column) is Number}
    seen = {name: values[:_ROWS_SEEN] for name, values in numbers.items() if not looks_like_a_time(name, values)}
    codes = {name: _codes(values) for name, values in seen.items()}
    distinct_counts = {name: codes[name].max() + 1 for name in seen}
    repeating = [name for name in seen if _repeats(distinct_counts[name], len(seen[name]), MANY_ENTITIES)]
    repeating.sort(key=lambda name: distinct_counts[name], reverse=True)

    for name in repeating[:_MOST_TRIED]:
        is_explained = any(_is_constant_within(first_rows(id_codes[:_ROWS_SEEN]), codes[name]) for id_codes in ids)
        if is_explained:
            continue
        firsts = first_rows(codes[name])
        for other in seen:
            if other == name or distinct_counts[other] < LEAST_ENTITIES:
                continue
            if not _is_constant_within(firsts, codes[other]):
                continue
            # A number that is worked out from another rises or falls with it.
            rank_correlation = pd.Series(seen[name]).corr(pd.Series(seen[other]), "spearman")
            if abs(rank_correlation) < _RELATED:
                return {name: _codes(numbers[name])}
    return {}


def _repeats(distinct_count: int, row_count: int, least_distinct: int) -> bool:
    """Whether a column has at least so many distinct values, and yet clearly fewer than it has rows."""
    return bool(least_distinct <= distinct_count <= _MOST_DISTINCT_SHARE * row_count)


def _is_constant_within(firsts: np.ndarray, codes: np.ndarray) -> bool:
    """Whether nearly all later rows of each group have the code of its first row. `firsts` is from `first_rows`."""
    is_later = firsts != np.arange(len(firsts))
    if not is_later.any():
        return False
    return bool(np.mean(codes[firsts[is_later]] == codes[is_later]) > _AGREEING_SHARE)


def _are_codes(names: list[str]) -> bool:
    """Whether most names are one word with a digit in it."""
    is_code = [" " not in name and any(letter.isdigit() for letter in name) for name in names]
    return bool(np.mean(is_code) > 0.5)


def _codes(keys: np.ndarray) -> np.ndarray:
    """The keys numbered from 0, as floats. NaN gets a number too."""
    codes, _ = pd.factorize(keys, use_na_sentinel=False)
    return codes.astype(float)
