"""Chooses the windows and the amounts of a history from a table's own rows, without their labels."""

import shlex
from collections.abc import Collection

import numpy as np

from ..common.durations import DAY, HOUR, MINUTE, SECOND
from ..data.columns import Number, Typed
from ..data.history.features import History
from ..data.roles import LABEL_WEIGHT
from ..data.table.categories import read_categories
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings
from .hidden_labels import LabelWeights
from .ids import counts_rows_off
from .timeline import Timeline

# The lengths that windows are chosen among: for times, and for numbers of no known unit.
_TIMES = np.array([SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, *DAY * np.array([1, 7, 30, 180, 730])])
_NUMBERS = np.outer(100.0 ** np.arange(-3, 10), [1, 5, 20]).ravel()
_WINDOWS = 4
# The longest window takes at most this share of the time, so that most rows see all of it; and holds at most about
# this many rows of an entity.
_LONGEST_SHARE, _MOST_ROWS = 1 / 3, 3000
_MOST_AMOUNTS, _LEAST_VALUES = 2, 21
# A class has been thinned out if its rows weigh this many times those of another.
_THINNED = 1.5


def plan_history(
    settings: TableSettings,
    sheet: Sheet,
    timeline: Timeline,
    typed: list[Typed],
    in_costs: Collection[str],
    usable: np.ndarray,
) -> History:
    """The history that the settings ask for, as yet with no log. Only the `usable` rows have a say."""
    windows = {}
    for entity in map(sheet.find, settings.entity):
        found = read_categories(sheet, entity)
        named = usable & ~found.among([""])
        given = sorted({timeline.clock.length(window) for window in settings.windows})
        windows[entity] = given or _windows(found.codes[named], timeline.ticks[named], timeline.clock.has_unit)
        if not windows[entity]:
            raise InputError(f"no value of {entity!r} comes at two different times, so it has no history. Drop it")
    numbers = {
        column.name: (column, values[usable])
        for column, values in typed
        if isinstance(column, Number) and not column.direction
    }
    for name in {*map(sheet.find, settings.amounts)} - numbers.keys():
        raise InputError(f"the amount {name!r} must be a feature that holds numbers")
    names = list(dict.fromkeys(map(sheet.find, settings.amounts))) or _amounts(numbers, in_costs)
    headers = {name: sheet.headers[name] for name in (*windows, *names)}
    amounts = [numbers[name][0] for name in names]
    delay = None if settings.label_delay is None else timeline.delay.length
    return History(
        timeline.clock, windows, amounts, delay, settings.rows_are, headers, delay_months=timeline.delay.months
    )


def require_whole_log(settings: TableSettings, sheet: Sheet, labels: np.ndarray, weights: np.ndarray | None) -> None:
    """Refuses a log that its weights show to be thinned out. Its history is not the one that `predict` will see."""
    if weights is None or (settings.weight and sheet.find(settings.weight) in map(sheet.find, settings.keep)):
        return
    counts = np.bincount(labels)
    mean_weights = np.bincount(labels, weights)[counts > 0] / counts[counts > 0]
    if mean_weights.max() <= _THINNED * mean_weights.min():
        return
    for entity in settings.entity:
        codes = read_categories(sheet, entity).codes
        # A sample of whole customers has each one's whole history.
        if not np.allclose(weights, (np.bincount(codes, weights) / np.bincount(codes))[codes]):
            fix = "Give the whole log, or leave out --entity"
            if settings.weight:
                fix += f". If no row is missing, say so with --keep {shlex.quote(settings.weight)}"
            problem = f"the rows are a sample by their labels, so the history of {entity!r} is not that of the log"
            raise InputError(f"{problem}, and the saving would be false. {fix}")


def require_stopped_rows(label_weights: LabelWeights | None) -> None:
    """Refuses an explored log without its stopped rows, which `predict` will have in its history."""
    if label_weights and not label_weights.is_whole_log:
        raise InputError(
            f"`{LABEL_WEIGHT}` shows that stopped rows are missing, so the history is not that of the log, and the "
            "saving would be false. Give the whole log, with no labels on those rows; or leave out --entity"
        )


def _windows(codes: np.ndarray, ticks: np.ndarray, has_unit: bool) -> list[float]:
    """The longest few lengths that suit the time between an entity's rows."""
    order = np.lexsort((ticks, codes))
    gaps = np.diff(ticks[order])[np.diff(codes[order]) == 0]
    if not gaps.any():
        return []
    shortest, usual = np.quantile(gaps[gaps > 0], [0.1, 0.5])
    lengths = _TIMES if has_unit else _NUMBERS
    first = min(int(np.searchsorted(lengths, shortest)), len(lengths) - 1)
    end = int(np.searchsorted(lengths, min(_LONGEST_SHARE * np.ptp(ticks), _MOST_ROWS * usual), "right"))
    return [float(length) for length in lengths[first : max(end, first + 1)][-_WINDOWS:]]


def _amounts(numbers: dict[str, tuple[Number, np.ndarray]], in_costs: Collection[str]) -> list[str]:
    """The columns that the costs name, then the most skewed of those that take many values and are seldom negative."""
    ranks = {}
    for name, (column, values) in numbers.items():
        present = values[~np.isnan(values)]
        if len(np.unique(present)) < _LEAST_VALUES or np.mean(present < 0) > 0.05:
            continue
        if name in in_costs or not (counts_rows_off(name, present) or column.looks_like_an_entity(present)):
            ranks[name] = name not in in_costs, (np.median(present) - present.mean()) / present.std()
    return sorted(ranks, key=ranks.__getitem__)[:_MOST_AMOUNTS]
