"""Class-stratified batches, taken by indexing one tensor."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from .augment import draw_transforms, transform

# Leaves room for the model, and for other trials on the same GPU.
_DEVICE_SHARE = 0.1
# Indices are sent to the device this many batches at a time.
_BLOCK = 1024


class Classes:
    """Means over each class along the last axis. They are 0 for an absent class, and never wait on the device."""

    def __init__(self, labels: Tensor) -> None:
        self.labels = labels
        self.positive_weights = labels / labels.sum().clamp(min=1)
        self.negative_weights = (1 - labels) / (1 - labels).sum().clamp(min=1)

    def positive_mean(self, values: Tensor) -> Tensor:
        """Keeps the last axis, with length 1."""
        return (values * self.positive_weights).sum(-1, keepdim=True)

    def negative_mean(self, values: Tensor) -> Tensor:
        return (values * self.negative_weights).sum(-1, keepdim=True)


@dataclass(frozen=True)
class Batch:
    rows: Tensor
    classes: Classes


class Rows:
    """An array, perhaps memory-mapped, that is copied to a GPU only when it fits there easily."""

    def __init__(self, array: np.ndarray, device: torch.device) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            self.tensor = torch.from_numpy(np.asarray(array))
        self.device = device
        if device.type != "cuda" or array.nbytes < _DEVICE_SHARE * torch.cuda.mem_get_info(device)[0]:
            self.tensor = self.tensor.to(device)

    def take(self, indices: Tensor) -> Tensor:
        return send(self.tensor.index_select(0, indices), self.device)

    def chunks(self) -> Iterator[Tensor]:
        size = 256 if self.tensor.ndim == 4 else 1024
        return (send(chunk, self.device) for chunk in self.tensor.split(size))

    @torch.no_grad()
    def logits(self, network: nn.Module) -> np.ndarray:
        """(members, rows), on the host."""
        return torch.cat([network(chunk) for chunk in self.chunks()], dim=1).cpu().numpy()


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy that does not make the host wait."""
    if device.type == "cuda" and not tensor.is_cuda:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Batches:
    """Every batch holds the same number of positives. Its rows depend on the seed and the stream alone."""

    def __init__(
        self,
        rows: Rows,
        labels: np.ndarray,
        *,
        batch_size: int,
        least_share: float,
        augment: bool,
        seed: int,
        heads: int = 1,
    ) -> None:
        self.rows, self.seed = rows, seed
        self.augment = augment and rows.tensor.ndim == 4
        self.pools = [np.flatnonzero(labels == 1), np.flatnonzero(labels == 0)]
        self.size = min(batch_size, len(labels))
        self.per_epoch = math.ceil(len(labels) / self.size)
        share = min(max(len(self.pools[0]) / len(labels), least_share), 1 - least_share)
        positives = min(max(round(share * self.size), 1), self.size - 1)
        self.counts = [positives, self.size - positives]
        self.classes = Classes(send((torch.arange(self.size) < positives).float().repeat(heads), rows.device))

    def draw(self, count: int, *stream: int) -> Iterator[Batch]:
        random = np.random.default_rng([self.seed, len(stream), *stream])
        orders = [
            _shuffled_passes(random, pool, count * size).reshape(count, size)
            for pool, size in zip(self.pools, self.counts, strict=True)
        ]
        for start in range(0, count, _BLOCK):
            block = np.hstack([order[start : start + _BLOCK] for order in orders])
            indices = send(torch.from_numpy(block), self.rows.tensor.device)
            if self.augment:
                drawn = draw_transforms(random, block.size, *self.rows.tensor.shape[2:])
                maps = send(torch.from_numpy(drawn), self.rows.device).split(self.size)
            for step in range(len(block)):
                rows = self.rows.take(indices[step])
                yield Batch(transform(rows, maps[step]) if self.augment else rows, self.classes)


def _shuffled_passes(random: np.random.Generator, pool: np.ndarray, length: int) -> np.ndarray:
    """No row comes again before all have come."""
    return np.concatenate([random.permutation(pool) for _ in range(math.ceil(length / len(pool)))])[:length]
