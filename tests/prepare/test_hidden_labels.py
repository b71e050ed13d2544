"""Logs in which decisions hid labels: what is prepared from them, and which are refused. All rows are synthetic."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import wauc
from samples import prepared
from wauc.data.costs import class_shares
from wauc.data.dataset import SPLITS
from wauc.data.explored import telling_rows
from wauc.errors import InputError

QUICK = {"methods": ["logistic"], "trials": 1, "seeds": 1, "folds": 3}


def explored_log(size=4000, share=0.2, seed=0):
    """A log as `predict --explore` leaves it, and every row's true label."""
    random = np.random.default_rng(seed)
    log = pd.DataFrame(random.normal(size=(size, 2)), columns=["a", "b"])
    truth, chances = random.random(size) < expit(1.5 * log.a + log.b - 2.5), expit(1.5 * log.a - 2.2)
    is_explored = (chances > 0.25) & (random.random(size) < share)
    log["label_weight"] = np.where(is_explored, 1 / share, chances <= 0.25)
    log["y"] = np.where(log.label_weight > 0, truth, np.nan)
    return log.assign(score=chances, decision=(log.label_weight == 0) * 1, chance=chances), truth.to_numpy()


def in_time(log):
    cards = np.random.default_rng(1).integers(60, size=len(log))
    return log.assign(at=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(log)), "h"), card=cards)


@pytest.fixture(autouse=True)
def small_probe(monkeypatch):
    """No test here is about what the probe chooses, and its trees take most of the time."""
    monkeypatch.setattr("wauc.prepare.probe.TREES", 2)


@pytest.fixture
def prepare(tmp_path):
    numbers = itertools.count()

    def written(rows, name, as_csv):
        if as_csv:
            rows.to_csv(tmp_path / f"{name}.csv", index=False)
            return str(tmp_path / f"{name}.csv")
        rows.to_parquet(tmp_path / f"{name}.parquet", index=False)
        return str(tmp_path / f"{name}.parquet")

    def prepare_rows(rows, test=None, folds=3, as_csv=False, **settings):
        if test is not None:
            settings["test"] = written(test, "b", as_csv)
        settings |= {"path": written(rows, "a", as_csv), "label": "y"}
        return prepared(tmp_path / str(next(numbers)), settings, folds=folds)

    return prepare_rows


def features(data):
    return [column.name for column in data.schema.columns]


def by_row(data, name):
    places, values = (np.concatenate([data.array(split, array) for split in SPLITS]) for array in ("rows", name))
    return values[np.argsort(places)]


@pytest.mark.parametrize("settings", [{}, {"folds": 1}, {"group": "card"}, {"time": "at", "entity": ["card"]}])
def test_a_stopped_row_has_no_label_whatever_its_cell_holds(prepare, settings):
    log = in_time(explored_log()[0]).drop(columns=[] if "time" in settings else ["at"])
    settings = settings | ({"label_delay": "1d"} if "time" in settings else {"drop": ["card"]})
    data = prepare(log, **settings)
    for filler in (0, 1):
        assert prepare(log.fillna({"y": filler}), **settings).fingerprint == data.fingerprint
    # Only a CSV file holds a word among numbers.
    declined = log.assign(y=log.y.astype(object).fillna("declined"))
    assert prepare(declined, as_csv=True, **settings).fingerprint == data.fingerprint
    weights = by_row(data, "weights")
    assert np.array_equal(weights, log.label_weight[: len(weights)])
    assert (by_row(data, "sizes") == 1).all()
    assert not {"label_weight", "score", "decision", "chance"} & {*features(data)}
    assert (data.roles.classes, data.roles.sampled_by) == (["0", "1"], "")
    before_test = log.iloc[np.concatenate([data.array(split, "rows") for split in SPLITS[:2]])]
    assert data.classes_before_test == tuple(before_test.y.value_counts().sort_index())
    assert class_shares(data)[1] == pytest.approx(np.average(before_test.y == 1, weights=before_test.label_weight))
    assert f"{log.y[data.array('test', 'rows')].isna().sum():,} with no label" in data.describe("log")


