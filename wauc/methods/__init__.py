"""The registry of training methods. Your own subclasses `LossMethod`, or `GradientMethod` for a whole step."""

import importlib
import inspect

from ..errors import InputError, suggest
from ..importing import import_named, is_import_path
from .base import Method
from .gradient import GradientMethod
from .loss import LossMethod

__all__ = ["METHOD_NAMES", "GradientMethod", "LossMethod", "get_method"]

# Each method's module and class. A module is imported on first use, so that numba and LightGBM load only if needed.
_REGISTRY = {
    "ce": "pointwise.CrossEntropy",
    "bce": "pointwise.ClassBalanced",
    "exauc": "pairwise.ExponentialAUC",
    "sqauc": "pairwise.SquareAUC",
    "nwauc": "thresholded.NaiveWAUC",
    "pauc-poly": "pairwise.PolynomialPartialAUC",
    "pauc-exp": "pairwise.ExponentialPartialAUC",
    "pauci": "pauci.InstancewisePartialAUC",
    "pauci-loss": "pauci.InstancewisePartialAUCLoss",
    "cs-hinge": "pointwise.CostSensitiveHinge",
    "adacos": "pointwise.AdaCOS",
    "ecl": "thresholded.ExpectedCost",
    "wauc-gau": "bilevel.GaussianWAUC",
    "wauc-log": "bilevel.LogisticWAUC",
    "tailored": "tailored.Tailored",
    "pdsg": "streaming.PDSG",
    "pdsg-l1": "streaming.PDSGL1",
    "fsauc": "streaming.FSAUC",
    "opauc": "streaming.OPAUC",
    "pga": "proximal.PGA",
    "ppd-sg": "proximal.PPDSG",
    "ppd-adagrad": "proximal.PPDAdaGrad",
    "aucm": "aucm.AUCMargin",
    "gbdt": "boosting.BoostedTrees",
    "gbdt-tailored": "boosting.TailoredTrees",
    "catboost": "categorical_boosting.CatBoost",
    "forest": "forest.Forest",
    "logistic": "logistic.Logistic",
    "scorecard": "scorecard.Scorecard",
}
METHOD_NAMES = tuple(_REGISTRY)


def get_method(name: str) -> type[Method]:
    """The class that trains a method.

    Args:
        name: One of `METHOD_NAMES`, or `package.module:Class` for a method of your own or a scikit-learn classifier.

    Returns:
        A subclass of `Method`. Its `space` holds the hyperparameters that are searched.

    Example:
        >>> get_method("tailored").space["floor"].default
        0.15
    """
    if name in _REGISTRY:
        module_name, class_name = _REGISTRY[name].split(".")
        return getattr(importlib.import_module(f".{module_name}", __name__), class_name)
    if not is_import_path(name):
        raise InputError(f"unknown method {name!r}. {suggest(name, METHOD_NAMES)}")

    imported = import_named(name)
    if inspect.isclass(imported):
        if hasattr(imported, "fit") and hasattr(imported, "get_params"):
            from .classifier import as_method

            return as_method(imported)
        if issubclass(imported, Method) and not inspect.isabstract(imported):
            return imported
    raise InputError(
        f"{name} must be a subclass of wauc.methods.LossMethod that defines loss(), one of GradientMethod that "
        "defines training_step(), or a scikit-learn classifier"
    )
