"""The criteria that choose trials, and the members and weights of an ensemble."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import log_loss

from samples import scored
from wauc.comparison.criterion import Criterion
from wauc.comparison.ensemble import choose_members
from wauc.costs import cost_set
from wauc.decisions.calibration import Calibration
from wauc.decisions.costs import Costs
from wauc.decisions.metrics import built_in_metrics
from wauc.decisions.pricing import PricedRows


@pytest.mark.parametrize("select_by", ["log-loss", "weighted-log-loss"])
def test_the_smooth_criteria_are_least_at_the_true_chances(select_by):
    labels, chances = scored(0, 50_000)
    criterion = Criterion(PricedRows(Costs("", cost_set("uniform(0.7,0.9)")), labels), built_in_metrics()[select_by])
    distorted = [expit(slope * logit(chances) + shift) for slope, shift in ((1, 0.2), (1, -0.2), (1.2, 0), (0.8, 0))]
    assert criterion.objective(chances) < min(map(criterion.objective, distorted))
    assert criterion(distorted[0])["objective"] == pytest.approx(criterion.objective(chances), rel=1e-3)
    assert (criterion.objective(chances) == pytest.approx(log_loss(labels, chances))) == (select_by == "log-loss")


def test_an_ensemble_takes_what_complements_and_leaves_noise():
    random = np.random.default_rng(0)
    left, right, noise = random.normal(size=(3, 4000))
    labels = (random.random(4000) < expit(2 * left + 2 * right - 2)).astype(np.int8)
    criterion = Criterion(PricedRows(Costs("", cost_set("uniform(0,1)")), labels, None), built_in_metrics()["cost"])
    members = choose_members({"noise": noise, "left": 9 * left, "right": right / 9}, criterion, 2, False)
    assert sorted(members) == ["left", "right"]


def test_an_ensembles_weights_come_near_the_best_on_a_grid():
    random = np.random.default_rng(0)
    truth = random.normal(-1, 2, 20_000)
    labels = (random.random(20_000) < expit(truth)).astype(np.int8)
    logits = {name: truth + random.normal(0, noise, 20_000) for name, noise in (("sharp", 1), ("blunt", 1.6))}
    criterion = Criterion(PricedRows(Costs("", cost_set(0.5)), labels), built_in_metrics()["log-loss"])
    sharp, blunt = (Calibration.fit(labels, scores).chances(scores) for scores in map(expit, logits.values()))
    shares = np.linspace(0, 1, 101)
    blends = np.outer(shares, sharp) + np.outer(1 - shares, blunt)
    best = shares[np.log(np.where(labels, blends, 1 - blends)).mean(axis=1).argmax()]
    assert choose_members(logits, criterion, 2, True) == pytest.approx({"sharp": best, "blunt": 1 - best}, abs=0.03)
