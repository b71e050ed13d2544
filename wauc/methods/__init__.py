"""The registry of training methods. A method of your own subclasses `LossMethod`."""

import importlib
import inspect

from ..errors import InputError, suggest
from ..importing import import_named, is_import_path
from .base import Method
from .gradient import LossMethod

__all__ = ["METHOD_NAMES", "LossMethod", "get_method"]

# By name, so that numba and LightGBM load only for those who use them.
_REGISTRY = {
    "ce": "pointwise.CrossEntropy",
    "bce": "pointwise.ClassBalanced",
    "exauc": "pairwise.ExponentialAUC",
    "sqauc": "pairwise.SquareAUC",
    "nwauc": "thresholded.NaiveWAUC",
    "pauc-poly": "pairwise.PolynomialPartialAUC",
    "pauc-exp": "pairwise.ExponentialPartialAUC",
    "pauci": "pauci.InstancewisePartialAUC",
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
    """A registered method, or the class at `package.module:Class`."""
    if name in _REGISTRY:
        module, attribute = _REGISTRY[name].split(".")
        return getattr(importlib.import_module(f".{module}", __name__), attribute)
    if not is_import_path(name):
        raise InputError(f"unknown method {name!r}. {suggest(name, METHOD_NAMES)}")
    method = import_named(name)
    if inspect.isclass(method) and hasattr(method, "fit") and hasattr(method, "get_params"):
        from .classifier import as_method

        return as_method(method)
    if not (inspect.isclass(method) and issubclass(method, Method)) or inspect.isabstract(method):
        raise InputError(
            f"{name} must be a subclass of wauc.methods.LossMethod that defines loss(), or a scikit-learn classifier"
        )
    return method
