"""Class-stratified batches, taken by indexing one tensor."""

import math
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..data.weights import draw_by_weight
from .augment import draw_transforms, transform

# What the rows leave free on a GPU, for the model; on a small card, half of it.
_HEADROOM = 4 << 30
_PREFETCHED = 4
# Indices are sent to the device this many batches at a time.
_BLOCK = 1024
_PIXELS_AT_A_TIME = 1 << 20


class Classes:
    """Means over each class along the last axis. They are 0 for an absent class, and never wait on the device."""

    def __init__(self, labels: Tensor, weights: Tensor | None = None) -> None:
        """With more than two classes, `labels` has a line for each, and `weights` (from 1) restore their shares."""
        self.labels, self.weights = labels, weights
        positive, negative = (labels, 1 - labels) if weights is None else (labels * weights, (1 - labels) * weights)
        self.positive_weights = positive / positive.sum(-1, keepdim=True).clamp(min=1)
        self.negative_weights = negative / negative.sum(-1, keepdim=True).clamp(min=1)

    @cached_property
    def by_class(self) -> list["Classes"]:
        """Each of more than two classes against the rest."""
        return [Classes(labels, self.weights) for labels in self.labels]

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
    """An array, perhaps memory-mapped, that is copied to a GPU if it fits there."""

    def __init__(self, array: np.ndarray, device: torch.device) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            self.tensor = torch.from_numpy(np.asarray(array))
        self.device = device
        if device.type != "cuda" or _fits(array.nbytes, device):
            self.tensor = self.tensor.to(device)

    @property
    def on_device(self) -> bool:
        return self.tensor.device.type == self.device.type

    def prefetched(self, batches: Tensor) -> Iterator[Tensor]:
        """The rows at each line of indices. They go through pinned memory, beside the steps of earlier batches."""
        copying, training = torch.cuda.Stream(), torch.cuda.current_stream()
        used: deque[torch.cuda.Event] = deque()
        for indices in batches:
            pinned = torch.empty(len(indices), *self.tensor.shape[1:], dtype=self.tensor.dtype, pin_memory=True)
            torch.index_select(self.tensor, 0, indices, out=pinned)
            with torch.cuda.stream(copying):
                rows = pinned.to(self.device, non_blocking=True)
            training.wait_stream(copying)
            rows.record_stream(training)
            yield rows
            used.append(training.record_event())
            if len(used) > _PREFETCHED:
                used.popleft().synchronize()

    def chunks(self) -> Iterator[Tensor]:
        size = 1024
        if self.tensor.ndim == 4:
            # A network's activations grow with the pixels.
            size = min(max(_PIXELS_AT_A_TIME // self.tensor.shape[2:].numel(), 8), 256)
        return (send(chunk, self.device) for chunk in self.tensor.split(size))

    @torch.no_grad()
    def logits(self, network: Callable[[Tensor], Tensor]) -> np.ndarray:
        """(members, rows), on the host."""
        logits, done = None, 0
        # A list of small results would lie between the chunks' large activations, and the heap would grow with each.
        for chunk in self.chunks():
            own = network(chunk)
            logits = own.new_empty(len(own), len(self.tensor), *own.shape[2:]) if logits is None else logits
            logits[:, done : done + len(chunk)] = own
            done += len(chunk)
        assert logits is not None
        return logits.cpu().numpy()


def _fits(size: int, device: torch.device) -> bool:
    free, total = torch.cuda.mem_get_info(device)
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return size <= free + cached - min(_HEADROOM, total // 2)


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy that does not make the host wait."""
    if device.type == "cuda" and not tensor.is_cuda:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Batches:
    """Every batch holds the same number of each class. Its rows depend on the seed and the stream alone.

    Within a class, rows are drawn in proportion to any `weights`, so that every loss weighs them without knowing.
    """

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
        weights: np.ndarray | None = None,
    ) -> None:
        self.rows, self.seed, self.weights = rows, seed, weights
        totals = np.bincount(labels, weights, minlength=2)
        shares = totals / totals.sum()
        self.augment = augment and rows.tensor.ndim == 4
        self.size = min(batch_size, len(labels))
        self.per_epoch = math.ceil(len(labels) / self.size)
        if labels.max() > 1:
            self._with_many_classes(labels, shares, least_share, heads)
            return
        self.pools = [np.flatnonzero(labels == 1), np.flatnonzero(labels == 0)]
        share = min(max(float(shares[1]), least_share), 1 - least_share)
        positives = min(max(round(share * self.size), 1), self.size - 1)
        self.counts = [positives, self.size - positives]
        self.classes = Classes(send((torch.arange(self.size) < positives).float().repeat(heads), rows.device))

    def _with_many_classes(self, labels: np.ndarray, shares: np.ndarray, least_share: float, heads: int) -> None:
        """Every class is in every batch. Twice `least_share` of a batch is dealt evenly, as it would be to two."""
        self.pools = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        counts = (
            np.rint(self.size * ((1 - 2 * least_share) * shares + 2 * least_share / len(shares))).clip(1).astype(int)
        )
        self.counts, self.size = counts.tolist(), int(counts.sum())
        of_rows = torch.from_numpy(np.tile(np.repeat(np.arange(len(counts)), counts), heads))
        weights = torch.from_numpy(shares / counts / (shares / counts).min()).float()[of_rows]
        one_hot = (torch.arange(len(counts))[:, None] == of_rows).float()
        self.classes = Classes(send(one_hot, self.rows.device), send(weights, self.rows.device))

    def draw(self, count: int, *stream: int) -> Iterator[Batch]:
        return map(self.assemble, self.select(count, *stream))

    def select(self, count: int, *stream: int) -> Iterator[Sequence[Tensor]]:
        """For each batch, on the device: row indices (or rows, if only the host has them), and any transforms."""
        random = np.random.default_rng([self.seed, len(stream), *stream])
        orders = [
            self._order(random, pool, count * size).reshape(count, size)
            for pool, size in zip(self.pools, self.counts, strict=True)
        ]
        for start in range(0, count, _BLOCK):
            block = np.hstack([order[start : start + _BLOCK] for order in orders])
            indices = send(torch.from_numpy(block), self.rows.tensor.device)
            parts: list[Iterable[Tensor]] = [indices if self.rows.on_device else self.rows.prefetched(indices)]
            if self.augment:
                drawn = draw_transforms(random, block.size, *self.rows.tensor.shape[2:])
                parts.append(send(torch.from_numpy(drawn), self.rows.device).split(self.size))
            yield from zip(*parts, strict=True)

    def assemble(self, selection: Sequence[Tensor]) -> Batch:
        rows = self.rows.tensor.index_select(0, selection[0]) if self.rows.on_device else selection[0]
        return Batch(transform(rows, selection[1]) if self.augment else rows, self.classes)

    def _order(self, random: np.random.Generator, pool: np.ndarray, length: int) -> np.ndarray:
        """So many of one class's rows. Without weights, no row comes again before all have come."""
        if self.weights is not None:
            return pool[draw_by_weight(self.weights[pool], length, random)]
        return np.concatenate([random.permutation(pool) for _ in range(math.ceil(length / len(pool)))])[:length]
