"""A trial's stored weights, as a function from rows to logits. Only large networks import torch."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from ..data.encoding import Encoding
from .small_networks import SMALL_NETWORKS
from .spec import ModelSpec
from .tabular import SCORERS, Arrays, as_array

Value = TypeVar("Value")
ENCODING = "encoding"
IMAGES_AT_A_TIME = 256


def needs_torch(spec: ModelSpec) -> bool:
    return spec.is_network and (spec.takes_images or spec.kind not in SMALL_NETWORKS)


@lru_cache(64)
def _encoding(stored: bytes) -> Encoding:
    """Members with equal encodings get the same object, and so can share their features."""
    return Encoding.from_json(json.loads(stored))


def encoding_arrays(encoding: Encoding | None) -> Arrays:
    return {ENCODING: as_array(json.dumps(encoding.to_json()).encode())} if encoding else {}


def join_folds(folds: Sequence[dict[str, Value]]) -> dict[str, Value]:
    """One mapping for all folds' weights. A single split's keep their own names."""
    if len(folds) == 1:
        return folds[0]
    return {f"{fold}/{name}": value for fold, weights in enumerate(folds) for name, value in weights.items()}


def split_folds(weights: dict[str, Value]) -> list[dict[str, Value]]:
    folds: dict[int, dict[str, Value]] = {}
    for key, value in weights.items():
        fold, _, name = key.rpartition("/")
        folds.setdefault(int(fold or 0), {})[name] = value
    return [folds[fold] for fold in sorted(folds)]


class Fitted:
    """One fold's model, with the encoding that was fitted beside it."""

    def __init__(self, spec: ModelSpec, arrays: Arrays) -> None:
        arrays = dict(arrays)
        stored = arrays.pop(ENCODING, None)
        self.encoding = None if stored is None else _encoding(stored.tobytes())
        self.outputs = spec.outputs
        spec = replace(spec, shape=(self.encoding.width,)) if self.encoding else spec
        if spec.is_network:
            self.scorer = (_network if needs_torch(spec) else SMALL_NETWORKS[spec.kind])(spec, arrays)
        else:
            self.scorer = SCORERS[spec.kind](arrays)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return fitted_logits([self], rows)[0]


def fitted_logits(models: Sequence[Fitted], rows: np.ndarray) -> np.ndarray:
    """(models, rows), or with more than two classes (models, rows, classes)."""
    sharing: dict[int, list[int]] = {}
    for at, model in enumerate(models):
        sharing.setdefault(id(model.encoding), []).append(at)
    logits = np.empty((len(models), len(rows), *[models[0].outputs] * (models[0].outputs > 1)), np.float32)
    for group in sharing.values():
        encoding = models[group[0]].encoding
        for start in range(0, len(rows), size := encoding.chunk_rows if encoding else IMAGES_AT_A_TIME):
            features = encoding(rows[start : start + size]) if encoding else rows[start : start + size]
            for at in group:
                logits[at, start : start + size] = models[at].scorer(features)
    return np.nan_to_num(logits)


def _network(spec: ModelSpec, arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    import torch

    from ..training.batches import Rows
    from .network import restore_network

    network = restore_network(spec, {name: torch.tensor(array) for name, array in arrays.items()})
    return lambda rows: Rows(rows, torch.device("cpu")).logits(network)[0]
