"""Optimisers and schedules as settings of a trial, and the grid search."""

import numpy as np
import pytest
import torch
from torch import nn

import wauc
from benchmarks.gpu.replay import replayed
from comparing import CLAIMS
from studies import ROOT
from toy_training import finish, table, trainer_for
from wauc.errors import InputError
from wauc.estimator import WAUCClassifier
from wauc.methods import LossMethod, get_method
from wauc.options import TrainOptions
from wauc.space import Range, rescaled
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.counting import describe_size

FEW_ROWS = {"data": table(120, 0), "validation": table(50, 1), "batch_size": 40}
SGD_DEFAULTS = {"lr": 0.01, "weight_decay": 1e-4}
ADAM_DEFAULTS = {"lr": 0.002, "weight_decay": 1e-5}


def one_layer(shape):
    return nn.Linear(shape[0], 1)


class Smoothed(LossMethod):
    space = {"momentum": Range(0.5, 0.1, 0.9)}

    def loss(self, logits, classes):
        return nn.functional.binary_cross_entropy_with_logits(logits, classes.labels)


def study_of(methods, space=None, search="grid", **sections):
    settings = {
        "study": {"datasets": ["randhie"], "methods": methods, "costs": ["0.8"], "seeds": 1},
        "sweep": {"search": search, "space": space or {}},
    }
    return Study.from_settings(ROOT, settings | sections)


def grids_of(*arguments, **sections):
    """Each row's trials, as the sweep would make them."""
    grids = {}
    for row in study_of(*arguments, **sections).candidates("randhie"):
        drawn = [row.drawn(0, index) for index in range(row.trial_count(8))]
        grids[row.name] = [get_method(row.method).active_settings(settings) for settings in drawn]
    return grids


@pytest.mark.parametrize("model", ["linear", f"{__name__}:one_layer"])
@pytest.mark.parametrize("is_searched", [False, True])
@pytest.mark.parametrize(
    ("chosen", "make_optimizer"),
    [
        ({"optimizer": "adam"}, torch.optim.Adam),
        ({"optimizer": "sgd", "momentum": 0.0}, torch.optim.SGD),
        (
            {"optimizer": "sgd", "momentum": 0.6, "nesterov": False},
            lambda weights, **settings: torch.optim.SGD(weights, momentum=0.6, **settings),
        ),
    ],
)
def test_a_trial_trains_as_torchs_loop_does_whether_options_are_set_or_searched(
    model, is_searched, chosen, make_optimizer
):
    chosen = chosen | {"schedule": "step", "step_epochs": 2, "step_factor": 0.5}
    settings = {"lr": 0.05, "weight_decay": 0.1}
    options = FEW_ROWS | {"model": model, "epochs": 5}
    ours = (
        trainer_for("ce", settings | chosen, **options)
        if is_searched
        else trainer_for("ce", settings, **options | chosen)
    )
    theirs = trainer_for("ce", **options).method
    optimizer = make_optimizer(theirs.network.parameters(), **settings)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)
    for epoch in range(5):
        for batch in theirs.batches.draw(3, epoch):
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(
                theirs.network(batch.rows)[0], batch.classes.labels
            ).backward()
            optimizer.step()
        scheduler.step()
    torch.testing.assert_close(finish(ours).method.parameters, theirs.parameters)


@pytest.mark.parametrize("model", ["mlp", f"{__name__}:one_layer"])
@pytest.mark.parametrize("chosen", [{"optimizer": "adam"}, {"optimizer": "sgd", "momentum": 0.0, "nesterov": False}])
def test_step_decay_is_replayed_and_resumed(model, chosen, monkeypatch):
    monkeypatch.setattr("wauc.models.products._onednn_is_exact", lambda: False)
    eager, captured = (trainer_for("ecl", model=model, schedule="step", **FEW_ROWS | chosen) for _ in range(2))
    eager.run_epoch()
    captured.restore(eager.checkpoint())
    captured.method.recorder = replayed
    torch.testing.assert_close(finish(captured).method.state(), finish(eager).method.state())
    assert captured.method.captured


