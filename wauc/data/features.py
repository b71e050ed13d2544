"""Fits an encoding on one fold's training rows."""

import numpy as np

from .encoding import Cycles, Encoding, OneHot, Standard, Step
from .schema import Schema

# A column's rarer categories share one feature.
OWN_FEATURES = 255


def fit_encoding(style: str, schema: Schema, rows: np.ndarray, labels: np.ndarray) -> tuple[Encoding, np.ndarray]:
    """The encoding, and the features of these rows."""
    steps: list[Step] = []
    for at, column in enumerate(schema.columns):
        values = np.ascontiguousarray(rows[:, at])
        steps.append(_one_hot(at, values, OWN_FEATURES) if column.kind == "category" else _standard(at, values))
        steps += [Cycles(at)] * (column.kind == "date")
    encoding = Encoding(steps)
    return encoding, encoding(rows)


def _standard(at: int, values: np.ndarray) -> Standard:
    present = values[~np.isnan(values)]
    centre, scale = (float(present.mean()), float(present.std())) if len(present) else (0.0, 0.0)
    return Standard(at, centre, scale if scale > 1e-12 * abs(centre) else 1.0, len(present) < len(values))


def _one_hot(at: int, values: np.ndarray, most: int) -> OneHot:
    codes, counts = np.unique(values.astype(int), return_counts=True)
    common = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts > 1))]
    return OneHot(at, np.sort(codes[common]).tolist())
