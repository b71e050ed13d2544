"""Adds a history to a table. Its windows and amounts are chosen from the table's own rows, without their labels."""

import shlex

import numpy as np

from ..common.durations import DAY, HOUR, MINUTE, SECOND
from ..data.columns import Number
from ..data.history.features import History
from ..data.roles import LABEL_WEIGHT
from ..data.table.categories import read_codes
from ..data.table.letter_case import case_matters, namesakes_in
from ..errors import InputError
from .amounts import likely_amounts
from .rows import Split, TrainingTable
from .timeline import Timeline

# The lengths that windows are chosen among, for times.
_TIME_WINDOWS = np.array(
    [SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 180 * DAY, 730 * DAY]
)
# The same for numbers of no known unit: 1, 5, 20, 100, 500 and so on, over many powers of ten.
_NUMBER_WINDOWS = np.outer(100.0 ** np.arange(-3, 10), [1, 5, 20]).ravel()
# An entity gets at most so many windows, as each adds several features.
_MOST_WINDOWS = 4
# The longest window takes at most this share of the time, so that most rows see all of it.
_LONGEST_SHARE = 1 / 3
# It also holds at most about this many rows of an entity.
_MOST_ROWS = 3000
# A class has been thinned out if its rows weigh this many times those of another.
_THINNED = 1.5


def add_history(table: TrainingTable, timeline: Timeline, split: Split) -> None:
    """Gives the table the history of the entities that its settings name, and adds its columns to the features."""
    _require_stopped_rows(table)
    _require_whole_log(table)
    assert split.is_before_test is not None
    history = _planned_history(table, timeline, split.is_before_test)
    log = history.read_log(table.whole, table.known_labels())
    table.history = history.carrying(log)
    table.rows.typed += history.columns(log, log[table.is_ripe])
    table.sheet.notes.extend(history.notes())


def _require_stopped_rows(table: TrainingTable) -> None:
    """Refuses an explored log without its stopped rows, which `predict` will have in its history."""
    label_weights = table.rows.label_weights
    if label_weights and not label_weights.is_whole_log:
        raise InputError(
            f"`{LABEL_WEIGHT}` shows that stopped rows are missing, so the history is not that of the log, and the "
            "saving would be false. Give the whole log, with no labels on those rows; or leave out --entity"
        )


def _require_whole_log(table: TrainingTable) -> None:
    """Refuses a log that its weights show to be thinned out. Its history is not the one that `predict` will see."""
    settings = table.settings
    sizes = table.sizes()
    is_vouched_for = settings.weight and table.sheet.find(settings.weight) in map(table.sheet.find, settings.keep)
    if sizes is None or is_vouched_for:
        return
    has_label = table.rows.has_label
    labels = table.rows.labels[has_label]
    weights = sizes[has_label]
    class_counts = np.bincount(labels)
    is_present = class_counts > 0
    mean_by_class = np.bincount(labels, weights)[is_present] / class_counts[is_present]
    if mean_by_class.max() <= _THINNED * mean_by_class.min():
        return

    labelled = table.sheet if has_label.all() else table.sheet.filter(has_label)
    for entity in settings.entity:
        codes = read_codes(labelled, entity, _keeps_case(table, entity)).codes
        mean_by_entity = np.bincount(codes, weights) / np.bincount(codes)
        # A sample of whole customers has each one's whole history.
        if not np.allclose(weights, mean_by_entity[codes]):
            problem = f"the rows are a sample by their labels, so the history of {entity!r} is not that of the log"
            fix = "Give the whole log, or leave out --entity"
            if settings.weight:
                fix += f". If no row is missing, say so with --keep {shlex.quote(settings.weight)}"
            raise InputError(f"{problem}, and the saving would be false. {fix}")


def _planned_history(table: TrainingTable, timeline: Timeline, usable: np.ndarray) -> History:
    """The history that the settings ask for, as yet with no log. Only the rows of the mask `usable` have a say."""
    settings = table.settings
    entities = map(table.sheet.find, settings.entity)
    windows = {entity: _windows(table, timeline, entity, usable) for entity in entities}
    amounts = _amounts(table, usable)
    inputs = [*windows, *(amount.name for amount in amounts)]
    return History(
        clock=timeline.clock,
        windows=windows,
        amounts=amounts,
        delay=None if settings.label_delay is None else timeline.delay.length,
        delay_months=timeline.delay.months,
        rows_are=settings.rows_are,
        headers={name: table.sheet.headers[name] for name in inputs},
        keep_case=[entity for entity in windows if _keeps_case(table, entity)],
    )


def _keeps_case(table: TrainingTable, entity: str) -> bool:
    return case_matters(namesakes_in(table.sheet, entity))


def _windows(table: TrainingTable, timeline: Timeline, entity: str, usable: np.ndarray) -> list[float]:
    """An entity's windows, the shortest first: those that the user gave, or else those that suit its rows."""
    if table.settings.windows:
        return sorted({timeline.clock.length(window) for window in table.settings.windows})
    found = read_codes(table.sheet, entity, _keeps_case(table, entity))
    is_named = usable & ~found.among([""])
    windows = _suitable_windows(found.codes[is_named], timeline.ticks[is_named], timeline.clock.has_unit)
    if not windows:
        raise InputError(f"no value of {entity!r} comes at two different times, so it has no history. Drop it")
    return windows


def _suitable_windows(codes: np.ndarray, ticks: np.ndarray, has_unit: bool) -> list[float]:
    """The longest few lengths that suit the time between an entity's rows. There are none if no time passes."""
    order = np.lexsort((ticks, codes))
    is_same_entity = np.diff(codes[order]) == 0
    gaps = np.diff(ticks[order])[is_same_entity]
    if not gaps.any():
        return []
    short_gap, usual_gap = np.quantile(gaps[gaps > 0], [0.1, 0.5])
    longest_allowed = min(_LONGEST_SHARE * np.ptp(ticks), _MOST_ROWS * usual_gap)

    lengths = _TIME_WINDOWS if has_unit else _NUMBER_WINDOWS
    first = min(int(np.searchsorted(lengths, short_gap)), len(lengths) - 1)
    end = int(np.searchsorted(lengths, longest_allowed, "right"))
    suitable = lengths[first : max(end, first + 1)]
    return [float(length) for length in suitable[-_MOST_WINDOWS:]]


def _amounts(table: TrainingTable, usable: np.ndarray) -> list[Number]:
    """The numbers to compare with their recent means: those that the user named, or else the likeliest amounts."""
    # A ratio would let a monotone number move the score the other way.
    numbers = [
        (column, values) for column, values in table.rows.typed if isinstance(column, Number) and not column.direction
    ]
    if not table.settings.amounts:
        return likely_amounts(numbers, table.names.in_costs, usable)
    columns = {column.name: column for column, _ in numbers}
    names = dict.fromkeys(map(table.sheet.find, table.settings.amounts))
    for name in names:
        if name not in columns:
            raise InputError(f"the amount {name!r} must be a feature that holds numbers")
    return [columns[name] for name in names]
