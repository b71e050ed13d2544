"""A method that claims to keep a score monotone does so beside categories, missing values and weights."""

import numpy as np
import pytest
from scipy.special import expit

from toy_training import COSTS, current_logits, finish
from wauc.data.columns import Category, Number
from wauc.data.schema import Schema
from wauc.data.typed import join_columns
from wauc.methods import METHOD_NAMES, get_method
from wauc.methods.base import Task
from wauc.models.spec import ModelSpec
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.loop import Trainer

BRANCHES, SIZE = 40, 800
SCHEMA = Schema([Category("branch"), Category("kind"), Number("arrears", direction=1), Number("income", direction=-1)])
STEPS = np.linspace(-2, 2, 9)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", [name for name in METHOD_NAMES if get_method(name).keeps_monotone])
def test_the_score_keeps_its_directions_in_every_category(name, is_weighted):
    random, method = np.random.default_rng(0), get_method(name)
    branch, kind = random.integers(BRANCHES, size=SIZE), random.integers(3, size=SIZE)
    arrears, income = random.normal(size=(2, SIZE))
    # In a third of the branches, the truth runs against the directions.
    labels = (random.random(SIZE) < expit(np.where(branch % 3, 2, -3) * (arrears - income))).astype(np.int8)
    arrears[::17], income[::13] = np.nan, np.nan
    weights = random.lognormal(size=SIZE) if is_weighted else None
    options = TrainOptions(features="typed", epochs=method.fixed_epochs or 1)
    settings = defaults(method.search_space(options))
    settings |= {"depth": 3} if name == "catboost" else {}
    rows, style = join_columns([branch + 0.0, kind + 0.0, arrears, income]), method.encoding_style(options)
    encoding, features = SCHEMA.fit_encoding(
        style, rows, labels, method.uses_derived_columns(settings, options), weights=weights
    )
    task = Task(
        rows=features,
        labels=labels,
        weights=weights,
        costs=COSTS if method.uses_costs else None,
        model=ModelSpec(kind=method.fixed_model, shape=features.shape[1:]),
        options=options,
        categorical=tuple(encoding.categorical),
        directions=tuple(encoding.directions),
    )
    values = np.append(STEPS, np.nan)
    grid = np.meshgrid(np.append(np.arange(BRANCHES), np.nan), np.arange(3.0), values, values, indexing="ij")
    held = encoding(join_columns([axis.ravel() for axis in grid]))
    trainer = finish(Trainer(method, task, [settings], held, [lambda scores: {"objective": 0.0, "auc": 0.0}]))
    logits = current_logits(trainer).reshape(grid[0].shape)
    rises, falls = np.diff(logits[:, :, :-1], axis=2), -np.diff(logits[..., :-1], axis=3)
    assert min(rises.min(), falls.min()) > -1e-5
    assert min(rises.max(), falls.max()) > 0.01
