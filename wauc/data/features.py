"""Fits an encoding on one fold's training rows, in the style that a method asks for."""

from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy.special import logit, ndtri

from .derived import fit_derived
from .encoding import Curves, Cycles, Encoding, Lookup, OneHot, Standard, Step, outliers, with_derived

if TYPE_CHECKING:
    from .schema import Schema

# docs/data.md says what each makes of a number and of a category.
Style = Literal["one-hot", "splines", "native", "native-or-rates", "rates"]
# Under `one-hot`, a column's rarer categories share one feature.
OWN_FEATURES = 255
# With more categories than this, a column is better told by each one's rate of positives.
_FEW = 32
# A category's rate is shrunk towards the overall one, as if it had this many more rows.
_PRIOR_ROWS = 5
_CROSS_FITS = 10
_PIECES, _MOST_PIECES = 8, 2000


def fit_encoding(
    style: Style, schema: "Schema", rows: np.ndarray, labels: np.ndarray, derive: bool = False
) -> tuple[Encoding, np.ndarray]:
    """The encoding, and the features of these rows."""
    steps: list[Step] = []
    features: list[np.ndarray] = []
    categorical = []

    def add(step: Step, own: np.ndarray | None = None) -> None:
        steps.append(step)
        features.append((step(values) if own is None else own).astype(np.float32, copy=False))

    derived = fit_derived(schema, rows) if derive else []
    rows, kinds = with_derived(rows, derived), [column.kind for column in schema.columns] + ["number"] * len(derived)
    for at, kind in enumerate(kinds):
        values = np.ascontiguousarray(rows[:, at])
        if kind != "category":
            pieces = min(_PIECES, _MOST_PIECES // len(kinds))
            add(
                _standard(at, values)
                if style == "one-hot"
                else _splines(at, values, pieces)
                if style == "splines"
                else Step(at)
            )
            if kind == "date":
                add(Cycles(at))
            continue
        codes = np.unique(values).astype(int).tolist()
        if style == "one-hot":
            add(_one_hot(at, values, OWN_FEATURES))
        elif style == "native" or (style == "native-or-rates" and len(codes) <= _FEW):
            categorical.append(sum(it.shape[1] for it in features))
            add(Lookup(at, codes, [[code] for code in (*range(len(codes)), -1)]))
        else:
            if style == "splines":
                add(_one_hot(at, values, _FEW))
            if len(codes) > _FEW:
                add(*_rates(at, values, labels))
            elif style == "rates":
                add(_ranks(at, values, labels))
    return Encoding(steps, categorical, derived), np.hstack(features)


def _standard(at: int, values: np.ndarray) -> Standard:
    present = values[~np.isnan(values)]
    # They would flatten all other values into one.
    usual = present[~outliers(present)]
    centre, scale = (float(usual.mean()), float(usual.std())) if len(present) else (0.0, 0.0)
    return Standard(at, centre, scale if scale > 1e-12 * abs(centre) else 1.0, len(present) < len(values))


def _splines(at: int, values: np.ndarray, pieces: int) -> Step:
    """The number's normal quantile, and linear splines of that. A blank takes the median, with a flag."""
    present = np.sort(values[~np.isnan(values)])
    if len(present) == 0 or present[0] == present[-1]:
        return _standard(at, values)
    knots = np.unique(np.quantile(present, np.linspace(0, 1, 101), method="lower"))
    levels = (np.searchsorted(present, knots) + np.searchsorted(present, knots, "right")) / 2 / len(present)
    normal = ndtri(levels.clip(0.002, 0.998))
    own = np.interp(present, knots, normal)
    curves = [(normal - own.mean()) / own.std()]
    joints = np.unique(
        normal if len(knots) <= 1.5 * pieces else np.quantile(own, np.linspace(0, 1, pieces + 1), method="lower")
    )
    for low, high in pairwise(joints) if len(joints) > 2 else ():
        curves.append(((normal - low) / (high - low)).clip(0, 1) - ((own - low) / (high - low)).clip(0, 1).mean())
    table = [[*curve.tolist(), float(np.interp(np.median(present), knots, curve))] for curve in curves]
    return Curves(at, knots.tolist(), table + [[0.0] * len(knots) + [1.0]] * (len(present) < len(values)))


def _one_hot(at: int, values: np.ndarray, most: int) -> OneHot:
    codes, counts = np.unique(values.astype(int), return_counts=True)
    common = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts > 1))]
    return OneHot(at, np.sort(codes[common]).tolist())


def _log_odds(cells: np.ndarray, labels: np.ndarray, size: int, overall: float) -> np.ndarray:
    """Of a positive in each cell, less the overall ones."""
    rates = (np.bincount(cells, labels, size) + _PRIOR_ROWS * overall) / (np.bincount(cells, None, size) + _PRIOR_ROWS)
    return logit(rates) - logit(overall)


def _rates(at: int, values: np.ndarray, labels: np.ndarray) -> tuple[Lookup, np.ndarray]:
    """Target encoding, and how common the category is. The training rows get rates from the other rows alone."""
    codes, cells = np.unique(values.astype(int), return_inverse=True)
    size, overall = len(codes) + 1, float(labels.mean())
    parts, own = np.random.default_rng(0).permutation(len(cells)) % _CROSS_FITS, np.empty(len(cells))
    for held in parts == np.arange(_CROSS_FITS)[:, None]:
        own[held] = _log_odds(cells[~held], labels[~held], size, overall)[cells[held]]
    counts = np.bincount(cells, None, size)
    others = np.log(counts[cells])
    table = np.column_stack([_log_odds(cells, labels, size, overall), np.log1p(counts) - others.mean()])
    return Lookup(at, codes.tolist(), table.tolist()), np.column_stack([own, others - others.mean()])


def _ranks(at: int, values: np.ndarray, labels: np.ndarray) -> Lookup:
    """A few categories in the order of their rates, which is the order in which a tree would split them."""
    codes, cells = np.unique(values.astype(int), return_inverse=True)
    order = np.argsort(_log_odds(cells, labels, len(codes) + 1, float(labels.mean())), kind="stable")
    return Lookup(at, codes.tolist(), np.argsort(order)[:, None].tolist())
