"""Prepares the table of a challenger: a new model that is compared with the champion, which is the model in use.

In time, the challenger learns from the earlier part of the rows that are new to the champion, and is evaluated on the
later part. Under the usual split, the folds' models would never see the weeks that the champion has missed, which are
the reason for training again.
"""

from dataclasses import replace

import numpy as np

from ..data.champion import Challenge, Champion
from ..data.history.delay import Delay
from ..data.splitting.folds import TEST_SPLIT, TRAIN_SPLIT, VAL_SPLIT, as_binary
from .rows import Rows, TrainingTable
from .timeline import Timeline

# The test rows take this share of the new rows' time, without the label delay before the test rows.
_TESTED_SHARE = 0.35
# The label delay between the folds may take at most this share of the new rows' time before the test rows.
_MOST_DELAY_SHARE = 1 / 4
# The validation rows and the test rows each need so many of the rarer class.
_LEAST_OF_A_CLASS = 20
_NOT_LEARNT = "so the challenger is judged without having learnt from them, though its refit has. Bring more new rows"


def score_champion(table: TrainingTable, champion: Champion, warnings: list[str]) -> None:
    """Gives the table's rows the champion's chances, and says which of the rows are new to it."""
    is_named_test = np.zeros(len(table.whole), bool)
    given_splits = table.given_splits()
    if given_splits is not None:
        is_named_test[table.is_ripe] = given_splits == TEST_SPLIT
    known_labels = table.known_labels()
    challenge = Challenge(table.whole, table.classes, known_labels, table.is_ripe, is_named_test, table.settings.id)
    table.rows.champion = champion(challenge, warnings).of_rows(table.is_ripe)


def challenger_splits(
    table: TrainingTable, timeline: Timeline, given_splits: np.ndarray | None, warnings: list[str]
) -> tuple[Timeline, np.ndarray | None]:
    """The timeline to split by, and each row's split, so that the folds and the test rows are new to the champion.

    `given_splits` are any that the user set. Both arguments come back as they are where no such split can be made.
    """
    rows = table.rows
    assert rows.champion is not None
    is_new = rows.champion.is_new
    has_given_folds = given_splits is not None and (given_splits == VAL_SPLIT).any()
    if is_new.all() or has_given_folds:
        return timeline, given_splits

    ticks = timeline.ticks
    delay = timeline.delay.length
    # Whole days stay together, so each row goes by the start of its day.
    day_starts = _day_starts(timeline)
    last_learnt = ticks[~is_new].max()
    if given_splits is None:
        usual_start = np.quantile(day_starts, 1 - table.settings.split[TEST_SPLIT])
        start_among_new = ticks.max() - _TESTED_SHARE * (ticks.max() - last_learnt - delay)
        is_test = day_starts > max(usual_start, start_among_new)
    else:
        is_test = given_splits == TEST_SPLIT
        if not is_new[~is_test].any():
            return timeline, given_splits

    test_start = ticks[is_test].min(initial=np.inf)
    is_ripe_at_test = ~is_test & (timeline.delay.after(ticks) <= test_start) & (ticks < test_start)
    new_span = ticks[is_ripe_at_test].max(initial=-np.inf) - last_learnt
    if new_span <= 0 or not is_test.any():
        length = "the label delay" if delay else "one step of time"
        warnings.append(f"the rows that are new to the champion span little more than {length}, {_NOT_LEARNT}")
        return timeline, given_splits

    # The test rows keep the whole delay. Between the folds it shrinks if it would take up most of the new rows.
    fold_delay = min(delay, _MOST_DELAY_SHARE * new_span)
    is_validation = is_ripe_at_test & (day_starts > last_learnt + (new_span + fold_delay) / 2)
    if min(_rarer_class_count(rows, is_validation), _rarer_class_count(rows, is_test)) < _LEAST_OF_A_CLASS:
        warnings.append(f"the rows that are new to the champion are too few to be split in three, {_NOT_LEARNT}")
        return timeline, given_splits

    table.sheet.notes.append("The folds and the test rows are the later part of those that are new to the champion.")
    if fold_delay < delay:
        timeline = replace(timeline, fold_delay=Delay(timeline.clock, fold_delay))
    return timeline, np.select([is_test, is_validation], [TEST_SPLIT, VAL_SPLIT], TRAIN_SPLIT)


def _day_starts(timeline: Timeline) -> np.ndarray:
    """For each row, the time of the first row of its day."""
    days = timeline.days()
    starts = np.full(days.max() + 1, np.inf)
    np.minimum.at(starts, days, timeline.ticks)
    return starts[days]


def _rarer_class_count(rows: Rows, among: np.ndarray) -> int:
    """How many rows of some weight the rarer class has in a mask."""
    if rows.weights is not None:
        among = among & (rows.weights > 0)
    return int(np.bincount(as_binary(rows.labels)[among], minlength=2).min())
