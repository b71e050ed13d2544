"""Fits the steps that make features of a column of categories. The names of the steps' classes are stored."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ..encoding import Lookup, OneHot, Step, Style
from ..splitting.folds import against_rest
from ..weights import relative_weights
from .base import weighted_share

# Under `one-hot`, the categories beyond this many share one feature.
MOST_ONE_HOT = 255
# The same, for the bands of a scorecard.
_MOST_IN_A_SCORECARD = 12
# With more categories than this, a column is better told by each category's rate of positives.
_FEW_CATEGORIES = 32
# A category's rate is shrunk towards the overall one, as if it had this many more rows.
_PRIOR_ROWS = 5
# The training rows are cut into this many parts, and each part gets the rates of the others.
_CROSS_FIT_PARTS = 10


class Codes(Lookup):
    """Numbers the categories, for trees that split on them."""

    is_categorical = True


class Rates(Lookup):
    """Target encoding: a category's log-odds of a positive, and how common the category is."""

    def training_features(
        self, values: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's features from the other rows, so that its own label cannot leak."""
        positive = self._positive(labels)
        weights = relative_weights(weights, labels)
        if weights is None:
            weights = np.ones(len(values))
        positions = self.positions(values)
        overall_rate = weighted_share(positive, weights)
        parts = np.random.default_rng(0).permutation(len(values)) % _CROSS_FIT_PARTS
        log_odds = np.empty(len(values))
        for part in range(_CROSS_FIT_PARTS):
            held_out = parts == part
            others = ~held_out
            by_category = _log_odds(positions[others], positive[others], weights[others], len(self.table), overall_rate)
            log_odds[held_out] = by_category[positions[held_out]]
        commonness = np.log(np.bincount(positions)[positions])
        return np.column_stack([log_odds, commonness - commonness.mean()])

    def _positive(self, labels: np.ndarray) -> np.ndarray:
        return labels


@dataclass(frozen=True)
class ClassRates(Rates):
    """The `Rates` of one class against the rest, where there are more than two."""

    label: int

    def _positive(self, labels: np.ndarray) -> np.ndarray:
        return labels == self.label


@dataclass(frozen=True)
class _TrainingRows:
    """A fold's training rows, by category."""

    # The sorted codes of the categories that occur, and each one's number of rows.
    codes: np.ndarray
    counts: np.ndarray
    # For each row: the position of its category in `codes`, its label, and its weight unless all are even.
    positions: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None

    def log_odds(self, positive: np.ndarray) -> np.ndarray:
        """The `_log_odds` of each category, and last that of a category which training never saw."""
        overall_rate = weighted_share(positive, self.weights)
        return _log_odds(self.positions, positive, self.weights, len(self.codes) + 1, overall_rate)


def category_steps(
    at: int, values: np.ndarray, labels: np.ndarray, style: Style, weights: np.ndarray | None
) -> list[Step]:
    """The steps of a column of category codes. The arguments are those of `Column.steps`."""
    codes, positions, counts = np.unique(values.astype(int), return_inverse=True, return_counts=True)
    rows = _TrainingRows(codes, counts, positions, labels, relative_weights(weights, labels))
    are_few = len(codes) <= _FEW_CATEGORIES
    if style == "native" and rows.weights is not None:
        # CatBoost's own rates of a category count every row once.
        style = "native-or-rates"

    if style == "one-hot":
        return [_one_hot(at, rows, MOST_ONE_HOT)]
    if style == "bands":
        return [_one_hot(at, rows, _MOST_IN_A_SCORECARD)]
    if style == "splines":
        one_hot = _one_hot(at, rows, _FEW_CATEGORIES)
        return [one_hot] if are_few else [one_hot, *_rates(at, rows)]
    if style == "native" or (style == "native-or-rates" and are_few):
        return [_codes(at, rows)]
    return _ranks(at, rows) if are_few else _rates(at, rows)


def _one_hot(at: int, rows: _TrainingRows, most: int) -> OneHot:
    """A feature for each of the categories of most total weight, among those that have more than one row."""
    totals = np.bincount(rows.positions, rows.weights)
    totals = np.where(rows.counts > 1, totals, 0)
    count = min(most, np.count_nonzero(totals))
    heaviest = np.argsort(-totals, kind="stable")[:count]
    return OneHot(at, np.sort(rows.codes[heaviest]).tolist())


def _codes(at: int, rows: _TrainingRows) -> Codes:
    """The categories numbered from 0, with -1 for one that training never saw."""
    numbers = [*range(len(rows.codes)), -1]
    return Codes(at, rows.codes.tolist(), [[number] for number in numbers])


def _rates(at: int, rows: _TrainingRows) -> list[Step]:
    """Target encoding: of the positives or, with more than two classes, of each class."""
    has_two_classes = rows.labels.max() <= 1
    with_unseen = np.append(rows.counts, 0)
    commonness = np.log1p(with_unseen) - np.log(rows.counts[rows.positions]).mean()
    steps: list[Step] = []
    for label, positive in against_rest(rows.labels).items():
        table = np.column_stack([rows.log_odds(positive), commonness]).tolist()
        if has_two_classes:
            steps.append(Rates(at, rows.codes.tolist(), table))
        else:
            steps.append(ClassRates(at, rows.codes.tolist(), table, label))
    return steps


def _ranks(at: int, rows: _TrainingRows) -> list[Step]:
    """Each category's rank by its rate, which is the order in which a tree would split the categories."""
    steps: list[Step] = []
    for positive in against_rest(rows.labels).values():
        order = np.argsort(rows.log_odds(positive), kind="stable")
        ranks = np.argsort(order)
        steps.append(Lookup(at, rows.codes.tolist(), ranks[:, None].tolist()))
    return steps


def _log_odds(
    positions: np.ndarray, positive: np.ndarray, weights: np.ndarray | None, categories: int, overall_rate: float
) -> np.ndarray:
    """The log-odds of a positive in each category, less the overall log-odds. `positions` has each row's category."""
    positive_weights = positive if weights is None else positive * weights
    positives = np.bincount(positions, positive_weights, categories)
    totals = np.bincount(positions, weights, categories)
    rates = (positives + _PRIOR_ROWS * overall_rate) / (totals + _PRIOR_ROWS)
    return logit(rates) - logit(overall_rate)
