"""The presets of the paper's study, against its appendix B.3 and B.4 typed out."""

from pathlib import Path

import pytest

from wauc.methods import get_method
from wauc.settings.named_datasets import study_datasets
from wauc.settings.presets import params_text, parse_yaml
from wauc.settings.schema import Params
from wauc.space import Range
from wauc.sweep.candidates import candidates

# A tuple is an interval, and a set a list of choices.
DECAY = {"weight_decay": (1e-5, 1e-3)}
EVERY_METHOD = {"lr": (1e-5, 1e-2)} | DECAY
GRID = {32, 64, 128, 256, 512, 1024}
WAUC = {"inner_steps": {3}, "bandwidth": (0.1, 0.5), "beta": (1, 10), "M": GRID, "M_prime": GRID, "kappa": GRID}
PAUCI = {"k": (1, 10), "nu": (0, 1), "lambda": (0, 1), "c1": (0, 1), "c2": (0, 1)}
B4 = {
    **dict.fromkeys(("bce", "exauc", "sqauc", "nwauc", "cs-hinge", "adacos", "ecl"), EVERY_METHOD),
    "pauc-poly": EVERY_METHOD | {"warm_up": (3, 20), "gamma": {0.03, 0.05, 0.08, 0.1, 1, 3, 5}},
    "pauc-exp": EVERY_METHOD | {"warm_up": (3, 20), "gamma": (8, 30)},
    "pauci": DECAY | PAUCI | {"m": (10, 100), "kappa": (2, 6), "omega": (0, 4)},
    "wauc-gau": EVERY_METHOD | WAUC | {"anchor": {0}},
    "wauc-log": EVERY_METHOD | WAUC | {"anchor": {0}},
}
# What docs/methods.md lists as searched beyond B.4.
FURTHER = {
    "bce": {"beta"},
    "nwauc": {"beta", "bandwidth"},
    "cs-hinge": {"warm_up"},
    "ecl": {"beta", "warm_up"},
    "wauc-gau": {"inner", "inner_rate"},
    "wauc-log": {"inner", "inner_rate"},
}


@pytest.fixture(params=["cifar-lt", "cifar-frozen"])
def params(request):
    return Params.parse(parse_yaml(params_text(request.param, {})))


@pytest.fixture
def rows(params):
    name, settings = next(iter(study_datasets(params).items()))
    return {row.name: row for row in candidates(params, name, settings, Path)}


def extent(setting):
    return (setting.low, setting.high) if isinstance(setting, Range) else set(setting.options)


def test_the_papers_methods_search_the_papers_ranges(params, rows):
    assert params.study.cost_set_size == 50
    for method, ranges in B4.items():
        row = rows[method]
        assert (row.options.optimizer, row.options.batch_size) == ("sgd", 256)
        assert {name: extent(row.space[name]) for name in ranges} == ranges
        assert all(setting.default in setting for setting in row.space.values())
        searched = {name for name, setting in row.space.items() if len(extent(setting)) > 1}
        assert searched - ranges.keys() == FURTHER.get(method, set())


def test_pauci_draws_from_all_that_is_feasible_and_our_ranges_are_a_second_row(rows):
    drawn = [rows["pauci"].drawn(0, index) for index in range(200)]
    assert all(settings["k"] ** 3 <= settings["m"] for settings in drawn)
    for name, (low, high) in (PAUCI | {"k": (1, 100 ** (1 / 3))}).items():
        values = [settings[name] for settings in drawn]
        margin = 0.1 * (high - low)
        assert min(values) < low + margin
        assert max(values) > high - margin
    assert rows["pauci-narrow"].space == get_method("pauci").space
