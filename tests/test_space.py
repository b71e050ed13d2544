import pickle

import numpy as np
import pytest

from wauc.errors import InputError
from wauc.methods import METHOD_NAMES, get_method
from wauc.options import OptionError, TrainOptions
from wauc.space import Choice, Range, defaults, draw

LEVELS = (np.arange(600) + 0.5) / 600


def test_ranges_spread_evenly_on_their_scale():
    assert Range(1, 0, 10).at(0.25) == 2.5
    assert Range(1e-3, 1e-5, 1e-1, log=True).at(0.25) == 1e-4
    assert np.bincount([Range(1, 1, 3, integer=True).at(level) for level in LEVELS]).tolist() == [0, 200, 200, 200]
    assert [Choice("a", ("a", "b")).at(level) for level in (0, 0.49, 0.5, 0.999)] == ["a", "a", "b", "b"]


def test_rounding_never_leaves_the_range():
    assert Range(1, 0.123449, 0.2).at(0) == 0.123449


def test_a_new_parameter_leaves_the_other_draws_alone():
    space = {"lr": Range(1, 0, 1), "decay": Range(1, 0, 1)}
    drawn = draw(space, 0, 7)
    assert draw({"extra": Range(1, 0, 1)} | space, 0, 7).items() > drawn.items()
    assert drawn["lr"] != drawn["decay"]
    assert drawn != draw(space, 0, 8)


@pytest.mark.parametrize(
    ("parameter", "value", "message"),
    [
        (Range(1, 1, 2), 0, "above 0"),
        (Range(1, 1, 2), "1", "finite number"),
        (Range(1, 1, 2), True, "finite number"),
        (Range(1, 1, 2), np.nan, "finite number"),
        (Range(1, 1, 2, integer=True), 1.5, "whole number"),
        (Choice(1, (1,), legal=(1, 2)), 3, "at least 1 and at most 2"),
        (Choice("a", ("a", "b")), "c", "one of a, b"),
    ],
)
def test_illegal_values_are_refused(parameter, value, message):
    with pytest.raises(InputError, match=message):
        parameter.check(value)


def test_impossible_ranges_are_refused():
    with pytest.raises(InputError, match="swap"):
        Range(1, 2, 1)
    with pytest.raises(InputError, match="log range"):
        Range(1, 0, 1, log=True)


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
@pytest.mark.parametrize("name", METHOD_NAMES)
def test_defaults_lie_in_the_search_and_draws_are_legal(name, optimizer):
    method = get_method(name)
    space = method.search_space(TrainOptions(optimizer=optimizer))
    assert method.conflict_in(defaults(space)) is None
    assert set(method.shared_settings) <= set(space)
    for parameter in space.values():
        assert parameter.default in parameter
    for trial in range(10):
        for key, value in draw(space, trial).items():
            space[key].check(value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("epochs", 0),
        ("batch_size", 1),
        ("positive_share", 0.6),
        ("hidden", (0,)),
        ("optimizer", "lion"),
        ("momentum", 1),
        ("step_epochs", 0),
        ("step_factor", 0),
    ],
)
def test_bad_options_are_named(name, value):
    with pytest.raises(OptionError, match=f"^{name} must be") as raised:
        TrainOptions(**{name: value})
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.name == name
    assert str(error) == f"{name} {error.problem}"
