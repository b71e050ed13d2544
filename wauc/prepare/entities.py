"""Finds the columns whose values may name customers, cards or the like, each with several rows."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from ..data.columns import Category, Column, Number, Text, Typed
from ..data.columns.base import ENTITY_NAME, LEAST_ENTITIES, MANY_ENTITIES
from ..data.splitting.folds import twins
from ..data.table.sheet import Sheet
from .ids import looks_like_a_time

# With this many rows for each value, words are taken for kinds of thing, such as towns or trades.
_ROWS_OF_A_KIND = 20
_SPELLINGS_SEEN, _ROWS_SEEN, _MOST_TRIED = 200, 50_000, 3
_RELATED = 0.9


def repeating_ids(typed: list[Typed]) -> dict[str, np.ndarray]:
    """By name, the codes of each feature that may be a repeating id. Text must not have been fitted yet."""
    ids = {column.name: _codes(column.keys(values)) for column, values in typed if _may_be_an_id(column, values)}
    return ids | _stand_in_for_an_id(typed, ids.values())


def may_be_a_measure(column: Column) -> bool:
    """Whether a column that may be an id may as well be a number whose size means something."""
    return isinstance(column, Number) and not ENTITY_NAME.search(column.name)


def dropped_ids(sheet: Sheet, names: list[str], typed: list[Typed]) -> dict[str, np.ndarray]:
    """The same of dropped columns, where the features would let a model tell their values apart all the same."""
    found = {}
    for name in filter(ENTITY_NAME.search, names):
        cells = sheet.column(name)
        if cells.type.num_fields:
            continue
        codes = cells.dictionary_encode("encode").indices.to_numpy()
        if not LEAST_ENTITIES <= codes.max() + 1 <= 0.9 * len(codes):
            continue
        features = (_codes(column.keys(values)) for column, values in typed)
        firsts = _first_rows(codes)
        constant = [keys for keys in features if _is_constant_within(firsts, keys)]
        if constant and twins(constant).max() > codes.max() / 2:
            found[name] = codes.astype(float)
    return found


def unnamed_entities(typed: list[Typed], known: Collection[str]) -> Iterator[str]:
    """A hint for each column of a table in time that may be an entity, apart from those whose role is `known`."""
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
        are_single_words = np.mean([" " not in text for text in distinct[:_SPELLINGS_SEEN]]) > 0.9
        return MANY_ENTITIES <= len(distinct) <= 0.9 * len(values) and bool(is_named_so or are_single_words)
    if not column.looks_like_an_entity(values):
        return False
    if isinstance(column, Number):
        return is_named_so or not looks_like_a_time(column.name, values)
    if isinstance(column, Category) and not is_named_so and len(values) >= _ROWS_OF_A_KIND * len(column.categories):
        return _are_codes(column.categories[:: len(column.categories) // _SPELLINGS_SEEN + 1])
    return True


def _stand_in_for_an_id(typed: list[Typed], ids: Collection[np.ndarray]) -> dict[str, np.ndarray]:
    """A number that repeats along with an unrelated one, as a customer's income does with the age.

    That is how a repeating id shows in a table that lacks it. There is none if one of the `ids` explains the number.
    """
    numbers = {column.name: values for column, values in typed if type(column) is Number}
    seen = {name: values[:_ROWS_SEEN] for name, values in numbers.items() if not looks_like_a_time(name, values)}
    codes = {name: _codes(values) for name, values in seen.items()}
    distinct = {name: codes[name].max() + 1 for name in codes}
    repeating = [name for name in codes if MANY_ENTITIES <= distinct[name] <= 0.9 * len(codes[name])]
    for name in sorted(repeating, key=distinct.__getitem__, reverse=True)[:_MOST_TRIED]:
        if any(_is_constant_within(_first_rows(id_codes[:_ROWS_SEEN]), codes[name]) for id_codes in ids):
            continue
        firsts = _first_rows(codes[name])
        for other in codes:
            if distinct[other] < LEAST_ENTITIES or not _is_constant_within(firsts, codes[other]):
                continue
            # A number that is worked out from another rises or falls with it.
            if abs(pd.Series(seen[name]).corr(pd.Series(seen[other]), "spearman")) < _RELATED:
                return {name: _codes(numbers[name])}
    return {}


def _first_rows(groups: np.ndarray) -> np.ndarray:
    """For each row, the first row of its group."""
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return firsts[numbers]


def _is_constant_within(firsts: np.ndarray, codes: np.ndarray) -> bool:
    """Whether nearly all rows that repeat a group have the code of its first row. `firsts` is from `_first_rows`."""
    repeats = firsts != np.arange(len(firsts))
    return bool(repeats.any() and np.mean(codes[firsts[repeats]] == codes[repeats]) > 0.95)


def _are_codes(names: list[str]) -> bool:
    """Whether most names are one word with a digit in it."""
    return bool(np.mean([" " not in name and any(map(str.isdigit, name)) for name in names]) > 0.5)


def _codes(keys: np.ndarray) -> np.ndarray:
    return pd.factorize(keys, use_na_sentinel=False)[0].astype(float)
