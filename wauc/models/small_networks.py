"""Trained linear models, MLPs and TabM in NumPy, so that a table's model scores without torch."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .spec import ModelSpec
from .tabular import Arrays, Scorer, flat

_ROWS_AT_A_TIME = 1024


def _dense(spec: ModelSpec, arrays: Arrays) -> Scorer:
    weights, layers = arrays["body.weights"][0], []
    for before, after in pairwise([spec.shape[0], *spec.hidden, 1]):
        matrix, bias, weights = np.split(weights, [after * before, after * before + after])
        layers.append((matrix.reshape(after, before).T, bias))
    (matrix, bias), hidden = layers[-1], layers[:-1]
    return _in_chunks(lambda rows: (_through(hidden, rows) @ matrix + bias)[:, 0])


def _tabm(spec: ModelSpec, arrays: Arrays) -> Scorer:
    blocks = (f"body.backbone.blocks.{depth}.0" for depth in range(len(spec.hidden)))
    layers = [(arrays[f"{block}.weight"].T, arrays[f"{block}.bias"]) for block in blocks]
    scales, heads = arrays["body.backbone.affine.weight"], arrays["body.output.weight"].reshape(-1)

    def logits(rows: np.ndarray) -> np.ndarray:
        states = _through(layers, (rows[:, None] * scales).reshape(-1, rows.shape[1]))
        return states.reshape(len(rows), -1) @ heads / len(scales) + arrays["body.output.bias"].mean()

    return _in_chunks(logits)


def _through(layers: list[tuple[np.ndarray, np.ndarray]], states: np.ndarray) -> np.ndarray:
    for matrix, bias in layers:
        states = states @ matrix
        np.maximum(np.add(states, bias, out=states), 0, out=states)
    return states


def _in_chunks(logits: Scorer) -> Scorer:
    """That keeps the states in the cache."""
    return lambda rows: np.concatenate(
        [logits(flat(rows[start : start + _ROWS_AT_A_TIME])) for start in range(0, len(rows), _ROWS_AT_A_TIME)]
    )


SMALL_NETWORKS: dict[str, Callable[[ModelSpec, Arrays], Scorer]] = {"linear": _dense, "mlp": _dense, "tabm": _tabm}
