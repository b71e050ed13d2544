"""Racing, and folds that train apart. Slots are simulated, and the training is real."""

import numpy as np
import pytest

import wauc
from benchmarks.scale.simulator import Simulator
from samples import claims_frame
from wauc.comparison.store import RECORDS, TRACES, WEIGHTS
from wauc.models.fitted import Fitted, split_folds
from wauc.models.spec import ModelSpec
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.dry_run import dry_run

pytestmark = pytest.mark.slow
HOPELESS = "sklearn.dummy:DummyClassifier"
SMALL = {"gbdt": {"num_leaves": 4}, "catboost": {"depth": 2}}


def study_of(folder, methods, batch_size=256, **sweep):
    claims_frame(1500).to_csv(folder / "claims.csv", index=False)
    settings = {
        "study": {"datasets": ["mine"], "methods": methods, "costs": ["0.8"], "folds": 3, "seeds": 1, "refit": True},
        "train": {"epochs": 5, "hidden": [8], "features": "typed", "early_stopping": True, "batch_size": batch_size},
        "sweep": {"trials": 2, "stack": 1, "space": {name: SMALL[name] for name in SMALL if name in methods}, **sweep},
        "datasets": {"mine": {"path": "claims.csv", "label": "fraud"}},
    }
    prepare(study := Study.from_settings(folder, settings), "mine")
    return study


def assert_same(plan, other):
    assert [result.to_json() for result in plan.selections[0].results] == [
        result.to_json() for result in other.selections[0].results
    ]
    assert plan.done.keys() == other.done.keys()
    for trial, record in plan.done.items():
        assert [epoch["objective"] for epoch in record.history] == [
            epoch["objective"] for epoch in other.done[trial].history
        ]
        if not record.refit_epochs:
            np.testing.assert_equal(plan.store.logits(trial), other.store.logits(trial))


def test_a_beaten_method_gets_no_more_and_the_report_says_so(comparisons):
    options = {
        "methods": ["logistic", "gbdt", HOPELESS, "ensemble"],
        "epochs": 4,
        "set": {"sweep.space": {"gbdt": SMALL["gbdt"]}},
    }
    raced, equal = (wauc.compare(claims_frame(1500), "fraud", 0.8, race=race, **options) for race in (None, False))
    assert f"{HOPELESS}." in raced.verdict.partition("Clearly beaten on the first 2 of 5 folds")[2]
    (beaten,) = (result for result in comparisons[0].results if result.name == HOPELESS)
    assert [comparisons[0].records[trial].folds for trial in beaten.trials] == [2]
    assert "raced" not in equal.verdict
    assert not any(record.folds for record in comparisons[1].records.values())
    assert len(comparisons[1].results[1].searched) == 3


def test_a_race_is_the_same_on_any_number_of_slots_and_leaves_no_traces(tmp_path):
    study = study_of(tmp_path, ["gbdt", "logistic", "ce", HOPELESS, "ensemble"], race=True)
    alone, spread = (Simulator().run(study, slots)[1] for slots in (1, 64))
    assert any(record.folds for record in alone.done.values())
    assert_same(alone, spread)
    assert not alone.store.sizes(TRACES)
    assert spread.store.sizes(RECORDS).keys() == alone.done.keys()


def test_folds_that_train_apart_give_the_scores_and_weights_of_folds_in_step(tmp_path):
    simulator, study = Simulator(), study_of(tmp_path, ["gbdt", "catboost", "logistic", "ce", "wauc-gau"])
    in_step = simulator.run(study, 1)[1]
    whole = len(simulator.recorded)
    apart = simulator.run(study, 64)[1]
    # Three folds and a join for each of the nine trials.
    assert len(simulator.recorded) - whole == 4 * 9
    assert not any(record.folds for record in in_step.done.values())
    assert_same(in_step, apart)
    for trial in in_step.store.sizes(WEIGHTS):
        models = (
            Fitted(ModelSpec.from_json(plan.done[trial].model), fold)
            for plan in (in_step, apart)
            for fold in split_folds(plan.store.tensors(WEIGHTS, trial))[:1]
        )
        np.testing.assert_equal(*(model(in_step.searches[0].data.array("test", "x")) for model in models))


def test_a_dry_run_probes_a_part_of_a_typed_tables_folds(tmp_path):
    *_, time = dry_run(study_of(tmp_path, ["logistic", "ce"], batch_size=8, race=True))
    assert time.startswith("At most about")
