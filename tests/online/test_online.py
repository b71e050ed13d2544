import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wauc.errors import InputError
from wauc.online import FSAUC, OPAUC, PDSG
from wauc.online.steps import project_l1

LEARNERS = {
    "pdsg": lambda rows: PDSG(),
    "pdsg-l1": lambda rows: PDSG(l1=True),
    "fsauc": FSAUC,
    "opauc": lambda rows: OPAUC(rate=2**-6, decay=0),
}
each_learner = pytest.mark.parametrize("new_learner", LEARNERS.values(), ids=LEARNERS)


def stream(count):
    random = np.random.default_rng(0)
    labels = (random.random(count) < 0.3).astype(int)
    rows = random.uniform(-1, 1, (count, 4)) + np.outer(labels, [0.8, -0.5, 0.3, 0])
    return rows / np.linalg.norm(rows, axis=1).max(), labels


def sorted_projection(weights, radius):
    sizes = np.sort(np.abs(weights))[::-1]
    shrink = max(((np.cumsum(sizes) - radius) / np.arange(1, len(sizes) + 1)).max(), 0)
    return np.sign(weights) * np.maximum(np.abs(weights) - shrink, 0)


def saddle_step(point, row, labels_so_far, rate, radius, l1):
    """One projected step, in plain numpy. A point holds the weights, a, b and alpha."""
    w = point[:-3]
    a, b, alpha = point[-3:].tolist()
    p = np.count_nonzero(labels_so_far) / len(labels_so_far)
    h = w @ row
    if labels_so_far[-1]:
        descent = 2 * (1 - p) * np.array([*(h - a - 1 - alpha) * row, a - h, 0, h + p * alpha])
    else:
        descent = 2 * p * np.array([*(h - b + 1 + alpha) * row, 0, b - h, (1 - p) * alpha - h])
    moved = point - rate * descent
    w = moved[:-3]
    w = sorted_projection(w, radius) if l1 else w * radius / max(np.linalg.norm(w), radius)
    bounds = np.array([radius, radius, 2 * radius])
    return np.concatenate([w, moved[-3:].clip(-bounds, bounds)])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(-100, 100), min_size=1, max_size=20), st.floats(0.01, 300))
def test_the_l1_projection_equals_the_sorting_one(weights, radius):
    projected = np.array(weights)
    project_l1(projected, radius)
    assert projected == pytest.approx(sorted_projection(np.array(weights), radius), abs=1e-10)


@pytest.mark.parametrize("l1", [False, True])
@pytest.mark.parametrize("radius", [0.05, 100])
def test_pdsg_is_the_average_of_projected_steps(l1, radius):
    (rows, labels), points = stream(200), [np.zeros(7)]
    for seen, row in enumerate(rows, 1):
        points.append(saddle_step(points[-1], row, labels[:seen], 5 / np.sqrt(seen), radius, l1))
    assert PDSG(5, radius, l1=l1).partial_fit(rows, labels).coef_ == pytest.approx(np.mean(points[1:], axis=0)[:4])


@pytest.mark.parametrize(("rate", "radius"), [(0.5, 100), (300, 0.2)], ids=["slack", "binding"])
def test_fsauc_runs_four_shrinking_stages_on_ten_thousand_rows(rate, radius):
    (rows, labels), centre, learner = stream(10_000), np.zeros(7), FSAUC(10_000, rate, radius)
    for stage in range(4):
        points, reach, end = [centre], 2 * np.sqrt(3) * radius / 2**stage, 2_500 * (stage + 1)
        for at in range(end - 2_500, end):
            move = saddle_step(points[-1], rows[at], labels[: at + 1], rate / 2**stage, radius, l1=True) - centre
            move[:-1] *= reach / max(np.linalg.norm(move[:-1]), reach)
            move[-1] = np.clip(move[-1], -np.sqrt(8) * reach, np.sqrt(8) * reach)
            points.append(centre + move)
        centre, seen = np.mean(points[1:], axis=0), labels[:end]
        centre[-1] = centre[:4] @ (rows[:end][seen == 0].mean(0) - rows[:end][seen == 1].mean(0))
        learner.partial_fit(rows[end - 2_500 : end], labels[end - 2_500 : end])
        assert learner.coef_ == pytest.approx(centre[:4], abs=1e-8)


