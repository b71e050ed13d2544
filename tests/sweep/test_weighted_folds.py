"""What a fold, a sample and the refit make of a table's weights, and which trials keep their ids. All is synthetic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit

import wauc
from samples import costs_of, open_study
from wauc.data.splitting import sampling
from wauc.errors import InputError
from wauc.methods import get_method
from wauc.sweep import identity
from wauc.sweep.search import Search
from wauc.sweep.stacks import pack
from wauc.sweep.tasks import fold_of, task_of
from wauc_pipelines.data.stage import prepare

SIZE, FOLDS = 3000, 2
RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RANDOM.normal(size=SIZE), "zone": RANDOM.choice(list("abc"), SIZE)})
ROWS["y"] = RANDOM.random(SIZE) < expit(ROWS.x - 2)
UNEVEN = np.where(ROWS.x < 0, 20.0, 1.0)


def search_of(folder, rows, method="gbdt-tailored", **settings):
    folder.mkdir(exist_ok=True)
    rows.to_csv(folder / "rows.csv", index=False)
    settings |= {"path": str(folder / "rows.csv"), "label": "y"} | ({"weight": "w"} if "w" in rows else {})
    study = open_study(folder, settings, folds=FOLDS, train={"early_stopping": True})
    study.params.study.methods[:] = [method]
    data = prepare(study, "mine")
    return Search(study.params, "mine", data, costs_of(study, data)[0], study.candidates("mine")[0])


def task_in(search, fold=0, sample=None):
    (stack,) = pack([search.trial(search.drawn(0), refit_epochs=1 if fold == FOLDS else None, sample=sample)])
    return task_of(stack, search.data, fold_of(stack, search.data, fold), None, torch.device("cpu"))


def real_rows(search, fold):
    places = search.data.everything("rows") if fold == FOLDS else search.data.training("rows", fold)
    return ROWS.assign(w=UNEVEN).iloc[places]


@pytest.mark.parametrize("method", ["gbdt-tailored", "tailored"])
def test_weights_and_costs_together_price_the_real_rows_in_every_fold_and_the_refit(tmp_path, method):
    # One outsize row, so that the two methods have different units.
    weights = np.where(ROWS.x == ROWS.x.min(), 1e5, UNEVEN)
    search = search_of(tmp_path, ROWS.assign(w=weights), method)
    for fold in range(FOLDS + 1):
        task, real = task_in(search, fold), weights[real_rows(search, fold).index]
        factors = task.weights * np.where(task.labels, task.costs[0], 1 - task.costs[0])
        factors /= real * np.where(task.labels, 0.9, 0.1)
        assert factors == pytest.approx(factors[0], rel=1e-5)


def test_the_scale_of_the_weights_makes_no_difference(tmp_path):
    first, second = (task_in(search_of(tmp_path / str(by), ROWS.assign(w=UNEVEN * by))) for by in (1, 0.0037))
    assert np.array_equal(first.weights, second.weights)
    assert np.array_equal(first.rows, second.rows)
    assert first.weights.mean() == pytest.approx(1, abs=0.1)


def test_rows_of_weight_0_teach_nothing(tmp_path):
    weights = np.where(np.arange(SIZE) % 3, UNEVEN, 0)
    spoilt = ROWS.assign(x=np.where(weights > 0, ROWS.x, 9 * ROWS.y - ROWS.x), w=weights)
    searches = search_of(tmp_path / "a", ROWS.assign(w=weights), "ce"), search_of(tmp_path / "b", spoilt, "ce")
    for fold in (0, FOLDS):
        first, second = (task_in(search, fold) for search in searches)
        assert np.array_equal(first.rows, second.rows)
        assert first.weights.min() > 0


def test_a_fold_with_no_weight_to_learn_from_is_refused(tmp_path):
    trains_first = ROWS.index.isin(search_of(tmp_path / "a", ROWS).data.training("rows", 0))
    with pytest.raises(InputError, match="weight 0"):
        search_of(tmp_path / "b", ROWS.assign(w=np.where(trains_first & ROWS.y, 0, 1)))


def test_early_stopping_watches_weighted_rows_with_the_classes_shares_of_training(tmp_path):
    search = search_of(tmp_path, ROWS.assign(w=UNEVEN))
    task, real = task_in(search), UNEVEN[search.data.validation("rows")]
    watched = task.stopping_rows
    assert np.average(watched.labels, weights=watched.weights) == pytest.approx(task.positive_share)
    for label in (0, 1):
        assert np.ptp((watched.weights / real)[watched.labels == label]) < 1e-9


def test_a_sample_keeps_the_rare_class_and_the_heavy_rows_and_stands_for_all(tmp_path):
    weights = np.where(ROWS.x < -1.5, 100.0, 1.0)
    search = search_of(tmp_path, ROWS.assign(w=weights))
    data, task = search.data, task_in(search, FOLDS, sample=1000)
    kept = ROWS.index.isin(data.everything("rows", 1000))
    assert kept[ROWS.y | (weights > 1)].all()
    assert kept.mean() < 0.45
    odds = task.class_totals[1] * task.costs[0] / (task.class_totals[0] * (1 - task.costs[0]))
    assert odds == pytest.approx(9 * weights[ROWS.y].sum() / weights[~ROWS.y].sum(), rel=0.03)


def test_the_judged_rows_hold_every_rare_class_and_every_heavy_row(monkeypatch):
    monkeypatch.setattr(sampling, "EVALUATED_ROWS", 600)
    labels = np.where(np.arange(SIZE) < 100, 2 + np.arange(SIZE) % 5, np.arange(SIZE) % 2)
    weights = np.where(np.arange(SIZE) % 101, 1.0, 500)
    for given in (None, weights):
        factors = sampling.evaluation_weights(labels, np.ones(SIZE, bool), 0, given)
        assert (np.count_nonzero(factors), {*factors[labels > 1]}) == (600, {1})
    assert {*factors[weights > 1]} == {1}
    assert np.bincount(labels, factors * weights) == pytest.approx(np.bincount(labels, weights))


def test_a_small_table_of_counts_trains_as_the_rows_that_it_counts(tmp_path):
    counts = ROWS.assign(x=ROWS.x.round().clip(-1, 1)).value_counts().rename("w").reset_index()
    task = task_in(search_of(tmp_path, counts), FOLDS)
    assert (task.weights, task.class_totals.tolist()) == (None, np.bincount(ROWS.y).tolist())
    assert task.costs == pytest.approx(0.9)


def test_a_table_of_counts_by_one_category_of_many_values_is_learnt():
    risk, zones = np.where(np.arange(60) % 5, 0.01, 0.5), [f"zone {number}" for number in range(60)]
    positives = np.random.default_rng(0).binomial(500, risk)
    counts = pd.DataFrame({"zone": zones * 2, "y": np.repeat([1, 0], 60), "w": [*positives, *(500 - positives)]})
    options = {"methods": ["gbdt"], "trials": 1, "folds": 2, "set": {"sweep.space.gbdt.num_leaves": 4}}
    model = wauc.compare(counts, "y", "0.9", weight="w", **options).model
    assert (model.predict(pd.DataFrame({"zone": zones})).decision == (risk > 0.1)).all()


@pytest.mark.parametrize(("weights", "is_stale"), [(np.where(ROWS.y, 1.0, 7.0), False), (UNEVEN, True)])
def test_only_trials_on_uneven_weights_lose_their_ids(tmp_path, monkeypatch, weights, is_stale):
    now = search_of(tmp_path, ROWS.assign(w=weights))
    monkeypatch.setattr(identity, "WEIGHTS_REVISION", 1)
    before = Search(now.params, "mine", now.data, now.costs, now.candidate)
    assert (now.family != before.family, task_in(now).weights is not None) == (is_stale, is_stale)


@pytest.mark.parametrize(("settings", "is_stale"), [({}, False), ({"monotone": ["x=+"]}, True)])
def test_only_monotone_catboost_trials_lose_their_ids(tmp_path, monkeypatch, settings, is_stale):
    now = search_of(tmp_path, ROWS, "catboost", **settings)
    candidates = now.candidate, replace(now.candidate, method="gbdt")

    def families():
        return np.array([Search(now.params, "mine", now.data, now.costs, each).family for each in candidates])

    after = families()
    monkeypatch.setattr(get_method("catboost"), "monotone_revision", 1)
    assert (families() != after).tolist() == [is_stale, False]
