"""Reads a training file's feature columns, each as the kind that it is of."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

import numpy as np

from ..data.columns import KINDS, Category, Column, Meaning, Number, Recent, Text, Typed
from ..data.columns.category import MAX_CATEGORIES
from ..data.splitting.folds import twins
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings
from .ids import are_codes, counts_rows_off, is_named_like_an_id

MAX_FEATURES = 50_000


def read_columns(
    settings: TableSettings, sheet: Sheet, names: Collection[str], amounts: Collection[str], warnings: list[str]
) -> list[Typed]:
    """The columns with their values, apart from codes that hardly repeat; and what any encoder makes of each text.

    `amounts` names the numbers that the user's settings show to be no codes.
    """
    entities, kept = list(map(sheet.find, settings.entity)), list(map(sheet.find, settings.keep))
    forced: dict[str, type[Column]] = {sheet.find(name): Category for name in (*settings.categories, *entities)}
    forced |= {sheet.find(name): Text for name in settings.text}
    typed: list[Typed] = []
    for name in names:
        kind = forced.get(name) or next((kind for kind in KINDS if kind.recognises(sheet, name)), None)
        if name in entities and len(sheet.column(name).unique()) > MAX_CATEGORIES:
            # Its history is used all the same.
            continue
        read = kind.learn(sheet, name, warnings) if kind else None
        if read and kind is Number and name not in amounts and are_codes(name, read[1]):
            if Category.recognises(sheet, name):
                read = Category.learn(sheet, name, warnings)
            elif name not in kept:
                read = None
        if read:
            typed.append(read)
        else:
            warnings.append(f"the column {name!r} looks like an id, as hardly a value repeats. It was left out")
    texts = [column.name for column, _ in typed if isinstance(column, Text)]
    if sheet.encoder and not texts:
        raise InputError(f"a backbone encodes a table's text, and {sheet.path} has none. Name its column with --text")
    return typed + [Meaning.learn(sheet, name, warnings) for name in texts if sheet.encoder]


def without_running_ids(
    typed: list[Typed], rows: np.ndarray, vouched_for: Collection[str], warnings: list[str]
) -> list[Typed]:
    """The columns without the numbers that only count the rows off. `rows` is a mask of one file's rows."""

    @cache
    def originals() -> np.ndarray:
        """The rows that are no copy of an earlier one. A row that was copied whole has kept its id."""
        same = twins([column.keys(values)[rows] for column, values in typed])
        return np.flatnonzero(rows)[np.unique(same, return_index=True)[1]]

    kept = []
    for column, values in typed:
        name, is_an_id = column.name, False
        if type(column) is Number and name not in vouched_for:
            is_an_id = counts_rows_off(name, values[originals() if is_named_like_an_id(name) else rows])
        if is_an_id:
            warnings.append(f"the column {name!r} looks like an id, as it only counts the rows off. It was left out")
        else:
            kept.append((column, values))
    return kept


def varying(sheet: Sheet, typed: list[Typed], train: np.ndarray) -> list[Typed]:
    """The columns that vary among the training rows. Notes how each was read."""
    kept, kinds, first = [], defaultdict(list), int(train.argmax())
    for column, values in typed:
        keys = column.keys(values)
        differs = ~np.isnan(keys) if np.isnan(keys[first]) else keys != keys[first]
        if not (differs & train).any():
            said, described = "Left out, as the same in every training row", column.name
        else:
            kept.append((column, values))
            said, described = f"Read as {column.kind}", column.describe(values)
        if not isinstance(column, Recent):
            kinds[said].append(described)
    sheet.notes += [f"{kind}: {', '.join(listed)}." for kind, listed in sorted(kinds.items())]
    if not kept:
        raise InputError(f"{sheet.path} has no column that varies, apart from the label, ids and those dropped")
    width = sum(column.features for column, _ in kept)
    if width > MAX_FEATURES:
        raise InputError(f"{sheet.path} would give {width:,} features; the limit is {MAX_FEATURES:,}")
    return kept
