"""`wauc.compare` on several GPUs: real child processes, with the CPU standing in for the cards. Rows are synthetic."""

import os
import sys
import threading
import time
from types import ModuleType

import numpy as np
import psutil
import pytest
import torch

from comparing import CLAIMS
from deployed import FEW_TREES, compare_without_details
from wauc.sweep import processes
from wauc.sweep.local import _thread_pool
from wauc.training import devices

NOTEBOOK = """
import os, warnings
from pathlib import Path
import torch
from wauc.methods import LossMethod

def dropout_net(shape):
    return torch.nn.Sequential(torch.nn.Linear(shape[0], 8), torch.nn.Dropout(0.2), torch.nn.Linear(8, 1))

class Mine(LossMethod):
    def setup(self):
        if os.getpid() != CALLER:
            print(f"sees {os.environ['CUDA_VISIBLE_DEVICES']}, benchmark {torch.backends.cudnn.benchmark}\\n", end="")
            warnings.warn("from a card")

    def loss(self, logits, classes):
        if os.getpid() != CALLER and os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-a" and FAULT.exists():
            FAULT.unlink()
            os._exit(7)
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, classes.labels.float())
"""


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch):
    """Three cards are visible by name, and torch has none. No process or file may outlive a test."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-a,GPU-b,GPU-c")
    monkeypatch.setattr(devices, "has_gpu", lambda: False)
    process = psutil.Process()
    children, sockets = process.children(), process.net_connections("unix")
    yield
    assert set(process.children()) <= set(children)
    assert set(process.net_connections("unix")) <= set(sockets)


@pytest.fixture
def notebook(monkeypatch, tmp_path):
    """A `__main__` that has no file."""
    main = ModuleType("__main__")
    vars(main).update(CALLER=os.getpid(), FAULT=tmp_path / "fault")
    exec(NOTEBOOK, vars(main))
    monkeypatch.setitem(sys.modules, "__main__", main)
    return main


def compare(gpus, methods=("ce",), trials=1, **settings):
    settings = {"sweep.gpus": gpus, "sweep.cpus": 3} | settings
    options = {"trials": trials, "epochs": 2, "folds": 2, "set": settings}
    return compare_without_details(CLAIMS[:400], "fraud", "0.8", methods=list(methods), **options)


def stored(comparison):
    """Each trial's status, objective after each epoch, and scores."""
    return {
        trial: (record.status, [epoch["objective"] for epoch in record.history], comparison.store.read("scores", trial))
        for trial, record in comparison.records.items()
    }


