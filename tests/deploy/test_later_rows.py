"""The one reader of `monitor`, `recalibrate` and the champion, on synthetic rows whose truth is known."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import wauc
from comparing import winner
from deployed import FEW_TREES, compare_without_details, trained_model
from logs import HISTORY, day, payments
from studies import call
from wauc.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")

COSTS, QUICK = "miss=100,alarm=10", {"methods": "logistic", "trials": 1, "folds": 2}


def plain(size, seed, first_id=0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(size, 4)), columns=list("abcd"))
    labels = random.random(size) < expit(-3.6 + 1.5 * rows.a)
    return rows.assign(claim_id=first_id + np.arange(size), y=labels * 1)


def coarse(size, seed, first_id=0):
    """Rows of few values, which repeat by nature."""
    rows = plain(size, seed, first_id)
    return rows.assign(**rows[list("abcd")].round())


def dated(first_day, days, seed, attack=False):
    rows = plain(100 * days, seed).drop(columns="claim_id")
    rows["when"] = day(first_day) + pd.to_timedelta(np.arange(len(rows)) / 100, "D").round("s")
    return rows.assign(y=rows.y | (rows.b > 1.5)) if attack else rows


def total_saved(rows, flags):
    return (100 * rows.y * flags - 10 * (1 - rows.y) * flags).sum()


OLD, NEW = plain(3000, 0), plain(3000, 1, first_id=3000)
BOTH = pd.concat([OLD, NEW]).sample(frac=1, random_state=0)


@cache
def model_of(kind):
    rows, options = {
        "plain": (OLD, {}),
        "coarse": (coarse(3000, 0), {}),
        "thinned": (OLD[(OLD.y == 1) | (OLD.index % 3 == 0)], {"true_share": OLD.y.mean()}),
        "late": (dated(0, 120, 0), {"time": "when", "label_delay": "10d"}),
    }[kind]
    return trained_model(rows, "y", COSTS, **QUICK, **options)


@cache
def saved_on_new_rows():
    return wauc.monitor(model_of("plain"), NEW).total_saved


# Which rows are new


@pytest.mark.parametrize("revised", [None, "a", "d"])
def test_old_rows_are_left_out_though_a_column_was_revised(revised):
    both = BOTH.assign(**{revised: BOTH[revised].where(BOTH.claim_id >= 3000, 0.5)}) if revised else BOTH
    found = wauc.monitor(model_of("plain"), both)
    assert found.total_saved == pytest.approx(saved_on_new_rows())
    assert "Left out 3,000 rows that the model has learnt from" in found.verdict


def test_a_table_of_only_old_rows_is_refused():
    for command in (wauc.monitor, wauc.recalibrate):
        with pytest.raises(InputError, match="no row that is new to the model"):
            command(model_of("plain"), OLD[:500])


@pytest.mark.parametrize("size", [50, 3000, 30_000])
def test_matches_that_chance_explains_are_new_rows(size):
    assert wauc.monitor(model_of("coarse"), coarse(size, size)).rows == size


def test_rows_of_few_values_are_told_apart_by_their_ids_in_any_spelling():
    model, new = model_of("coarse"), coarse(1500, 1, first_id=3000)
    both = pd.concat([coarse(3000, 0), new])
    with pytest.raises(InputError, match=r"not clear which rows are new.*--id"):
        wauc.monitor(model, both)
    saved = wauc.monitor(model, new).total_saved
    for ids in (both.claim_id, both.claim_id + 0.0, both.claim_id.map("{:06}".format)):
        found = wauc.monitor(model, both.assign(claim_id=ids), id="claim_id")
        assert (found.rows, found.total_saved) == (1500, pytest.approx(saved))
    with pytest.raises(InputError, match="is the id of an earlier row too"):
        wauc.monitor(model, pd.concat([new, new[:1]]), id="claim_id")
    with pytest.raises(InputError, match="kept no ids"):
        wauc.monitor(model, both.assign(other=range(len(both))), id="other")


def test_old_rows_that_a_users_sample_left_out_never_count_as_new():
    with pytest.raises(InputError, match="it learnt from a sample"):
        wauc.recalibrate(model_of("thinned"), BOTH)
    assert wauc.monitor(model_of("thinned"), NEW).rows == len(NEW)


def test_ids_cover_the_rows_that_waucs_own_sample_left_out(monkeypatch, tmp_path):
    monkeypatch.setattr("wauc.prepare.intake.LEAST_ROWS", 1000)
    report = compare_without_details(OLD, "y", COSTS, id="claim_id", set={"study.sample_cells": 1}, **QUICK)
    report.model.save(tmp_path)
    assert len(report.model.learnt.fingerprints[0]) <= 1000
    assert wauc.monitor(tmp_path, BOTH).rows == len(NEW)
    with pytest.raises(InputError, match="it learnt from a sample"):
        wauc.monitor(tmp_path, BOTH.drop(columns="claim_id"))


def test_ids_that_name_people_are_not_kept_unasked():
    rows = OLD.assign(claim_id=OLD.claim_id * 7919 + 10**9)
    assert trained_model(rows, "y", COSTS, drop="claim_id", **QUICK).learnt.ids is None


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("plain", NEW),
        ("plain", BOTH.assign(a=BOTH.a.mask(BOTH.claim_id < 10, 0))),
        ("coarse", pd.concat([coarse(3000, 0), coarse(3000, 1, first_id=3000)])),
    ],
)
def test_a_champion_asks_where_values_cannot_tell_its_rows_and_takes_either_answer(kind, rows):
    options = QUICK | {"champion": model_of(kind)}
    with pytest.raises(InputError, match=r"not clear which rows are new to the champion.*--test.*--id"):
        compare_without_details(rows, "y", COSTS, **options)
    assert winner(compare_without_details(rows, "y", COSTS, id="claim_id", **options)).champion_rows >= 450
    test = (coarse if kind == "coarse" else plain)(700, 9, first_id=10_000)
    assert winner(compare_without_details(rows, "y", COSTS, test=test, **options)).champion_rows == 700


# Which labels are ripe


def test_time_tells_the_new_rows_and_the_ripe_labels(tmp_path):
    model, log = model_of("late"), pd.concat([dated(0, 120, 0).assign(a=0.0), dated(120, 40, 1)], ignore_index=True)
    # The rows that were too young to train on are new as well.
    first_new = dated(0, 120, 0).when.max() - pd.Timedelta("10D")
    counted = log[(log.when > first_new) & (log.when <= log.when.max() - pd.Timedelta("10D"))]
    warehouse = log.assign(y=log.y.astype(str).mask(log.when > counted.when.max(), "pending"))
    found = wauc.monitor(model, warehouse)
    assert found.total_saved == pytest.approx(total_saved(counted, model.predict(counted).decision))
    assert (found.rows, "--as-of" in found.verdict) == (len(counted), True)

    model.save(tmp_path / "model")
    log.to_csv(tmp_path / "log.csv", index=False)
    printed = call("monitor", "model", "log.csv", "--as-of", "2025-01-01", "--json", cwd=tmp_path)
    assert json.loads(printed.splitlines()[0])["rows"] == (log.when > first_new).sum()
    with pytest.raises(InputError, match=r"younger than the label delay of 10 days.*--as-of"):
        wauc.recalibrate(model, dated(120, 9, 1))
    with pytest.raises(InputError, match="trained with --time"):
        wauc.monitor(model_of("plain"), NEW, as_of="2025-01-01")


@pytest.mark.slow
def test_a_labelled_table_is_its_own_history():
    log = payments()
    given, month = log[log.When < day(90)], log[log.When >= day(90)]
    model = trained_model(given, "fraud", "miss=2,alarm=1", as_of=day(92), **HISTORY, **QUICK)
    ripe = month[month.When <= month.When.max() - pd.Timedelta("2D")]
    flags = model.predict(ripe, history=log).decision
    expected = (2 * ripe.fraud * flags - (1 - ripe.fraud) * flags).sum()
    for rows, history in ((month, None), (log, None), (month, given), (month, pd.concat([log, month]))):
        assert wauc.monitor(model, rows, history=history).total_saved == pytest.approx(expected)
    assert wauc.monitor(model, month, as_of=day(95)).rows == (month.When <= day(93)).sum()
    chances = (wauc.recalibrate(model, month, history=history).rule.chances(np.array([0.3])) for history in (None, log))
    assert next(chances) == pytest.approx(next(chances))


# Who decided


def test_only_this_models_own_decisions_count():
    model, cautious = model_of("plain"), model_of("plain").predict(NEW, costs="miss=30,alarm=10")
    anew = saved_on_new_rows()
    assert wauc.monitor(model, NEW.join(cautious)).total_saved == pytest.approx(total_saved(NEW, cautious.decision))
    as_a_spreadsheet_saves = cautious.map(lambda number: float(f"{number:.6g}"))
    beside_an_analysts = NEW.assign(decision=NEW.y).join(
        as_a_spreadsheet_saves.rename(columns={"decision": "wauc_decision"})
    )
    assert wauc.monitor(model, beside_an_analysts).total_saved == pytest.approx(total_saved(NEW, cautious.decision))

    others = {
        "an analyst's": NEW.assign(decision=NEW.y),
        "in words": NEW.join(cautious).assign(decision="escalated"),
        "overruled": NEW.join(cautious).assign(decision=cautious.decision * NEW.y),
        "another model's": NEW.join(model_of("thinned").predict(NEW, costs="miss=30,alarm=10")),
        "from before recalibrating": NEW.join(wauc.recalibrate(model, plain(3000, 5)).predict(NEW, capacity="1%")),
    }
    for whose, rows in others.items():
        found = wauc.monitor(model, rows)
        assert (found.total_saved, "decided again" in found.verdict) == (pytest.approx(anew), True), whose


def test_a_log_of_two_models_counts_the_stored_decisions_of_this_one():
    model, first, second = model_of("plain"), NEW[:1000], NEW[1000:]
    stored = pd.concat([model_of("thinned").predict(first, capacity="1%"), model.predict(second, capacity="2%")])
    expected = total_saved(first, model.predict(first).decision) + total_saved(second, stored.decision[1000:])
    assert wauc.monitor(model, NEW.join(stored)).total_saved == pytest.approx(expected, rel=0.01)


# Labels that decisions hide


@pytest.mark.parametrize("capacity", [None, "10%"])
@pytest.mark.parametrize("filler", [np.nan, 0])
def test_an_explored_log_gives_the_models_own_saving_and_what_exploring_cost(capacity, filler):
    model, later = model_of("plain"), plain(20_000, 2, first_id=3000)
    flags, decided = (
        model.predict(later, capacity=capacity).decision,
        model.predict(later, capacity=capacity, explore="20%"),
    )
    log = later.join(decided).assign(y=later.y.where(decided.label_weight > 0, filler))
    found, explored = wauc.monitor(model, log, capacity=capacity), decided.label_weight > 1
    assert found.total_saved == pytest.approx(total_saved(later, explored) * flags.sum() / explored.sum())
    assert found.saved.low < total_saved(later, flags) / len(later) < found.saved.high
    assert (found.explored, found.exploring_cost) == (explored.sum(), pytest.approx(total_saved(later, explored)))
    assert (found.flagged, found.falls_short) == (pytest.approx(flags.mean()), False)
    assert wauc.recalibrate(model, log).predict(later).chance.mean() == pytest.approx(later.y.mean(), rel=0.08)


def test_exploring_every_row_leaves_the_models_own_saving():
    model = model_of("plain")
    found = wauc.monitor(model, NEW.join(model.predict(NEW, explore="100%")))
    assert found.total_saved == pytest.approx(saved_on_new_rows())
    assert found.exploring_cost == pytest.approx(found.total_saved)


def test_a_folder_of_months_may_have_what_predict_wrote_in_only_the_later_files(tmp_path):
    model = model_of("plain")
    decided = NEW.join(model.predict(NEW, explore="30%"))
    decided["y"] = decided.y.where(decided.label_weight > 0)
    OLD.to_csv(tmp_path / "1.csv", index=False)
    decided.to_parquet(tmp_path / "2.parquet")
    assert wauc.monitor(model, tmp_path).total_saved == pytest.approx(wauc.monitor(model, decided).total_saved)
    of_folder, of_frame = (
        winner(compare_without_details(log, "y", COSTS, champion=model, **QUICK))
        for log in (tmp_path, pd.concat([OLD, decided]))
    )
    assert of_folder.champion_gain == pytest.approx(of_frame.champion_gain)
    NEW.assign(score=1).to_csv(tmp_path / "3.csv", index=False)
    with pytest.raises(InputError, match="has the column 'score'"):
        wauc.monitor(model, tmp_path)


def test_a_log_without_its_stopped_rows_is_a_weighted_sample():
    model, later = model_of("plain"), plain(20_000, 2, first_id=3000)
    log = later.join(model.predict(later, explore="20%")).query("label_weight > 0")
    flags = log.label_weight > 1
    assert wauc.monitor(model, log).total_saved == pytest.approx(5 * total_saved(log, flags))


def test_labels_that_were_hidden_with_no_exploring_are_not_guessed():
    model = model_of("plain")
    passed = model.predict(NEW).decision == 0
    with pytest.raises(InputError, match=r"none of the flagged rows has a label.*--explore"):
        wauc.recalibrate(model, NEW.assign(y=NEW.y.where(passed)))
    assert "--explore" in wauc.monitor(model, NEW.assign(y=NEW.y.where(passed))).verdict
    for command in (wauc.monitor, wauc.recalibrate):
        with pytest.raises(InputError, match="that the model stops is positive"):
            command(model, NEW.assign(y=NEW.y * passed))


# The advice


def test_an_attack_that_leaves_the_money_saved_as_it_was_falls_short():
    model, quiet = model_of("plain"), plain(10_000, 3, first_id=3000)
    missed = (model.predict(quiet).decision == 0) & (quiet.b > 1.5)
    before, after = (wauc.monitor(model, rows) for rows in (quiet, quiet.assign(y=quiet.y | missed)))
    assert after.total_saved == pytest.approx(before.total_saved)
    assert (before.falls_short, after.falls_short) == (False, True)
    assert "falls short of the promise, beyond chance" in after.verdict
    # Twice the positives in every kind of row leave the share saved at least as it was.
    doubled = pd.concat([quiet, quiet[quiet.y == 1]]).drop(columns="claim_id")
    assert wauc.monitor(model, doubled).shortfalls(only_money=False) == ["the loss"]


@pytest.mark.parametrize("delay", [None, "10d"])
def test_a_challenger_in_time_is_tested_after_learning_from_the_new_weeks(delay):
    options = QUICK | {"methods": "gbdt", "time": "when", "label_delay": delay, "as_of": "2030-01-01"}
    options["set"] = FEW_TREES
    old, later = dated(0, 150, 0), dated(200, 50, 2, attack=True)
    champion = trained_model(old, "y", COSTS, **options)
    report = compare_without_details(
        pd.concat([old, dated(150, 35, 1, attack=True)]), "y", COSTS, champion=champion, **options
    )
    before, after = (total_saved(later, model.predict(later).decision) for model in (champion, report.model))
    assert 0 < winner(report).champion_gain_low < (after - before) / len(later)


def test_a_challenger_that_could_not_learn_from_the_new_rows_says_so(capsys):
    log = pd.concat([dated(0, 120, 0), dated(120, 5, 1)])
    compare_without_details(log, "y", COSTS, time="when", label_delay="10d", champion=model_of("late"), **QUICK)
    assert "judged without having learnt from them" in capsys.readouterr().err


def test_monthly_snapshots_get_a_promise_that_can_be_broken():
    def months(count, seed, attack=False):
        rows = dated(0, 15 * count, seed, attack).drop(columns="when")
        return rows.assign(month=np.arange(len(rows)) // 1500)

    model = trained_model(months(7, 0), "y", COSTS, time="month", **QUICK)
    quiet, attacked = (months(2, 1, attack).assign(month=lambda rows: rows.month + 7) for attack in (False, True))
    assert (wauc.monitor(model, quiet).falls_short, wauc.monitor(model, attacked).falls_short) == (False, True)
