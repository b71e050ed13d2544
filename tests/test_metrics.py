import doctest
import json
import math
import subprocess
import sys
from dataclasses import asdict
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from wauc.costs import CostSet, cost_set
from wauc.errors import InputError
from wauc.metrics import Metrics, average_precision, evaluate, optimal_thresholds, pauc

CASES = json.loads(Path(__file__).with_name("metric_cases.json").read_text())
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
# Coarse grids make tied scores and tied losses common.
scores_on_grid = st.integers(0, 16).map(lambda n: n / 16)
samples = st.tuples(*[st.lists(scores_on_grid, min_size=1, max_size=12)] * 2)
cost_lists = st.lists(st.integers(0, 20).map(lambda n: Fraction(n, 20)), min_size=1, max_size=5)


def as_rows(positives, negatives):
    return [1] * len(positives) + [0] * len(negatives), positives + negatives


def counted_loss(positives, negatives, cost, threshold):
    misses, alarms = sum(s <= threshold for s in positives), sum(s > threshold for s in negatives)
    return (cost * misses + (1 - cost) * alarms) / (len(positives) + len(negatives))


def best_threshold(positives, negatives, cost):
    middles = [(high + low) / 2 for high, low in pairwise(sorted({*positives, *negatives}, reverse=True))]
    candidates = [math.inf, *middles, -math.inf]
    return -math.inf if cost == 1 else min(candidates, key=lambda cut: counted_loss(positives, negatives, cost, cut))


