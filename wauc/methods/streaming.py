"""The one-pass linear learners as methods. Their "epochs" are equal parts of a single pass."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from ..models.network import Network, restore_network
from ..online import learners
from ..options import TrainOptions
from ..space import FROM_ZERO, Range, Settings
from ..training.batches import Rows
from .base import Method, Task

_CHUNK_VALUES = 1 << 21
_RADIUS = Range(100.0, 0.1, 1e5, log=True)


class OnePassMethod(Method):
    own_model = "linear"
    libraries = ("numba",)
    # The norm in which rows are scaled to at most 1.
    norm: ClassVar[float] = 2

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        self.inputs = Network(task.model).inputs
        self.chunk_rows = max(_CHUNK_VALUES // task.rows[0].size, 1)
        # Centring and scaling are preprocessing: they read no label, and the learner still sees each row once.
        # Uncentred rows, such as pixels, spend most of their unit norm on an offset that ranks nothing.
        self.centre = np.zeros(1, dtype=np.float32)
        total = sum(rows.sum(0, dtype=np.float64) for rows, _ in self._chunks(0, len(task.rows)))
        self.centre = np.asarray(total / len(task.rows), dtype=np.float32)
        bound = max(float(np.linalg.norm(rows, self.norm, axis=1).max()) for rows, _ in self._chunks(0, len(task.rows)))
        self.learner = self.new_learner(bound or 1.0)

    @abstractmethod
    def new_learner(self, data_bound: float) -> learners.OnePassLearner: ...

    @classmethod
    def steps_per_epoch(cls, rows: int, options: TrainOptions) -> float:
        return rows / options.epochs

    def run_epoch(self, epoch: int) -> None:
        start, stop = (-(-len(self.task.rows) * part // self.task.options.epochs) for part in (epoch, epoch + 1))
        for rows, labels in self._chunks(start, stop, shuffled=True):
            self.learner.partial_fit(rows, labels)

    def logits(self, rows: Rows) -> np.ndarray:
        return rows.logits(restore_network(self.task.model, self.weights(0)).to(self.task.device))

    def weights(self, member: int) -> dict[str, Tensor]:
        with np.errstate(all="ignore"):
            slopes = self.learner.coef_
            weights = np.append(slopes, self.learner.intercept_ - slopes @ self.centre)
        return {"body.weights": torch.from_numpy(weights).float().unsqueeze(0)}

    def _chunks(self, start: int, stop: int, shuffled: bool = False) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for first in range(start, stop, self.chunk_rows):
            indices = np.arange(first, min(first + self.chunk_rows, stop))
            if shuffled:
                indices = shuffled_positions(indices, len(self.task.rows), self.task.seed)
            rows = self.inputs(torch.from_numpy(self.task.rows[indices])).flatten(1).numpy()
            yield rows - self.centre, self.task.labels[indices]


def shuffled_positions(indices: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Entries of a seeded permutation of range(count) that is never stored: a Feistel cipher with cycle walking."""
    half = np.uint64(max((count - 1).bit_length() + 1, 2) // 2)
    mask = (np.uint64(1) << half) - np.uint64(1)
    keys = np.random.default_rng(seed).integers(2**63, size=6, dtype=np.uint64)
    positions, outside = indices.astype(np.uint64), np.arange(len(indices))
    while len(outside):
        left, right = positions[outside] >> half, positions[outside] & mask
        for key in keys:
            mixed = (right + key) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            left, right = right, left ^ ((mixed >> np.uint64(32)) & mask)
        positions[outside] = (left << half) | right
        outside = outside[positions[outside] >= count]
    return positions.astype(np.int64)


class PDSG(OnePassMethod):
    space = {"rate": Range(3.0, 0.1, 100, log=True), "radius": _RADIUS}

    def new_learner(self, data_bound: float) -> learners.OnePassLearner:
        return learners.PDSG(**self.settings, l1=self.norm == np.inf, data_bound=data_bound)


class PDSGL1(PDSG):
    norm = np.inf
    # Rows scaled by their largest entry are longer, so the same rate would overshoot.
    space = {"rate": Range(0.3, 0.01, 100, log=True), "radius": _RADIUS}


class FSAUC(OnePassMethod):
    space = {"rate": Range(0.25, 2**-10, 2**10, log=True), "radius": _RADIUS}

    def new_learner(self, data_bound: float) -> learners.OnePassLearner:
        return learners.FSAUC(len(self.task.rows), **self.settings, data_bound=data_bound)


class OPAUC(OnePassMethod):
    space = {
        "rate": Range(2**-4, 2**-12, 2**10, log=True),
        "decay": Range(2**-10, 2**-10, 2**2, log=True, legal=FROM_ZERO),
    }

    def new_learner(self, data_bound: float) -> learners.OnePassLearner:
        return learners.OPAUC(**self.settings, data_bound=data_bound)
