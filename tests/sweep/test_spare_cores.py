"""`wauc.compare` with child processes on the cores that networks would leave idle. Rows are synthetic."""

import os
import threading
import time

import psutil
import pytest
import torch

from comparing import CLAIMS
from deployed import FEW_TREES, compare_without_details
from wauc.methods import LossMethod
from wauc.sweep import local, processes, spare_cores
from wauc.training.process import TorchSettings

OWN_LOSS = f"{__name__}:OwnLoss"


class OwnLoss(LossMethod):
    def loss(self, logits, classes):
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, classes.labels)


def own_network(shape):
    return torch.nn.Linear(shape[0], 1)


@pytest.fixture(autouse=True)
def eager_start(monkeypatch):
    """Any waiting network is worth a process. None may outlive a test."""
    monkeypatch.setattr(spare_cores, "_LEAST_SECONDS_OF_WORK", 0)
    children = psutil.Process().children()
    yield
    assert set(psutil.Process().children()) <= set(children)


def hold_the_first_network(monkeypatch, until):
    """Keeps the caller's process on its first network, until `until(dispatcher)` is true."""
    run_job = local._run_job
    is_released = threading.Event()

    def held_job(dispatcher, stack, stop):
        deadline = time.monotonic() + 120
        while stack.model.is_network and not is_released.is_set():
            assert time.monotonic() < deadline
            if until(dispatcher):
                is_released.set()
            time.sleep(0.02)
        return run_job(dispatcher, stack, stop)

    monkeypatch.setattr(local, "_run_job", held_job)


def compare(cpus, methods, **settings):
    settings |= {"sweep.cpus": cpus, "sweep.gpus_per_trial": 0}
    options = {"trials": 1, "epochs": 2, "folds": 2, "set": settings}
    return compare_without_details(CLAIMS[:400], "fraud", "0.8", methods=methods, **options)


def scores(comparison):
    return {trial: comparison.store.read("scores", trial) for trial in comparison.records}


def methods_in_children(comparison):
    return {record.method for record in comparison.records.values() if "visible_gpus" in record.place}


@pytest.mark.slow
def test_a_spare_core_gives_the_callers_results_and_takes_only_built_in_networks(monkeypatch, comparisons):
    methods = [OWN_LOSS, "ce", "wauc-gau", "gbdt", "ensemble"]
    on_one = compare(1, methods, **FEW_TREES)
    hold_the_first_network(monkeypatch, lambda dispatcher: len(dispatcher.plan.done) == 3)
    on_two = compare(2, methods, **FEW_TREES)

    one, two = comparisons
    assert methods_in_children(one) == set()
    assert methods_in_children(two) == {"ce", "wauc-gau"}
    assert scores(one) == scores(two)
    assert on_one.model.predict(CLAIMS).equals(on_two.model.predict(CLAIMS))


@pytest.mark.slow
def test_a_network_whose_process_dies_trains_in_the_callers(monkeypatch, comparisons, capsys):
    monkeypatch.setattr(processes, "_serve", lambda parent: parent.send(None) or os._exit(7))
    hold_the_first_network(monkeypatch, lambda dispatcher: any(stack.crashes for stack in dispatcher.waiting.copy()))
    compare(2, ["ce"])
    assert {record.status for record in comparisons[0].records.values()} == {"completed"}
    assert capsys.readouterr().err.count("its process on a spare core exited with status 7") == 1


def test_networks_train_in_the_callers_process_if_no_other_can_start(monkeypatch, comparisons):
    warnings = []
    monkeypatch.setattr(spare_cores, "warn", warnings.append)
    monkeypatch.setattr("sys.executable", "/no/such/python")
    hold_the_first_network(monkeypatch, lambda dispatcher: warnings)
    compare(2, ["ce"])
    assert {record.status for record in comparisons[0].records.values()} == {"completed"}
    (warning,) = warnings
    assert warning.startswith("a spare core gets no process of its own")


def test_the_call_ends_a_process_that_is_still_starting(monkeypatch, capsys):
    monkeypatch.setattr(processes, "_serve", lambda parent: time.sleep(600))
    children = len(psutil.Process().children())
    hold_the_first_network(monkeypatch, lambda dispatcher: len(psutil.Process().children()) > children)
    assert compare(2, ["ce"]).model
    assert "spare core" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("method", "settings", "free_bytes"),
    [
        (OWN_LOSS, {}, 1 << 50),
        ("ce", {"train.model": f"{__name__}:own_network"}, 1 << 50),
        ("ce", {"study.select_by": "sklearn.metrics:roc_auc_score"}, 1 << 50),
        ("ce", {}, 1 << 20),
    ],
)
def test_no_process_starts_for_a_users_code_or_without_memory(method, settings, free_bytes, monkeypatch):
    monkeypatch.setattr(spare_cores, "free_memory", lambda: free_bytes)
    monkeypatch.setattr(spare_cores, "TrainingProcess", lambda setup: pytest.fail("a process was started"))
    assert compare(2, [method], **settings).model


def test_a_process_takes_the_callers_precision_on_a_cpu():
    onednn = torch.backends.mkldnn
    usual = TorchSettings.current()
    try:
        onednn.enabled, onednn.matmul.fp32_precision = False, "bf16"
        callers = TorchSettings.current()
        usual.apply()
        assert (onednn.enabled, onednn.matmul.fp32_precision) == (True, "none")
        callers.apply()
        assert (onednn.enabled, onednn.matmul.fp32_precision) == (False, "bf16")
    finally:
        usual.apply()