def summed_wauc(positives, negatives, thresholds):
    positives, negatives = np.array(positives), np.array(negatives)
    low, high = min(positives.min(), negatives.min()), max(positives.max(), negatives.max())
    return np.mean(
        [(positives > t).mean() * norm.pdf(negatives, np.clip(t, low, high), 0.2).mean() for t in thresholds]
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_figures(case):
    arguments = case["y_true"], case["y_score"], case["costs"]
    expected_thresholds = [float(threshold) for threshold in case["optimal_thresholds"]]
    assert optimal_thresholds(*arguments) == pytest.approx(expected_thresholds, abs=1e-12)
    assert asdict(evaluate(*arguments, case.get("thresholds"))) == pytest.approx(case["expected"], abs=1e-12)


@seeded
@given(samples, cost_lists)
def test_thresholds_are_the_highest_of_least_loss(sample, costs):
    found = optimal_thresholds(*as_rows(*sample), [float(cost) for cost in costs])
    assert found.tolist() == [best_threshold(*sample, cost) for cost in costs]


@seeded
@given(samples, cost_lists, st.data())
def test_metrics_at_any_thresholds_equal_brute_force(sample, costs, data):
    positives, negatives = sample
    cuts = [data.draw(scores_on_grid | st.sampled_from([-math.inf, math.inf])) for _ in costs]
    cost = sum(counted_loss(*sample, c, cut) for c, cut in zip(costs, cuts, strict=True))
    constant = sum(min(counted_loss(*sample, c, cut) for cut in (-math.inf, math.inf)) for c in costs)
    expected = {
        "wauc": summed_wauc(*sample, cuts),
        "cost": float(cost / len(costs)),
        "auc": np.mean([(p > n) + (p == n) / 2 for p in positives for n in negatives]),
        "cost_oracle": float(sum(counted_loss(*sample, c, best_threshold(*sample, c)) for c in costs) / len(costs)),
        "savings": float(1 - cost / constant) if constant else math.nan,
    }
    metrics = evaluate(*as_rows(*sample), [float(c) for c in costs], cuts)
    assert asdict(metrics) == pytest.approx(expected, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize(("digits", "spread"), [(15, 1), (3, 1), (15, 1e-5), (15, 30)])
@pytest.mark.parametrize("spec", ["normal(0.5,1)", "beta(2,4)"])
def test_large_inputs_stay_exact(digits, spread, spec):
    """Enough rows for the binned density, and enough ROC corners for the search that splits the costs."""
    random = np.random.default_rng(0)
    labels = random.random(60_000) < 0.4
    scores = expit(spread * (random.normal(size=len(labels)) + labels)).round(digits)
    costs, share = cost_set(spec).values, labels.mean()
    fpr, tpr, _ = roc_curve(labels, scores)
    least = [(c * share * (1 - tpr) + (1 - c) * (1 - share) * fpr).min() for c in costs]

    metrics, thresholds = evaluate(labels, scores, costs), optimal_thresholds(labels, scores, costs)
    assert metrics.auc == pytest.approx(roc_auc_score(labels, scores), abs=1e-12)
    assert metrics.cost == pytest.approx(np.mean(least), abs=1e-12)
    assert metrics.wauc == pytest.approx(summed_wauc(scores[labels], scores[~labels], thresholds), abs=1e-10)
    assert thresholds[::7].tolist() == [optimal_thresholds(labels, scores, cost)[0] for cost in costs[::7]]


def test_a_long_tie_goes_to_the_highest_threshold():
    labels, scores = np.tile([1, 0], 5_000), np.linspace(0, 1, 10_000)
    costs = np.linspace(0.25, 0.75, 33)
    thresholds = optimal_thresholds(labels, scores, costs)
    assert thresholds.tolist() == [math.inf] * 17 + [-math.inf] * 16


def test_neighbouring_floats_are_told_apart():
    low = np.nextafter(0.5, 1)
    assert evaluate([0, 1], [low, np.nextafter(low, 1)], 0.5).cost == 0


def test_only_wauc_depends_on_the_scale_of_the_scores():
    random = np.random.default_rng(1)
    labels = random.random(500) < 0.2
    logits = random.normal(size=500) + 1.5 * labels
    wide, squeezed, raw = (
        evaluate(labels, scores, "normal(0.5,1)") for scores in (expit(logits), expit(logits / 99), logits)
    )
    assert (wide.cost, wide.auc) == (squeezed.cost, squeezed.auc) == (raw.cost, raw.auc)
    assert squeezed.wauc > wide.wauc + 0.2
    assert math.isnan(raw.wauc)


def test_inputs_are_left_as_they_were():
    labels, scores = np.array([1, 0, 1, 0]), np.array([0.9, 0.8, 0.3, 0.1])
    evaluate(labels, scores, cost_set("beta(2,4)"))
    assert scores.tolist() == [0.9, 0.8, 0.3, 0.1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [], 0.5), "both classes"),
        (([1, 1], [0.1, 0.2], 0.5), "both classes"),
        (([-1, 1], [0.1, 0.2], 0.5), "only 0 and 1, got -1"),
        ((["no", "yes"], [0.1, 0.2], 0.5), "only 0 and 1, got no"),
        (([0, 1], [0.1], 0.5), "one length"),
        (([0, 1], [[0.9, 0.1], [0.2, 0.8]], 0.5), "one length"),
        (([0, 1, 0], [0.1, 0.2, math.nan], 0.5), "finite, got nan at index 2"),
        (([0, 1], [-math.inf, 0.2], 0.5), "finite, got -inf at index 0"),
        (([0, 1], [0.1, 0.2], [0.5, 1.5]), "got 1.5"),
        (([0, 1], [0.1, 0.2], [0.2, 0.5], [0.5]), "2 numbers"),
        (([0, 1], [0.1, 0.2], 0.5, math.nan), "none NaN"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(*arguments)


@pytest.mark.parametrize("documented", [cost_set, CostSet, evaluate, optimal_thresholds, Metrics])
def test_the_docstrings_example_gives_what_it_shows(documented):
    (example,) = doctest.DocTestFinder(recurse=False).find(documented, globs={})
    result = doctest.DocTestRunner().run(example)
    assert result.attempted
    assert not result.failed


@pytest.mark.slow
def test_costs_and_metrics_load_no_torch():
    script = (
        "import sys, wauc.costs, wauc.metrics;"
        "wauc.metrics.evaluate([0, 1], [0.1, 0.9], 'beta(2,4)');"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.parametrize("levels", [1, 3, 12, 10**9])
@pytest.mark.parametrize("weighted", [False, True])
def test_pauc_and_average_precision_agree_with_scikit_learn(levels, weighted):
    rng = np.random.default_rng(levels)
    for rows in (8, 40, 500):
        labels = np.append([0, 1], rng.random(rows) < 0.3).astype(int)
        scores = np.floor(expit(rng.normal(labels)) * levels) - 2
        weights = rng.exponential(size=len(labels)) if weighted else None
        if weighted:
            weights[2::4] = 0
        expected = average_precision_score(labels, scores, sample_weight=weights)
        assert average_precision(labels, scores, weights) == pytest.approx(expected, abs=1e-12)
        for bound in (0.01, 0.3, 0.5, 1):
            standardised = (1 + (pauc(labels, scores, bound, weights) - bound / 2) / (1 - bound / 2)) / 2
            expected = roc_auc_score(labels, scores, max_fpr=bound, sample_weight=weights)
            assert standardised == pytest.approx(expected, abs=1e-12)


def test_pauc_is_the_auc_against_the_highest_negatives():
    rng = np.random.default_rng(0)
    positives, negatives = rng.normal(1, size=37), np.sort(rng.normal(size=100))
    share_outranked = (positives[:, None] > negatives[-30:]).mean()
    assert pauc(*as_rows(list(positives), list(negatives))) == pytest.approx(share_outranked, abs=1e-12)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"max_fpr": 0}, "max_fpr"),
        ({"max_fpr": 30}, "max_fpr"),
        ({"max_fpr": math.nan}, "max_fpr"),
        ({"max_fpr": None}, "max_fpr"),
        ({"sample_weight": [1, 1]}, "one weight for each of 3 rows"),
        ({"sample_weight": [1, -1, 1]}, "got -1.0 at index 1"),
        ({"sample_weight": [1, 0, 1]}, "each class"),
    ],
)
def test_pauc_refuses_a_bad_bound_or_bad_weights(given, message):
    with pytest.raises(InputError, match=message):
        pauc([0, 1, 0], [0.1, 0.2, 0.3], **given)
