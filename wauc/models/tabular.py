"""Scores from the stored form of each model that is no network."""

from collections.abc import Callable

import numpy as np

Arrays = dict[str, np.ndarray]
# From rows of features to a logit for each.
Scorer = Callable[[np.ndarray], np.ndarray]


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


SCORERS: dict[str, Callable[[Arrays], Scorer]] = {"trees": _lightgbm}
