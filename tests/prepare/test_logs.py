"""Preparing a log: its label delay, and the history of its entities. All rows are synthetic."""

import numpy as np
import pandas as pd
import pytest

from logs import START, day, payments
from samples import prepared
from wauc.common.durations import DAY, HOUR
from wauc.data.table.frames import read_frame
from wauc.errors import InputError
from wauc.settings.datasets import Dialect


@pytest.fixture
def small_probe(monkeypatch):
    """For tests that are not about what the probe chooses, as its trees take most of their time."""
    monkeypatch.setattr("wauc.prepare.probe.TREES", 2)


def prepare_log(tmp_path, log, folds=1, **settings):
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


@pytest.mark.usefixtures("small_probe")
def test_windows_follow_the_rhythm_of_the_log_unless_they_are_given(tmp_path):
    log = payments(1500)
    quick = log.assign(When=START + (log.When - START) / 200)
    slow = prepare_log(tmp_path, log, entity="Terminal").schema.history
    fast = prepare_log(tmp_path, quick, entity="Terminal").schema.history
    given = prepare_log(tmp_path, log, entity="Terminal", windows=["2w", "90min"]).schema.history
    assert slow.windows == {"terminal": [6 * HOUR, DAY, 7 * DAY, 30 * DAY]}
    assert fast.windows == {"terminal": [HOUR / 6, HOUR]}
    assert given.windows == {"terminal": [1.5 * HOUR, 14 * DAY]}
    assert [amount.name for amount in slow.amounts] == ["amount"]


@pytest.mark.usefixtures("small_probe")
def test_times_may_be_unix_seconds_or_numbers_of_any_unit(tmp_path):
    log, settings = payments(1500), {"entity": "Terminal", "windows": ["1d"], "label_delay": "2d"}
    seconds = (log.When - pd.Timestamp(0)).dt.total_seconds()

    def positives(rows, window, **changes):
        data = prepare_log(tmp_path, rows, cuts=[str(rows.When[1200])], **settings | changes)
        return list(data.column("test", f"positives by this Terminal in the last {window} of known labels"))

    minutes = log.assign(When=(seconds - seconds[0]) / 60)
    by_minute = positives(minutes, "1,440 of when", windows=[1440], label_delay=2880)
    assert positives(log, "day") == positives(log.assign(When=seconds), "day") == by_minute
    with pytest.raises(InputError, match="numbers of no known unit, so give '2d' as a number"):
        positives(minutes, "")


@pytest.mark.parametrize("so_far", [None, 0])
@pytest.mark.usefixtures("small_probe")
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
@pytest.mark.usefixtures("small_probe")
def test_a_label_counts_if_it_was_known_when_the_labels_were_read(delay, offset, spelling, tmp_path):
    log, known = payments(1500, days=240), {}
    times = {"dates": log.When, "zoned": log.When.dt.tz_localize("Etc/GMT-11")}
    times["seconds"] = (log.When - pd.Timestamp(0)).dt.total_seconds()
    for as_of in ("2024-08-01", "2024-12-01"):
        data = prepare_log(tmp_path, log.assign(When=times[spelling]), folds=2, label_delay=delay, as_of=as_of)
        known[as_of] = sorted(data.everything("rows"))
        assert known[as_of] == list(log.index[log.When + pd.DateOffset(**offset) <= as_of])
    assert len(known["2024-08-01"]) < len(known["2024-12-01"]) == 1500


@pytest.mark.usefixtures("small_probe")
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


@pytest.mark.usefixtures("small_probe")
def test_with_no_delay_named_no_label_enters_a_history(tmp_path):
    without, at_once = (
        prepare_log(tmp_path, payments(1500), entity="Terminal", label_delay=delay) for delay in (None, 0)
    )
    assert not any("positive" in column.name for column in without.schema.columns)
    assert np.isnan(without.schema.history.log.labels).all()
    assert any("--label-delay 7d" in note for note in without.notes)
    assert any("positive" in column.name for column in at_once.schema.columns)


@pytest.mark.usefixtures("small_probe")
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
        prepare_log(tmp_path, payments(500).assign(Payment=range(500)), folds=3, **settings)
