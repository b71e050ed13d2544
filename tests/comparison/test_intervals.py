"""The intervals' coverage, by simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from wauc.comparison.bootstrap import Bootstrap, Deviations
from wauc.comparison.intervals import interval, share_saved
from wauc.comparison.periods import Periods
from wauc.comparison.resampler import Resampler

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("law", ["lognormal", "pareto"])
def test_intervals_cover_the_truth_with_heavy_tailed_amounts(law):
    """450 test rows beside 2,550 out-of-fold rows. The truth is that of two million."""
    random, count = np.random.default_rng(0), 2_000_000
    chances = expit(random.normal(-3, 1.3, count))
    labels = random.random(count) < chances
    amounts = random.lognormal(4, 2, count) if law == "lognormal" else 30 * (1 + random.pareto(1.5, count))
    # The model, flagging none, and deciding by the amounts alone.
    sides = [
        np.where(labels, amounts * ~it, 10 * it) for it in (p * amounts > (1 - p) * 10 for p in (chances, 0, 0.09))
    ]
    model, none, blind = map(np.mean, sides)
    test, validation, covered = Bootstrap(450, resamples=400), Bootstrap(2550, resamples=0), []
    for _ in range(400):
        here, there = random.integers(count, size=450), random.integers(count, size=2550)
        losses = [test.resample([(0, side[here])]) for side in sides]
        tails = [(test.deviations(side[here], 450), validation.deviations(side[there], 450)) for side in sides]
        covered.append([])
        for own in (
            losses,
            [replace(it, deviations=Deviations(*tail)) for it, tail in zip(losses, tails, strict=True)],
        ):
            spans = interval(own[0]), share_saved(own[0], own[1]), interval(own[0], own[2])
            truths = model, 1 - model / none, model - blind
            covered[-1].append([span.low <= truth <= span.high for span, truth in zip(spans, truths, strict=True)])
    plain, widened = np.mean(covered, axis=0)
    print("coverage", plain, widened)
    assert plain.min() < 0.85
    assert widened.min() >= 0.9


@pytest.mark.parametrize(("days", "seed_noise"), [(None, 0.0), (None, 0.15), (30, 0.05)])
def test_intervals_cover_the_truth(days, seed_noise):
    """Two methods lose 0.10 and 0.12 a row. Rows are hard for both alike; days and seeds may be lucky."""
    rows, repeats, random = 900, 400, np.random.default_rng(0)
    groups = None if days is None else np.arange(rows) % days
    bootstrap, covered = Bootstrap(rows, groups, resamples=400), []
    for _ in range(repeats):
        hardness = random.random(rows)
        sides = []
        for rate in (0.10, 0.12):
            by_day = 1 if days is None else random.uniform(0.3, 1.7, days)[groups]
            rates = [rate * by_day * (1 + seed_noise * random.normal()) for _ in range(3)]
            sides.append(bootstrap.resample(enumerate((hardness < it).astype(float) for it in rates)))
        spans = interval(sides[0]), interval(*sides), share_saved(*sides)
        covered.append([span.low <= truth <= span.high for span, truth in zip(spans, (0.1, -0.02, 1 / 6), strict=True)])
        assert (spans[1].high < 0) == (spans[2].low > 0)
    print("coverage", np.mean(covered, axis=0))
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.04)


@pytest.mark.parametrize("change", [0.0, 0.3])
def test_in_time_an_interval_covers_the_next_period(change):
    """Eight periods of 500 rows, the last two for the test. Each has its own shares of positives and catches."""
    random, periods, covered, widths = np.random.default_rng(0), np.arange(4000) // 500, [], []
    plain = Resampler(Bootstrap(1000, resamples=300), None)
    in_time = replace(plain, periods=Periods(periods, np.arange(4000), np.ones(4000)))
    for _ in range(200):
        positives, caught = 0.2 * random.lognormal(0, change, 9), expit(random.normal(0, 2 * change, 9))
        without = (random.random(4000) < positives[periods]) * 1.0
        lost = without * (random.random(4000) > caught[periods])
        truths, spans = (caught[8], positives[8] * caught[8]) * 2, []
        for resample in (plain, in_time):
            model, constant = (resample({0: np.split(losses, [3000])}) for losses in (lost, without))
            spans += [share_saved(model, constant), interval(constant, model)]
        assert (spans[2].low > 0) == (spans[3].low > 0)
        covered.append([span.low <= truth <= span.high for span, truth in zip(spans, truths, strict=True)])
        widths.append([span.high - span.low for span in spans])
    coverage, width = np.mean(covered, axis=0), np.median(widths, axis=0)
    print("coverage", coverage, "widths", width)
    assert coverage[2:].min() >= 0.88
    assert coverage[:2].max() < 0.6 if change else (width[2:] < 1.5 * width[:2]).all()
