"""How long stacks would take to train, going by a few batches of some of them."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from wauc.comparison.store import MemoryStore
from wauc.data.dataset import Dataset
from wauc.data.weights import Weighting
from wauc.methods import get_method
from wauc.methods.gradient import GradientMethod
from wauc.sweep.job import Job
from wauc.sweep.stacks import Stack
from wauc.sweep.tasks import forget_folds
from wauc.training.devices import training_device

# Once every model has had a probe, no further one starts after this many seconds.
_PROBING_SECONDS = 12.0
# How many batches a probe trains on.
_BATCHES = 32
_BATCHES_OF_A_DEEP_MODEL = 3


@dataclass(frozen=True)
class _Kind:
    """Stacks of one kind take the same time for each unit of their work."""

    # The model, its training options and the rows that it reads. These settle most of that time.
    model: tuple[object, ...]
    method: str
    members: int
    costs: int


class _Sample(Dataset):
    """A dataset cut down to a `share` of its rows, spread evenly over each class."""

    share = 1.0

    @cached_property
    def weighting(self) -> Weighting | None:
        """The weighting of all the rows, as a few of them would give another."""
        return Dataset.open(self.folder).weighting

    def _stored(self, split: str, name: str) -> np.ndarray:
        labels = super()._stored(split, "y")
        by_class = []
        for label in range(self.classes):
            rows = np.flatnonzero(labels == label)
            if len(rows):
                size = max(round(self.share * len(rows)), 1)
                by_class.append(rows[np.linspace(0, len(rows) - 1, size).astype(int)])
        values = super()._stored(split, name)
        return values[np.sort(np.concatenate(by_class))] if by_class else values


def estimate_seconds(stacks: list[Stack], probe: Callable[[Stack], float]) -> list[float]:
    """For each stack, its time in seconds. `probe` gives that of one stack, and is called for only a few."""
    datasets = {folder: Dataset.open(folder) for folder in {stack.data for stack in stacks}}
    kinds = [_kind(stack, datasets[stack.data]) for stack in stacks]
    work = [_work(stack, datasets[stack.data]) for stack in stacks]
    total_work: defaultdict[_Kind, float] = defaultdict(float)
    first_index: dict[_Kind, int] = {}
    for index, kind in enumerate(kinds):
        total_work[kind] += work[index]
        first_index.setdefault(kind, index)

    # The largest kind of each model comes first, and then the others by size, while there is time.
    by_size = sorted(total_work, key=lambda kind: total_work[kind], reverse=True)
    largest: dict[object, _Kind] = {}
    for kind in by_size:
        largest.setdefault(kind.model, kind)
    required = list(largest.values())
    # The seconds for a unit of work.
    probed_rates: dict[_Kind, float] = {}
    deadline = time.perf_counter() + _PROBING_SECONDS
    for kind in dict.fromkeys(required + by_size):
        if kind not in required and time.perf_counter() > deadline:
            break
        index = first_index[kind]
        probed_rates[kind] = probe(stacks[index]) / work[index]
    rates = {kind: _nearest_rate(kind, probed_rates) for kind in by_size}
    return [rates[kind] * amount for kind, amount in zip(kinds, work, strict=True)]


def probe_stack(stack: Stack) -> float:
    """The seconds that a stack would train for, from one epoch on a sample of its rows.

    Of several workers, one is timed on its share of each batch, with nothing to exchange.
    """
    data = _Sample.open(stack.data)
    assert isinstance(data, _Sample)
    spec = stack.first_spec
    is_deep = stack.model.is_network and not stack.model.stackable
    batches = _BATCHES_OF_A_DEEP_MODEL if is_deep else _BATCHES
    batch_size = max(math.ceil(stack.options.batch_size / stack.workers), 2)
    # A little short, so that no few rows are left over for a further batch.
    data.share = min((batches - 0.1) * batch_size / data.training_rows_in(spec.sample), 1)
    forget_folds()
    probed = replace(stack, options=replace(stack.options, epochs=max(stack.options.epochs, 2), batch_size=batch_size))
    job = Job(probed, data, MemoryStore(), training_device(stack.gpu_share > 0), stack.backbone)
    trainer = job.trainer
    assert trainer is not None
    is_one_pass = job.method.trains_at_once or job.method.fixed_epochs == 1
    if not is_one_pass:
        # The first epoch also pays for warming up.
        job.run_epoch()
    trained_before = trainer.seconds
    began = time.perf_counter()
    job.run_epoch()
    seconds = time.perf_counter() - began
    training_seconds = trainer.seconds - trained_before

    networks = [method for method, _ in trainer.folds if isinstance(method, GradientMethod)]
    if networks:
        # Every batch is full, so training takes as long as its steps, and only validation as long as its rows.
        steps = float(np.mean([method.batches.per_epoch for method in networks]))
        validation_seconds = (seconds - training_seconds) / data.share / stack.workers
        epoch_seconds = training_seconds / steps * spec.steps_per_epoch + validation_seconds
    else:
        epoch_seconds = seconds / data.share
    return epoch_seconds if is_one_pass else epoch_seconds * stack.options.epochs


def _kind(stack: Stack, data: Dataset) -> _Kind:
    """A stack's kind. Networks on images or features of one shape are alike on any dataset, and under any method."""
    is_network = issubclass(get_method(stack.method), GradientMethod)
    rows: Path | None = None if is_network and not data.is_typed else stack.data
    learner = None if is_network else stack.method
    model = (stack.model, stack.options, stack.folds, stack.gpu_share > 0, rows, learner)
    return _Kind(model, stack.method, len(stack.members), len(stack.costs))


def _work(stack: Stack, data: Dataset) -> float:
    """How many rows pass through a model in an epoch, over all of a stack's members."""
    evaluations = get_method(stack.method).evaluations
    return data.training_rows_in(stack.first_spec.sample) * evaluations * len(stack.members)


def _nearest_rate(kind: _Kind, rates: dict[_Kind, float]) -> float:
    """The median rate of the probed kinds that are most like this one."""

    def distance(other: _Kind) -> tuple[int, bool, bool]:
        return abs(other.members - kind.members), other.method != kind.method, other != kind

    alike = [other for other in rates if other.model == kind.model]
    least = min(map(distance, alike))
    return float(np.median([rates[other] for other in alike if distance(other) == least]))
