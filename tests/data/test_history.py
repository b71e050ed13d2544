"""Each entity's history, against a loop over the log for every row."""

import numpy as np
import pandas as pd
import pytest

from logs import START, day, payments
from samples import prepared
from wauc.common.durations import DAY, HOUR, parse_duration, whole_months
from wauc.data.columns import Clock, Number
from wauc.data.history.features import History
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
    assert sorted(data.everything("rows")) == list(log.index[log.When <= log.When.max() - delay])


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


@pytest.mark.parametrize("so_far", [None, 0])
def test_rows_that_await_their_labels_are_only_history(so_far, tmp_path):
    log = payments(1500)
    young = log.When > log.When.max() - pd.Timedelta("3D")
    log["fraud"] = log.fraud.mask(young & (log.fraud == 0), so_far)
    data = prepare_log(tmp_path, log, entity="Terminal", label_delay="3d")
    assert data.rows == np.count_nonzero(~young)
    assert np.isnan(data.schema.history.log.labels).sum() == young.sum()


def test_a_blank_label_that_should_be_known_is_refused(tmp_path):
    log = payments(1500)
    log["fraud"] = log.fraud.mask(log.When > day(117))
    with pytest.raises(InputError, match="an empty cell is no label"):
        prepare_log(tmp_path, log, label_delay="1d")


@pytest.mark.parametrize("spelling", ["dates", "zoned", "seconds"])
@pytest.mark.parametrize(("delay", "offset"), [("10d", {"days": 10}), ("1 month", {"months": 1}), ("0", {"days": 0})])
def test_a_label_counts_if_it_was_known_when_the_labels_were_read(delay, offset, spelling, tmp_path):
    log, known = payments(1500, days=240), {}
    times = {"dates": log.When, "zoned": log.When.dt.tz_localize("Etc/GMT-11")}
    times["seconds"] = (log.When - pd.Timestamp(0)).dt.total_seconds()
    for as_of in ("2024-08-01", "2024-12-01"):
        data = prepare_log(tmp_path, log.assign(When=times[spelling]), label_delay=delay, as_of=as_of)
        known[as_of] = sorted(data.everything("rows"))
        assert known[as_of] == list(log.index[log.When + pd.DateOffset(**offset) <= as_of])
    assert len(known["2024-08-01"]) < len(known["2024-12-01"]) == 1500


def test_a_delay_of_months_shows_each_month_the_label_of_just_so_many_before(tmp_path):
    months = pd.date_range("2020-01-01", periods=36, freq="MS")
    log = pd.DataFrame({"When": months.repeat(30), "Loan": np.tile(np.arange(30), 36)})
    log["fraud"] = np.random.default_rng(0).random(len(log)) < 0.3
    data = prepare_log(tmp_path, log, entity="Loan", label_delay="2mo", windows="1d")
    history = data.schema.history
    whole = history.read_log(read_frame(log, Dialect()), log.fraud.to_numpy(float))
    positives = {column.name: values for column, values in history.columns(whole, whole)}
    expected = log.groupby("Loan").fraud.shift(2, fill_value=False)
    assert list(positives["positives by this Loan in the last day of known labels"]) == list(expected)


def test_with_no_delay_named_no_label_enters_a_history(tmp_path):
    without, at_once = (
        prepare_log(tmp_path, payments(1500), entity="Terminal", label_delay=delay) for delay in (None, 0)
    )
    assert not any("positive" in column.name for column in without.schema.columns)
    assert np.isnan(without.schema.history.log.labels).all()
    assert any("--label-delay 7d" in note for note in without.notes)
    assert any("positive" in column.name for column in at_once.schema.columns)


def test_the_history_of_a_log_that_was_thinned_by_its_labels_is_refused(tmp_path):
    log = payments(1500).assign(w=lambda rows: np.where(rows.fraud, 1, 10))
    with pytest.raises(InputError, match=r"a sample by their labels.*Give the whole log"):
        prepare_log(tmp_path, log, entity="Terminal", true_share="1%")
    with pytest.raises(InputError, match="If no row is missing, say so with --keep w"):
        prepare_log(tmp_path, log, entity="Terminal", weight="w")
    assert prepare_log(tmp_path, log, entity="Terminal", weight="w", keep="w").schema.history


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
        ({"label_delay": "3m"}, "may be minutes or months"),
        ({"label_delay": "1y"}, "every row is younger than the label delay of 12 months.*--as-of"),
        ({"label_delay": "2w", "cuts": "2024-04-25"}, "no row after the cut is as old as the label delay"),
        ({"as_of": "soon"}, "'soon' is not a date"),
        ({"time": None, "as_of": "2024-06-01"}, "need the `time` column"),
        ({"keep": "Termnal"}, "Did you mean 'terminal'"),
        ({"label_delay": 7}, "needs a unit"),
        ({"label_delay": "7w"}, "leave no rows to validate"),
    ],
)
def test_bad_settings_are_named(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        prepare_log(tmp_path, payments(500).assign(Payment=range(500)), **settings)


def test_lengths_of_time_as_people_write_them():
    assert {parse_duration(text)[0] for text in ("7d", "7D", "1w", " 7 days", "168h", "168 hrs", "10080min")} == {
        7 * DAY
    }
    assert {whole_months(text) for text in ("18mo", "18M", "18 months", "1.5y", "1.5 years")} == {18}
    assert whole_months("18min") == whole_months("0.5mo") == 0
