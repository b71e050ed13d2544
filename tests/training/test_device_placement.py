"""What a GPU needs of training, as far as a CPU can show it."""

import json
import sys
import time
import warnings
from ctypes.util import find_library
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.gpu import measure
from benchmarks.gpu.checks import Case, network_methods
from benchmarks.gpu.replay import replayed
from studies import ROOT, run
from toy_training import finish, images, outcome_of, table, trainer_for
from wauc.errors import InputError
from wauc.methods import LossMethod, get_method
from wauc.methods.base import Task
from wauc.models.spec import describe_model
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training import devices
from wauc.training.checkpoints import Checkpoints
from wauc.training.devices import has_gpu, training_device

pytestmark = pytest.mark.slow

# Within a few steps, these reach the branches that the defaults would not.
SHORT_STAGES = {"stage_steps": 2}
CASES = [(name, SHORT_STAGES, {}) for name in network_methods()]
CASES += [("wauc-gau", {}, {"optimizer": "sgd", "average_weights": True}), ("ce", {}, {"model": "tabm"})]
# The penalty problem is stiff, and soon magnifies rounding.
CASES += [("wauc-gau", {"inner": "penalty"}, {"epochs": 1, "batch_size": 80})]
CASES += [
    (name, SHORT_STAGES, {"model": "cnn", "optimizer": "sgd"}) for name in ("wauc-gau", "ppd-adagrad", "aucm", "pauci")
]
CASES += [("ce", {}, {"model": "resnet18", "epochs": 1, "optimizer": "sgd"})]


@pytest.mark.parametrize(("name", "settings", "options"), CASES)
def test_a_step_that_is_recorded_once_and_replayed_trains_as_the_eager_one(name, settings, options, monkeypatch):
    """The replay has fixed shapes, memory and numbers, as a CUDA graph has, and refuses a wait for the device."""
    # A replay would not repeat the switch to this CPU library, and so would round differently.
    monkeypatch.setattr("wauc.models.products._onednn_is_exact", lambda: False)
    if options.get("model") in ("cnn", "resnet18"):
        options = {"data": images(48, 0), "validation": images(20, 1), "batch_size": 16} | options
    else:
        options = {"data": table(320, 0), "validation": table(50, 1)} | options
    members = [settings] * (1 if "model" in options else 2)
    eager, captured = (trainer_for(name, *members, **options) for _ in range(2))
    captured.method.recorder = replayed
    torch.testing.assert_close(finish(captured).method.state(), finish(eager).method.state(), rtol=1e-4, atol=5e-5)
    assert captured.method.captured
    assert outcome_of(captured).history[-1]["train_loss"] == pytest.approx(outcome_of(eager).history[-1]["train_loss"])


class Waits(LossMethod):
    def loss(self, logits, classes):
        return classes.positive_mean(-logits) / logits.abs().max().item()


class ReadsTheHostsClock(LossMethod):
    def loss(self, logits, classes):
        return (logits - self.steps_done).square().mean()


@pytest.mark.parametrize(
    ("name", "cause"), [("Waits", "makes the host wait"), ("ReadsTheHostsClock", "does not match")]
)
def test_a_capture_that_fails_its_check_is_dropped_and_leaves_no_trace(name, cause, capsys):
    eager, captured = (trainer_for(f"{__name__}:{name}") for _ in range(2))
    captured.method.recorder = replayed
    torch.testing.assert_close(finish(captured).method.state(), finish(eager).method.state(), rtol=0, atol=0)
    assert cause in capsys.readouterr().err


def test_a_capture_that_runs_out_of_memory_is_dropped(capsys):
    def out_of_memory(step):
        step()
        raise torch.OutOfMemoryError

    eager, captured = (trainer_for("ce", epochs=1) for _ in range(2))
    captured.method.recorder = out_of_memory
    torch.testing.assert_close(finish(captured).method.state(), finish(eager).method.state(), rtol=0, atol=0)
    assert "not the memory" in capsys.readouterr().err


class OneDevice(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor) and leaf.ndim]
        assert len({tensor.device for tensor in tensors}) < 2, f"{operation} mixes devices"
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize(("name", "shape"), [*((name, (5,)) for name in network_methods()), ("ppd-sg", (3, 32, 32))])
def test_every_tensor_of_an_epoch_is_on_the_device(name, shape):
    """Meta tensors have a device, and no values that the host could wait for."""
    method, options = get_method(name), TrainOptions(epochs=1, batch_size=4, hidden=(4,))
    rows, labels = np.zeros((16, *shape), np.uint8 if shape[1:] else np.float32), np.array([1, 0, 0, 0] * 4)
    about = {"model": describe_model(options, shape), "options": options, "device": torch.device("meta")}
    task = Task(rows=rows, labels=labels, costs=np.array([0.3, 0.7]), **about)
    running = method(task, [defaults(method.search_space(options)) | SHORT_STAGES])
    with OneDevice():
        running.run_epoch(0)
    assert (running.steps_done, all(tensor.is_meta for tensor in running.state())) == (4, True)


