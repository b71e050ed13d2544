"""Logistic regression on splines of each column, by scikit-learn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..common.deferred import deferred, torch
from ..models.rows import Rows
from ..models.tabular import flat
from ..space import Settings
from .base import Method, Task

if TYPE_CHECKING:
    from sklearn import linear_model
    from torch import Tensor
else:
    linear_model = deferred("sklearn.linear_model")


# scikit-learn's C is the inverse of the l2 penalty. It rises from just above the first of these to the second.
_LEAST_C = 0.001
_GREATEST_C = 10.0
# scikit-learn's default, for the gradient of the mean loss.
_TOLERANCE = 1e-4


class Logistic(Method):
    """Logistic regression along a path of penalties.

    Each epoch weakens the penalty and starts from the last solution, so choosing the epoch tunes the penalty.
    """

    fixed_model = "logistic"
    fixed_style = "splines"
    fixed_epochs = 8
    multiclass = "together"
    weighs_rows_by = "loss"
    libraries = ("scikit-learn",)
    large_table_defaults = {"tolerance": 10 * _TOLERANCE}

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        tolerance = self.settings.get("tolerance", _TOLERANCE) * task.capped_weight_share
        self.model = linear_model.LogisticRegression(max_iter=1000, warm_start=True, tol=tolerance)

    def run_epoch(self, epoch: int) -> None:
        path = np.geomspace(_LEAST_C, _GREATEST_C, self.task.options.epochs + 1)
        self.model.set_params(C=path[epoch + 1])
        self.model.fit(flat(self.task.rows), self.task.labels, sample_weight=self.task.weights)

    def logits(self, rows: Rows) -> np.ndarray:
        return self.model.decision_function(flat(rows.tensor.cpu().numpy())).astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        # (features,), or with more than two classes (features, classes).
        slopes = self.model.coef_[0] if self.task.classes == 2 else self.model.coef_.T.copy()
        return {"slopes": torch.tensor(slopes).double(), "offset": torch.tensor(self.model.intercept_).double()}
