"""A user's scikit-learn classifier as a method."""

from __future__ import annotations

import pickle
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from ..errors import InputError
from ..models.rows import Rows
from ..models.tabular import estimator_logits, flat
from ..models.trees import as_tensor
from ..space import Argument, Settings
from .base import Method

if TYPE_CHECKING:
    from torch import Tensor


class Classifier(Method):
    """Fits `estimator_class`. The settings are that class's arguments, and None keeps an argument's default."""

    estimator_class: ClassVar[type[BaseEstimator]]
    fixed_model = "estimator"
    # Not every classifier takes missing values, or codes of categories.
    fixed_style = "one-hot"
    fixed_epochs = 1
    multiclass = "together"
    libraries = ("scikit-learn",)

    @classmethod
    def active_settings(cls, settings: Settings) -> Settings:
        return {name: value for name, value in settings.items() if value is not None}

    def run_epoch(self, epoch: int) -> None:
        if epoch > 0:
            return
        arguments = self.active_settings(self.settings)
        if "random_state" in self.space:
            arguments.setdefault("random_state", self.task.seed)
        self.estimator = self.estimator_class(**arguments)
        rows = flat(self.task.rows)
        labels = np.array(self.task.labels)
        if self.task.weights is None:
            self.estimator.fit(rows, labels)
        else:
            self.estimator.fit(rows, labels, sample_weight=self.task.weights.copy())

    def logits(self, rows: Rows) -> np.ndarray:
        return estimator_logits(self.estimator, rows.tensor.cpu().numpy()).astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        return {"pickle": as_tensor(pickle.dumps(self.estimator))}


def as_method(estimator_class: type[BaseEstimator]) -> type[Method]:
    """A subclass of `Classifier` that fits this class, and has its name."""
    name = estimator_class.__name__
    if not (hasattr(estimator_class, "predict_proba") or hasattr(estimator_class, "decision_function")):
        raise InputError(f"{name} gives no scores: a classifier needs predict_proba or decision_function")
    try:
        argument_names = estimator_class().get_params(deep=False)
    except TypeError as error:
        raise InputError(
            f"{name} cannot be made without arguments ({error}). Name a subclass that supplies them"
        ) from None
    attributes = {
        "estimator_class": estimator_class,
        "space": dict.fromkeys(argument_names, Argument(default=None, options=(None,))),
        "weighs_rows_by": "loss" if has_fit_parameter(estimator_class, "sample_weight") else "repeats",
        "__module__": __name__,
    }
    return type(name, (Classifier,), attributes)
