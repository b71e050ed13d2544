"""Trained linear models, MLPs and TabM in NumPy, so that a table's model scores without torch."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from .spec import ModelSpec
from .tabular import Arrays, Scorer, flat

# Few enough that the layers' states stay in the CPU's cache.
_ROWS_AT_A_TIME = 1024


class _Layer(NamedTuple):
    # (fan in, fan out)
    matrix: np.ndarray
    # (fan out,)
    bias: np.ndarray


def _dense_scorer(spec: ModelSpec, arrays: Arrays) -> Scorer:
    """Scores as a `DenseStack` of one member does."""
    (unread,) = arrays["body.weights"]
    layers = []
    for fan_in, fan_out in pairwise([spec.shape[0], *spec.hidden, spec.outputs]):
        matrix_size = fan_out * fan_in
        matrix, bias, unread = np.split(unread, [matrix_size, matrix_size + fan_out])
        layers.append(_Layer(matrix.reshape(fan_out, fan_in).T, bias))
    *hidden_layers, output_layer = layers

    def outputs_of(rows: np.ndarray) -> np.ndarray:
        return _through_relu_layers(hidden_layers, rows) @ output_layer.matrix + output_layer.bias

    return _chunked_scorer(spec, outputs_of)


def _tabm_scorer(spec: ModelSpec, arrays: Arrays) -> Scorer:
    """Scores as TabM-mini does: each head scales the features in its own way, and all share the hidden layers."""
    hidden_layers = []
    for depth in range(len(spec.hidden)):
        block = f"body.backbone.blocks.{depth}.0"
        hidden_layers.append(_Layer(arrays[f"{block}.weight"].T, arrays[f"{block}.bias"]))
    scales = arrays["body.backbone.affine.weight"]  # (heads, features)
    output_matrix = arrays["body.output.weight"].reshape(-1, spec.outputs)  # (heads * width, outputs)
    mean_output_bias = arrays["body.output.bias"].mean(axis=0)
    heads, features = scales.shape

    def outputs_of(rows: np.ndarray) -> np.ndarray:
        scaled = (rows[:, None] * scales).reshape(-1, features)  # (rows * heads, features)
        states = _through_relu_layers(hidden_layers, scaled).reshape(len(rows), -1)  # (rows, heads * width)
        return states @ output_matrix / heads + mean_output_bias

    return _chunked_scorer(spec, outputs_of)


def _through_relu_layers(layers: list[_Layer], states: np.ndarray) -> np.ndarray:
    for layer in layers:
        states = states @ layer.matrix
        states += layer.bias
        np.maximum(states, 0, out=states)
    return states


def _chunked_scorer(spec: ModelSpec, outputs_of: Callable[[np.ndarray], np.ndarray]) -> Scorer:
    """The scorer for a function from (rows, features) to (rows, outputs)."""

    def score(rows: np.ndarray) -> np.ndarray:
        starts = range(0, len(rows), _ROWS_AT_A_TIME)
        outputs = np.concatenate([outputs_of(flat(rows[start : start + _ROWS_AT_A_TIME])) for start in starts])
        if spec.outputs == 1:
            return outputs[:, 0]
        if spec.against_rest:
            return log_expit(outputs)
        return outputs

    return score


# What makes a scorer from stored weights, by the kind of model.
SMALL_NETWORKS: dict[str, Callable[[ModelSpec, Arrays], Scorer]] = {
    "linear": _dense_scorer,
    "mlp": _dense_scorer,
    "tabm": _tabm_scorer,
}
