"""The plan and its stacks, trained here in the test's own process."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from studies import SMALL, StudyFolder
from wauc.comparison.diagnostics import edge_flags
from wauc.data.dataset import Dataset
from wauc.report.tables.importance import importances
from wauc.sweep.job import Job
from wauc.sweep.stacks import pack
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.records.manifest import read_comparisons, write_manifest
from wauc_pipelines.records.store import FileStore
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep import probing
from wauc_pipelines.sweep.stage import plan_study
from wauc_pipelines.workflow.running import estimate

pytestmark = pytest.mark.slow


def carry_out(folder):
    """Returns the stacks that were needed."""
    study = Study.open(folder.folder)
    if not study.prepared("randhie").exists():
        prepare(study, "randhie")
    store, stacks = FileStore(study.storage), []
    plan = plan_study(study, store)
    while wanted := pack(plan.advance()):
        for stack in wanted:
            Job(stack, Dataset.open(stack.data), store, torch.device("cpu")).run().save(store)
            plan.collect(stack.trials)
        stacks += wanted
    plan.drop_beaten_weights()
    write_manifest(study, plan.comparisons())
    return stacks


def models_trained(stacks):
    return sum(len(stack.members) for stack in stacks)


def first_comparison(folder):
    return read_comparisons(Study.open(folder.folder))[0]


def curves(folder):
    return {name: [epoch["auc"] for epoch in record["history"]] for name, record in folder.records().items()}


def test_only_what_is_new_is_trained(tmp_path):
    study = StudyFolder.create(tmp_path / "a", {"study.costs": ["0.9", "0.7"], "study.seeds": 1})
    # ce never sees the costs, so its three trials serve both; wauc-gau needs three for each.
    assert (models_trained(carry_out(study)), len(study.records())) == (9, 12)
    assert carry_out(study) == []
    study.change({"sweep.trials": 4})
    assert models_trained(carry_out(study)) == 3
    study.change({"study.methods": ["bce", *SMALL["study.methods"]]})
    assert {stack.method for stack in carry_out(study)} == {"bce"}
    study.change({"study.seeds": 2})
    assert {stack.first_spec.seed for stack in carry_out(study)} == {1}
    assert len(list((study / "trials/weights").iterdir())) == 6
    study.change({"train.epochs": 1, "study.seeds": 1})
    assert models_trained(carry_out(study)) == 16


def test_stacking_changes_no_result(tmp_path):
    stacked, alone = (StudyFolder.create(tmp_path / str(size), {"sweep.stack": size}) for size in (16, 1))
    assert len(carry_out(stacked)) < len(carry_out(alone))
    assert curves(stacked) == {name: pytest.approx(aucs, abs=1e-5) for name, aucs in curves(alone).items()}


def test_test_rows_change_no_choice(tmp_path):
    studies = [StudyFolder.create(tmp_path / name, {"study.methods": ["ce", "bce", "ensemble"]}) for name in "ab"]
    data = prepare(Study.open(studies[1].folder), "randhie")
    for name in "xy":
        path = data.folder / f"test_{name}.npy"
        np.save(path, np.random.default_rng(ord(name)).permutation(np.load(path)))
    for study in studies:
        carry_out(study)
    assert (studies[0] / "sweep.json").read_text() == (studies[1] / "sweep.json").read_text()
    assert curves(studies[0]) == curves(studies[1])


def test_optuna_resumes_to_the_same_search_and_learns(tmp_path):
    changes = {"study.methods": ["ce"], "study.seeds": 1, "study.select_by": "auc", "sweep.search": "optuna"}
    changes |= {"sweep.trials": 24, "sweep.space": {"ce": {"lr": {"low": 1e-7, "high": 0.1}}}}
    whole, resumed = (
        StudyFolder.create(tmp_path / "a", changes),
        StudyFolder.create(tmp_path / "b", changes | {"sweep.trials": 10}),
    )
    carry_out(whole)
    carry_out(resumed)
    resumed.change(changes)
    assert models_trained(carry_out(resumed)) <= 15
    comparison = first_comparison(resumed)
    result = comparison.results[0]
    assert result.searched == first_comparison(whole).results[0].searched
    aucs = [comparison.records[trial].best["auc"] for trial in result.searched]
    assert np.mean(aucs[8:]) > np.mean(aucs[:8]) + 0.02
    shares = importances(result.space, [comparison.records[trial] for trial in result.searched])
    assert shares["lr"] > 0.5 > 0.2 > shares["weight_decay"]
    assert edge_flags(result, {"lr": 0.09, "weight_decay": 0.01}) == ["lr at the top of its range"]


def test_files_cut_short_are_redone_and_no_others(tmp_path):
    study = StudyFolder.create(tmp_path / "a")
    carry_out(study)
    before = curves(study)
    winner = first_comparison(study).winner.finals[0][0]
    others = [name for name in before if name != winner]
    for path in (f"weights/{winner}.safetensors", f"records/{others[0]}.json", f"scores/{others[1]}.safetensors"):
        (study / "trials" / path).write_bytes((study / "trials" / path).read_bytes()[:100])
    assert {trial for stack in carry_out(study) for trial in stack.trials} == {winner, *others[:2]}
    assert curves(study) == before


def test_a_training_that_serves_several_costs_counts_whole_in_each_comparison(tmp_path):
    changes = {"study.costs": ["0.9", "0.8", "0.7", "0.6"], "study.methods": ["ce"], "study.seeds": 1}
    study = StudyFolder.create(tmp_path / "a", changes | {"sweep.trials": 1})
    carry_out(study)
    comparison = first_comparison(study)
    (trial,) = comparison.winner.trials
    # As if the training had taken 100 s, and its validation 4.
    history = [epoch | {"seconds": 100.0} for epoch in comparison.records[trial].history]
    comparison.records[trial] = replace(comparison.records[trial], history=history, seconds=104 / 4)
    assert comparison.seconds(comparison.winner) == 100


def test_a_dry_run_counts_and_trains_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("wauc_pipelines.sweep.dry_run.tune_process", lambda threads: None)
    study = StudyFolder.create(tmp_path / "a")
    carry_out(study)
    study.change({"study.methods": ["ce", "wauc-gau", "gbdt"]})
    size, left, time = estimate(Study.open(study.folder))
    assert (size, left) == ("The study has 12 trials, on 1 dataset.", "12 trials: 8 done, 4 to run.")
    assert time.startswith("About ")
    assert len(study.records()) == 8


def test_trials_are_counted_before_the_data_is_prepared_and_repeated_ones_count_once(tmp_path):
    changes = {"study.methods": ["ce", "twin", "logistic", "steps"], "study.costs": ["beta(2,4)", "uniform(0.5,1)"]}
    changes["recipes.twin"] = {"method": "ce", "space": {"lr": {"low": 0.001, "high": 0.004}}}
    changes["recipes.steps"] = {"method": "wauc-gau", "vary": {"inner_steps": [1, 2]}}
    study = StudyFolder.create(tmp_path / "a", changes)
    lines = estimate(Study.open(study.folder))
    # Under each cost: 3 settings for each of 4 rows, less the defaults of the twin; 1 for logistic; 5 second seeds.
    assert next(lines) == f"The study has {2 * (3 * 4 - 1 + 1 + 5)} trials, on 1 dataset."
    assert not (study / "data").exists()
    assert next(lines) == "34 trials: 0 done, 34 to run."


@pytest.mark.parametrize(("allowed", "probes"), [(0, 2), (1e6, 4)])
def test_an_estimate_probes_every_model_and_scales_to_the_stacks_that_it_has_no_time_for(
    tmp_path, monkeypatch, allowed, probes
):
    monkeypatch.setattr(probing, "_PROBING_SECONDS", allowed)
    changes = {"study.datasets": ["digits", "fewer"], "study.methods": ["ce", "bce", "pauci", "wide"]}
    changes |= {"train.model": "cnn", "recipes.wide": {"method": "ce", "train": {"batch_size": 32}}}
    changes |= {"datasets.digits.train": {}, "datasets.fewer": {"kind": "digits", "split": [0.2, 0.4, 0.4]}}
    study = StudyFolder.create(tmp_path / "a", changes)
    study.call("prepare")
    stacks, probed = pack(plan_study(Study.open(study.folder), FileStore(str(tmp_path / "store"))).advance()), []

    def true_seconds(stack):
        passes = 2 if stack.method == "pauci" else 1
        return passes * Dataset.open(stack.data).training_rows / stack.options.batch_size

    seconds = probing.estimate_seconds(stacks, lambda stack: probed.append(stack) or true_seconds(stack))
    assert seconds == pytest.approx(list(map(true_seconds, stacks)))
    assert (len(stacks), len(probed)) == (24, probes)


def test_a_spent_budget_trains_nothing_again_and_a_larger_one_redoes_what_was_cut_short(tmp_path):
    study = StudyFolder.create(tmp_path / "a", {"sweep.time_budget": 1e-6, "study.seeds": 1})
    carry_out(study)
    assert [(record["method"], len(record["history"])) for record in study.records().values()] == [("ce", 1)]
    assert carry_out(study) == []
    study.change({"sweep.time_budget": 1e6})
    carry_out(study)
    assert [len(record["history"]) for record in study.records().values()] == [2] * 6


def test_a_lost_refit_is_redone_alone(tmp_path):
    study = StudyFolder.create(tmp_path / "a", {"study.refit": True, "study.folds": 2, "study.seeds": 1})
    carry_out(study)
    winner = first_comparison(study).winner
    (refit,), records = winner.refits, study.records()
    costs = [epoch["objective"] for epoch in records[winner.finals[0][0]]["history"]]
    assert records[refit]["refit_epochs"] == 1 + costs.index(min(costs))
    (study / f"trials/weights/{refit}.safetensors").unlink()
    assert [stack.trials for stack in carry_out(study)] == [[refit]]
