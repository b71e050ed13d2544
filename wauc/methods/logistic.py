"""Logistic regression on splines of each column, by scikit-learn."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from ..models.tabular import flat
from ..space import Settings
from ..training.batches import Rows
from .base import Method, Task

# scikit-learn's C, the inverse of the l2 penalty, runs between these.
_PATH = 0.001, 10.0
# scikit-learn's default, for the gradient of the mean loss.
_TOLERANCE = 1e-4


class Logistic(Method):
    """Each epoch weakens the penalty and starts from the last solution, so choosing the epoch tunes the penalty."""

    own_model = "logistic"
    libraries = ("scikit-learn",)
    own_epochs = 8
    own_style = "splines"
    many_classes = "together"
    weighs_rows_by = "loss"

    def __init__(self, task: Task, settings: Sequence[Settings]) -> None:
        super().__init__(task, settings)
        self.model = LogisticRegression(max_iter=1000, warm_start=True, tol=_TOLERANCE * task.ordinary_share)

    def run_epoch(self, epoch: int) -> None:
        self.model.set_params(C=np.geomspace(*_PATH, self.task.options.epochs + 1)[epoch + 1])
        self.model.fit(flat(self.task.rows), self.task.labels, sample_weight=self.task.weights)

    def logits(self, rows: Rows) -> np.ndarray:
        return self.model.decision_function(flat(rows.tensor.cpu().numpy())).astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        slopes = self.model.coef_[0] if self.task.classes == 2 else self.model.coef_.T.copy()
        return {"slopes": torch.tensor(slopes).double(), "offset": torch.tensor(self.model.intercept_).double()}
