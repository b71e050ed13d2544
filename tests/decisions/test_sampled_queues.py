"""Samples of synthetic days, against what the best rows of the whole days save."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import nbinom

from wauc.decisions.capacity import Limit
from wauc.decisions.queues import Queues
from wauc.decisions.sampled_queues import allot_sample
from wauc.decisions.unseen_rows import expected_quota_left

COSTS = np.array([[0, 10], [100, 0]])
DAYS = 80


def whole_days(random, size, offset, spread):
    """Each row's chance and label, as (days, rows of a day)."""
    chances = expit(offset + 1.6 * (random.normal(size=(DAYS, size)) + spread * random.normal(size=(DAYS, 1))))
    return chances, random.random((DAYS, size)) < chances


def figures(labels, flagged, weights=None):
    """What a row saves on average, and how many of them are flagged."""
    return np.average(flagged * np.where(labels, 100, -10), weights=weights), np.average(flagged, weights=weights)


def estimate_from_sample(random, chances, labels, quota, portion, negatives_kept):
    """The figures of a `portion` of the rows, after the negatives have been thinned."""
    days = np.indices(labels.shape)[0]
    weights = np.where(labels, 1, 1 / negatives_kept)
    is_kept = random.random(labels.shape) < 1 / weights
    in_sample = is_kept.copy()
    in_sample[is_kept] = random.random(is_kept.sum()) < portion

    sampled_days, of_row = np.unique(days[in_sample], return_inverse=True)
    portions = (weights * in_sample)[sampled_days].sum(axis=1) / (weights * is_kept)[sampled_days].sum(axis=1)
    queues = Queues.of(Limit(quota, False, "day"), 1, of_row, weights[in_sample], portions)
    expected = np.column_stack([1 - chances[in_sample], chances[in_sample]]) @ COSTS
    decisions = allot_sample(expected, [queues], weights[in_sample])
    return figures(labels[in_sample], decisions.part(1), weights[in_sample])


@pytest.mark.parametrize("spread", [0, 0.4])
@pytest.mark.parametrize(
    ("size", "offset", "quota", "portion", "negatives_kept"),
    [(200, -3, 1, 0.15, 1), (15, -2, 1, 0.2, 1), (1000, -5, 5, 1, 0.03), (400, -3.5, 4, 0.3, 0.2)],
)
def test_a_sample_shows_what_whole_days_save(size, offset, quota, portion, negatives_kept, spread):
    truths = []
    estimates = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        chances, labels = whole_days(random, size, offset, spread)
        last_to_fit = np.partition(chances, -quota)[:, [-quota]]
        truths.append(figures(labels, (chances >= last_to_fit) & (chances > 10 / 110)))
        estimates.append(estimate_from_sample(random, chances, labels, quota, portion, negatives_kept))
    assert np.mean(estimates, axis=0) == pytest.approx(np.mean(truths, axis=0), rel=0.13)


def test_a_row_that_outweighs_the_quota_fills_it():
    weights, expected = np.array([4.0, 50, 1]), np.array([[9.0, 0], [8, 0], [7, 0]])
    decisions = allot_sample(expected, [Queues.of(Limit(10, False), 1, np.zeros(3, int), weights)], weights)
    assert list(decisions.part(1)) == pytest.approx([1, 6 / 50, 0])
    assert list(decisions.whole()) == [1, 0, 0]


def test_rows_that_cannot_be_told_apart_share_the_quota():
    weights, expected = np.array([10.0, 30, 7]), np.array([[9.0, 0], [9, 0], [8, 0]])
    decisions = allot_sample(expected, [Queues.of(Limit(10, False), 1, np.zeros(3, int), weights)], weights)
    assert list(decisions.part(1)) == pytest.approx([0.25, 0.25, 0])


def test_the_quota_left_equals_its_sum_over_all_counts():
    quotas, counts = np.array([-1, 0.4, 1, 2.5, 30]), np.arange(40)
    summed = np.maximum(quotas[:, None] - counts, 0) @ nbinom.pmf(counts, 1.7, 1.7 / (1.7 + 3))
    assert expected_quota_left(quotas, np.full(5, 1.7), np.full(5, 3.0)) == pytest.approx(summed)
