"""A trial's stored weights, as a function from rows to logits. Only large networks import torch."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from ..data.encoding import Encoding
from .small_networks import SMALL_NETWORKS
from .spec import ModelSpec
from .tabular import SCORERS, Arrays, Scorer, as_array

Value = TypeVar("Value")
# The name of the array that holds a fold's encoding, among its weights.
ENCODING = "encoding"
# How many rows are scored at once where no encoding says, as with images.
IMAGES_AT_A_TIME = 256


def needs_torch(spec: ModelSpec) -> bool:
    """Whether scoring with such a model imports torch. Trees, and a table's built-in networks, do without."""
    return spec.is_network and (spec.takes_images or spec.kind not in SMALL_NETWORKS)


def encoding_arrays(encoding: Encoding | None) -> Arrays:
    """What to store beside a fold's weights, so that `Fitted` finds its encoding."""
    if not encoding:
        return {}
    return {ENCODING: as_array(json.dumps(encoding.to_json()).encode())}


def join_folds(folds: Sequence[dict[str, Value]]) -> dict[str, Value]:
    """One mapping for all folds' weights, each named `FOLD/name`. A single split's weights keep their own names."""
    if len(folds) == 1:
        return folds[0]
    return {f"{fold}/{name}": value for fold, weights in enumerate(folds) for name, value in weights.items()}


def split_folds(weights: dict[str, Value]) -> list[dict[str, Value]]:
    """Each fold's weights, from what `join_folds` gave."""
    folds: defaultdict[int, dict[str, Value]] = defaultdict(dict)
    for key, value in weights.items():
        prefix, _, name = key.rpartition("/")
        fold = int(prefix) if prefix else 0
        folds[fold][name] = value
    return [folds[fold] for fold in sorted(folds)]


class Fitted:
    """One fold's model, with the encoding that was fitted beside it. Calling it on rows gives their logits.

    Attributes:
        encoding: Turns a table's typed rows into features. None if the rows are features or images already.
        scorer: Turns features into logits.
        outputs: How many logits it gives a row.
    """

    def __init__(self, spec: ModelSpec, arrays: Arrays) -> None:
        self.outputs = spec.outputs
        self.encoding = _shared_encoding(arrays[ENCODING].tobytes()) if ENCODING in arrays else None
        if self.encoding:
            spec = replace(spec, shape=(self.encoding.width,))
        weights = {name: array for name, array in arrays.items() if name != ENCODING}
        self.scorer = _scorer(spec, weights)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        (logits,) = fitted_logits([self], rows)
        return logits


def fitted_logits(models: Sequence[Fitted], rows: np.ndarray) -> np.ndarray:
    """Each model's logits, as (models, rows), or with more than two classes (models, rows, classes).

    The rows are encoded once for all the models that share an encoding.
    """
    outputs = models[0].outputs
    shape = (len(models), len(rows), outputs) if outputs > 1 else (len(models), len(rows))
    logits = np.empty(shape, np.float32)
    indices_by_encoding = defaultdict(list)
    for index, model in enumerate(models):
        indices_by_encoding[id(model.encoding)].append(index)

    for indices in indices_by_encoding.values():
        encoding = models[indices[0]].encoding
        chunk_rows = encoding.chunk_rows if encoding else IMAGES_AT_A_TIME
        for start in range(0, len(rows), chunk_rows):
            chunk = slice(start, start + chunk_rows)
            features = encoding(rows[chunk]) if encoding else rows[chunk]
            for index in indices:
                logits[index, chunk] = models[index].scorer(features)
    return np.nan_to_num(logits)


@lru_cache(64)
def _shared_encoding(stored: bytes) -> Encoding:
    """The encoding in this JSON. Members with equal encodings get the same object, and so can share their features."""
    return Encoding.from_json(json.loads(stored))


def _scorer(spec: ModelSpec, weights: Arrays) -> Scorer:
    if not spec.is_network:
        return SCORERS[spec.kind](weights)
    if needs_torch(spec):
        return _torch_scorer(spec, weights)
    return SMALL_NETWORKS[spec.kind](spec, weights)


def _torch_scorer(spec: ModelSpec, weights: Arrays) -> Scorer:
    import torch

    from .network import restore_network
    from .rows import Rows

    network = restore_network(spec, {name: torch.tensor(array) for name, array in weights.items()})

    def score(rows: np.ndarray) -> np.ndarray:
        (logits,) = Rows(rows, torch.device("cpu")).logits(network)
        return logits

    return score
