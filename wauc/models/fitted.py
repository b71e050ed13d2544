"""A trial's stored weights, as a function from rows to logits. Only networks import torch."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..data.encoding import Encoding
from .spec import ModelSpec
from .tabular import SCORERS, Arrays, as_array

Value = TypeVar("Value")
ENCODING = "encoding"
IMAGES_AT_A_TIME = 256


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
        self.encoding = None if stored is None else Encoding.from_json(json.loads(stored.tobytes()))
        spec = replace(spec, shape=(self.encoding.width,)) if self.encoding else spec
        self._logits = SCORERS[spec.kind](arrays) if spec.kind in SCORERS else _network(spec, arrays)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        size = self.encoding.chunk_rows if self.encoding else IMAGES_AT_A_TIME
        chunks = (rows[start : start + size] for start in range(0, len(rows), size))
        logits = np.concatenate([self._logits(self.encoding(it) if self.encoding else it) for it in chunks])
        return np.nan_to_num(logits.astype(np.float32))


def _network(spec: ModelSpec, arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    import torch

    from ..training.batches import Rows
    from .network import restore_network

    network = restore_network(spec, {name: torch.tensor(array) for name, array in arrays.items()})
    return lambda rows: Rows(rows, torch.device("cpu")).logits(network)[0]
