"""The state and stages of the one-pass learners. steps.py has their updates, and says what a "point" is."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from . import steps
from .steps import ALPHA, POSITIVES_SEEN, ROWS_IN_STAGE, ROWS_SEEN, A, B

# A point holds a, b and alpha after its weights.
_SCALARS_IN_A_POINT = 3
_COUNTS_IN_A_TALLY = 3


class _Solution(NamedTuple):
    """A learner's current model, for rows that are divided by the data bound."""

    weights: np.ndarray
    # The score halfway between the two classes' mean scores.
    midpoint: float


class OnePassLearner(ABC):
    """A linear scorer that maximises AUC, and sees each row once, in the order given.

    How the stream is cut into calls makes no difference. The rows should be centred, and in random order.

    Args:
        rate: The size of the steps.
        data_bound: The largest row norm that you expect. Rows are divided by it.
    """

    def __init__(self, rate: float, data_bound: float) -> None:
        _require_positive(rate=rate, data_bound=data_bound)
        self._rate = float(rate)
        self._scale = 1 / data_bound
        # Known from the first call of `partial_fit`.
        self._features: int | None = None

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns from the next rows of the stream. A call that is refused changes nothing.

        Args:
            X: The rows, as (rows, features), with no missing values. Every call must have the same features.
            y: 1 for each positive row, and 0 for each negative one.

        Returns:
            This learner.
        """
        rows = self._checked_rows(X)
        labels = np.asarray(y)
        if labels.shape != (len(rows),) or not ((labels == 0) | (labels == 1)).all():
            raise InputError(f"y must hold a 0 or a 1 for each of the {len(rows)} rows")
        if not _is_finite(rows):
            raise InputError("X holds NaN or infinity; impute those first")
        if self._features is None:
            self._features = rows.shape[1]
            self._allocate(rows.shape[1])
        self._learn(rows, labels.astype(np.int8))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores rows with the model as it stands.

        Args:
            X: The rows, as (rows, features).

        Returns:
            A score for each row, higher for a likely positive. The scores rank the rows, and are no probabilities.
        """
        return self._checked_rows(X) @ self.coef_ + self.intercept_

    @property
    def coef_(self) -> np.ndarray:
        """The weight of each feature, for rows as you give them."""
        return self._checked_solution().weights * self._scale

    @property
    def intercept_(self) -> float:
        """The offset that puts zero halfway between the two classes' mean scores. It has no effect on AUC."""
        return -self._checked_solution().midpoint

    def _checked_solution(self) -> _Solution:
        if self._features is None:
            raise InputError("call partial_fit first")
        return self._solution()

    def _checked_rows(self, X: ArrayLike) -> np.ndarray:
        """The rows in one of the two layouts that the steps are compiled for: contiguous float32 or float64."""
        rows = np.asarray(X)
        is_table = rows.ndim == 2 and rows.size > 0
        if not is_table or self._features not in (None, rows.shape[1]):
            raise InputError(f"X must have shape (rows, {self._features or 'features'}), got {rows.shape}")
        return np.ascontiguousarray(rows, dtype=np.float32 if rows.dtype == np.float32 else np.float64)

    @abstractmethod
    def _allocate(self, features: int) -> None:
        """Makes the state, before the first rows."""

    @abstractmethod
    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        """Updates the state from checked rows."""

    @abstractmethod
    def _solution(self) -> _Solution:
        """The model that the state stands for."""


class PDSG(OnePassLearner):
    """One-pass AUC maximisation by primal-dual stochastic gradients (Ying, Wen and Lyu 2016).

    The model is the average of all iterates. Memory, and time per row, grow only with the features. The rows should
    be centred, and in random order.

    Args:
        rate: The size of the first step. The t-th is rate / sqrt(t).
        radius: The largest norm of the weights, on rows that are divided by `data_bound`.
        l1: Whether that norm is l1, and not l2.
        data_bound: The largest row norm that you expect or, with `l1`, the largest absolute entry.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(2000, 5))
        >>> y = X[:, 0] > 1
        >>> learner = PDSG(data_bound=5.0)
        >>> for start in range(0, len(X), 500):
        ...     learner = learner.partial_fit(X[start : start + 500], y[start : start + 500])
        >>> int(learner.coef_.argmax())
        0
    """

    def __init__(self, rate: float = 3.0, radius: float = 100.0, *, l1: bool = False, data_bound: float = 1.0) -> None:
        super().__init__(rate, data_bound)
        _require_positive(radius=radius)
        self._radius = float(radius)
        self._l1 = l1

    def _allocate(self, features: int) -> None:
        self._point = np.zeros(features + _SCALARS_IN_A_POINT)
        self._point_sum = np.zeros_like(self._point)
        self._tally = np.zeros(_COUNTS_IN_A_TALLY)

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        steps.pdsg(
            rows, labels, self._point, self._point_sum, self._tally, self._rate, self._radius, self._scale, self._l1
        )

    def _solution(self) -> _Solution:
        return _solution_at(self._point_sum / self._tally[ROWS_SEEN])


