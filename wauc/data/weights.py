"""Rows' weights as training uses them: within each class, in a unit that does not depend on their scale.

What the classes weigh against each other goes into the costs and the calibration instead.
"""

from dataclasses import dataclass

import numpy as np

_ROUNDING = 1e-9
# A row is outsize if it weighs over `_OUTSIZE` times the lightest of the heaviest rows. Those are 30, or 5% of fewer.
_OUTSIZE, _HEAVIEST_ROWS, _HEAVIEST_SHARE = 10, 30, 0.05


def is_even(weights: np.ndarray, labels: np.ndarray) -> bool:
    """Whether all rows of each class have the same weight, above 0. Training then has no use for the weights."""
    for label in np.unique(labels):
        of_class = weights[labels == label]
        if not of_class.min() > (1 - _ROUNDING) * of_class.max():
            return False
    return True


def unless_ones(weights: np.ndarray) -> np.ndarray | None:
    return None if (weights == 1).all() else weights


def capped(weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The weights with each class's outsize rows cut down to size.

    They say how much there is to learn from, which a few rows that hold most of the weight would hide.
    """
    within_bounds = weights.astype(float)
    for label in np.unique(labels[weights > 0]):
        rows = (labels == label) & (weights > 0)
        heaviest = min(_HEAVIEST_ROWS, int(_HEAVIEST_SHARE * np.count_nonzero(rows)) + 1)
        ceiling = _OUTSIZE * np.partition(within_bounds[rows], -heaviest)[-heaviest]
        within_bounds[rows] = np.minimum(within_bounds[rows], ceiling)
    return within_bounds


def tempered(weights: np.ndarray, label_weights: np.ndarray) -> np.ndarray:
    """The weights to train with, in which an explored row has only the square root of its label weight.

    Rows are stopped by their features, so a label is as likely given those under any such weights. The full ones make
    a model learn a few explored rows by heart. Calibration, choices and figures are means over all rows, and need them.
    """
    return weights / np.sqrt(np.maximum(label_weights, 1))


def in_units(weights: np.ndarray, labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each weight in its class's unit. It is rounded, so that not even the last digit depends on the weights' scale."""
    return (weights / units[labels.astype(np.intp)]).astype(np.float32).astype(float)


def relative_weights(weights: np.ndarray | None, labels: np.ndarray) -> np.ndarray | None:
    """The weights with about 1 for a typical row of each class, or None if they are even."""
    if weights is None or is_even(weights, labels):
        return None
    sizes = np.bincount(labels, weights > 0)
    return in_units(weights, labels, Weighting.of(weights, labels, sizes).typical)


@dataclass(frozen=True)
class Weighting:
    """For each class, the weight that counts as one training row.

    All folds and the refit share it, as they must learn the same odds.
    """

    # Of the mean row. In this unit the classes have the shares of their rows, as drawing by weight needs.
    mean: np.ndarray
    # The same without what outsize rows add. In this unit a penalty or a least size of leaf keeps its strength.
    typical: np.ndarray
    # Whether the rows are the cells of a table of counts, and train as the rows that they count.
    repeats: bool = False

    @classmethod
    def of(cls, weights: np.ndarray, labels: np.ndarray, sizes: np.ndarray, repeats: bool = False) -> "Weighting":
        """The weighting under which each class amounts to its number of rows in `sizes`."""

        def units(amounts: np.ndarray) -> np.ndarray:
            totals = np.bincount(labels, amounts, len(sizes))
            return np.where(totals > 0, totals / sizes.clip(1), 1.0)

        return cls(units(weights), units(capped(weights, labels)), repeats)


def are_cells(identities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    """Whether rows are cells of a table of counts: most of the rarer classes' weight has a twin of another class."""
    cells = np.unique(identities, return_inverse=True)[1]
    label_of_cell = np.empty(cells.max() + 1, labels.dtype)
    label_of_cell[cells] = labels
    is_mixed = np.bincount(cells, labels != label_of_cell[cells]) > 0
    is_rarer = labels != np.bincount(labels, weights).argmax()
    return bool(weights[is_rarer & is_mixed[cells]].sum() > weights[is_rarer].sum() / 2)


def rows_counted(weights: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """How many rows of each class a table of counts holds, outsize cells capped. Counts differ by at least one row."""
    counted, totals = np.zeros(classes), np.bincount(labels, capped(weights, labels), classes)
    for label in np.unique(labels[weights > 0]):
        counts = np.unique(np.append(weights[labels == label], 0))
        gaps = np.diff(counts)
        counted[label] = totals[label] / gaps[gaps > _ROUNDING * counts[1:]].min()
    return counted.round()


def copies_of_cells(weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How many training rows each cell becomes, from its weight in the typical unit. They share that weight."""
    return capped(weights, labels).round().clip(1).astype(np.intp)


def draw_by_weight(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """So many positions in random order. Each comes as often as its share of the weight says, to within one."""
    order = random.permutation(len(weights))
    ends = np.cumsum(weights[order])
    points = (np.arange(count) + random.random()) * (ends[-1] / count)
    return random.permutation(order[np.searchsorted(ends[:-1], points, "right")])


def resample(weights: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Positions in random order, each about as often as its weight. Every class keeps a row."""
    drawn = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        count = max(round(weights[rows].sum()), 1)
        drawn.append(rows[draw_by_weight(weights[rows], count, random)])
    return random.permutation(np.concatenate(drawn))
