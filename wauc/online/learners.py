"""The state and stages of the one-pass methods."""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from . import steps


class OnePassLearner(ABC):
    """Sees each row once, in the order given. How the stream is cut into calls makes no difference.

    Rows are divided by `data_bound`, which should be the largest row norm.
    """

    def __init__(self, rate: float, data_bound: float) -> None:
        _require_positive(rate=rate, data_bound=data_bound)
        self._rate, self._scale = float(rate), 1 / data_bound
        self._features = 0

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Labels are 0 and 1. A refused call changes nothing."""
        rows, labels = self._checked(X), np.asarray(y)
        if labels.shape != rows.shape[:1] or not ((labels == 0) | (labels == 1)).all():
            raise InputError(f"y must hold a 0 or a 1 for each of the {len(rows)} rows")
        # A sum is finite only if every term is, and needs no array of flags.
        if not np.isfinite(np.einsum("ij->", rows)) and not np.isfinite(rows).all():
            raise InputError("X holds NaN or infinity; impute those first")
        if not self._features:
            self._features = rows.shape[1]
            self._allocate(self._features)
        self._learn(rows, labels.astype(np.int8))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return self._checked(X) @ self.coef_ + self.intercept_

    @property
    def coef_(self) -> np.ndarray:
        return self._model()[0] * self._scale

    @property
    def intercept_(self) -> float:
        """Puts zero between the two classes' mean scores. It has no effect on AUC."""
        return -self._model()[1]

    def _model(self) -> tuple[np.ndarray, float]:
        if not self._features:
            raise InputError("call partial_fit first")
        return self._solution()

    def _checked(self, X: ArrayLike) -> np.ndarray:
        rows = np.asarray(X)
        if rows.ndim != 2 or 0 in rows.shape or self._features not in (0, rows.shape[1]):
            raise InputError(f"X must have shape (rows, {self._features or 'features'}), got {rows.shape}")
        return np.ascontiguousarray(rows, dtype=np.float32 if rows.dtype == np.float32 else np.float64)

    @abstractmethod
    def _allocate(self, features: int) -> None: ...

    @abstractmethod
    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None: ...

    @abstractmethod
    def _solution(self) -> tuple[np.ndarray, float]:
        """The weights for scaled rows, and the score midway between the classes."""


class PDSG(OnePassLearner):
    """Primal-dual stochastic gradient (Ying, Wen and Lyu 2016). The model is the average iterate.

    With `l1` the weights stay in an l1 ball, and `data_bound` should be the largest absolute entry.
    """

    def __init__(self, rate: float = 3.0, radius: float = 100.0, *, l1: bool = False, data_bound: float = 1.0) -> None:
        super().__init__(rate, data_bound)
        _require_positive(radius=radius)
        self._radius, self._l1 = float(radius), l1

    def _allocate(self, features: int) -> None:
        self._point, self._total, self._tally = np.zeros(features + 3), np.zeros(features + 3), np.zeros(3)

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        steps.pdsg(rows, labels, self._point, self._total, self._tally, self._rate, self._radius, self._scale, self._l1)

    def _solution(self) -> tuple[np.ndarray, float]:
        return _split(self._total / self._tally[0])


class FSAUC(OnePassLearner):
    """Fast stochastic AUC maximisation (Liu et al. 2018): stages that halve the step and the search ball.

    The stages are laid out for `total_rows`; any rows beyond that extend the last one.
    The model is the average of the current stage.
    """

    def __init__(self, total_rows: int, rate: float = 0.25, radius: float = 100.0, *, data_bound: float = 1.0) -> None:
        super().__init__(rate, data_bound)
        _require_positive(total_rows=total_rows, radius=radius)
        self._radius = float(radius)
        self._stages = max(math.floor(math.log2(2 * total_rows / math.log2(max(total_rows, 2))) / 2) - 1, 1)
        self._stage_rows = total_rows // self._stages
        self._stage = 0

    def _allocate(self, features: int) -> None:
        self._point, self._total, self._centre = (np.zeros(features + 3) for _ in range(3))
        self._tally, self._class_sums = np.zeros(3), np.zeros((2, features))

    def _reaches(self) -> tuple[float, float]:
        primal = 2 * math.sqrt(3) * self._radius / 2**self._stage
        return primal, 2 * math.sqrt(2) * primal

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        while len(rows):
            if self._tally[2] == self._stage_rows and self._stage < self._stages - 1:
                self._next_stage()
            room = len(rows) if self._stage == self._stages - 1 else self._stage_rows - int(self._tally[2])
            state = self._point, self._total, self._tally, self._centre, self._class_sums
            rate = self._rate / 2**self._stage
            steps.fsauc_stage(rows[:room], labels[:room], *state, rate, self._radius, self._scale, *self._reaches())
            rows, labels = rows[room:], labels[room:]

    def _next_stage(self) -> None:
        seen, positives, in_stage = self._tally
        self._centre = self._total / in_stage
        means = self._class_sums / np.maximum([[seen - positives], [positives]], 1)
        self._centre[-1] = self._centre[:-3] @ (means[0] - means[1])
        self._point = self._centre.copy()
        self._total[:] = self._tally[2] = 0
        self._stage += 1

    def _solution(self) -> tuple[np.ndarray, float]:
        return _split(self._total / self._tally[2])


class OPAUC(OnePassLearner):
    """One-pass AUC optimisation (Gao et al. 2013). It keeps a covariance matrix for each class."""

    def __init__(self, rate: float = 2**-4, decay: float = 2**-10, *, data_bound: float = 1.0) -> None:
        super().__init__(rate, data_bound)
        if not decay >= 0:
            raise InputError(f"decay must not be negative, got {decay}")
        self._decay = float(decay)

    def _allocate(self, features: int) -> None:
        self._weights, self._counts = np.zeros(features), np.zeros(2)
        self._means, self._scatters = np.zeros((2, features)), np.zeros((2, features, features))

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        state = self._weights, self._counts, self._means, self._scatters
        steps.opauc(rows, labels, *state, self._rate, self._decay, self._scale)

    def _solution(self) -> tuple[np.ndarray, float]:
        return self._weights, float(self._means.mean(axis=0) @ self._weights)


def _split(point: np.ndarray) -> tuple[np.ndarray, float]:
    return point[:-3], float(point[-3] + point[-2]) / 2


def _require_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be a finite number above 0, got {value}")
