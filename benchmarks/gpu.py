"""Checks every network method on a GPU against the CPU, eager and captured, and times a trial and a stack.

Run `python -m benchmarks.gpu` in a checkout. It needs torch, numpy, scipy and safetensors, and no install or network.
"""

import argparse
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from wauc.methods import METHOD_NAMES, get_method
from wauc.methods.base import Task
from wauc.metrics import evaluate
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.devices import has_gpu, training_device
from wauc.training.loop import Trainer

from .plain import plain_trial
from .replay import replayed
from .synthetic import random_task, start_method
from .timing import require

TABLE, IMAGES, MEMBERS = (40,), (3, 32, 32), 16
# The training and validation images of cifar10-lt-1.
SUBSET = 10_420, 2_230
# Differences, as a share of how far the weights moved. Images train in bfloat16 on a card.
TOLERANCES = {"captured": 0.1, "mlp": 0.05, "cnn": 0.1, "resnet18": 0.6}


def network_methods() -> list[str]:
    names = []
    for name in METHOD_NAMES:
        # Trees and the one-pass methods need libraries of their own.
        with suppress(ImportError):
            names += [name] * get_method(name).trains_on_gpu
    return names


def moved(name: str, task: Task, captured: bool) -> Tensor | None:
    """How the weights changed in training. None if the capture failed its own check."""
    method = start_method(name, task, 2 if task.model.stackable else 1)
    method.recorder = (method.recorder or replayed) if captured else None
    before = torch.cat([it.detach().flatten().cpu() for it in method.parameters])
    for epoch in range(task.epochs):
        method.run_epoch(epoch)
    after = torch.cat([it.detach().flatten().cpu() for it in method.parameters])
    return None if captured and not method.captured else after - before


def check(name: str, model: str, device: torch.device) -> dict[str, Any]:
    options = TrainOptions(model=model, epochs=2, batch_size=32, optimizer="adamw" if model == "mlp" else "sgd")
    task = random_task(64, TABLE if model == "mlp" else IMAGES, options)
    on_cpu, eager = moved(name, task, False), moved(name, replace(task, device=device), False)
    assert on_cpu is not None
    assert eager is not None
    captured = moved(name, replace(task, device=device), True)
    from_cpu = float((eager - on_cpu).norm() / on_cpu.norm())
    from_eager = None if captured is None else float((captured - eager).norm() / eager.norm())
    passed = from_cpu < TOLERANCES[model] and from_eager is not None and from_eager < TOLERANCES["captured"]
    return {
        "method": name,
        "model": model,
        "eager_from_cpu": from_cpu,
        "captured_from_eager": from_eager,
        "passed": passed,
    }


def trial(name: str, task: Task, held: Task, members: int, captured: bool) -> float:
    """Returns the seconds of one step."""

    def judge(scores: Any) -> dict[str, float]:
        metrics = evaluate(held.labels, scores, task.costs)
        return {"objective": metrics.cost, "auc": metrics.auc}

    method = get_method(name)
    trainer = Trainer(method, task, [defaults(method.search_space(task.options))] * members, held.rows, [judge])
    if not captured:
        trainer.method.recorder = None
    trainer.run_epoch()
    warm_up = trainer.seconds
    while not trainer.finished:
        trainer.run_epoch()
    require(trainer.epochs_done == task.epochs, f"{name} diverged")
    return (trainer.seconds - warm_up) / (task.epochs - 1) / trainer.method.batches.per_epoch


def timings(device: torch.device, tiny: bool) -> dict[str, float]:
    def timed(run: Callable[..., object], *arguments: Any) -> float:
        began = time.perf_counter()
        run(*arguments)
        return time.perf_counter() - began

    found = {}
    for kind, shape, sizes, epochs, members in (
        ("resnet18", IMAGES, SUBSET, 50, 1),
        ("mlp", TABLE, (20_000, 4000), 10, MEMBERS),
    ):
        options = TrainOptions(
            model=kind, epochs=2 if tiny else epochs, optimizer="sgd", batch_size=32 if tiny else 256
        )
        task, held = (random_task(64 if tiny else rows, shape, options, device.type) for rows in sizes)
        rows, what = torch.from_numpy(held.rows), f"{members} x {kind}, {task.epochs} epochs"
        # The first use of each kernel loads it.
        plain_trial(replace(task, last_epoch=1), rows)
        found[f"{what}: plain loop, seconds"] = members * timed(plain_trial, task, rows)
        for name, captured in (("ce", False), ("ce", True), ("wauc-gau", True)):
            began, way = (
                time.perf_counter(),
                f"{what}: {name}, {'captured' if captured and device.type == 'cuda' else 'eager'}",
            )
            found[f"{way}, milliseconds a step"] = 1000 * trial(name, task, held, members, captured)
            found[f"{way}, seconds"] = time.perf_counter() - began
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/gpu.json"))
    parser.add_argument("--tiny", action="store_true", help="Quick, and on the CPU if there is no card.")
    arguments = parser.parse_args()
    if not (arguments.tiny or has_gpu()):
        print("GPU benchmark: skipped, as there is no card")
        return
    device, names = training_device(True), network_methods()
    cases = [(name, "mlp") for name in names]
    cases += (
        [(name, "cnn") for name in ("wauc-gau", "ppd-sg")] if arguments.tiny else [(it, "resnet18") for it in names]
    )
    found: dict[str, Any] = {"device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu"}
    found |= {"torch": torch.__version__, "data": "synthetic", "checks": [check(*case, device) for case in cases]}
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    try:
        found["timings"] = timings(device, arguments.tiny)
        print(*(f"{what}: {value:.3g}" for what, value in found["timings"].items()), sep="\n")
    finally:
        arguments.out.write_text(json.dumps(found, indent=1))
    failed = [f"{it['method']} on {it['model']}" for it in found["checks"] if not it["passed"]]
    print(f"On {found['device']}, {len(cases) - len(failed)} of {len(cases)} checks passed. Wrote {arguments.out}")
    require(not failed, ", ".join(failed))


if __name__ == "__main__":
    main()
