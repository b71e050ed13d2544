"""The one-pass linear learners as methods. Their "epochs" are equal parts of a single pass."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ..common.deferred import deferred, torch
from ..models.rows import Rows
from ..options import TrainOptions
from ..space import FROM_ZERO, Range, Settings
from ..training.shuffling import shuffled_positions
from .base import Method, Task

if TYPE_CHECKING:
    from torch import Tensor

    from ..models import network
    from ..online import learners
else:
    network = deferred("wauc.models.network")
    learners = deferred("wauc.online.learners")


# How many numbers are read from the rows at a time, so that memory does not grow with the rows.
_VALUES_A_CHUNK = 1 << 21
# Of the ball that the weights stay in.
_RADIUS = Range(100.0, 0.1, 1e5, log=True)


class OnePassMethod(Method):
    """Feeds the training rows, centred and in a shuffled order, to a learner of `wauc.online`."""

    fixed_model = "linear"
    libraries = ("numba",)
    # The norm in which rows are scaled to at most 1.
    norm: ClassVar[float] = 2

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        self._normalise = network.Network(task.model).inputs
        # Centring and scaling are preprocessing: they read no label, and the learner still sees each row once.
        # Uncentred rows, such as pixels, spend most of their unit norm on an offset that ranks nothing.
        self.centre = self._mean_row()
        self.learner = self.new_learner(self._largest_norm() or 1.0)

    @abstractmethod
    def new_learner(self, data_bound: float) -> learners.OnePassLearner:
        """The learner, with this trial's settings, for rows whose norm is at most `data_bound`."""

    @classmethod
    def steps_per_epoch(cls, rows: int, options: TrainOptions) -> float:
        return rows / options.epochs

    def run_epoch(self, epoch: int) -> None:
        count = len(self.task.rows)
        start = math.ceil(count * epoch / self.task.options.epochs)
        stop = math.ceil(count * (epoch + 1) / self.task.options.epochs)
        for places_in_stream in self._chunks(start, stop):
            indices = shuffled_positions(places_in_stream, count, self.task.seed)
            self.learner.partial_fit(self._features(indices) - self.centre, self.task.labels[indices])

    def logits(self, rows: Rows) -> np.ndarray:
        return rows.logits(network.restore_network(self.task.model, self.weights(0)).to(self.task.device))

    def weights(self, member: int) -> dict[str, Tensor]:
        # A learner that has diverged gives NaN, which the trainer notices.
        with np.errstate(all="ignore"):
            slopes = self.learner.coef_
            offset = self.learner.intercept_ - slopes @ self.centre
        return {"body.weights": torch.from_numpy(np.append(slopes, offset)).float().unsqueeze(0)}

    def _mean_row(self) -> np.ndarray:
        count = len(self.task.rows)
        total = sum(self._features(indices).sum(0, dtype=np.float64) for indices in self._chunks(0, count))
        return np.asarray(total / count, dtype=np.float32)

    def _largest_norm(self) -> float:
        """The greatest norm of a centred row."""
        largest_by_chunk = []
        for indices in self._chunks(0, len(self.task.rows)):
            norms = np.linalg.norm(self._features(indices) - self.centre, self.norm, axis=1)
            largest_by_chunk.append(float(norms.max()))
        return max(largest_by_chunk)

    def _chunks(self, start: int, stop: int) -> Iterator[np.ndarray]:
        """The numbers from `start` up to `stop`, as many at a time as there are rows in a chunk."""
        rows_a_chunk = max(_VALUES_A_CHUNK // self.task.rows[0].size, 1)
        for first in range(start, stop, rows_a_chunk):
            yield np.arange(first, min(first + rows_a_chunk, stop))

    def _features(self, indices: np.ndarray) -> np.ndarray:
        """Some training rows as the linear model sees them, as (rows, features)."""
        return self._normalise(torch.from_numpy(self.task.rows[indices])).flatten(1).numpy()


class PDSG(OnePassMethod):
    """`wauc.online.PDSG`, with its weights in an l2 ball."""

    space = {"rate": Range(3.0, 0.1, 100, log=True), "radius": _RADIUS}

    def new_learner(self, data_bound: float) -> learners.OnePassLearner:
        return learners.PDSG(**self.settings, data_bound=data_bound)


class PDSGL1(OnePassMethod):
    """`wauc.online.PDSG`, with its weights in an l1 ball."""

    norm = np.inf
    # Rows scaled by their largest entry are longer, so the same rate would overshoot.
    space = {"rate": Range(0.3, 0.01, 100, log=True), "radius": _RADIUS}

    def new_learner(self, data_bound: float) -> learners.OnePassLearner:
        return learners.PDSG(**self.settings, l1=True, data_bound=data_bound)


class FSAUC(OnePassMethod):
    """`wauc.online.FSAUC`, with its stages laid out for the training rows."""

    space = {"rate": Range(0.25, 2**-10, 2**10, log=True), "radius": _RADIUS}

    def new_learner(self, data_bound: float) -> learners.OnePassLearner:
        return learners.FSAUC(len(self.task.rows), **self.settings, data_bound=data_bound)


class OPAUC(OnePassMethod):
    """`wauc.online.OPAUC`, which keeps a covariance matrix for each class."""

    space = {
        "rate": Range(2**-4, 2**-12, 2**10, log=True),
        "decay": Range(2**-10, 2**-10, 2**2, log=True, legal=FROM_ZERO),
    }

    def new_learner(self, data_bound: float) -> learners.OnePassLearner:
        return learners.OPAUC(**self.settings, data_bound=data_bound)
