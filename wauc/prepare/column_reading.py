"""Reads a training file's feature columns, each as the kind that it is of."""

from collections.abc import Collection
from functools import cache

import numpy as np

from ..data.columns import KINDS, Category, Column, Meaning, Number, Text, Typed
from ..data.columns.category import MAX_CATEGORIES
from ..data.splitting.folds import identical_rows
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings
from .governance import with_directions
from .ids import are_codes, counts_rows_off, is_named_like_an_id
from .rows import TrainingTable


def read_features(table: TrainingTable, warnings: list[str]) -> None:
    """Gives the table's rows their typed columns: all that have no other role, and are no ids."""
    settings = table.settings
    sheet = table.sheet
    names = table.names
    if names.index:
        sheet.notes.append(f"{sheet.path.name}: left out the index that was saved with no name.")
    # In the order of their names, so that reordering a file's columns changes nothing.
    features = sorted(sheet.headers.keys() - {names.label, *names.withheld, *names.index})
    # The settings show that these numbers measure something, and are no codes.
    measures = {*names.in_costs, *(sheet.find(name) for name in (*settings.amounts, *settings.directions))}

    typed = _read_columns(settings, sheet, features, measures, warnings)
    typed += _encoded_texts(sheet, typed, warnings)
    typed = _without_running_ids(typed, ~table.rows.from_test_file, measures | names.vouched_for, warnings)
    table.rows.typed = with_directions(settings, sheet, typed, len(table.classes.outcomes))


def _read_columns(
    settings: TableSettings, sheet: Sheet, names: Collection[str], measures: Collection[str], warnings: list[str]
) -> list[Typed]:
    """The columns with their values, apart from codes that hardly repeat."""
    entities = [sheet.find(name) for name in settings.entity]
    kept = [sheet.find(name) for name in settings.keep]
    given_kinds: dict[str, type[Column]] = {sheet.find(name): Category for name in (*settings.categories, *entities)}
    given_kinds |= {sheet.find(name): Text for name in settings.text}

    typed: list[Typed] = []
    for name in names:
        if name in entities and len(sheet.column(name).unique()) > MAX_CATEGORIES:
            # Its history is used all the same.
            continue
        if name in measures and name not in given_kinds and Number.recognises(sheet, name):
            # Its digits may happen to spell dates.
            given_kinds[name] = Number
        kind = given_kinds.get(name) or _recognised_kind(sheet, name)
        if kind is None:
            warnings.append(_hardly_repeats(name))
            continue
        column, values = kind.learn(sheet, name, warnings)
        if kind is Number and name not in measures and are_codes(name, values):
            if Category.recognises(sheet, name):
                column, values = Category.learn(sheet, name, warnings)
            elif name not in kept:
                warnings.append(_hardly_repeats(name))
                continue
        typed.append((column, values))
    return typed


def _recognised_kind(sheet: Sheet, name: str) -> type[Column] | None:
    for kind in KINDS:
        if kind.recognises(sheet, name):
            return kind
    return None


def _hardly_repeats(name: str) -> str:
    return f"the column {name!r} looks like an id, as hardly a value repeats. It was left out"


def _encoded_texts(sheet: Sheet, typed: list[Typed], warnings: list[str]) -> list[Typed]:
    """A further column for each text, of what the sheet's encoder makes of it. There are none without an encoder."""
    if not sheet.encoder:
        return []
    texts = [column.name for column, _ in typed if isinstance(column, Text)]
    if not texts:
        raise InputError(f"a backbone encodes a table's text, and {sheet.path} has none. Name its column with --text")
    return [Meaning.learn(sheet, name, warnings) for name in texts]


def _without_running_ids(
    typed: list[Typed], in_file: np.ndarray, vouched_for: Collection[str], warnings: list[str]
) -> list[Typed]:
    """The columns without the numbers that only count the rows off. `in_file` is a mask of one file's rows."""

    @cache
    def original_rows() -> np.ndarray:
        """The file's rows that are no copy of an earlier one. A row that was copied whole has kept its id."""
        same = identical_rows([column.keys(values)[in_file] for column, values in typed])
        _, firsts = np.unique(same, return_index=True)
        return np.flatnonzero(in_file)[firsts]

    kept = []
    for column, values in typed:
        name = column.name
        if type(column) is Number and name not in vouched_for:
            rows = original_rows() if is_named_like_an_id(name) else in_file
            if counts_rows_off(name, values[rows]):
                warnings.append(
                    f"the column {name!r} looks like an id, as it only counts the rows off. It was left out"
                )
                continue
        kept.append((column, values))
    return kept
