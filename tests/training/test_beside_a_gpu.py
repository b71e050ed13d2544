"""What must hold on a machine with a card, as far as a CPU can show it."""

import gc
import importlib
import weakref

import numpy as np
import pytest
import torch

import wauc
from comparing import CLAIMS
from wauc.common.collector import collector_paused
from wauc.models.frozen import placement, using_gpu
from wauc.models.network import Network
from wauc.sweep.job import Job

ON_THE_CPU = {"methods": "ce", "trials": 1, "epochs": 1, "race": False, "set": {"sweep.gpus_per_trial": 0}}


def test_training_on_the_cpu_never_starts_cuda_and_scores_without_tf32(monkeypatch):
    def start(*arguments, **options):
        raise AssertionError("CUDA was started")

    # torch's compiler lists these functions when it is first imported.
    importlib.import_module("torch._dynamo")
    for name in ("get_rng_state", "is_bf16_supported"):
        monkeypatch.setattr(torch.cuda, name, start)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    seen = set()
    forward = Network.forward

    def noting_forward(network, rows):
        seen.add((network.training, torch.backends.cudnn.conv.fp32_precision))
        return forward(network, rows)

    monkeypatch.setattr(Network, "forward", noting_forward)
    images = np.random.default_rng(0).integers(0, 256, (60, 3, 32, 32), np.uint8)
    wauc.compare(images, np.arange(60) % 2, seeds=1, **ON_THE_CPU)
    assert {(True, "tf32"), (False, "ieee")} <= seen
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with using_gpu(False), using_gpu(True):
        assert placement().device == "cpu"
    with pytest.raises(AssertionError, match="CUDA was started"):
        placement()


def test_a_finished_refit_is_freed_without_the_collector(monkeypatch):
    refits = []
    start_job = Job.__init__

    def noting_start(job, stack, *arguments, **options):
        start_job(job, stack, *arguments, **options)
        if stack.first_spec.refit_epochs:
            refits.append(weakref.ref(job))

    monkeypatch.setattr(Job, "__init__", noting_start)
    with collector_paused():
        assert not gc.isenabled()
        wauc.compare(CLAIMS, "fraud", folds=2, **ON_THE_CPU)
        assert [refit() for refit in refits] == [None]
    assert gc.isenabled()
