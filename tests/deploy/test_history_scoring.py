"""A model with a history, on a synthetic log of payments."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import wauc
from deployed import FEW_TREES, compare_without_details, trained_model
from logs import HISTORY, day, payments
from studies import call
from wauc.data.table.frames import read_frame
from wauc.deploy.scoring.request import Scoring
from wauc.errors import InputError, InputWarning
from wauc.settings.datasets import Dialect

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")]

QUICK = {"methods": "gbdt", "trials": 1, "folds": 2, "set": FEW_TREES}
LOG, DELAY = payments(), pd.Timedelta("2D")
GIVEN, LATER = LOG[LOG.When < day(100)], LOG[LOG.When >= day(100)]
WEEK = LATER[LATER.When < day(106)]


@pytest.fixture(scope="module")
def report():
    options = QUICK | {"methods": "gbdt,logistic,ensemble", "as_of": day(102)}
    return compare_without_details(
        GIVEN, "fraud", "miss=4,alarm=1", rows_are="payments", refit=False, **HISTORY, **options
    )


def warned(model, rows, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(rows, **options)
    return " ".join(str(warning.message) for warning in caught)


def test_the_history_saves_what_the_raw_columns_cannot(report):
    raw = trained_model(GIVEN, "fraud", "miss=4,alarm=1", time="When", **QUICK)
    ours, theirs = wauc.monitor(report.model, LATER, history=LOG), wauc.monitor(raw, LATER)
    assert ours.share_saved.value > max(theirs.share_saved.value + 0.3, 0.5)


@pytest.mark.parametrize("seed", range(5))
def test_changing_the_future_changes_no_score(report, seed):
    random = np.random.default_rng(seed)
    row = LATER.sample(1, random_state=seed)
    now = row.When.item()
    future = payments(300, seed + 1, days=5).assign(Terminal=row.Terminal.item(), Customer=row.Customer.item())
    future["When"] = now + (future.When - day(0)) * random.integers(2, size=300)
    past = LOG[LOG.When < now]
    too_young = past.assign(fraud=past.fraud.mask(past.When > now - DELAY, 1 - past.fraud))
    expected = report.model.predict(row, history=LOG).score.item()
    for history in (past, pd.concat([future, too_young])):
        assert report.model.predict(row, history=history).score.item() == expected
        assert report.model.predict(pd.concat([future, row]), history=history).score.iloc[-1] == pytest.approx(expected)
    assert report.model.predict(row, history=past.assign(fraud=1 - past.fraud)).score.item() != expected


def test_a_row_scores_the_same_in_training_in_a_batch_and_alone(comparisons):
    model = trained_model(
        LOG, "fraud", cut=day(100), refit=False, as_of=day(122), **HISTORY | {"label_delay": DELAY}, **QUICK
    )
    shuffled = LATER.sample(frac=1, random_state=0)
    batch = model.predict(shuffled, history=LOG).score.sort_index()
    np.testing.assert_allclose(batch, comparisons[0].winner.scores["test"], atol=1e-6)
    alone = [model.predict(LATER[at : at + 1], history=LOG).score.item() for at in range(0, len(LATER), 40)]
    np.testing.assert_allclose(alone, batch[::40], atol=1e-6)


def test_the_carried_history_serves_at_once_and_no_label_of_the_call_is_read(report, tmp_path):
    report.model.save(tmp_path / "model")
    model, soon = wauc.load_model(tmp_path / "model"), LATER[LATER.When < day(101.9)]
    expected = report.model.predict(soon, history=LOG).score
    for rows in (soon, soon.drop(columns="fraud"), soon.astype({"Customer": float}), pd.concat([GIVEN[-5:], soon])):
        np.testing.assert_allclose(model.predict(rows).score[-len(soon) :], expected, atol=1e-6)
    assert "history" not in warned(model, soon)
    assert len(model.schema.history.log.ticks) < len(GIVEN) / 2
    assert model.predict(WEEK.assign(fraud=1)).equals(pickle.loads(pickle.dumps(model)).predict(WEEK))


def test_a_history_with_no_labels_needs_none_in_its_log():
    model = trained_model(GIVEN, "fraud", "miss=4,alarm=1", **HISTORY | {"label_delay": None}, **QUICK)
    assert model.predict(LATER, history=LOG.drop(columns="fraud")).equals(model.predict(LATER))
    assert "history" not in warned(model, LATER)


def test_a_stale_history_is_refused_until_it_is_refreshed(report):
    model, last_day = report.model, LOG[LOG.When >= day(119)]
    with pytest.raises(InputError, match=r"no rows for 19 days.*leaves a window empty"):
        model.predict(last_day)
    with pytest.raises(InputError, match=r"lacks the last 18 days of labels.*leaves the label windows empty"):
        model.predict(LATER)
    assert "it lacks the last 4 days of labels" in warned(model, WEEK)
    assert "too recent for 9 rows" in warned(model, GIVEN[:9])
    fresh = model.with_history(LOG[LOG.When < day(119)])
    assert "history" not in warned(fresh, last_day) + warned(model, last_day, history=LOG)
    np.testing.assert_allclose(fresh.predict(last_day).score, model.predict(last_day, history=LOG).score, atol=1e-6)


def test_a_daily_batch_has_no_warning_although_its_labels_are_a_day_behind(report):
    for today in range(100, 110):
        known = LOG[LOG.When < day(today)].assign(fraud=LOG.fraud.where(LOG.When < day(today) - DELAY))
        assert "history" not in warned(report.model, LOG[LOG.When.dt.floor("D") == day(today)], history=known)


def test_a_closure_goes_through_with_a_log_that_includes_the_rows(report):
    reopened = LATER.assign(When=LATER.When + pd.Timedelta("40D"))
    known = pd.concat([GIVEN, reopened.assign(fraud=reopened.fraud.where(reopened.When < day(140.5)))])
    with pytest.raises(InputError, match="as in a closure"):
        report.model.predict(reopened[:1], history=GIVEN)
    said = warned(report.model, reopened[reopened.When < day(143)], history=known)
    assert "no rows for 40 days" in said
    assert "labels" not in said


def test_a_log_that_starts_late_or_has_no_labels_is_named(report):
    assert "the history has no rows for" in warned(report.model, LATER[-1:], history=LATER[-200:])
    with pytest.raises(InputError, match="leaves a window empty"):
        report.model.predict(LATER[:1], history=LATER[300:])
    with pytest.raises(InputError, match="lacks every label"):
        report.model.predict(LATER, history=LOG.assign(fraud=None))


def test_a_labelled_file_is_its_own_history(report):
    def looked_back(rows, log=None):
        scoring, is_new = Scoring(report.model, log=report.model.read_history(log)), rows.When >= day(104)
        columns = scoring.look_back(read_frame(rows, Dialect()), rows.fraud.to_numpy(float), is_new.to_numpy())
        return pd.DataFrame(columns), scoring.tally.history_warnings

    expected = looked_back(LATER, LOG)[0]
    for rows in (LOG, LATER):
        found, said = looked_back(rows)
        pd.testing.assert_frame_equal(found, expected)
        assert said == []


def test_rows_that_a_history_repeats_count_once(report):
    expected = report.model.predict(LATER, history=LOG).score
    unlabelled, stopped = LOG.assign(fraud=None), LOG.assign(fraud=0, label_weight=0)
    for parts in ([LOG, LOG], [LOG[:3500], LOG[3497:]], [unlabelled, LOG], [LOG, unlabelled], [LOG, stopped]):
        assert report.model.predict(LATER, history=pd.concat(parts)).score.equals(expected)
    twice = report.model.predict(pd.concat([WEEK, WEEK]), history=GIVEN).score
    np.testing.assert_allclose(twice[: len(WEEK)], report.model.predict(WEEK, history=GIVEN).score, atol=1e-6)


@pytest.mark.parametrize("has_id", [False, True])
def test_rows_that_are_alike_by_nature_all_count(has_id, comparisons):
    log = LOG.assign(When=LOG.When.dt.floor("D"), Amount=np.log(LOG.Amount).round()).drop(columns="Customer")
    assert log.drop(columns="fraud").duplicated().mean() > 0.05
    options = HISTORY | QUICK | {"entity": "Terminal", "cut": day(100), "refit": False, "as_of": day(122)}
    if has_id:
        log = log.assign(Ref=log.index)
        options["id"] = "Ref"
    model, later = trained_model(log, "fraud", **options), log[log.When >= day(100)]
    overlapping = [log[log.When < day(110)], log[log.When >= day(95)]]
    histories = [[log], [log, log], overlapping]
    if has_id:
        histories.append([log, log.sample(300, random_state=0)])
    for parts in histories:
        scores = model.predict(later, history=pd.concat(parts)).score
        np.testing.assert_allclose(scores, comparisons[0].winner.scores["test"], atol=1e-6)
    np.testing.assert_allclose(model.predict(later[-1:], history=log).score, scores[-1:], atol=1e-6)


def test_rows_that_differ_only_in_a_feature_are_not_taken_for_repeats(comparisons):
    log = pd.concat([LOG, LOG[3500:3505]]).sort_values("When", kind="stable", ignore_index=True)
    log["Noise"] = np.random.default_rng(0).normal(size=len(log))
    log = pd.concat([log, log[3600:3603]]).sort_values("When", kind="stable", ignore_index=True)
    model = trained_model(log, "fraud", cut=day(100), refit=False, as_of=day(122), **HISTORY, **QUICK)
    assert len(model.read_history(log).ticks) == len(LOG) + 5
    assert len(model.read_history(log.drop_duplicates().drop(columns="Noise")).ticks) == len(LOG) + 5
    scores = model.predict(log[log.When >= day(100)], history=log).score
    np.testing.assert_allclose(scores, comparisons[0].winner.scores["test"], atol=1e-6)


def test_reasons_read_as_a_person_would_say_them(report):
    burst = LOG[-1:].loc[[LOG.index[-1]] * 7].assign(When=[day(130 + at / 8) for at in range(7)], Customer=1001)
    burst["Amount"] = [10] * 6 + [50]
    said = " | ".join(report.model.predict(burst, explain=50, history=pd.concat([LOG, burst])).iloc[-1, 3:])
    count = report.model.schema.find("payments by this Customer in the last day")
    assert [count.reason(None, 0, value, True) for value in (6.0, 1.0)] == [
        "6 payments by this Customer in the last day",
        "1 payment by this Customer in the last day",
    ]
    assert "Amount is 5 times this Customer's mean in the last 7 days (raises" in said
    assert "3 hours since the last payment by this Customer (" in said


def test_the_command_takes_a_file_in_any_order_and_the_whole_log(report, tmp_path, monkeypatch):
    report.model.save(tmp_path / "model")
    LOG.replace({"fraud": {0: "no", 1: "yes"}}).to_csv(tmp_path / "log.csv", index=False, sep=";", decimal=",")
    WEEK[::-1].to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr("wauc.data.table.formats.BATCH_CELLS", 500)
    for options, history in (([], None), (["--history", "log.csv"], LOG)):
        call("predict", "model", "new.csv", "--out", "scored.csv", *options, cwd=tmp_path)
        expected = report.model.predict(WEEK, history=history).score[::-1]
        np.testing.assert_allclose(pd.read_csv(tmp_path / "scored.csv").score, expected, atol=1e-6)


def test_bad_rows_and_logs_are_named(report):
    with pytest.raises(InputError, match="the history has no column 'fraud'"):
        report.model.predict(LATER, history=LOG.drop(columns="fraud"))
    with pytest.raises(InputError, match="has no column 'when'"):
        report.model.predict(LATER.drop(columns="When"))
    for time in (None, "soon"):
        with pytest.raises(InputError, match=r"column 'When', row 1: .* is no time"):
            report.model.predict(LATER[:1].assign(When=time))
    with pytest.raises(InputError, match="trained without --entity"):
        trained_model(GIVEN, "fraud", drop="When", **QUICK).predict(LATER, history=LOG)
    with pytest.warns(InputWarning, match="100% of the rows have no payment by this Customer"):
        report.model.predict(LATER.assign(Customer=range(len(LATER))), history=LOG)
