"""Scores from the stored form of each model that is no network."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logit

from ..errors import InputError

Arrays = dict[str, np.ndarray]
# From rows of features to a logit for each or, with more than two classes, to (rows, classes).
Scorer = Callable[[np.ndarray], np.ndarray]
_SUREST = 1e-6
_FEW_ROWS = 100
_ROWS_A_WALK, _WALKS_AT_A_TIME, _LEVELS_A_CHECK = 2048, 16_384, 4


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


def catboost_pool(rows: np.ndarray, categorical: list[int], labels: np.ndarray | None = None) -> Any:
    import pandas as pd
    from catboost import Pool

    # CatBoost refuses a float for a category. Python's own numbers are the quicker way to give it a few rows.
    table: Any = (rows := flat(rows))
    if categorical and len(rows) <= _FEW_ROWS:
        table = rows.astype(object)
        table[:, categorical] = rows[:, categorical].astype(int)
    elif categorical:
        table = pd.DataFrame({at: it.astype(np.int32) if at in categorical else it for at, it in enumerate(rows.T)})
    return Pool(table, labels, cat_features=categorical, thread_count=1)


def vote_logits(chances: np.ndarray, voters: int) -> np.ndarray:
    """Half a vote each way keeps a unanimous forest's logit finite."""
    if chances.ndim == 2:
        return np.log((chances * voters + 1 / chances.shape[1]) / (voters + 1))
    return logit((chances * voters + 0.5) / (voters + 1))


def estimator_logits(estimator: Any, rows: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        chances = estimator.predict_proba(flat(rows)).astype(float).clip(_SUREST, 1 - _SUREST)
        return logit(chances[:, 1]) if chances.shape[1] == 2 else np.log(chances)
    return np.asarray(estimator.decision_function(flat(rows)), float)


def _catboost(arrays: Arrays) -> Scorer:
    from catboost import CatBoost

    model, trees = CatBoost().load_model(blob=arrays["model"].tobytes()), int(arrays["trees"][0])
    categorical = model.get_cat_feature_indices()
    return lambda rows: model.predict(catboost_pool(rows, categorical), ntree_end=trees, thread_count=1)


def _forest(arrays: Arrays) -> Scorer:
    """Walks many rows down many trees in step. scikit-learn can store its own only by pickling them."""
    roots, value, is_leaf = arrays["roots"].astype(np.intp), arrays["value"], arrays["feature"] < 0
    # A leaf leads to itself. A feature comes twice: as it is, so that a blank goes right, and with -inf for a blank.
    children = np.where(is_leaf, np.arange(len(value)), [arrays["right"], arrays["left"]]).T.ravel()
    features = np.where(is_leaf, 0, 2 * arrays["feature"] + arrays["blank_left"]).astype(np.intp)
    # With more than two classes, a leaf's shares are a row of their own array.
    shares, places = (arrays["shares"], np.cumsum(is_leaf) - 1) if "shares" in arrays else (value, None)
    cuts = value.astype(np.float32)
    cuts = np.where(cuts > value, np.nextafter(cuts, -np.inf), cuts)

    def votes(cells: np.ndarray, starts: np.ndarray, trees: np.ndarray) -> np.ndarray:
        nodes, starts = trees.repeat(len(starts)), np.tile(starts, len(trees))
        leaves, walking = np.empty_like(nodes), np.arange(len(nodes))
        while len(nodes):
            for _ in range(_LEVELS_A_CHECK):
                nodes = children.take(2 * nodes + (cells.take(starts + features.take(nodes)) <= cuts.take(nodes)))
            leaves[walking], going = nodes, np.flatnonzero(~is_leaf.take(nodes))
            nodes, starts, walking = nodes.take(going), starts.take(going), walking.take(going)
        found = shares.take(leaves if places is None else places.take(leaves), axis=0)
        return found.reshape(len(trees), -1, *shares.shape[1:]).sum(axis=0)

    def chances(rows: np.ndarray) -> np.ndarray:
        cells = np.stack([rows, np.where(np.isnan(rows), -np.inf, rows)], axis=2).ravel()
        starts, groups = 2 * rows.shape[1] * np.arange(len(rows)), len(rows) * len(roots) // _WALKS_AT_A_TIME + 1
        parts = np.array_split(roots, min(groups, len(roots)))
        return np.sum([votes(cells, starts, trees) for trees in parts], axis=0, dtype=float) / len(roots)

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
