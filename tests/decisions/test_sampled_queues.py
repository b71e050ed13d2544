"""Samples of synthetic days, against what the best rows of the whole days save."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import nbinom

from wauc.decisions.capacity import Limit
from wauc.decisions.queues import Queues
from wauc.decisions.sampled_queues import allot_sample
from wauc.decisions.unseen_rows import expected_quota_left

COSTS = np.array([[0, 10], [100, 0]])


def whole_days(random, size, offset, spread):
    day = np.repeat(np.arange(80), size)
    chance = expit(offset + 1.6 * (random.normal(size=len(day)) + spread * random.normal(size=80)[day]))
    return pd.DataFrame({"day": day, "chance": chance, "y": random.random(len(day)) < chance})


def figures(rows, flagged, weights):
    """What a row saves on average, and how many of them are flagged."""
    return np.average(flagged * np.where(rows.y, 100, -10), weights=weights), np.average(flagged, weights=weights)


@pytest.mark.parametrize("spread", [0, 0.4])
@pytest.mark.parametrize(
    ("size", "offset", "room", "portion", "negatives_kept"),
    [(200, -3, 1, 0.15, 1), (15, -2, 1, 0.2, 1), (1000, -5, 5, 1, 0.03), (400, -3.5, 4, 0.3, 0.2)],
)
def test_a_sample_shows_what_whole_days_save(size, offset, room, portion, negatives_kept, spread):
    truths, estimates = [], []
    for random in map(np.random.default_rng, range(40)):
        rows = whole_days(random, size, offset, spread)
        flagged = (rows.groupby("day").chance.rank(ascending=False) <= room) & (rows.chance > 10 / 110)
        truths.append(figures(rows, flagged, None))
        rows = rows.assign(weight=np.where(rows.y, 1, 1 / negatives_kept))
        rows = rows[random.random(len(rows)) < 1 / rows.weight]
        some = rows[random.random(len(rows)) < portion]
        portions = (some.groupby("day").weight.sum() / rows.groupby("day").weight.sum()).dropna().to_numpy()
        weights, of_row = some.weight.to_numpy(), np.unique(some.day, return_inverse=True)[1]
        queues = Queues.of(Limit(room, False, "day"), 1, of_row, weights, portions)
        decisions = allot_sample(np.column_stack([1 - some.chance, some.chance]) @ COSTS, [queues], weights)
        estimates.append(figures(some, decisions.part(1), weights))
    assert np.mean(estimates, axis=0) == pytest.approx(np.mean(truths, axis=0), rel=0.13)


def test_a_row_that_outweighs_the_room_fills_it():
    weights, expected = np.array([4.0, 50, 1]), np.array([[9.0, 0], [8, 0], [7, 0]])
    decisions = allot_sample(expected, [Queues.of(Limit(10, False), 1, np.zeros(3, int), weights)], weights)
    assert list(decisions.part(1)) == pytest.approx([1, 6 / 50, 0])
    assert list(decisions.whole()) == [1, 0, 0]


def test_rows_that_cannot_be_told_apart_share_the_room():
    weights, expected = np.array([10.0, 30, 7]), np.array([[9.0, 0], [9, 0], [8, 0]])
    decisions = allot_sample(expected, [Queues.of(Limit(10, False), 1, np.zeros(3, int), weights)], weights)
    assert list(decisions.part(1)) == pytest.approx([0.25, 0.25, 0])


def test_the_room_left_equals_its_sum_over_all_counts():
    rooms, counts = np.array([-1, 0.4, 1, 2.5, 30]), np.arange(40)
    summed = np.maximum(rooms[:, None] - counts, 0) @ nbinom.pmf(counts, 1.7, 1.7 / (1.7 + 3))
    assert expected_quota_left(rooms, np.full(5, 1.7), np.full(5, 3.0)) == pytest.approx(summed)