def test_a_worker_compiles_every_trial_in_one_graph_and_scores_eagerly(monkeypatch):
    graphs, compile_module = [], torch.nn.Module.compile
    counting = {"backend": lambda graph, inputs: graphs.append(graph) or graph.forward, "fullgraph": True}
    monkeypatch.setattr(torch.nn.Module, "compile", lambda self, **options: compile_module(self, **options | counting))
    for width in range(2, 12):
        trainer = finish(trainer_for("pauci", compile=True, hidden=(width,), epochs=1, batch_size=320))
    assert len(graphs) == 10
    expected = outcome_of(finish(trainer_for("pauci", hidden=(11,), epochs=1, batch_size=320))).validation_logits
    np.testing.assert_allclose(outcome_of(trainer).validation_logits, expected, atol=1e-4)


@pytest.mark.parametrize("driver", ["none", "a device", "a library"])
def test_torch_is_asked_for_a_gpu_wherever_part_of_a_driver_is(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "sys", SimpleNamespace(modules={}))
    monkeypatch.setattr(devices, "_DRIVERS_DEVICE", tmp_path if driver == "a device" else tmp_path / "absent")
    monkeypatch.setattr(devices, "_OTHER_DRIVERS_DEVICES", ())
    monkeypatch.setattr(devices, "_DRIVERS_LIBRARIES", [find_library("m") if driver == "a library" else "absent.so"])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert has_gpu() == (driver != "none")


def test_a_card_that_torch_cannot_use_stops_with_torchs_reason(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("driver is too old", stacklevel=1))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    with pytest.raises(InputError, match="cannot use this machine's GPU: driver is too old"):
        has_gpu()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not has_gpu()


@pytest.mark.parametrize(
    ("cause", "share"),
    [
        ("CUDA-capable device(s) is/are busy or unavailable", 1),
        ("out of memory", 1),
        ("no kernel image is available for execution on the device", 0),
    ],
)
def test_a_card_that_fails_is_told_from_one_that_cannot_be_shared(cause, share, monkeypatch):
    def fail(*arguments, **options):
        raise torch.AcceleratorError(f"CUDA error: {cause}\nSearch for it in CUDA's manual")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(InputError, match=f"sweep.gpus_per_trial to {share}") as raised:
        training_device(wants_gpu=True)
    assert cause in str(raised.value)


def test_slow_checkpoints_are_spaced_out(monkeypatch):
    now, trainer = [0.0], trainer_for("ce")
    monkeypatch.setattr(time, "monotonic", lambda: sum(now))
    checkpoints = Checkpoints(lambda content: now.append(2.0), 5)
    for _ in range(500):
        now[0] += 1
        checkpoints.save_if_due(trainer)
    assert 0.03 < sum(now[1:]) / sum(now) < 0.05


@pytest.mark.parametrize(("may_be_paused", "spacing"), [(False, 70), (True, 10)])
def test_large_checkpoints_are_spaced_out_on_a_quick_disk_too(monkeypatch, may_be_paused, spacing):
    now, written = [0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    trainer = SimpleNamespace(checkpoint_bytes=68e6, checkpoint=lambda: now[0])
    checkpoints = Checkpoints(written.append, 5, may_be_paused)
    for now[0] in range(10, 250, 10):
        checkpoints.save_if_due(trainer)
    assert written == list(range(spacing, 250, spacing))


def test_the_gpu_command_needs_four_libraries(tmp_path):
    absent = ["pandas", "pyarrow", "pydantic", "sklearn", "numba", "lightgbm", "catboost", "torchvision", "ray", "timm"]
    absent += ["transformers", "mlflow", "threadpoolctl"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); from benchmarks.gpu.measure import main; main()"
    run(sys.executable, "-c", script, "--tiny", "--out", tmp_path / "gpu.json", cwd=ROOT, env={"OMP_NUM_THREADS": "1"})
    found = json.loads((tmp_path / "gpu.json").read_text())
    assert {check["method"] for check in found["checks"] if check["passed"]} == set(network_methods())
    assert {(check["model"], check["classes"]) for check in found["checks"]} >= {("tabm", 2), ("tabm", 3), ("mlp", 3)}
    assert [check["needs"] for check in found["skipped"]] == ["transformers", "timm"]
    assert min(found["timings"].values()) > 0


def test_the_gpu_command_checks_backbones_and_writes_its_results_whatever_raises(tmp_path, monkeypatch):
    def fail(*arguments):
        raise RuntimeError("CUDA error: an illegal memory access")

    monkeypatch.setattr(measure, "cases", lambda tiny: [Case("ce", "mlp")])
    monkeypatch.setattr(measure, "check", fail)
    monkeypatch.setattr(measure, "timings", fail)
    monkeypatch.setattr(sys, "argv", ["gpu", "--tiny", "--out", str(tmp_path / "gpu.json")])
    with pytest.raises(RuntimeError):
        measure.main()
    found = json.loads((tmp_path / "gpu.json").read_text())
    assert {check["model"]: check["passed"] for check in found["checks"]} == {
        "mlp": False,
        "text": True,
        "images": True,
    }
    assert found["error"] == found["checks"][0]["error"]
    assert "illegal memory access" in found["error"]