def test_a_grid_is_the_product_of_the_users_lists_and_of_no_built_in_choices():
    space = {"all": {"lr": [0.001, 0.01]}, "bce": {"weight_decay": [0, 0.1]}}
    grids = grids_of(["bce", "wauc-gau", "gbdt", "logistic"], space)
    expected = [{"lr": rate, "weight_decay": decay, "beta": 0.999} for rate in (0.001, 0.01) for decay in (0, 0.1)]
    assert grids["bce"] == expected
    defaults = grids_of(["wauc-gau"], search="random")["wauc-gau"][0]
    assert grids["wauc-gau"][1] == defaults | {"lr": 0.01}
    assert {name: len(grid) for name, grid in grids.items()} == {"bce": 4, "wauc-gau": 2, "gbdt": 1, "logistic": 1}
    assert grids_of(["tabm"])["tabm"] == [{"lr": 0.008, "weight_decay": 0.01}]


def test_a_grid_gives_each_optimiser_its_defaults_and_repeats_no_trial():
    space = {"all": {"optimizer": ["sgd", "adam"], "momentum": [0, 0.9], "nesterov": [True, False]}}
    grids = grids_of(["ce", "aucm"], space)
    sgd = SGD_DEFAULTS | {"optimizer": "sgd"}
    assert grids["ce"] == [
        sgd | {"momentum": 0},
        sgd | {"momentum": 0.9, "nesterov": True},
        sgd | {"momentum": 0.9, "nesterov": False},
        ADAM_DEFAULTS | {"optimizer": "adam"},
    ]
    assert grids["aucm"] == grids_of(["aucm"])["aucm"]


def test_a_varied_optimiser_makes_rows_with_ranges_of_their_own():
    recipes = {"mine": {"method": "ce", "vary": {"optimizer": ["sgd", "adam"]}, "space": {"momentum": [0.5, 0.9]}}}
    sgd, adam = study_of(["mine"], search="random", recipes=recipes).candidates("randhie")
    assert sgd.drawn(0, 0) == SGD_DEFAULTS | {"optimizer": "sgd", "momentum": 0.9}
    assert adam.drawn(0, 0) == ADAM_DEFAULTS | {"optimizer": "adam"}
    assert (sgd.space["lr"].high, adam.space["lr"].high) == (0.01, 0.02)


def test_a_searched_schedule_brings_its_own_default_rate():
    grid = grids_of(
        ["wauc-gau"],
        {"all": {"schedule": ["one-cycle", "step"], "step_factor": [0.1, 0.5]}},
        train={"optimizer": "sgd"},
    )
    found = [(trial["lr"], trial.get("step_factor")) for trial in grid["wauc-gau"]]
    assert found == [(0.01, None), (0.003, 0.1), (0.003, 0.5)]


def test_options_that_a_row_does_not_read_stay_out_of_its_identity():
    recipes = {"sgd": {"method": "ce", "train": {"optimizer": "sgd"}}}
    rows = study_of(["sgd", "ce", "gbdt"], recipes=recipes, train={"momentum": 0, "nesterov": False}).candidates(
        "randhie"
    )
    assert [(row.options.momentum, row.options.nesterov) for row in rows] == [(0, False), (0.9, True), (0.9, True)]
    assert rows[0].drawn(0, 0) == SGD_DEFAULTS


def test_a_losss_own_momentum_is_not_the_optimisers():
    name = f"{__name__}:Smoothed"
    grid = grids_of([name], {name: {"momentum": [0.2, 0.3], "optimizer": "adam"}})[name]
    assert [trial["momentum"] for trial in grid] == [0.2, 0.3]
    assert Smoothed.options_at(TrainOptions(), grid[0]) == TrainOptions(optimizer="adam")


def test_a_grid_leaves_out_the_combinations_that_a_method_cannot_use():
    (row,) = study_of(["pauci"], {"pauci": {"k": [2, 4], "m": [10, 100]}}).candidates("randhie")
    assert [(point["k"], point["m"]) for point in row.grid.points] == [(2, 10), (2, 100), (4, 100)]
    assert len(row.grid.conflicts) == 1


