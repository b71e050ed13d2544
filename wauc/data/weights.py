"""Rows' weights as training uses them: within each class, in a unit that does not depend on their scale.

What the classes weigh against each other goes into the costs and the calibration instead.
"""

from dataclasses import dataclass

import numpy as np

# Weights that differ by less than this share are equal, but for rounding.
_ROUNDING = 1e-9
# A row is outsize if it weighs over this many times the lightest of its class's heaviest rows.
_OUTSIZE = 10
# The heaviest rows are this many,
_HEAVIEST_ROWS = 30
# or this share of the class if that is fewer.
_HEAVIEST_SHARE = 0.05


@dataclass(frozen=True)
class Weighting:
    """For each class, the unit of weight: the weight that counts as one training row.

    All folds and the refit share one weighting, as they must learn the same odds.
    """

    # The weight of the mean row. In this unit the classes have the shares of their rows, as drawing by weight needs.
    mean: np.ndarray
    # The same without what outsize rows add. In this unit a penalty or a least size of leaf keeps its strength.
    typical: np.ndarray
    # Whether the rows are the cells of a table of counts, and train as the rows that they count.
    repeats: bool = False

    @classmethod
    def of(cls, weights: np.ndarray, labels: np.ndarray, sizes: np.ndarray, repeats: bool = False) -> "Weighting":
        """The weighting under which each class amounts to its number of rows in `sizes`."""

        def units(row_weights: np.ndarray) -> np.ndarray:
            totals = np.bincount(labels, row_weights, len(sizes))
            return np.where(totals > 0, totals / sizes.clip(1), 1.0)

        return cls(mean=units(weights), typical=units(capped(weights, labels)), repeats=repeats)


def is_even(weights: np.ndarray, labels: np.ndarray) -> bool:
    """Whether all rows of each class have the same weight, above 0. Training then has no use for the weights."""
    by_class = (weights[labels == label] for label in np.unique(labels))
    return all(of_class.min() > (1 - _ROUNDING) * of_class.max() for of_class in by_class)


def unless_ones(weights: np.ndarray) -> np.ndarray | None:
    """The weights, or None if all are 1."""
    return None if (weights == 1).all() else weights


def capped(weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The weights with each class's outsize rows cut down to size.

    Capped weights say how much there is to learn from, which a few rows that hold most of the weight would hide.
    """
    capped_weights = weights.astype(float)
    for label in np.unique(labels[weights > 0]):
        in_class = (labels == label) & (weights > 0)
        of_class = capped_weights[in_class]
        heaviest_rows = min(_HEAVIEST_ROWS, int(_HEAVIEST_SHARE * len(of_class)) + 1)
        lightest_of_heaviest = np.partition(of_class, -heaviest_rows)[-heaviest_rows]
        capped_weights[in_class] = np.minimum(of_class, _OUTSIZE * lightest_of_heaviest)
    return capped_weights


def tempered(weights: np.ndarray, label_weights: np.ndarray) -> np.ndarray:
    """The weights to train with, in which an explored row has only the square root of its label weight.

    Rows are stopped by their features, so under any such weights a label is as likely, given the features. The full
    weights make a model learn a few explored rows by heart. Calibration, choices and figures are means over all rows,
    and need the full weights.
    """
    return weights / np.sqrt(np.maximum(label_weights, 1))


def in_units(weights: np.ndarray, labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each weight in the unit of its class."""
    scaled = weights / units[labels.astype(np.intp)]
    # Rounded, so that not even the last digit depends on the weights' scale.
    return scaled.astype(np.float32).astype(float)


def relative_weights(weights: np.ndarray | None, labels: np.ndarray) -> np.ndarray | None:
    """The weights with about 1 for a typical row of each class, or None if they are even."""
    if weights is None or is_even(weights, labels):
        return None
    class_sizes = np.bincount(labels, weights > 0)
    return in_units(weights, labels, Weighting.of(weights, labels, class_sizes).typical)


def are_cells(identities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    """Whether rows are cells of a table of counts: most of the rarer classes' weight has a twin of another class."""
    distinct, twin_groups = np.unique(identities, return_inverse=True)
    # A group of twins is mixed if any of its labels differs from one of them, whichever that is.
    one_label = np.empty(len(distinct), labels.dtype)
    one_label[twin_groups] = labels
    is_mixed = np.bincount(twin_groups, labels != one_label[twin_groups]) > 0

    heaviest_class = np.bincount(labels, weights).argmax()
    is_rarer = labels != heaviest_class
    weight_with_twin = weights[is_rarer & is_mixed[twin_groups]].sum()
    return bool(weight_with_twin > weights[is_rarer].sum() / 2)


def rows_counted(weights: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """How many rows of each class a table of counts holds, with outsize cells capped."""
    totals = np.bincount(labels, capped(weights, labels), classes)
    rows = np.zeros(classes)
    for label in np.unique(labels[weights > 0]):
        # Counts differ by at least one row, so the smallest gap between two is taken for the weight of one row.
        counts = np.unique(np.append(weights[labels == label], 0))
        gaps = np.diff(counts)
        one_row = gaps[gaps > _ROUNDING * counts[1:]].min()
        rows[label] = totals[label] / one_row
    return rows.round()


def copies_of_cells(weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How many training rows each cell becomes, from its weight in the typical unit. The copies share that weight."""
    return capped(weights, labels).round().clip(1).astype(np.intp)


def draw_by_weight(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """So many row numbers in random order. Each comes as often as its share of the weight says, to within one."""
    # Systematic sampling: the shuffled weights lie end to end, and evenly spaced points fall on them.
    order = random.permutation(len(weights))
    ends = np.cumsum(weights[order])
    spacing = ends[-1] / count
    points = (np.arange(count) + random.random()) * spacing
    drawn = order[np.searchsorted(ends[:-1], points, "right")]
    return random.permutation(drawn)


def resample(weights: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Row numbers in random order, each about as often as its weight. Every class keeps a row."""
    drawn = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        count = max(round(weights[rows].sum()), 1)
        drawn.append(rows[draw_by_weight(weights[rows], count, random)])
    return random.permutation(np.concatenate(drawn))