@pytest.mark.slow
@pytest.mark.skipif(devices._has_visible_card(), reason="a real card's driver refuses the made-up names")
@pytest.mark.parametrize("a_process_dies", [False, pytest.param(True, marks=pytest.mark.chaos)])
def test_two_cards_give_one_cards_results(a_process_dies, notebook, comparisons, capsys, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    # The first two stacks go to different cards.
    methods = ["mine", "__main__:Mine", "wauc-gau", "gbdt", "ensemble"]
    settings = FEW_TREES | {"recipes.mine": {"method": "__main__:Mine", "train": {"model": "__main__:dropout_net"}}}
    on_one = compare(1, methods, trials=2, **settings)
    if a_process_dies:
        notebook.FAULT.touch()
    with pytest.warns(UserWarning, match="from a card"):
        on_two = compare(2, methods, trials=2, **settings)

    one, two = comparisons
    assert stored(one) == stored(two)
    assert {record.status for record in two.records.values()} == {"completed"}
    np.testing.assert_array_equal(on_one.model.predict(CLAIMS).score, on_two.model.predict(CLAIMS).score)
    places = {(record.method == "gbdt", record.place.get("visible_gpus")) for record in two.records.values()}
    assert places == {(False, "GPU-a"), (False, "GPU-b"), (True, None)}
    printed = capsys.readouterr()
    seen = {line for line in printed.out.splitlines() if line.startswith("sees")}
    assert seen == {"sees GPU-a, benchmark True", "sees GPU-b, benchmark True"}
    retry = "__main__:Mine: its process on card GPU-a exited with status 7; starting it again"
    assert (retry in printed.err) == a_process_dies


def test_a_trial_fails_if_its_process_dies_twice_and_the_sweep_goes_on(monkeypatch, comparisons):
    monkeypatch.setattr(processes, "_serve", lambda parent: parent.send(None) or os._exit(7))
    report = compare(2, ["ce", "logistic"])
    (failed,) = [record for record in comparisons[0].records.values() if record.method == "ce"]
    assert failed.status == "failed"
    assert failed.error.endswith("exited with status 7")
    assert list(report.results[report.results.winner].method) == ["logistic"]


@pytest.mark.parametrize("starts_once", [False, True])
def test_networks_train_here_if_no_card_gets_a_process(starts_once, monkeypatch, tmp_path, comparisons, capsys):
    def serve(parent):
        started = tmp_path / os.environ["CUDA_VISIBLE_DEVICES"]
        parent.send(None if starts_once and not started.exists() else "the card is full")
        started.touch()

    monkeypatch.setattr(processes, "_serve", serve)
    monkeypatch.setattr("wauc.sweep.local._CRASHES_ALLOWED", 2)
    compare(2)
    assert {record.status for record in comparisons[0].records.values()} == {"completed"}
    assert capsys.readouterr().err.count("gets no process of its own: the card is full") == 2


def test_code_that_cannot_be_sent_trains_here(notebook, comparisons, capsys):
    notebook.Mine.lock = threading.Lock()
    compare(2, ["__main__:Mine"])
    assert {record.status for record in comparisons[0].records.values()} == {"completed"}
    assert "networks train on one GPU, as your code cannot be sent" in capsys.readouterr().err


def test_ctrl_c_ends_busy_processes(monkeypatch):
    def interrupt(progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(processes, "_serve", lambda parent: parent.send(None) or time.sleep(600))
    monkeypatch.setattr("wauc.sweep.progress.Progress.show", interrupt)
    with pytest.raises(KeyboardInterrupt):
        compare(2, **{"sweep.race": False})


@pytest.mark.parametrize(
    ("gpus", "method", "settings"),
    [(2, "ce", {"sweep.gpus_per_trial": 0}), (2, "ce", {"sweep.cpus": 1}), (2, "logistic", {}), (0, "ce", {})],
)
def test_no_process_starts_where_none_is_needed(gpus, method, settings, monkeypatch):
    monkeypatch.setattr(processes, "Child", lambda *arguments: pytest.fail("a process was started"))
    assert compare(gpus, [method], **settings).model


@pytest.mark.parametrize(
    ("visible", "found", "count", "expected"),
    [
        (None, 3, None, ["0", "1", "2"]),
        (None, 3, 2, ["0", "1"]),
        (None, 2, 4, ["0", "1"]),
        (None, 2, 0, []),
        (None, 0, None, []),
        (None, 0, 2, ["0", "1"]),
        ("3, 1", 2, None, ["3", "1"]),
        ("GPU-8932f937,GPU-10e0", 2, None, ["GPU-8932f937", "GPU-10e0"]),
        # CUDA stops at a card that is not there.
        ("2,0,9,1", 2, None, ["2", "0"]),
        ("1,-1,0", 0, 3, ["1"]),
        ("", 0, 2, []),
    ],
)
def test_cards_are_named_as_the_user_has_made_them_visible(visible, found, count, expected, monkeypatch):
    monkeypatch.setattr(devices, "has_gpu", lambda: found > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: found)
    if visible is None:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    else:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert devices.card_names(count) == expected


def test_one_card_is_the_callers_current_device(monkeypatch):
    chosen = []
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda card: chosen.append((threading.current_thread(), card)))
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda card: None)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, card: None)
    with _thread_pool(1, 1, threading.Event(), uses_gpu=True) as pool:
        thread = pool.submit(threading.current_thread).result()
    assert chosen == [(thread, 2)]


@pytest.mark.parametrize(("count", "expected"), [(2, ["GPU-c", "GPU-a"]), (None, ["GPU-c", "GPU-a", "GPU-b"])])
def test_several_cards_begin_with_the_callers_current_device(count, expected, monkeypatch):
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 2)
    assert devices.card_names(count) == expected
