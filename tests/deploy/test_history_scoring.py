"""A model with a history, on a synthetic log of payments."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import wauc
from logs import HISTORY, QUICK, day, payments
from studies import call
from wauc.errors import InputError, InputWarning

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")]

LOG, DELAY = payments(), pd.Timedelta("2D")
GIVEN, LATER = LOG[LOG.When < day(100)], LOG[LOG.When >= day(100)]


@pytest.fixture(scope="module")
def report():
    options = QUICK | {"methods": "gbdt,logistic,ensemble", "as_of": day(102)}
    return wauc.compare(GIVEN, "fraud", "miss=4,alarm=1", rows_are="payments", refit=False, **HISTORY, **options)


def warned(model, rows, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(rows, **options)
    return " ".join(str(warning.message) for warning in caught)


def test_the_history_saves_what_the_raw_columns_cannot(report):
    raw = wauc.compare(GIVEN, "fraud", "miss=4,alarm=1", time="When", **QUICK).model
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
    model = wauc.compare(
        LOG, "fraud", cut=day(100), refit=False, as_of=day(122), **HISTORY | {"label_delay": DELAY}, **QUICK
    ).model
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
    assert model.predict(LATER.assign(fraud=1)).equals(pickle.loads(pickle.dumps(model)).predict(LATER))


def test_a_history_with_no_labels_needs_none_in_its_log():
    model = wauc.compare(GIVEN, "fraud", "miss=4,alarm=1", **HISTORY | {"label_delay": None}, **QUICK).model
    assert model.predict(LATER, history=LOG.drop(columns="fraud")).equals(model.predict(LATER))
    assert "history" not in warned(model, LATER)


def test_a_stale_history_is_warned_of_until_it_is_refreshed(report):
    model, last_day = report.model, LOG[LOG.When >= day(119)]
    assert "the history is stale: it has no rows for 19" in warned(model, last_day)
    assert "it lacks the last 18 days of labels" in warned(model, LATER)
    assert "too recent for 9 rows" in warned(model, GIVEN[:9])
    fresh = model.with_history(LOG[LOG.When < day(119)])
    assert "history" not in warned(fresh, last_day) + warned(model, last_day, history=LOG)
    np.testing.assert_allclose(fresh.predict(last_day).score, model.predict(last_day, history=LOG).score, atol=1e-6)


def test_reasons_read_as_a_person_would_say_them(report):
    burst = LOG[-1:].loc[[LOG.index[-1]] * 7].assign(When=[day(130 + at / 8) for at in range(7)], Customer=1001)
    burst["Amount"] = [10] * 6 + [50]
    said = " | ".join(report.model.predict(burst, explain=50, history=LOG).iloc[-1, 3:])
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
    LATER[::-1].to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr("wauc.data.table.formats.BATCH_CELLS", 500)
    for options, history in (([], None), (["--history", "log.csv"], LOG)):
        call("predict", "model", "new.csv", "--out", "scored.csv", *options, cwd=tmp_path)
        expected = report.model.predict(LATER, history=history).score[::-1]
        np.testing.assert_allclose(pd.read_csv(tmp_path / "scored.csv").score, expected, atol=1e-6)


def test_bad_rows_and_logs_are_named(report):
    with pytest.raises(InputError, match="the history has no column 'fraud'"):
        report.model.predict(LATER, history=LOG.drop(columns="fraud"))
    with pytest.raises(InputError, match="has no column 'when'"):
        report.model.predict(LATER.drop(columns="When"))
    with pytest.raises(InputError, match="trained without --entity"):
        wauc.compare(GIVEN, "fraud", drop="When", **QUICK).model.predict(LATER, history=LOG)
    with pytest.warns(InputWarning, match="100% of the rows have no payment by this Customer"):
        report.model.predict(LATER.assign(Customer=range(len(LATER))), history=LOG)
