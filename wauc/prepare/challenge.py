"""Splits a log so that a challenger learns from the earlier part of the new rows, and is judged on the later part.

Under the usual split, the folds' models would never see the weeks that the champion has missed, which are the reason
for training again.
"""

from dataclasses import replace

import numpy as np

from ..data.history.delay import Delay
from ..data.splitting.folds import uncommon
from ..settings.datasets import TableSettings
from .rows import Rows
from .timeline import Timeline

# Of the new rows' time, without the label delay before the test rows.
_TESTED_SHARE = 0.35
_LEAST_OF_A_CLASS = 20
_NOT_LEARNT = "so the challenger is judged without having learnt from them, though its refit has. Bring more new rows"


def challenger_stages(
    timeline: Timeline, given: np.ndarray | None, rows: Rows, settings: TableSettings, warnings: list[str]
) -> tuple[Timeline, np.ndarray | None]:
    """The timeline to split by, and each row's stage as `assign` takes it. `given` has any stages that the user set."""
    assert rows.champion is not None
    if rows.champion.is_new.all() or (given is not None and (given == 1).any()):
        return timeline, given
    # Whole days stay together, so each row goes by the start of its day.
    days, ticks, delay = timeline.units(), timeline.ticks, timeline.delay.length
    day_starts = np.full(days.max() + 1, np.inf)
    np.minimum.at(day_starts, days, ticks)
    moments, new_from = day_starts[days], ticks[~rows.champion.is_new].max()

    if given is None:
        usual_start = np.quantile(moments, 1 - settings.split[2])
        is_test = moments > max(usual_start, ticks.max() - _TESTED_SHARE * (ticks.max() - new_from - delay))
    else:
        is_test = given == 2
        if not rows.champion.is_new[~is_test].any():
            return timeline, given
    test_start = ticks[is_test].min(initial=np.inf)
    ripe_at_test = ~is_test & (timeline.delay.after(ticks) <= test_start) & (ticks < test_start)
    span = ticks[ripe_at_test].max(initial=-np.inf) - new_from
    if span <= 0 or not is_test.any():
        length = "the label delay" if delay else "one step of time"
        warnings.append(f"the rows that are new to the champion span little more than {length}, {_NOT_LEARNT}")
        return timeline, given

    # The test rows keep the whole delay. Between the folds it shrinks if it would take up most of the new rows.
    fold_delay = min(delay, span / 4)
    is_validated = ripe_at_test & (moments > new_from + (span + fold_delay) / 2)
    if min(_rarer_rows(rows, is_validated), _rarer_rows(rows, is_test)) < _LEAST_OF_A_CLASS:
        warnings.append(f"the rows that are new to the champion are too few to be split in three, {_NOT_LEARNT}")
        return timeline, given
    rows.sheet.notes.append("The folds and the test rows are the later part of those that are new to the champion.")
    if fold_delay < delay:
        timeline = replace(timeline, fold_delay=Delay(timeline.clock, fold_delay))
    return timeline, 2 * is_test + is_validated


def _rarer_rows(rows: Rows, among: np.ndarray) -> int:
    counted = among if rows.weights is None else among & (rows.weights > 0)
    return int(np.bincount(uncommon(rows.labels)[counted], minlength=2).min())
