import re

import pytest

from studies import ROOT
from wauc.errors import InputError
from wauc.options import TrainOptions
from wauc.settings import datasets, schema
from wauc.settings.presets import params_text, parse_yaml
from wauc_pipelines.study.scaffold import parse_assignments
from wauc_pipelines.study.study import Study
from wauc_pipelines.workflow.checks import check_study


def study_with(folder, *assignments):
    return Study.from_settings(folder, parse_yaml(params_text("quickstart", parse_assignments(assignments))))


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("sweep.trails=3", "sweep.trails: unknown key. Did you mean 'trials'?"),
        ("train.epoch=3", "train.epoch: unknown key. Did you mean 'epochs'?"),
        ("train.epochs=0", "train.epochs: must be at least 1"),
        ("sweep.trials=1000000000", "sweep.trials: must be less than or equal to 100000"),
        ("study.seeds=1000000", "study.seeds: must be less than or equal to 1000"),
        ("train.hidden=[1000000]", "at most 16,384"),
        ("train.epochs=2.5", "train.epochs: must be a valid integer, got 2.5"),
        ("study.seeds=true", "study.seeds: must be a valid integer"),
        ("study.methods=bce", "study.methods: must be a valid list, got 'bce'. Write a list as [a, b]"),
        ("study.methods=[wauc-gua]", "study.methods: unknown method 'wauc-gua'. Did you mean 'wauc-gau'?"),
        ("study.methods=[ce, ce]", "'ce' is listed twice"),
        ("study.methods=['absent:Loss']", "cannot import 'absent:Loss'"),
        ("study.datasets=[cifar10-lt-4]", "study.datasets: unknown dataset 'cifar10-lt-4'. Did you mean"),
        ("study.datasets=['a; touch b']", "cannot be a name"),
        ("study.costs=[beta(0,4)]", "study.costs: beta(0,4): both shapes must be above 0"),
        ("study.costs=[1.5]", "study.costs: a cost is miss / (miss + false alarm)"),
        ("study.costs=[costs.csv]", "costs.csv does not exist"),
        ("study.costs=[from-data]", "suits only Jane Street data"),
        ("sweep.space.ce.lr={low: 0.1, high: 0.01}", "sweep.space.ce.lr: low (0.1) is above high (0.01); swap them"),
        ("sweep.space.all.lr={low: 0}", "sweep.space.all.lr: must be above 0"),
        ("sweep.space.all.lrr=0.1", "no method has this setting. Did you mean 'lr'?"),
        ("sweep.space.wauc-gau.inner=[exact]", "must be one of smooth, penalty"),
        ("sweep.space.wauc_gau.beta=3", "no such method. Did you mean 'wauc-gau'?"),
        ("sweep.space.pauci={k: 9, m: 10}", "no usable settings in these ranges"),
        ("train.model=resnet18", "train.model: on members, the model 'resnet18' needs images"),
        ("train.model=resnet19", "unknown model 'resnet19'"),
        ("datasets.members={path: absent.csv, label: y}", "datasets.members.path: "),
        ("datasets.digits.split=[0.5, 0.2, 0.2]", "must sum to 1"),
        ("sweep.cpus_per_trial=9999", "sweep.cpus_per_trial: this machine gives us only"),
        ("sweep.address=ray://127.0.0.1:10001", "is no cluster's own address"),
        ("sweep.search=bayes", "sweep.search: must be random, grid, optuna or a Ray Tune class as module:Class"),
        ("sweep.search=ray.tune.schedulers:FIFOScheduler", "is no ray.tune.search.Searcher"),
        ("sweep={asha: true, scheduler_args: {rungs: 3}}", "unexpected keyword argument 'rungs'"),
        (
            "sweep={scheduler: 'ray.tune.schedulers:PopulationBasedTraining', "
            "scheduler_args: {hyperparam_mutations: {lr: [0.1, 0.2]}}}",
            "changes a trial as it runs",
        ),
        ("tracking.uri=mlruns", "tracking.uri: MLflow has retired folder stores"),
    ],
)
def test_a_bad_setting_is_refused_with_its_key(assignment, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        check_study(study_with(tmp_path, assignment), with_files=True)


def test_a_new_study_may_name_a_file_of_costs_that_is_not_there_yet_but_no_bad_costs(tmp_path):
    assert check_study(study_with(tmp_path, "study.costs=[costs.csv]"), with_files=False) is None
    with pytest.raises(InputError, match="both shapes must be above 0"):
        check_study(study_with(tmp_path, "study.costs=[beta(0,4)]"), with_files=False)


def test_asha_true_is_the_scheduler_asha_with_the_same_mark_on_its_pruned_trials(tmp_path):
    short = study_with(tmp_path, "sweep.asha=true").params.sweep
    named = study_with(tmp_path, "sweep.scheduler=asha").params.sweep
    assert (short.scheduler_name, short.pruner) == (named.scheduler_name, named.pruner) == ("asha", "asha")


def test_costs_survive_yamls_commas(tmp_path):
    study = study_with(tmp_path, "study.costs=[normal(0.5,1), 0.9, miss=200..500, alarm=10, beta(2, 4)]")
    assert study.params.study.costs == ["normal(0.5,1)", "0.9", "miss=200..500,alarm=10", "beta(2,4)"]


def test_ranges_are_overridden_from_the_general_to_the_particular(tmp_path):
    space = "sweep.space={all: {lr: {low: 1e-1, high: 1}}, wauc-gau: {beta: [2, 4]}}"
    study = study_with(tmp_path, space, "study.methods=[ce, mine]", "recipes.mine={method: wauc-gau, space: {lr: 0.5}}")
    ce, mine = ([row.drawn(0, index) for index in range(30)] for row in study.candidates("members"))
    assert ce[0]["lr"] == 0.1
    assert all(0.1 <= drawn["lr"] <= 1 for drawn in ce)
    assert {(drawn["lr"], drawn["beta"]) for drawn in mine} == {(0.5, 2), (0.5, 4)}


def test_the_manual_lists_every_key():
    named = [*vars(schema).values(), *vars(datasets).values()]
    sections = [section for section in named if hasattr(section, "model_fields")]
    keys = {key for section in sections for key in section.model_fields} | set(vars(TrainOptions()))
    assert keys <= set(re.findall(r"\w+", " ".join(re.findall("`[^`\n]+`", (ROOT / "docs/settings.md").read_text()))))


def test_storage_may_be_a_file_address(tmp_path):
    assert study_with(tmp_path, f"sweep.storage=file://{tmp_path}/kept").storage == str(tmp_path / "kept")
