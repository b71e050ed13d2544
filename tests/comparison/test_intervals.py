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


def hold(spans, truths):
    """Whether each interval holds its true value."""
    return [span.low <= truth <= span.high for span, truth in zip(spans, truths, strict=True)]


@pytest.mark.parametrize("law", ["lognormal", "pareto"])
def test_intervals_cover_the_truth_with_heavy_tailed_amounts(law):
    """450 test rows beside 2,550 out-of-fold rows. The truth is that of two million."""
    random = np.random.default_rng(0)
    count = 2_000_000
    chances = expit(random.normal(-3, 1.3, count))
    labels = random.random(count) < chances
    amounts = random.lognormal(4, 2, count) if law == "lognormal" else 30 * (1 + random.pareto(1.5, count))

    def row_losses(believed_chances):
        flagged = believed_chances * amounts > (1 - believed_chances) * 10
        return np.where(labels, amounts * ~flagged, 10 * flagged)

    def spans(model, flagging_none, by_amounts):
        return interval(model), share_saved(model, flagging_none), interval(model, by_amounts)

    # As (ways to decide, rows): by the model, flagging none, and by the amounts alone.
    population = np.array([row_losses(chances), row_losses(0), row_losses(0.09)])
    model, flagging_none, by_amounts = population.mean(axis=1)
    truths = model, 1 - model / flagging_none, model - by_amounts

    test = Bootstrap(450, resamples=400)
    validation = Bootstrap(2550, resamples=0)
    plain_covers, widened_covers = [], []
    for _ in range(400):
        on_test = population[:, random.integers(count, size=450)]
        on_validation = population[:, random.integers(count, size=2550)]
        plain, widened = [], []
        for test_losses, validation_losses in zip(on_test, on_validation, strict=True):
            losses = test.resample([(0, test_losses)])
            tails = Deviations(test.deviations(test_losses, 450), validation.deviations(validation_losses, 450))
            plain.append(losses)
            widened.append(replace(losses, deviations=tails))
        plain_covers.append(hold(spans(*plain), truths))
        widened_covers.append(hold(spans(*widened), truths))
    assert np.mean(plain_covers, axis=0).min() < 0.85
    assert np.mean(widened_covers, axis=0).min() >= 0.9


@pytest.mark.parametrize(("days", "seed_noise"), [(None, 0.0), (None, 0.15), (30, 0.05)])
def test_intervals_cover_the_truth(days, seed_noise):
    """Two methods lose 0.10 and 0.12 a row. Rows are hard for both alike; days and seeds may be lucky."""
    rows = 900
    random = np.random.default_rng(0)
    groups = None if days is None else np.arange(rows) % days
    bootstrap = Bootstrap(rows, groups, resamples=400)

    def three_seeds(mean_rate, hardness):
        by_day = 1 if days is None else random.uniform(0.3, 1.7, days)[groups]
        rates = [mean_rate * by_day * (1 + seed_noise * random.normal()) for _ in range(3)]
        return bootstrap.resample(enumerate((hardness < rate).astype(float) for rate in rates))

    covers = []
    for _ in range(400):
        hardness = random.random(rows)
        better = three_seeds(0.10, hardness)
        worse = three_seeds(0.12, hardness)
        difference = interval(better, worse)
        share = share_saved(better, worse)
        assert (difference.high < 0) == (share.low > 0)
        covers.append(hold([interval(better), difference, share], [0.1, -0.02, 1 / 6]))
    assert np.mean(covers, axis=0) == pytest.approx([0.95] * 3, abs=0.04)


@pytest.mark.parametrize("change", [0.0, 0.3])
def test_in_time_an_interval_covers_the_next_period(change):
    """Eight periods of 500 rows, the last two for the test. Each has its own shares of positives and catches."""
    random = np.random.default_rng(0)
    periods = np.arange(4000) // 500
    plain = Resampler(Bootstrap(1000, resamples=300), None)
    in_time = replace(plain, periods=Periods(periods, np.arange(4000), np.ones(4000)))

    def share_and_amount_saved(resample, with_model, without):
        model = resample({0: np.split(with_model, [3000])})
        constant = resample({0: np.split(without, [3000])})
        return share_saved(model, constant), interval(constant, model)

    covers, widths = {"plain": [], "in time": []}, {"plain": [], "in time": []}
    for _ in range(200):
        positives = 0.2 * random.lognormal(0, change, 9)
        caught = expit(random.normal(0, 2 * change, 9))
        without = (random.random(4000) < positives[periods]).astype(float)
        with_model = without * (random.random(4000) > caught[periods])
        in_next_period = caught[8], positives[8] * caught[8]
        for name, resample in (("plain", plain), ("in time", in_time)):
            share, amount = share_and_amount_saved(resample, with_model, without)
            assert (share.low > 0) == (amount.low > 0)
            covers[name].append(hold([share, amount], in_next_period))
            widths[name].append([share.high - share.low, amount.high - amount.low])
    assert np.mean(covers["in time"], axis=0).min() >= 0.88
    if change:
        assert np.mean(covers["plain"], axis=0).max() < 0.6
    else:
        assert (np.median(widths["in time"], axis=0) < 1.5 * np.median(widths["plain"], axis=0)).all()
