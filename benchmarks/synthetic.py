"""Methods set up on random rows, for benchmarks that time training alone."""

import numpy as np
import torch

from wauc.costs import as_costs, cost_set
from wauc.methods import get_method
from wauc.methods.base import Task
from wauc.methods.gradient import GradientMethod
from wauc.models.spec import describe_model
from wauc.options import TrainOptions
from wauc.space import defaults


def random_task(count: int, shape: tuple[int, ...], options: TrainOptions, device: str = "cpu") -> Task:
    """Images if `shape` has three axes, and otherwise a table."""
    random = np.random.default_rng(0)
    size = (count, *shape)
    return Task(
        rows=random.integers(256, size=size, dtype=np.uint8) if len(shape) == 3 else random.random(size, np.float32),
        labels=(random.random(count) < 0.1).astype(np.int8),
        costs=as_costs(cost_set("normal(0.5,1)")),
        model=describe_model(options, shape),
        options=options,
        device=torch.device(device),
    )


def start_method(name: str, task: Task, members: int = 1) -> GradientMethod:
    """With its default settings, and the same first weights each time."""
    method = get_method(name)
    assert issubclass(method, GradientMethod)
    torch.manual_seed(0)
    return method(task, [defaults(method.search_space(task.options))] * members)