def test_opauc_descends_the_pairwise_loss_against_all_earlier_rows():
    (rows, labels), weights = stream(100), np.zeros(4)
    for at, (row, label) in enumerate(zip(rows, labels, strict=True)):
        pairs = (2 * label - 1) * (row - rows[:at][labels[:at] != label])
        if len(pairs):
            weights = weights - 0.5 * (0.01 * weights - pairs.T @ (1 - pairs @ weights) / len(pairs))
    assert OPAUC(0.5, 0.01).partial_fit(rows, labels).coef_ == pytest.approx(weights)


@each_learner
def test_approaches_the_closed_form_optimum(new_learner):
    rows, labels = stream(200_000)
    ups, downs = rows[labels == 1], rows[labels == 0]
    gap = ups.mean(0) - downs.mean(0)
    best = np.linalg.solve(np.cov(ups.T) + np.cov(downs.T) + np.outer(gap, gap), gap)
    early, late = (
        np.linalg.norm(new_learner(count).partial_fit(rows[:count], labels[:count]).coef_ - best) / np.linalg.norm(best)
        for count in (300, 200_000)
    )
    assert late < min(0.06, early / 2)


@pytest.mark.parametrize(
    ("learner", "norm"), [(PDSG(1e3, 0.1), 2), (PDSG(1e3, 0.1, l1=True), 1), (FSAUC(500, 1e3, 0.1), 1)]
)
def test_iterates_stay_in_their_balls(learner, norm):
    points = np.array(
        [learner.partial_fit([row], [label])._point.copy() for row, label in zip(*stream(500), strict=True)]
    )
    assert np.linalg.norm(points[:, :4], norm, axis=1).max() == pytest.approx(0.1)
    assert (np.abs(points[:, 4:]) <= np.array([0.1, 0.1, 0.2]) + 1e-12).all()


@each_learner
def test_chunking_changes_nothing_and_the_state_does_not_grow(new_learner):
    rows, labels = stream(10_000)
    chunked, sizes = new_learner(9_000), set()
    for start, stop in pairwise([0, 1, 8, 2_250, 2_251, 8_000, 10_000]):
        sizes.add(len(pickle.dumps(chunked.partial_fit(rows[start:stop], labels[start:stop]))))
    whole = new_learner(9_000).partial_fit(rows, labels)
    assert np.array_equal(chunked.decision_function(rows), whole.decision_function(rows))
    assert len(sizes) == 1


@pytest.mark.parametrize("kind", [PDSG, OPAUC, lambda **bound: FSAUC(2_000, **bound)])
def test_the_data_bound_undoes_scale_and_zero_lies_between_the_classes(kind):
    rows, labels = stream(2_000)
    scores = kind(data_bound=50).partial_fit(50 * rows, labels).decision_function(50 * rows)
    assert scores == pytest.approx(kind().partial_fit(rows, labels).decision_function(rows))
    assert scores[labels == 0].mean() < 0 < scores[labels == 1].mean()


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (np.ones((2, 3)), [0, 1], r"shape \(rows, 4\)"),
        (np.ones(4), [1], "shape"),
        (np.ones((2, 4)), [-1, 1], "a 0 or a 1"),
        (np.ones((2, 4)), [1], "each of the 2 rows"),
        (np.full((2, 4), np.nan), [0, 1], "NaN"),
    ],
)
def test_a_refused_call_changes_nothing(rows, labels, message):
    learner = PDSG().partial_fit(*stream(50))
    with pytest.raises(InputError, match=message):
        learner.partial_fit(rows, labels)
    assert np.array_equal(learner.coef_, PDSG().partial_fit(*stream(50)).coef_)


def test_misuse_is_explained():
    with pytest.raises(InputError, match="partial_fit first"):
        PDSG().decision_function(np.ones((1, 4)))
    with pytest.raises(InputError, match="radius"):
        FSAUC(100, radius=0)
    with pytest.raises(InputError, match="decay"):
        OPAUC(decay=-1)