class FSAUC(OnePassLearner):
    """Fast stochastic AUC maximisation (Liu et al. 2018): PDSG's steps, in stages that halve the rate and the ball.

    Each stage starts from the average of the one before, and stays within a ball around it. The model is the average
    of the current stage. The rows should be centred, and in random order.

    Args:
        total_rows: The length of the stream, for which the stages are laid out. Further rows extend the last stage.
        rate: The size of the first stage's steps.
        radius: The largest l1 norm of the weights, on rows that are divided by `data_bound`.
        data_bound: The largest row norm that you expect.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(2000, 5))
        >>> y = X[:, 0] > 1
        >>> scores = FSAUC(total_rows=len(X), data_bound=5.0).partial_fit(X, y).decision_function(X)
        >>> bool(scores[y].mean() > 0 > scores[~y].mean())
        True
    """

    def __init__(self, total_rows: int, rate: float = 0.25, radius: float = 100.0, *, data_bound: float = 1.0) -> None:
        super().__init__(rate, data_bound)
        _require_positive(total_rows=total_rows, radius=radius)
        self._radius = float(radius)
        self._stage_count = _fsauc_stage_count(total_rows)
        self._rows_a_stage = total_rows // self._stage_count
        # Counted from 0.
        self._stage = 0

    def _allocate(self, features: int) -> None:
        self._point = np.zeros(features + _SCALARS_IN_A_POINT)
        # Over the current stage.
        self._point_sum = np.zeros_like(self._point)
        self._centre = np.zeros_like(self._point)
        self._tally = np.zeros(_COUNTS_IN_A_TALLY)
        self._class_sums = np.zeros((2, features))

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        while len(rows):
            if self._rows_left_in_stage() == 0:
                self._start_next_stage()
            count = int(min(len(rows), self._rows_left_in_stage()))
            self._learn_within_stage(rows[:count], labels[:count])
            rows = rows[count:]
            labels = labels[count:]

    def _rows_left_in_stage(self) -> float:
        """How many more rows the current stage takes. The last stage never ends."""
        if self._stage == self._stage_count - 1:
            return math.inf
        return self._rows_a_stage - self._tally[ROWS_IN_STAGE]

    def _learn_within_stage(self, rows: np.ndarray, labels: np.ndarray) -> None:
        rate = self._rate / 2**self._stage
        primal_radius = 2 * math.sqrt(3) * self._radius / 2**self._stage
        dual_radius = 2 * math.sqrt(2) * primal_radius
        steps.fsauc_stage(
            rows,
            labels,
            self._point,
            self._point_sum,
            self._tally,
            self._centre,
            self._class_sums,
            rate,
            self._radius,
            self._scale,
            primal_radius,
            dual_radius,
        )

    def _start_next_stage(self) -> None:
        """Centres the next stage on this one's average, with the alpha that is best for those weights."""
        positives = self._tally[POSITIVES_SEEN]
        negatives = self._tally[ROWS_SEEN] - positives
        negative_mean, positive_mean = self._class_sums / np.maximum([[negatives], [positives]], 1)
        self._centre = self._point_sum / self._tally[ROWS_IN_STAGE]
        self._centre[ALPHA] = self._centre[:A] @ (negative_mean - positive_mean)
        self._point = self._centre.copy()
        self._point_sum[:] = 0
        self._tally[ROWS_IN_STAGE] = 0
        self._stage += 1

    def _solution(self) -> _Solution:
        return _solution_at(self._point_sum / self._tally[ROWS_IN_STAGE])


class OPAUC(OnePassLearner):
    """One-pass AUC optimisation (Gao et al. 2013): each row's square loss against all earlier rows of the other class.

    It keeps a covariance matrix for each class, so memory, and time per row, grow with the features squared.

    Args:
        rate: The size of every step.
        decay: The weight of an l2 penalty on the weights.
        data_bound: The largest row norm that you expect.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(2000, 5))
        >>> int(OPAUC(data_bound=5.0).partial_fit(X, X[:, 0] > 1).coef_.argmax())
        0
    """

    def __init__(self, rate: float = 2**-4, decay: float = 2**-10, *, data_bound: float = 1.0) -> None:
        super().__init__(rate, data_bound)
        if not decay >= 0:
            raise InputError(f"decay must not be negative, got {decay}")
        self._decay = float(decay)

    def _allocate(self, features: int) -> None:
        self._weights = np.zeros(features)
        # For the negatives, and for the positives.
        self._counts = np.zeros(2)
        self._means = np.zeros((2, features))
        self._scatters = np.zeros((2, features, features))

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        steps.opauc(
            rows, labels, self._weights, self._counts, self._means, self._scatters, self._rate, self._decay, self._scale
        )

    def _solution(self) -> _Solution:
        return _Solution(self._weights, midpoint=float(self._means.mean(axis=0) @ self._weights))


def _solution_at(point: np.ndarray) -> _Solution:
    return _Solution(weights=point[:A], midpoint=float(point[A] + point[B]) / 2)


def _fsauc_stage_count(total_rows: int) -> int:
    """The paper's m = floor(log2(2n / log2(n)) / 2) - 1 for n rows, and at least 1."""
    log_rows = math.log2(max(total_rows, 2))
    return max(math.floor(math.log2(2 * total_rows / log_rows) / 2) - 1, 1)


def _is_finite(rows: np.ndarray) -> bool:
    # A finite sum shows that every term is finite, with no array of flags. An infinite one may only have overflowed.
    if np.isfinite(np.einsum("ij->", rows)):
        return True
    return bool(np.isfinite(rows).all())


def _require_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be a finite number above 0, got {value}")
