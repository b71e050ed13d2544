"""Which settings mattered, on made-up searches whose truth is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from wauc.report.tables.importance import importances

SPACE = {name: {"low": 1e-4, "high": 1, "log": True} for name in ("lr", "weight_decay")} | {
    "kind": {"choices": ["a", "b"]}
}


def search(trials, seed, objective):
    """The decay goes with the rate, as it may by chance or under a searcher, and has no effect of its own."""
    random = np.random.default_rng(seed)
    for place in random.random(trials):
        decay = np.clip(place + random.normal(0, 0.25), 0, 1)
        settings = {"lr": 1e-4 ** (1 - place), "weight_decay": 1e-4 ** (1 - decay), "kind": random.choice(["a", "b"])}
        yield SimpleNamespace(settings=settings, status="completed", best={"objective": objective(place, random)})


@pytest.mark.parametrize("seed", range(3))
def test_a_setting_with_no_effect_gets_no_credit_for_one_that_it_goes_with(seed):
    shares = importances(SPACE, list(search(24, seed, lambda place, random: place + random.normal(0, 0.03))))
    assert shares["lr"] > 0.7
    assert max(shares["weight_decay"], shares["kind"]) < 0.1


def test_luck_alone_makes_no_setting_matter():
    assert set(importances(SPACE, list(search(40, 0, lambda _, random: random.random()))).values()) == {0}


def test_too_few_trials_give_no_shares():
    assert importances(SPACE, list(search(11, 0, lambda place, _: place))) == {}
