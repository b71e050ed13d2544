"""Checks every network method on a GPU against the CPU, eager and captured, and times a trial and a stack.

Run `python -m benchmarks.gpu` in a checkout. It needs torch, numpy, scipy and safetensors, and no install or network.
TabM and the frozen backbones are checked if tabm, transformers and timm are there.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wauc.common.messages import first_line
from wauc.methods import get_method
from wauc.methods.base import Task
from wauc.metrics import evaluate
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.devices import has_gpu, training_device
from wauc.training.loop import Trainer

from ..speed.plain import plain_trial
from ..speed.synthetic import random_task
from ..timing import require
from .backbones import BACKBONES, check_backbone
from .checks import IMAGES, TABLE, cases, check

# Each model's shape of a row, training and validation rows, epochs and trials at once. The images are cifar10-lt-1's.
WORKLOADS = {"resnet18": (IMAGES, (10_420, 2_230), 50, 1), "mlp": (TABLE, (20_000, 4000), 10, 16)}


def trial(name: str, task: Task, held: Task, members: int, captured: bool) -> dict[str, float]:
    """The seconds of a whole trial, with its set-up and each epoch's validation, and the milliseconds of one step."""

    def score(scores: np.ndarray) -> dict[str, float]:
        metrics = evaluate(held.labels, scores, task.costs)
        return {"objective": metrics.cost, "auc": metrics.auc}

    began, method = time.perf_counter(), get_method(name)
    trainer = Trainer(method, task, [defaults(method.search_space(task.options))] * members, held.rows, [score])
    if not captured:
        trainer.method.recorder = None
    trainer.run_epoch()
    warm_up = trainer.seconds
    while not trainer.finished:
        trainer.run_epoch()
    require(trainer.epochs_done == task.epochs, f"{name} diverged")
    steps = (task.epochs - 1) * trainer.method.batches.per_epoch
    return {"seconds": time.perf_counter() - began, "milliseconds a step": 1000 * (trainer.seconds - warm_up) / steps}


def timings(device: torch.device, tiny: bool) -> Iterator[tuple[str, float]]:
    """Each figure, with what it measures."""
    for model, (shape, sizes, epochs, members) in WORKLOADS.items():
        options = TrainOptions(model=model, epochs=epochs, optimizer="sgd", batch_size=256)
        if tiny:
            options, sizes = replace(options, epochs=2, batch_size=32), (64, 64)
        task, held = (random_task(rows, shape, options, device.type) for rows in sizes)
        held_rows, work = torch.from_numpy(held.rows), f"{members} x {model}, {task.epochs} epochs"
        # The first use of each kernel loads it.
        plain_trial(replace(task, last_epoch=1), held_rows)
        began = time.perf_counter()
        plain_trial(task, held_rows)
        yield f"{work}: plain loop, seconds", members * (time.perf_counter() - began)
        for name, captured in (("ce", False), ("ce", True), ("wauc-gau", True)):
            way = "captured" if captured and device.type == "cuda" else "eager"
            for unit, figure in trial(name, task, held, members, captured).items():
                yield f"{work}: {name}, {way}, {unit}", figure


def attempt(run_check: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A check's outcome. One that raises has failed, so that the others still run."""
    try:
        return run_check()
    except Exception as error:
        return {"passed": False, "error": first_line(error)}


def measure(found: dict[str, Any], tiny: bool) -> None:
    """Runs the checks and the timings, and adds each result to `found` as it comes."""
    device = training_device(True)
    found["device"] = torch.cuda.get_device_name() if device.type == "cuda" else "cpu"
    # Each check's description, the package that it needs, and its function.
    checks = [
        (asdict(case), "tabm" if case.model == "tabm" else "torch", partial(check, case, device))
        for case in cases(tiny)
    ]
    for name, (package, _) in BACKBONES.items():
        checks.append(({"method": "frozen", "model": name}, package, partial(check_backbone, name)))
    for description, package, run_check in checks:
        if find_spec(package):
            found["checks"].append(description | attempt(run_check))
        else:
            found["skipped"].append(description | {"needs": package})

    failed = [outcome for outcome in found["checks"] if not outcome["passed"]]
    count = len(found["checks"])
    print(f"On {found['device']}, {count - len(failed)} of {count} checks passed.", *failed, sep="\n")
    for package in sorted({skipped["needs"] for skipped in found["skipped"]}):
        print(f"The checks that need {package} were skipped, as it is not installed.")
    for what, figure in timings(device, tiny):
        found["timings"][what] = figure
        print(f"{what}: {figure:.3g}")
    require(not failed, ", ".join(f"{outcome['method']} on {outcome['model']}" for outcome in failed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/gpu.json"))
    parser.add_argument("--tiny", action="store_true", help="Quick, and on the CPU if there is no card.")
    arguments = parser.parse_args()
    found: dict[str, Any] = {"torch": torch.__version__, "data": "synthetic"}
    found |= {"checks": [], "skipped": [], "timings": {}}
    try:
        if arguments.tiny or has_gpu():
            measure(found, arguments.tiny)
        else:
            print("GPU benchmark: skipped, as there is no card")
    except BaseException as error:
        found["error"] = first_line(error)
        raise
    finally:
        if found["checks"] or "error" in found:
            arguments.out.parent.mkdir(parents=True, exist_ok=True)
            arguments.out.write_text(json.dumps(found, indent=1))
            print(f"Wrote {arguments.out}")
