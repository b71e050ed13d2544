"""An additive scorecard: points for each band of each column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from ..common.deferred import deferred, torch
from ..models.rows import Rows
from ..models.tabular import flat
from ..space import Settings
from .base import Method, Task

if TYPE_CHECKING:
    from scipy import optimize
    from torch import Tensor
else:
    optimize = deferred("scipy.optimize")


# The penalty on the squared step between neighbouring bands, in the first epoch and in the last.
_FIRST_PENALTY = 300.0
_LAST_PENALTY = 0.3
_UNBOUNDED = (None, None)
# The least and the greatest step, by the direction of its column.
_STEP_BOUNDS = {1: (0, None), 0: _UNBOUNDED, -1: (None, 0)}


class Scorecard(Method):
    """Logistic regression on whether a number is above each edge, and whether it is each special code.

    A monotone column's steps all have its sign, apart from those of its codes.
    Each epoch weakens the penalty and starts from the last solution, so choosing the epoch tunes the penalty.
    """

    fixed_model = "logistic"
    fixed_style = "bands"
    fixed_epochs = 7
    weighs_rows_by = "loss"
    keeps_monotone = True
    revision = 3
    libraries = ("scipy",)

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        # Centred features make the problem far better conditioned.
        self.feature_means = flat(task.rows).mean(axis=0, dtype=float)
        # Each feature's step, and last the logit of a row at `feature_means`.
        self.coefficients = np.append(np.zeros(len(self.feature_means)), logit(task.positive_share))

    def run_epoch(self, epoch: int) -> None:
        penalty = np.geomspace(_FIRST_PENALTY, _LAST_PENALTY, self.task.options.epochs)[epoch]
        bounds = None
        if self.task.directions:
            bounds = [*(_STEP_BOUNDS[direction] for direction in self.task.directions), _UNBOUNDED]
        result = optimize.minimize(
            self._loss_and_gradient,
            self.coefficients,
            args=(flat(self.task.rows), penalty),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"ftol": 1e-8},
        )
        self.coefficients = result.x

    def logits(self, rows: Rows) -> np.ndarray:
        return self._logits(flat(rows.tensor.cpu().numpy()), self.coefficients).astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        steps, offset = self._steps_and_offset(self.coefficients)
        return {"slopes": torch.tensor(steps), "offset": torch.tensor([offset])}

    def _loss_and_gradient(
        self, coefficients: np.ndarray, rows: np.ndarray, penalty: float
    ) -> tuple[float, np.ndarray]:
        """The penalised log-loss per row, and its gradient in the coefficients."""
        labels = self.task.labels
        weights = 1.0 if self.task.weights is None else self.task.weights
        steps = coefficients[:-1]
        logits = self._logits(rows, coefficients)
        log_loss = (weights * np.logaddexp(0, logits)).sum() - (weights * logits) @ labels
        loss = log_loss + penalty * steps @ steps / 2

        errors = weights * (expit(logits) - labels)
        step_gradient = errors.astype(np.float32) @ rows - self.feature_means * errors.sum() + penalty * steps
        gradient = np.append(step_gradient, errors.sum())
        return loss / len(rows), gradient / len(rows)

    def _steps_and_offset(self, coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        """The same model for features that are not centred."""
        steps = coefficients[:-1]
        logit_at_means = coefficients[-1]
        return steps, logit_at_means - self.feature_means @ steps

    def _logits(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        steps, offset = self._steps_and_offset(coefficients)
        # In float32, as a product with float64 would copy all the rows.
        return (rows @ steps.astype(np.float32)).astype(float) + offset
