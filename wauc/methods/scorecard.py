"""An additive scorecard: points for each band of each column."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, logit
from torch import Tensor

from ..models.tabular import flat
from ..space import Settings
from ..training.batches import Rows
from .base import Method, Task

# The penalty on the squared step between neighbouring bands runs between these.
_PATH = 300.0, 0.3
_BOUNDS = {1: (0, None), 0: (None, None), -1: (None, 0)}


class Scorecard(Method):
    """Logistic regression on whether a number is above each edge. A monotone column's steps all have its sign.

    Each epoch weakens the penalty and starts from the last solution, so choosing the epoch tunes the penalty.
    """

    revision = 2
    own_model = "logistic"
    libraries = ("scipy",)
    own_epochs = 7
    own_style = "bands"
    keeps_monotone = True
    weighs_rows_by = "loss"

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        # Centred features make the problem far better conditioned.
        self.centres = flat(task.rows).mean(axis=0, dtype=float)
        self.point = np.append(np.zeros(len(self.centres)), logit(task.positive_share))

    def run_epoch(self, epoch: int) -> None:
        rows, labels = flat(self.task.rows), self.task.labels
        weights = 1.0 if self.task.weights is None else self.task.weights
        penalty = np.geomspace(*_PATH, self.task.options.epochs)[epoch]

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            logits, steps = self._logits(rows, point), point[:-1]
            errors = weights * (expit(logits) - labels)
            value = (
                (weights * np.logaddexp(0, logits)).sum() - (weights * logits) @ labels + penalty * steps @ steps / 2
            )
            slopes = errors.astype(np.float32) @ rows - self.centres * errors.sum() + penalty * steps
            return value / len(rows), np.append(slopes, errors.sum()) / len(rows)

        bounds = [_BOUNDS[sign] for sign in (*self.task.directions, 0)] if self.task.directions else None
        self.point = minimize(loss, self.point, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8}).x

    def logits(self, rows: Rows) -> np.ndarray:
        return self._logits(flat(rows.tensor.cpu().numpy()), self.point).astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        offset = self.point[-1] - self.centres @ self.point[:-1]
        return {"slopes": torch.tensor(self.point[:-1]), "offset": torch.tensor([offset])}

    def _logits(self, rows: np.ndarray, point: np.ndarray) -> np.ndarray:
        return (rows @ point[:-1].astype(np.float32)).astype(float) + (point[-1] - self.centres @ point[:-1])
