"""A user's scikit-learn classifier as a method."""

import pickle
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.utils.validation import has_fit_parameter
from torch import Tensor

from ..errors import InputError
from ..models.tabular import as_array, estimator_logits, flat
from ..space import Argument, Settings
from ..training.batches import Rows
from .base import Method


class Classifier(Method):
    """Its settings are the class's arguments. None keeps an argument's default."""

    estimator_class: ClassVar[Any]
    own_model = "estimator"
    libraries = ("scikit-learn",)
    own_epochs = 1
    # Not every classifier takes blanks or codes.
    own_style = "one-hot"
    many_classes = "together"

    @classmethod
    def active(cls, settings: Settings) -> Settings:
        return {name: value for name, value in settings.items() if value is not None}

    def run_epoch(self, epoch: int) -> None:
        if epoch == 0:
            seeded = {"random_state": self.task.seed} if "random_state" in self.space else {}
            self.estimator = self.estimator_class(**seeded | self.active(self.settings))
            weighted = {} if self.task.weights is None else {"sample_weight": self.task.weights.copy()}
            self.estimator.fit(flat(self.task.rows), np.array(self.task.labels), **weighted)

    def logits(self, rows: Rows) -> np.ndarray:
        return estimator_logits(self.estimator, rows.tensor.cpu().numpy()).astype(np.float32)[None]

    def weights(self, member: int) -> dict[str, Tensor]:
        return {"pickle": torch.from_numpy(as_array(pickle.dumps(self.estimator)))}


def as_method(estimator_class: Any) -> type[Method]:
    name = estimator_class.__name__
    if not (hasattr(estimator_class, "predict_proba") or hasattr(estimator_class, "decision_function")):
        raise InputError(f"{name} gives no scores: a classifier needs predict_proba or decision_function")
    try:
        space = dict.fromkeys(estimator_class().get_params(deep=False), Argument(None, (None,)))
    except TypeError as error:
        raise InputError(
            f"{name} cannot be made without arguments ({error}). Name a subclass that supplies them"
        ) from None
    attributes = {"estimator_class": estimator_class, "space": space, "__module__": __name__}
    if has_fit_parameter(estimator_class, "sample_weight"):
        attributes["weighs_rows_by"] = "loss"
    return type(name, (Classifier,), attributes)
