"""Checks that a method's steps on a GPU, eager and captured, move the weights as they do on the CPU."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wauc.common.messages import first_line
from wauc.methods import METHOD_NAMES, get_method
from wauc.methods.base import Task
from wauc.options import TrainOptions

from ..speed.synthetic import random_task, start_method
from .replay import replayed

TABLE, IMAGES = (40,), (3, 32, 32)
# Differences, as a share of how far the weights moved. ResNet-18 trains in bfloat16 on a card.
TOLERANCES = {"captured": 0.1, "mlp": 0.05, "tabm": 0.05, "cnn": 0.1, "resnet18": 0.6}


@dataclass(frozen=True)
class Case:
    """A method, and what it is checked on."""

    method: str
    model: str
    classes: int = 2

    def task(self) -> Task:
        """A few steps' worth of random rows, on the CPU."""
        is_table = self.model in ("mlp", "tabm")
        options = TrainOptions(model=self.model, epochs=2, batch_size=32, optimizer="adamw" if is_table else "sgd")
        task = random_task(64, TABLE if is_table else IMAGES, options)
        if self.classes == 2:
            return task
        against_rest = get_method(self.method).multiclass_strategy() == "against-rest"
        return replace(
            task,
            labels=(np.arange(len(task.labels)) % self.classes).astype(np.int8),
            costs=np.tile(np.asarray(task.costs), (self.classes, 1)),
            model=replace(task.model, outputs=self.classes, against_rest=against_rest),
        )


def network_methods() -> list[str]:
    """The names of the built-in methods that train on a GPU."""
    names = []
    for name in METHOD_NAMES:
        # Trees and the one-pass methods need libraries of their own.
        with suppress(ImportError):
            if get_method(name).trains_on_gpu:
                names.append(name)
    return names


def cases(tiny: bool) -> list[Case]:
    """Every method on an MLP; and, unless `tiny`, on both networks for images."""
    found = [Case(name, "mlp") for name in network_methods()]
    if tiny:
        found += [Case("wauc-gau", "cnn"), Case("ppd-sg", "cnn")]
    else:
        found += [Case(name, model) for model in ("cnn", "resnet18") for name in network_methods()]
    for name in ("ce", "wauc-gau"):
        found.append(Case(name, "mlp", classes=3))
        if find_spec("tabm"):
            found.append(Case(name, "tabm"))
    return found


def check(case: Case, device: torch.device) -> dict[str, Any]:
    """The case's differences, and whether it passed. A case that raises fails, and the others still run."""
    try:
        task = case.task()
        on_cpu = _movement(case.method, task, captured=False)
        eager = _movement(case.method, replace(task, device=device), captured=False)
        captured = _movement(case.method, replace(task, device=device), captured=True)
    except Exception as error:
        return asdict(case) | {"passed": False, "error": first_line(error)}
    from_cpu = float((eager - on_cpu).norm() / on_cpu.norm())
    from_eager = float((captured - eager).norm() / eager.norm())
    passed = from_cpu < TOLERANCES[case.model] and from_eager < TOLERANCES["captured"]
    return asdict(case) | {"passed": passed, "eager_from_cpu": from_cpu, "captured_from_eager": from_eager}


def _movement(name: str, task: Task, captured: bool) -> Tensor:
    """How the weights changed in training."""
    method = start_method(name, task, 2 if task.model.stackable and task.classes == 2 else 1)
    method.recorder = (method.recorder or replayed) if captured else None
    before = torch.cat([weight.detach().flatten().cpu() for weight in method.parameters])
    for epoch in range(task.epochs):
        method.run_epoch(epoch)
    if captured and not method.captured:
        raise RuntimeError("the step was not captured")
    return torch.cat([weight.detach().flatten().cpu() for weight in method.parameters]) - before
