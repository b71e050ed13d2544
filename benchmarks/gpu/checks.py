"""Checks that a method's steps on a GPU, eager and captured, move the weights as on the CPU, and score alike."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wauc.methods import METHOD_NAMES, get_method
from wauc.methods.base import Task
from wauc.methods.gradient import GradientMethod
from wauc.models.rows import Rows
from wauc.options import TrainOptions
from wauc.training.loop import network_logits

from ..speed.synthetic import random_task, start_method
from .replay import replayed

TABLE, IMAGES = (40,), (3, 32, 32)
# Differences, as a share of how far the weights moved. ResNet-18 trains in bfloat16 on a card.
TOLERANCES = {"captured": 0.1, "mlp": 0.05, "tabm": 0.05, "cnn": 0.1, "resnet18": 0.6}
# For the scores of one set of weights, as a share of their size.
_SCORES_TOLERANCE = 0.01


@dataclass(frozen=True)
class Case:
    """A method, and what it is checked on."""

    method: str
    model: str
    classes: int = 2
    # Of a table.
    columns: int = TABLE[0]

    def task(self) -> Task:
        """A few steps' worth of random rows, on the CPU."""
        is_table = self.model in ("mlp", "tabm")
        options = TrainOptions(model=self.model, epochs=2, batch_size=32, optimizer="adamw" if is_table else "sgd")
        task = random_task(64, (self.columns,) if is_table else IMAGES, options)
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
    """Every method on an MLP; and, unless `tiny`, on both networks for images. A few on other models and shapes."""
    found = [Case(name, "mlp") for name in network_methods()]
    if tiny:
        found += [Case("wauc-gau", "cnn"), Case("ppd-sg", "cnn")]
    else:
        found += [Case(name, model) for model in ("cnn", "resnet18") for name in network_methods()]
    for model in ("mlp", "tabm"):
        for name in ("ce", "wauc-gau"):
            found += [Case(name, model, classes=3), Case(name, model, columns=1)]
    return [*found, Case("ce", "tabm"), Case("wauc-gau", "tabm")]


def check(case: Case, device: torch.device) -> dict[str, Any]:
    """The case's differences, and whether it passed."""
    task = case.task()
    _, on_cpu = _trained(case.method, task, captured=False)
    method, eager = _trained(case.method, replace(task, device=device), captured=False)
    _, captured = _trained(case.method, replace(task, device=device), captured=True)
    from_cpu = relative_difference(eager, on_cpu)
    from_eager = relative_difference(captured, eager)
    scores = _scores_difference(method)
    return {
        "passed": from_cpu < TOLERANCES[case.model]
        and from_eager < TOLERANCES["captured"]
        and scores < _SCORES_TOLERANCE,
        "eager_from_cpu": from_cpu,
        "captured_from_eager": from_eager,
        "scores_from_cpu": scores,
    }


def relative_difference(found: Tensor, expected: Tensor) -> float:
    """Their distance, as a share of the size of `expected`. Raises if that is no finite number, which JSON lacks."""
    difference = (found - expected).norm() / expected.norm()
    if not difference.isfinite():
        raise ArithmeticError("the results are not finite, or are all zero")
    return float(difference)


def _trained(name: str, task: Task, captured: bool) -> tuple[GradientMethod, Tensor]:
    """The method after its training, and how its weights changed."""
    method = start_method(name, task, 2 if task.model.stackable and task.classes == 2 else 1)
    method.recorder = (method.recorder or replayed) if captured else None
    before = torch.cat([weight.detach().flatten().cpu() for weight in method.parameters])
    for epoch in range(task.epochs):
        method.run_epoch(epoch)
    if captured and not method.captured:
        raise RuntimeError("the step was not captured")
    return method, torch.cat([weight.detach().flatten().cpu() for weight in method.parameters]) - before


def _scores_difference(method: GradientMethod) -> float:
    """How far the first model's scores on its device lie from those that its stored weights give on the CPU."""
    task = method.task
    with method.for_evaluation():
        on_device = method.logits(Rows(task.rows, task.device))[0]
        on_cpu = network_logits(task.model, method.weights(0), task.rows, torch.device("cpu"))
    return relative_difference(torch.from_numpy(on_device), torch.from_numpy(on_cpu))
