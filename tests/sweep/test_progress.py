"""What a long sweep shows of itself, on a clock that the tests move."""

import time
from dataclasses import replace

import pytest

from studies import StudyFolder
from wauc.comparison.store import MemoryStore
from wauc.sweep.dispatcher import Dispatcher
from wauc_pipelines.records.status import describe_status
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.stage import plan_study

pytestmark = pytest.mark.slow

EPOCH_SECONDS = 10


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    changes = {"study.methods": ["ce", "pauci"], "study.costs": ["0.9", "0.7"], "study.seeds": 1}
    changes |= {"study.datasets": ["digits"], "datasets.digits.train": {}, "train.model": "cnn", "train.epochs": 50}
    folder = StudyFolder.create(tmp_path_factory.mktemp("progress") / "study", changes)
    folder.call("prepare")
    return Study.open(folder.folder)


@pytest.fixture
def clock(monkeypatch):
    now = [1e6]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def begun(study, slots):
    dispatcher = Dispatcher(plan_study(study, MemoryStore()))
    dispatcher.begin(slots)
    return dispatcher


def snapshots(stack, epochs, started, resumed_from=0):
    """The records of a stack's two trials, which share their time."""
    history = [{"objective": 1.0, "auc": 0.5 + epoch / 1000} for epoch in range(1, epochs + 1)]
    state = {"history": history, "started": started, "resumed_from": resumed_from}
    return [replace(spec, seconds=epochs * EPOCH_SECONDS / 2, **state) for spec in stack.members[0].specs]


def test_every_methods_defaults_train_first(study):
    assert [stack.method for stack in begun(study, slots=2).waiting] == ["ce", "pauci", "ce", "ce", "pauci", "pauci"]


def test_the_line_and_the_status_give_the_epochs_and_count_only_what_has_a_slot(study, clock, capsys):
    dispatcher = begun(study, slots=2)
    first, second, _ = (dispatcher.take(dispatcher.waiting[0]) for _ in range(3))
    started = clock[0]
    clock[0] += 140
    dispatcher.show(snapshots(first, 14, started) + snapshots(second, 7, started))
    dispatcher.progress.show()
    assert capsys.readouterr().err.startswith("0 of 12 trials done, at epochs 7 to 14 of 50, about ")
    counts, _, *training = describe_status({"state": "running"} | dispatcher.figures()).splitlines()
    assert counts == "Running: 0 of 12 trials done, 4 running, 0 failed."
    assert training == [
        "  ce with lr 0.002 on digits: epoch 14 of 50, validation AUC 0.5140",
        "  pauci on digits: epoch 7 of 50, validation AUC 0.5070",
    ]


@pytest.mark.parametrize("resumed_from", [0, 40])
def test_the_time_left_is_right_after_a_checkpoint_and_for_a_method_that_has_not_begun(study, clock, resumed_from):
    dispatcher = begun(study, slots=1)
    stack = dispatcher.take(dispatcher.waiting[0])
    started = clock[0]
    clock[0] += 2 * EPOCH_SECONDS
    dispatcher.show(snapshots(stack, resumed_from + 2, started, resumed_from))
    # Three trainings of ce, and three of pauci, whose steps evaluate each batch twice.
    epochs_left = 3 * 50 + 3 * 2 * 50 - resumed_from - 2
    assert dispatcher.figures()["seconds_left"] == pytest.approx(epochs_left * EPOCH_SECONDS)