def test_a_grid_of_a_classifiers_arguments_and_of_a_module_that_is_yet_to_come():
    name = "sklearn.svm:SVC"
    study = study_of([name], {name: {"C": [1, 10], "kernel": ["rbf", "linear", "poly"]}})
    assert describe_size(study, True) == "The study has 6 trials, on 1 dataset."
    assert describe_size(study, False) == "The study has up to 6 trials, on 1 dataset."


MANY = list(range(1, 102))


@pytest.mark.parametrize(
    ("method", "space", "sections", "message"),
    [
        ("ce", {"all": {"lr": {"low": 0.001}}}, {}, r"sweep.space.all.lr: a grid needs a list .*\[0.001, 0.02\]"),
        ("sklearn.svm:SVC", {"sklearn.svm:SVC": {"C": {"low": 1, "high": 2}}}, {}, "C: a grid needs a list"),
        ("ce", {"ce": {"lr": MANY, "weight_decay": MANY}}, {}, "make 10,201 combinations"),
        ("pauci", {"pauci": {"k": [8, 9]}}, {}, "no usable settings in this grid"),
        ("ce", {"ce": {"optimizer": ["lion"]}}, {}, "must be one of sgd, adam, adamw"),
        ("ce", {"ce": {"optimiser": ["sgd"]}}, {}, "Did you mean 'optimizer'"),
        ("ce", {"ce": {"optimizer": "sgd", "momentum": [1]}}, {}, "ce.momentum: must be at least 0 and at most"),
        ("ce", {"ce": {"momentum": [0.5]}}, {}, "ce.momentum: momentum has an effect only with `optimizer: sgd`"),
        ("ce", {"all": {"step_epochs": [2]}}, {}, "all.step_epochs: .* only with `schedule: step`"),
        ("ce", {}, {"train": {"momentum": 0.5}}, "train.momentum: .* only with `optimizer: sgd`"),
        ("aucm", {"aucm": {"optimizer": "sgd"}}, {}, "aucm.optimizer: aucm has an optimiser of its own"),
        ("gbdt", {"all": {"schedule": "step"}}, {}, "each of these methods has an optimiser of its own"),
        ("mine", {}, {"recipes": {"mine": {"method": "pauci", "train": {"momentum": 0.5}}}}, "of its own"),
    ],
)
def test_settings_that_cannot_work_are_refused(method, space, sections, message):
    with pytest.raises(InputError, match=message):
        grids_of([method], space, **sections)


def test_a_value_keeps_its_quantile_in_another_range():
    wide, narrow = {"lr": Range(1, 1e-4, 1, log=True)}, {"lr": Range(1, 1e-3, 0.1, log=True)}
    assert [rescaled({"lr": rate}, wide, narrow)["lr"] for rate in (1e-4, 0.1, 1, 5)] == [1e-3, 0.03162, 0.1, 5]


def test_compare_runs_a_grid_and_stacking_changes_no_trial():
    def trials(stack):
        space = {"ce": {"optimizer": ["sgd", "adam"], "schedule": ["step", "cosine"], "lr": [0.01, 0.1]}}
        changes = {"sweep.search": "grid", "sweep.space": space, "sweep.stack": stack, "train.hidden": [4]}
        report = wauc.compare(CLAIMS, "fraud", methods="ce", folds=1, epochs=2, refit=False, set=changes)
        return report.trials.sort_values(["optimizer", "schedule", "lr"]).val_auc.tolist()

    stacked = trials(16)
    assert len(set(stacked)) == 8
    assert stacked == pytest.approx(trials(1), rel=1e-5)


def test_the_estimator_takes_the_options_as_settings():
    rows, labels = table(200, 0)

    def scores(method="ce", **settings):
        classifier = WAUCClassifier(method, hidden=(), epochs=2, settings=settings, random_state=0)
        return classifier.fit(rows, labels).decision_function(rows)

    assert np.array_equal(scores(optimizer="sgd"), scores(optimizer="sgd", momentum=0.9, **SGD_DEFAULTS))
    assert not np.allclose(scores(optimizer="sgd"), scores(optimizer="sgd", momentum=0))
    with pytest.raises(InputError, match="only with `optimizer: sgd`"):
        scores(momentum=0.5)
    with pytest.raises(InputError, match="aucm has an optimiser of its own"):
        scores("aucm", optimizer="sgd")
