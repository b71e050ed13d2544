"""Each entity's history, against a loop over the log for every row."""

import numpy as np
import pandas as pd
import pytest

from logs import START, payments
from samples import prepared
from wauc.common.durations import DAY, HOUR, parse_duration
from wauc.data.columns import Clock, Number
from wauc.data.history import History
from wauc.data.table.frames import read_frame
from wauc.errors import InputError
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


def by_loop(log, row, delay):
    if pd.isna(row.card):
        return [np.nan] * 10
    earlier = log[(log.card == row.card) & (log.hour < row.hour)]
    known, of_rows, of_labels = earlier[(earlier.hour <= row.hour - delay) & earlier.y.notna()], [], []
    for window in WINDOWS:
        rows, labelled = earlier[earlier.hour >= row.hour - window], known[known.hour >= row.hour - delay - window]
        of_rows += [len(rows), row["sum"] / (rows["sum"].mean() or np.nan)]
        of_labels += [labelled.y.astype(float).mean(), labelled.y.sum()]
    waits = [(row.hour - own.hour.max()) * HOUR for own in (rows, labelled[labelled.y == 1])]
    return [*of_rows, waits[0], *of_labels, waits[1]]


def by_history(log, rows, delay):
    windows, headers = {"card": [window * HOUR for window in WINDOWS]}, {"card": "card", "sum": "sum"}
    history = History(Clock("hour", zones=[]), windows, [Number("sum")], delay * HOUR, "rows", headers)

    def sheet(frame):
        return read_frame(frame.assign(hour=START + pd.to_timedelta(frame.hour, "h")), Dialect())

    whole = history.read_log(sheet(log), log.y.to_numpy(float, na_value=np.nan))
    own = whole.recode(history.read_log(sheet(rows)))
    return np.column_stack([values for _, values in history.columns(whole.with_rows(own), own)])


@pytest.mark.parametrize("seed", range(8))
def test_every_figure_is_that_of_a_loop_over_the_earlier_rows(seed):
    log, delay = tangled_log(np.random.default_rng(seed)), seed % 4
    expected = [by_loop(log, row, delay) for _, row in log.iterrows()]
    np.testing.assert_allclose(by_history(log, log, delay), expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_the_log_lacks_count_once_and_without_their_labels(seed):
    log = tangled_log(np.random.default_rng(seed))
    logged, scored = log[log.hour < 20], log[log.hour >= 12]
    seen = log.assign(y=log.y.where(log.hour < 20))
    expected = [by_loop(seen, row, 1) for _, row in scored.iterrows()]
    np.testing.assert_allclose(by_history(logged, scored, 1), expected, rtol=1e-6)


def prepare_log(tmp_path, log, folds=3, **settings):
    log.to_parquet(tmp_path / "log.parquet")
    settings = {"path": str(tmp_path / "log.parquet"), "label": "fraud", "time": "When"} | settings
    return prepared(tmp_path / "study", settings, folds=folds)


@pytest.mark.parametrize("folds", [1, 3])
def test_the_delay_is_a_gap_before_every_fold_and_the_test_rows(folds, tmp_path):
    log, delay = payments(1500), pd.Timedelta("5D")
    data = prepare_log(tmp_path, log, folds, label_delay="5 days")
    later = [data.validation("rows", fold) for fold in range(folds)] + [data.array("test", "rows")]
    earlier = [data.training("rows", fold) for fold in range(folds)] + [data.array("val", "rows")]
    for before, after in zip(earlier, later, strict=True):
        assert delay <= log.When[after].min() - log.When[before].max() < delay + pd.Timedelta("1D")
    assert sorted(data.everything("rows")) == list(log.index)


def test_windows_follow_the_rhythm_of_the_log_unless_they_are_given(tmp_path):
    log = payments(1500)
    quick = log.assign(When=START + (log.When - START) / 200)
    settings = [(log, {}), (quick, {}), (log, {"windows": ["2w", "90min"]})]
    slow, fast, given = (prepare_log(tmp_path, rows, entity="Terminal", **own).schema.history for rows, own in settings)
    assert slow.windows == {"terminal": [6 * HOUR, DAY, 7 * DAY, 30 * DAY]}
    assert fast.windows == {"terminal": [HOUR / 6, HOUR]}
    assert given.windows == {"terminal": [1.5 * HOUR, 14 * DAY]}
    assert [amount.name for amount in slow.amounts] == ["amount"]


def test_times_may_be_unix_seconds_or_numbers_of_any_unit(tmp_path):
    log, settings = payments(1500), {"entity": "Terminal", "windows": ["1d"], "label_delay": "2d"}
    seconds, name = (
        (log.When - pd.Timestamp(0)).dt.total_seconds(),
        "positives by this Terminal in the last {} of known labels",
    )

    def positives(rows, window, **changes):
        data = prepare_log(tmp_path, rows, cuts=[str(rows.When[1200])], **settings | changes)
        return list(data.column("test", name.format(window)))

    minutes = log.assign(When=(seconds - seconds[0]) / 60)
    by_minute = positives(minutes, "1,440 of when", windows=[1440], label_delay=2880)
    assert positives(log, "day") == positives(log.assign(When=seconds), "day") == by_minute
    with pytest.raises(InputError, match="numbers of no known unit, so give '2d' as a number"):
        positives(minutes, "")


def test_rows_that_await_their_labels_are_only_history(tmp_path):
    log = payments(1500)
    young = log.When > log.When.max() - pd.Timedelta("3D")
    log["fraud"] = log.fraud.mask(young & (log.fraud == 0))
    data = prepare_log(tmp_path, log, entity="Terminal", label_delay="3d")
    assert data.rows == np.count_nonzero(~young)
    assert np.isnan(data.schema.history.log.labels).sum() == young.sum()
    with pytest.raises(InputError, match="an empty cell is no label"):
        prepare_log(tmp_path, log, entity="Terminal", label_delay="1d")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"time": None, "entity": "Terminal"}, "need the `time` column"),
        ({"entity": "Termnal"}, "Did you mean 'terminal'"),
        ({"entity": "fraud"}, "cannot also be an entity"),
        ({"entity": "Payment"}, "no value of 'payment' comes at two different times"),
        ({"windows": "1d"}, "name the `entity`"),
        ({"entity": "Terminal", "windows": "0d"}, "longer than 0"),
        ({"entity": "Terminal", "amounts": "Terminal"}, "must be a feature that holds numbers"),
        ({"label_delay": "soon"}, "cannot read the length of time 'soon'"),
        ({"label_delay": "1M"}, "cannot read the length of time '1M'"),
        ({"label_delay": 7}, "needs a unit"),
        ({"label_delay": "20w"}, "leave no rows to validate"),
    ],
)
def test_bad_settings_are_named(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        prepare_log(tmp_path, payments(500).assign(Payment=range(500)), **settings)


def test_lengths_of_time_as_people_write_them():
    assert {parse_duration(text)[0] for text in ("7d", "7D", "1w", " 7 days", "168h", "168 hrs", "10080min")} == {
        7 * DAY
    }
