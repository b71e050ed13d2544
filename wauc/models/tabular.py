"""Scores from the stored form of each model that is no network. A library is imported only by its own models."""

import pickle
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from ..errors import InputError
from .forest import StoredForest
from .lightgbm_library import load_lightgbm
from .lightgbm_threads import lightgbm_threads

if TYPE_CHECKING:
    import pandas as pd
    from catboost import Pool
    from sklearn.base import BaseEstimator

# One fold's stored weights, by name.
Arrays = dict[str, np.ndarray]
# From rows of features to a logit for each or, with more than two classes, to (rows, classes).
Scorer = Callable[[np.ndarray], np.ndarray]

# A classifier's probabilities are kept this far from 0 and 1, so that their logits are finite.
_LEAST_PROBABILITY = 1e-6
# Up to so many rows reach CatBoost quicker as Python's own numbers than as a data frame.
_FEW_ROWS = 100


def as_array(content: bytes) -> np.ndarray:
    """Bytes in a form that safetensors can hold."""
    return np.frombuffer(bytearray(content), np.uint8)


def flat(rows: np.ndarray) -> np.ndarray:
    """The rows as float32 (rows, features). An image's pixels are features like any other."""
    return np.asarray(rows, dtype=np.float32).reshape(len(rows), -1)


def catboost_pool(rows: np.ndarray, categorical: list[int], labels: np.ndarray | None = None) -> "Pool":
    """The rows as CatBoost takes them. `categorical` lists the features that are codes of categories."""
    from catboost import Pool

    features = flat(rows)
    table = _with_integer_codes(features, categorical) if categorical else features
    return Pool(table, labels, cat_features=categorical, thread_count=1)


def _with_integer_codes(features: np.ndarray, categorical: list[int]) -> "np.ndarray | pd.DataFrame":
    """The features with whole numbers in the categorical columns, as CatBoost refuses a float for a category."""
    import pandas as pd

    if len(features) <= _FEW_ROWS:
        table = features.astype(object)
        table[:, categorical] = features[:, categorical].astype(int)
        return table
    columns = dict(enumerate(features.T))
    for index in categorical:
        columns[index] = columns[index].astype(np.int32)
    return pd.DataFrame(columns)


def estimator_logits(estimator: "BaseEstimator", rows: np.ndarray) -> np.ndarray:
    """A fitted scikit-learn classifier's logits: from its probabilities, or else its decision function."""
    if not hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.decision_function(flat(rows)), float)
    probabilities = estimator.predict_proba(flat(rows)).astype(float)
    probabilities = probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    _, classes = probabilities.shape
    if classes == 2:
        return logit(probabilities[:, 1])
    return np.log(probabilities)


def _lightgbm_scorer(arrays: Arrays) -> Scorer:
    with lightgbm_threads(1):
        booster = load_lightgbm().Booster(model_str=arrays["text"].tobytes().decode())

    def score(rows: np.ndarray) -> np.ndarray:
        with lightgbm_threads(1):
            return np.asarray(booster.predict(flat(rows), raw_score=True))

    return score


def _catboost_scorer(arrays: Arrays) -> Scorer:
    from catboost import CatBoost

    model = CatBoost().load_model(blob=arrays["model"].tobytes())
    trees_in_use = int(arrays["trees"].item())
    categorical = model.get_cat_feature_indices()
    return lambda rows: model.predict(catboost_pool(rows, categorical), ntree_end=trees_in_use, thread_count=1)


def _forest_scorer(arrays: Arrays) -> Scorer:
    forest = StoredForest(arrays)
    return lambda rows: forest.logits(flat(rows))


def _logistic_scorer(arrays: Arrays) -> Scorer:
    return lambda rows: flat(rows) @ arrays["slopes"] + arrays["offset"]


def _estimator_scorer(arrays: Arrays) -> Scorer:
    """Scores with a user's own classifier, which is the one thing that is stored by pickle."""
    try:
        estimator = pickle.loads(arrays["pickle"].tobytes())
    except (ImportError, AttributeError) as error:
        raise InputError(f"this model needs the classifier that it was trained with: {error}") from None
    return lambda rows: estimator_logits(estimator, rows)


# What makes a scorer from stored weights, by the kind of model.
SCORERS: dict[str, Callable[[Arrays], Scorer]] = {
    "trees": _lightgbm_scorer,
    "catboost": _catboost_scorer,
    "forest": _forest_scorer,
    "logistic": _logistic_scorer,
    "estimator": _estimator_scorer,
}
