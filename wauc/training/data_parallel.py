"""A network whose batches are shared out among several workers, and which looks to a method like any other.

torch's `DistributedDataParallel` does not serve here. It gives each worker only its own rows' logits, where a pairwise
loss needs all. And it adds up gradients only in `backward()`, whereas min-max methods call `torch.autograd.grad`.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.func import functional_call

from ..models.network import Network
from ..models.spec import ModelSpec
from .workers import Workers

# Batch norm needs this many rows. With fewer for each worker, all of them compute the whole batch.
_FEWEST_ROWS_A_WORKER = 2


class DataParallelNetwork(Network):
    """A network that computes its share of the rows on each worker, and returns the logits of all rows on each.

    Every worker then computes the same loss, and gets the whole batch's gradient. So all take the same step, in the
    weights and in a method's own variables. Batch norm and dropout are each worker's own.

    Worker k of n takes rows k, k + n and so on. A batch lies class by class, so each gets its share of every class.
    """

    def __init__(self, spec: ModelSpec, members: int, backbone: Path | None, workers: Workers) -> None:
        super().__init__(spec, members, backbone)
        self.workers = workers
        self._body_in_training: Callable[..., Tensor] = partial(functional_call, self.body)
        # The passes so far under each seed. The trainer seeds each epoch afresh.
        self._passes: Counter[int] = Counter()

    def compile(self, **options: Any) -> None:
        """Compiles the body's training pass, and leaves the exchanges between workers outside it."""
        self._body_in_training = torch.compile(self._body_in_training, **options)

    def run_body(self, rows: Tensor) -> Tensor:
        workers = self.workers
        if len(rows) < _FEWEST_ROWS_A_WORKER * workers.count:
            return super().run_body(rows)
        share = slice(workers.rank, None, workers.count)
        trained = {name: weight for name, weight in self.body.named_parameters() if weight.requires_grad}
        if rows.requires_grad:
            (rows,) = _SumGradients.apply(workers, rows)
        weights = dict(zip(trained, _SumGradients.apply(workers, *trained.values()), strict=True))
        inputs = self.inputs(rows[share])
        run = self._body_in_training if self.training else partial(functional_call, self.body)
        with self._random_numbers_of_this_worker(rows.device):
            outputs = run(weights, inputs).float()

        members_come_first = self.spec.stackable and self.spec.outputs == 1
        by_row = outputs.T if members_come_first else outputs.reshape(len(inputs), -1)  # (rows, logits)
        # Each worker leaves the others' rows at 0, so the sum holds every row, however unevenly they divide.
        all_rows = by_row.new_zeros(len(rows), by_row.shape[1])
        all_rows[share] = by_row
        (all_rows,) = _SumValues.apply(workers, all_rows)
        return all_rows.T.contiguous() if members_come_first else all_rows

    @contextmanager
    def _random_numbers_of_this_worker(self, device: torch.device) -> Iterator[None]:
        """A context for dropout. Outside it, all workers draw the same numbers, as a loss that draws some needs."""
        epoch_seed = torch.initial_seed()
        self._passes[epoch_seed] += 1
        seed = hash((epoch_seed, self._passes[epoch_seed], self.workers.rank))
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            torch.default_generator.manual_seed(seed)
            if device.type == "cuda":
                torch.cuda.manual_seed(seed)
            yield


class _SumValues(torch.autograd.Function):
    """Sums tensors over the workers, in one exchange. Each has the sums' whole gradient, which passes as it is."""

    @staticmethod
    def forward(context: Any, workers: Workers, *tensors: Tensor) -> tuple[Tensor, ...]:
        context.workers = workers
        joined = torch.cat([tensor.reshape(-1) for tensor in tensors])
        workers.add_up(joined)
        parts = joined.split([tensor.numel() for tensor in tensors])
        return tuple(part.view(tensor.shape) for part, tensor in zip(parts, tensors, strict=True))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_SumGradients.apply(context.workers, *gradients)


class _SumGradients(torch.autograd.Function):
    """Passes tensors on as they are, and sums their gradients over the workers.

    A gradient that reaches a weight by another way, as a loss's own penalty does, is whole already, and is not summed.
    """

    @staticmethod
    def forward(context: Any, workers: Workers, *tensors: Tensor) -> tuple[Tensor, ...]:
        context.workers = workers
        return tuple(tensor.view_as(tensor) for tensor in tensors)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_SumValues.apply(context.workers, *gradients)