def test_a_history_holds_the_stopped_rows_with_unknown_labels(prepare):
    log = in_time(explored_log()[0])
    data = prepare(log.fillna(0), time="at", entity=["card"], label_delay="0", windows=["30d"])
    for name, expected in (("rows by this card", len), ("share of positives", np.nanmean)):
        column = next(column.name for column in data.schema.columns if column.name.startswith(name))
        for place, found in zip(data.array("test", "rows")[:40], data.column("test", column), strict=False):
            earlier = log[max(place - 30 * 24, 0) : place]
            assert found == pytest.approx(expected(earlier.y[earlier.card == log.card[place]].to_numpy()), rel=1e-6)


def test_label_weights_multiply_the_users_and_a_blank_is_one(prepare):
    log, truth = explored_log()
    log.loc[:999, ["y", "label_weight", "decision"]] = np.column_stack([truth[:1000], [[np.nan] * 2] * 1000])
    log.loc[::97, "y"], log["w"] = np.nan, 1 + np.arange(len(log)) % 3
    log.loc[:999, "y"] = truth[:1000] * 1.0
    expected = log.label_weight.fillna(1) * log.y.notna()
    data = prepare(log, weight="w")
    assert np.array_equal(by_row(data, "weights"), expected * log.w)
    assert np.array_equal(by_row(data, "sizes"), log.w)
    assert np.allclose(by_row(data, "training_weights"), np.sqrt(expected) * log.w)
    assert np.array_equal(by_row(prepare(log, weight="label_weight"), "weights"), expected)


def test_either_file_may_be_the_explored_one(prepare):
    (log, _), (other, truth) = explored_log(), explored_log(seed=1)
    whole = other[["a", "b"]].assign(y=truth * 1)
    assert np.array_equal(prepare(whole, test=log).array("test", "weights"), log.label_weight)
    data = prepare(log, test=whole)
    assert (data.array("test", "weights") == 1).all()
    assert features(data) == ["a", "b"]


def test_only_the_set_that_predict_wrote_is_left_out(prepare):
    log, truth = explored_log()
    whole = log.drop(columns="label_weight").assign(y=truth, reason_1="a", warning=["", "late"] * 2000)
    assert features(prepare(whole)) == ["a", "b"]
    assert features(prepare(whole, keep=["score"], baselines=["chance"])) == ["a", "b", "score"]
    assert features(prepare(whole.drop(columns="chance"))) == ["a", "b", "decision", "score", "warning"]
    assert features(prepare(whole.assign(wauc_score=log.score, score=log.b**2))) == ["a", "b", "score"]
    assert prepare(whole.assign(label_weight=1)).fingerprint == prepare(whole[["a", "b", "y"]]).fingerprint


def test_a_log_without_its_stopped_rows_is_a_weighted_sample(prepare):
    log = in_time(explored_log()[0]).query("label_weight > 0")
    assert np.array_equal(by_row(prepare(log, time="at"), "sizes"), log.label_weight)
    with pytest.raises(InputError, match="stopped rows are missing"):
        prepare(log, time="at", entity=["card"])


def without_labels(log, rows):
    return log.assign(y=log.y.mask(rows))


REFUSED = {
    "no label.*only late.*--label-delay.*predict --explore.*accident": lambda log: log.drop(columns="label_weight"),
    "decision '1' are labelled negative": lambda log: log.drop(columns="label_weight").fillna(0),
    "decision '1' are labelled positive": lambda log: log.drop(columns="label_weight").fillna(1),
    "stopped and none explored": lambda log: log.query("label_weight <= 1"),
    "explored rows stand for only": lambda log: log[(log.label_weight <= 1) | (log.index < 1000)],
    "of the explored rows have no label": lambda log: without_labels(
        log, (log.label_weight > 1) & (log.index % 2 == 0)
    ),
    "of the passed rows have no label": lambda log: without_labels(log, (log.label_weight == 1) & (log.y == 0)),
    "rows with no `label_weight` have no": lambda log: log.assign(label_weight=log.label_weight.mask(log.index < 999)),
    "test rows include .* stopped rows and no explored one": lambda log: explored_log(share=0.003, seed=1)[0],
    "is no weight": lambda log: log.assign(label_weight=-log.label_weight),
}


