"""Scores from the stored form of each model that is no network."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import logit

from ..errors import InputError

Arrays = dict[str, np.ndarray]
# From rows of features to a logit for each.
Scorer = Callable[[np.ndarray], np.ndarray]
_SUREST = 1e-6
_ROWS_A_WALK = 2048


def as_array(content: bytes) -> np.ndarray:
    """Bytes in a form that safetensors can hold."""
    return np.frombuffer(bytearray(content), np.uint8)


def flat(rows: np.ndarray) -> np.ndarray:
    """Pixels are features like any other."""
    return np.asarray(rows, dtype=np.float32).reshape(len(rows), -1)


def _lightgbm(arrays: Arrays) -> Scorer:
    import lightgbm

    booster = lightgbm.Booster(model_str=arrays["text"].tobytes().decode())
    return lambda rows: np.asarray(booster.predict(flat(rows), raw_score=True, num_threads=1))


def catboost_pool(rows: np.ndarray, categorical: Sequence[int], labels: np.ndarray | None = None) -> Any:
    import pandas as pd
    from catboost import Pool

    frame = pd.DataFrame(flat(rows)).astype(dict.fromkeys(categorical, np.int32))
    return Pool(frame, labels, cat_features=list(categorical), thread_count=1)


def vote_logits(chances: np.ndarray, voters: int) -> np.ndarray:
    """Half a vote each way keeps a unanimous forest's logit finite."""
    return logit((chances * voters + 0.5) / (voters + 1))


def estimator_logits(estimator: Any, rows: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        return logit(estimator.predict_proba(flat(rows))[:, 1].astype(float).clip(_SUREST, 1 - _SUREST))
    return np.asarray(estimator.decision_function(flat(rows)), float)


def _catboost(arrays: Arrays) -> Scorer:
    from catboost import CatBoost

    model, trees = CatBoost().load_model(blob=arrays["model"].tobytes()), int(arrays["trees"][0])
    categorical = model.get_cat_feature_indices()
    return lambda rows: model.predict(catboost_pool(rows, categorical), ntree_end=trees, thread_count=1)


def _forest(arrays: Arrays) -> Scorer:
    """Walks all trees at once. scikit-learn can store its own only by pickling them."""
    roots, left, right, feature, value = (arrays[name] for name in ("roots", "left", "right", "feature", "value"))

    def chances(rows: np.ndarray) -> np.ndarray:
        nodes = np.tile(roots, len(rows))
        walking = np.flatnonzero(feature[nodes] >= 0)
        while len(walking):
            at = nodes[walking]
            seen = rows[walking // len(roots), feature[at]]
            nodes[walking] = at = np.where(
                np.where(np.isnan(seen), arrays["blank_left"][at], seen <= value[at]), left[at], right[at]
            )
            walking = walking[feature[at] >= 0]
        return value[nodes].reshape(len(rows), -1).mean(axis=1)

    def logits(rows: np.ndarray) -> np.ndarray:
        chunks = np.array_split(flat(rows), range(_ROWS_A_WALK, len(rows), _ROWS_A_WALK))
        return vote_logits(np.concatenate(list(map(chances, chunks))), len(roots))

    return logits


def _logistic(arrays: Arrays) -> Scorer:
    return lambda rows: flat(rows) @ arrays["slopes"] + arrays["offset"]


def _estimator(arrays: Arrays) -> Scorer:
    """A user's own classifier is the one thing that is stored by pickle."""
    try:
        estimator = pickle.loads(arrays["pickle"].tobytes())
    except (ImportError, AttributeError) as error:
        raise InputError(f"this model needs the classifier that it was trained with: {error}") from None
    return lambda rows: estimator_logits(estimator, rows)


# By the kind of model.
SCORERS: dict[str, Callable[[Arrays], Scorer]] = {
    "trees": _lightgbm,
    "catboost": _catboost,
    "forest": _forest,
    "logistic": _logistic,
    "estimator": _estimator,
}
