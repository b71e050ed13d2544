"""The compiled per-example updates of the one-pass methods.

A point holds the weights, then a, b and alpha. `tally` holds the rows seen, the positives among
them, and the rows seen in the current stage.
"""

import numpy as np
from numba import njit

# Reordering sums lets the compiler vectorise them; NaN and infinity keep their meaning.
_compiled = njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@_compiled
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@_compiled
def project_l1(weights: np.ndarray, radius: float) -> None:
    """In place. Michelot's iteration finds the shrinkage that sorting would, in a few linear passes."""
    shrink, previous = 0.0, -1
    while True:
        total, count = 0.0, 0
        for j in range(len(weights)):
            size = abs(weights[j])
            total += size if size > shrink else 0.0
            count += size > shrink
        if previous < 0 and not total > radius:
            return
        if count == previous or count == 0:
            break
        shrink, previous = max((total - radius) / count, shrink), count
    for j in range(len(weights)):
        weights[j] -= min(max(weights[j], -shrink), shrink)


@_compiled
def _saddle_step(point: np.ndarray, row: np.ndarray, label: int, rate: float, scale: float, tally: np.ndarray) -> None:
    """Descends F in the weights, a and b, and ascends it in alpha, all from the old point."""
    size = len(row)
    tally[0] += 1
    tally[1] += label
    share = tally[1] / tally[0]
    score, alpha = scale * _dot(point[:size], row), point[size + 2]
    weight, sign, centre = (1 - share, -1.0, size) if label else (share, 1.0, size + 1)
    residual = score - point[centre]
    step = 2 * rate * weight * (residual + sign * (1 + alpha)) * scale
    for j in range(size):
        point[j] -= step * row[j]
    point[centre] += 2 * rate * weight * residual
    point[size + 2] += 2 * rate * (weight * sign * score - share * (1 - share) * alpha)


@_compiled
def _limit(point: np.ndarray, radius: float, l1: bool) -> None:
    weights = point[:-3]
    if l1:
        project_l1(weights, radius)
    else:
        square = _dot(weights, weights)
        if square > radius * radius:
            weights *= radius / np.sqrt(square)
    point[-3] = min(max(point[-3], -radius), radius)
    point[-2] = min(max(point[-2], -radius), radius)
    point[-1] = min(max(point[-1], -2 * radius), 2 * radius)


@_compiled
def pdsg(
    rows: np.ndarray,
    labels: np.ndarray,
    point: np.ndarray,
    total: np.ndarray,
    tally: np.ndarray,
    rate: float,
    radius: float,
    scale: float,
    l1: bool,
) -> None:
    for i in range(len(rows)):
        _saddle_step(point, rows[i], labels[i], rate / np.sqrt(tally[0] + 1), scale, tally)
        _limit(point, radius, l1)
        for j in range(len(point)):
            total[j] += point[j]


@_compiled
def fsauc_stage(
    rows: np.ndarray,
    labels: np.ndarray,
    point: np.ndarray,
    total: np.ndarray,
    tally: np.ndarray,
    centre: np.ndarray,
    class_sums: np.ndarray,
    rate: float,
    radius: float,
    scale: float,
    primal_reach: float,
    dual_reach: float,
) -> None:
    for i in range(len(rows)):
        row, sums = rows[i], class_sums[labels[i]]
        _saddle_step(point, row, labels[i], rate, scale, tally)
        _limit(point, radius, True)
        square = 0.0
        for j in range(len(point) - 1):
            square += (point[j] - centre[j]) ** 2
        if square > primal_reach * primal_reach:
            pull = primal_reach / np.sqrt(square)
            for j in range(len(point) - 1):
                point[j] = centre[j] + pull * (point[j] - centre[j])
        point[-1] = min(max(point[-1], centre[-1] - dual_reach), centre[-1] + dual_reach)
        for j in range(len(point)):
            total[j] += point[j]
        for j in range(len(row)):
            sums[j] += scale * row[j]
        tally[2] += 1


@_compiled
def opauc(
    rows: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    means: np.ndarray,
    scatters: np.ndarray,
    rate: float,
    decay: float,
    scale: float,
) -> None:
    """`scatters` holds each class's covariance times its count, by Welford's update."""
    size = rows.shape[1]
    offset, gradient = np.empty(size), np.empty(size)
    for i in range(len(rows)):
        own, other = labels[i], 1 - labels[i]
        counts[own] += 1
        for j in range(size):
            offset[j] = scale * rows[i, j] - means[own, j]
            means[own, j] += offset[j] / counts[own]
        for j in range(size):
            line, factor = scatters[own, j], offset[j] * (1 - 1 / counts[own])
            for k in range(size):
                line[k] += factor * offset[k]
        if counts[other] == 0:
            continue
        for j in range(size):
            offset[j] = (2 * own - 1) * (scale * rows[i, j] - means[other, j])
        shortfall = _dot(offset, weights) - 1
        for j in range(size):
            gradient[j] = decay * weights[j] + shortfall * offset[j] + _dot(scatters[other, j], weights) / counts[other]
        for j in range(size):
            weights[j] -= rate * gradient[j]