@pytest.mark.parametrize("message", REFUSED)
def test_labels_that_would_mislead_are_refused(prepare, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        prepare(REFUSED[message](explored_log()[0]))


def test_a_capacity_is_shared_out_among_all_rows_and_evaluated_on_the_labelled(comparisons):
    log, tested = explored_log()[0], explored_log(2000, seed=1)[0]
    report = wauc.compare(log, "y", "fn=5, fp=1", test=tested, capacity="5%", **QUICK)
    (comparison,) = comparisons
    scores = comparison.winner.scores["test"]
    is_flagged = scores >= np.sort(scores)[-len(tested) // 20]
    lost = np.average(np.where(is_flagged, tested.y == 0, 5 * (tested.y == 1)), weights=tested.label_weight)
    assert comparison.winner.row["loss"] == pytest.approx(lost)
    assert comparison.winner.row["flagged"] == 0.05
    assert len(report.model.learnt.fingerprints[0]) == len(log)


def test_a_large_log_is_sampled_with_its_explored_rows_first(monkeypatch, comparisons):
    monkeypatch.setattr("wauc.prepare.intake.LEAST_ROWS", 9000)
    monkeypatch.setattr("wauc.data.splitting.sampling.EVALUATED_ROWS", 3000)
    log = explored_log(20_000)[0]
    model = wauc.compare(
        log.fillna(0), "y", "fn=5, fp=1", capacity="5%", set={"study.sample_cells": 1000}, **QUICK
    ).model
    data = comparisons[0].data
    assert any(data.unscored)
    assert comparisons[0].winner.row["flagged"] == pytest.approx(0.05, abs=1e-4)
    assert any(f"{(log.label_weight > 1).sum():,} explored rows" in note for note in data.notes)
    stopped, explored = log.label_weight == 0, log.label_weight > 1
    assert model.predict(log[["a", "b"]]).chance[stopped].mean() == pytest.approx(log.y[explored].mean(), abs=0.02)


def test_a_variance_rests_on_the_explored_rows_if_they_are_few_and_heavy(prepare):
    log = explored_log(share=0.02)[0]
    assert telling_rows(prepare(log), SPLITS) == pytest.approx((log.label_weight > 1).sum(), rel=0.05)
    assert "rests on only" in wauc.compare(log, "y", "fn=5, fp=1", **QUICK).verdict


def test_several_classes(comparisons):
    log, truth = explored_log()
    log["y"] = np.where(log.y.isna(), "declined", np.where(truth, np.where(log.b > 0.5, "theft", "abuse"), "fine"))
    log = log.rename(columns={"chance": "chance_theft"})
    report = wauc.compare(log, "y", **QUICK)
    shares = log.groupby("y").label_weight.sum().drop("declined")
    assert report.model.roles.outcomes == ["abuse", "fine", "theft"]
    assert features(comparisons[0].data) == ["a", "b"]
    assert report.model.class_shares == pytest.approx(list(shares / shares.sum()), abs=0.005)


@pytest.mark.parametrize("header", ["Label Weight", "labelWeight"])
def test_label_weights_under_a_respelt_header_are_refused(header):
    log = pd.DataFrame({"a": range(4), "bad": [0, 1, 0, 0], "decision": [0, 0, 0, 1], header: [1, 2, 1, 0]})
    with pytest.raises(InputError, match="Name it label_weight"):
        wauc.compare(log, "bad", "miss=5,alarm=1", **QUICK)
