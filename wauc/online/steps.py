"""The compiled updates of the one-pass learners, row by row. Each changes its arrays in place.

PDSG and FSAUC seek the saddle point of F (Ying, Wen and Lyu 2016), whose value is the square loss over pairs. F is
minimised in the weights and in a and b, the mean scores of the positives and of the negatives. It is maximised in
alpha. A "point" is an array of the weights, followed by a, b and alpha.

Rows are multiplied by `scale` as they are read.
"""

import numpy as np
from numba import njit

# Where a point holds its scalars. The weights are `point[:A]`.
A = -3
B = -2
ALPHA = -1

# What a `tally` array counts.
ROWS_SEEN = 0
POSITIVES_SEEN = 1
ROWS_IN_STAGE = 2

# Reordering sums lets the compiler vectorise them; NaN and infinity keep their meaning.
_compiled = njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@_compiled
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@_compiled
def _clip(value: float, lowest: float, highest: float) -> float:
    return min(max(value, lowest), highest)


@_compiled
def project_l1(weights: np.ndarray, radius: float) -> None:
    """Moves the weights to the nearest point of the l1 ball, by shrinking all towards 0 by the same amount.

    Michelot's iteration finds the shrinkage that sorting would, in a few linear passes.
    """
    shrinkage = 0.0
    previous_count = -1
    while True:
        # The weights that this shrinkage leaves above 0: their summed size, and their number.
        total = 0.0
        count = 0
        for j in range(len(weights)):
            size = abs(weights[j])
            total += size if size > shrinkage else 0.0
            count += size > shrinkage
        is_first_pass = previous_count < 0
        if is_first_pass and not total > radius:
            return
        if count == previous_count or count == 0:
            break
        shrinkage = max((total - radius) / count, shrinkage)
        previous_count = count
    for j in range(len(weights)):
        weights[j] -= _clip(weights[j], -shrinkage, shrinkage)


@_compiled
def _saddle_step(point: np.ndarray, row: np.ndarray, label: int, rate: float, scale: float, tally: np.ndarray) -> None:
    """Descends F in the weights, a and b, and ascends it in alpha, all from the old point."""
    features = len(row)
    tally[ROWS_SEEN] += 1
    tally[POSITIVES_SEEN] += label
    positive_share = tally[POSITIVES_SEEN] / tally[ROWS_SEEN]
    score = scale * _dot(point[:features], row)
    alpha = point[ALPHA]
    if label:
        class_weight = 1 - positive_share
        sign = -1.0
        class_mean = A
    else:
        class_weight = positive_share
        sign = 1.0
        class_mean = B
    residual = score - point[class_mean]
    step = 2 * rate * class_weight * (residual + sign * (1 + alpha)) * scale
    for j in range(features):
        point[j] -= step * row[j]
    point[class_mean] += 2 * rate * class_weight * residual
    point[ALPHA] += 2 * rate * (class_weight * sign * score - positive_share * (1 - positive_share) * alpha)


@_compiled
def _project(point: np.ndarray, radius: float, l1: bool) -> None:
    """Moves the weights into their ball, and the scalars into the range that the scores then have."""
    weights = point[:A]
    if l1:
        project_l1(weights, radius)
    else:
        squared_norm = _dot(weights, weights)
        if squared_norm > radius * radius:
            weights *= radius / np.sqrt(squared_norm)
    point[A] = _clip(point[A], -radius, radius)
    point[B] = _clip(point[B], -radius, radius)
    point[ALPHA] = _clip(point[ALPHA], -2 * radius, 2 * radius)


@_compiled
def pdsg(
    rows: np.ndarray,
    labels: np.ndarray,
    point: np.ndarray,
    point_sum: np.ndarray,
    tally: np.ndarray,
    rate: float,
    radius: float,
    scale: float,
    l1: bool,
) -> None:
    """Takes a projected step for each row, the t-th at rate / sqrt(t), and adds each new point to `point_sum`."""
    for i in range(len(rows)):
        _saddle_step(point, rows[i], labels[i], rate / np.sqrt(tally[ROWS_SEEN] + 1), scale, tally)
        _project(point, radius, l1)
        for j in range(len(point)):
            point_sum[j] += point[j]


@_compiled
def fsauc_stage(
    rows: np.ndarray,
    labels: np.ndarray,
    point: np.ndarray,
    point_sum: np.ndarray,
    tally: np.ndarray,
    centre: np.ndarray,
    class_sums: np.ndarray,
    rate: float,
    radius: float,
    scale: float,
    primal_radius: float,
    dual_radius: float,
) -> None:
    """Takes a projected step for each row, at a constant rate, and stays near the stage's `centre`.

    The weights, a and b stay within `primal_radius` of the centre, and alpha within `dual_radius`. Each new point is
    added to `point_sum`, and each row to `class_sums`, which is (2, features).
    """
    primal_count = len(point) - 1
    for i in range(len(rows)):
        row = rows[i]
        class_sum = class_sums[labels[i]]
        _saddle_step(point, row, labels[i], rate, scale, tally)
        _project(point, radius, True)

        squared_distance = 0.0
        for j in range(primal_count):
            squared_distance += (point[j] - centre[j]) ** 2
        if squared_distance > primal_radius * primal_radius:
            kept_share = primal_radius / np.sqrt(squared_distance)
            for j in range(primal_count):
                point[j] = centre[j] + kept_share * (point[j] - centre[j])
        point[ALPHA] = _clip(point[ALPHA], centre[ALPHA] - dual_radius, centre[ALPHA] + dual_radius)

        for j in range(len(point)):
            point_sum[j] += point[j]
        for j in range(len(row)):
            class_sum[j] += scale * row[j]
        tally[ROWS_IN_STAGE] += 1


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
    """For each row, descends its square loss against all earlier rows of the other class.

    Those rows are known by their class's entry in `counts`, `means` and `scatters`. A scatter matrix is the
    covariance times the count.
    """
    features = rows.shape[1]
    offset = np.empty(features)
    gradient = np.empty(features)
    for i in range(len(rows)):
        label = labels[i]
        other = 1 - label

        # Welford's update of this class's mean and scatter.
        counts[label] += 1
        for j in range(features):
            offset[j] = scale * rows[i, j] - means[label, j]
            means[label, j] += offset[j] / counts[label]
        for j in range(features):
            scatter_row = scatters[label, j]
            factor = offset[j] * (1 - 1 / counts[label])
            for k in range(features):
                scatter_row[k] += factor * offset[k]
        if counts[other] == 0:
            continue

        # Now the offset is the mean of positive - negative, over this row's pairs.
        for j in range(features):
            offset[j] = (2 * label - 1) * (scale * rows[i, j] - means[other, j])
        excess_margin = _dot(offset, weights) - 1
        for j in range(features):
            from_spread = _dot(scatters[other, j], weights) / counts[other]
            gradient[j] = decay * weights[j] + excess_margin * offset[j] + from_spread
        for j in range(features):
            weights[j] -= rate * gradient[j]
