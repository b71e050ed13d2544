"""Each entity's history, against a loop over the log for every row."""

import numpy as np
import pandas as pd
import pytest

from logs import START
from wauc.common.durations import HOUR
from wauc.data.columns import Clock, Number
from wauc.data.history.features import History
from wauc.data.table.frames import read_frame
from wauc.settings.datasets import Dialect

WINDOWS = [2, 9]


def tangled_log(random, rows=60):
    """Out of order, with blanks, and with many rows at one instant and at a window's very end."""

    def some_blank(values):
        return pd.Series(values).mask(random.random(rows) < 0.15)

    log = {"hour": random.integers(30, size=rows), "card": some_blank(random.choice(list("abc"), rows))}
    return pd.DataFrame(
        log | {"sum": some_blank(random.integers(5, size=rows)), "y": some_blank(random.random(rows) < 0.4)}
    )


def mean(values):
    present = [value for value in values if not pd.isna(value)]
    return sum(present) / len(present) if present else np.nan


def time_since_last(rows, hour):
    return (hour - max(row.hour for row in rows)) * HOUR if rows else np.nan


def figures_of_row(logged, row, delay):
    if pd.isna(row.card):
        return [np.nan] * 10
    earlier = [other for other in logged if other.card == row.card and other.hour < row.hour]
    known = [other for other in earlier if other.hour <= row.hour - delay and not pd.isna(other.y)]
    of_rows = []
    of_labels = []
    for window in WINDOWS:
        recent = [other for other in earlier if other.hour >= row.hour - window]
        of_rows += [len(recent), row.sum / (mean(other.sum for other in recent) or np.nan)]
        labelled = [other for other in known if other.hour >= row.hour - delay - window]
        positives = [other for other in labelled if other.y]
        of_labels += [mean(other.y for other in labelled), len(positives)]
    return [*of_rows, time_since_last(recent, row.hour), *of_labels, time_since_last(positives, row.hour)]


def by_loop(log, rows, delay):
    logged = list(log.itertuples())
    return [figures_of_row(logged, row, delay) for row in rows.itertuples()]


def by_history(log, rows, delay):
    windows, headers = {"card": [window * HOUR for window in WINDOWS]}, {"card": "card", "sum": "sum"}
    history = History(Clock("hour", zones=[]), windows, [Number("sum")], delay * HOUR, "rows", headers)

    def sheet(frame):
        return read_frame(frame.assign(hour=START + pd.to_timedelta(frame.hour, "h")), Dialect())

    whole = history.read_log(sheet(log), log.y.to_numpy(float, na_value=np.nan))
    scored = whole.recode(history.read_log(sheet(rows)))
    return np.column_stack([values for _, values in history.columns(whole.with_rows(scored), scored)])


@pytest.mark.parametrize("seed", range(8))
def test_every_figure_is_that_of_a_loop_over_the_earlier_rows(seed):
    log, delay = tangled_log(np.random.default_rng(seed)), seed % 4
    expected = by_loop(log, log, delay)
    np.testing.assert_allclose(by_history(log, log, delay), expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_the_log_lacks_count_once_and_without_their_labels(seed):
    log = tangled_log(np.random.default_rng(seed))
    logged, scored = log[log.hour < 20], log[log.hour >= 12]
    seen = log.assign(y=log.y.where(log.hour < 20))
    expected = by_loop(seen, scored, 1)
    np.testing.assert_allclose(by_history(logged, scored, 1), expected, rtol=1e-6)
