"""Trained linear models, MLPs and TabM in NumPy, so that a table's model scores without torch."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.special import log_expit

from .spec import ModelSpec
from .tabular import Arrays, Scorer, flat

_ROWS_AT_A_TIME = 1024


def _dense(spec: ModelSpec, arrays: Arrays) -> Scorer:
    weights, layers = arrays["body.weights"][0], []
    for before, after in pairwise([spec.shape[0], *spec.hidden, spec.outputs]):
        matrix, bias, weights = np.split(weights, [after * before, after * before + after])
        layers.append((matrix.reshape(after, before).T, bias))
    (matrix, bias), hidden = layers[-1], layers[:-1]
    return _in_chunks(spec, lambda rows: _through(hidden, rows) @ matrix + bias)


def _tabm(spec: ModelSpec, arrays: Arrays) -> Scorer:
    blocks = (f"body.backbone.blocks.{depth}.0" for depth in range(len(spec.hidden)))
    layers = [(arrays[f"{block}.weight"].T, arrays[f"{block}.bias"]) for block in blocks]
    scales, heads = arrays["body.backbone.affine.weight"], arrays["body.output.weight"].reshape(-1, spec.outputs)

    def logits(rows: np.ndarray) -> np.ndarray:
        states = _through(layers, (rows[:, None] * scales).reshape(-1, rows.shape[1]))
        return states.reshape(len(rows), -1) @ heads / len(scales) + arrays["body.output.bias"].mean(axis=0)

    return _in_chunks(spec, logits)


def _through(layers: list[tuple[np.ndarray, np.ndarray]], states: np.ndarray) -> np.ndarray:
    for matrix, bias in layers:
        states = states @ matrix
        np.maximum(np.add(states, bias, out=states), 0, out=states)
    return states


def _in_chunks(spec: ModelSpec, outputs: Scorer) -> Scorer:
    """That keeps the states in the cache."""

    def logits(rows: np.ndarray) -> np.ndarray:
        starts = range(0, len(rows), _ROWS_AT_A_TIME)
        found = np.concatenate([outputs(flat(rows[start : start + _ROWS_AT_A_TIME])) for start in starts])
        return found[:, 0] if spec.outputs == 1 else log_expit(found) if spec.against_rest else found

    return logits


SMALL_NETWORKS: dict[str, Callable[[ModelSpec, Arrays], Scorer]] = {"linear": _dense, "mlp": _dense, "tabm": _tabm}
