"""Boosted trees stop when they no longer improve, and grow the same on any number of threads."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.speed.synthetic import random_task
from wauc.methods import METHOD_NAMES, get_method
from wauc.methods.base import StoppingRows
from wauc.models.rows import Rows
from wauc.options import TrainOptions
from wauc.space import defaults

pytestmark = pytest.mark.slow


def logits_by_epoch(name, task, held, **settings):
    """The logits of the held rows after each epoch."""
    method_class = get_method(name)
    method = method_class(task, [defaults(method_class.search_space(task.options)) | settings])
    rows = Rows(held, torch.device("cpu"))
    logits = []
    for epoch in range(task.epochs):
        method.run_epoch(epoch)
        logits.append(method.logits(rows)[0].copy())
    return logits


@pytest.mark.parametrize(("name", "settings"), [("gbdt", {}), ("catboost", {"depth": 4, "learning_rate": 0.2})])
def test_trees_stop_on_noise_and_change_nothing_until_then(name, settings):
    task = random_task(1200, (4,), TrainOptions(epochs=20))
    held, labels = task.rows[600:], task.labels[600:]
    task = replace(task, rows=task.rows[:600], labels=task.labels[:600])
    free = logits_by_epoch(name, task, held, **settings)
    stopped = logits_by_epoch(
        name, replace(task, stopping_rows=StoppingRows(held, labels, np.ones(600))), held, **settings
    )
    np.testing.assert_allclose(stopped[0], free[0], atol=1e-6)
    np.testing.assert_array_equal(stopped[10], stopped[-1])
    assert not np.allclose(free[10], free[-1])


@pytest.mark.parametrize("name", [name for name in METHOD_NAMES if get_method(name).uses_threads])
def test_more_threads_change_no_score(name):
    # LightGBM's threads share out rows, if there are enough. A forest's share out trees, 25 at a time.
    row_count, settings = (1_000, {"trees": 30}) if name == "forest" else (12_000, {})
    task = replace(random_task(row_count, (5,), TrainOptions(epochs=10)), last_epoch=1)
    one = logits_by_epoch(name, replace(task, cores=1), task.rows[:50], **settings)
    three = logits_by_epoch(name, replace(task, cores=3), task.rows[:50], **settings)
    np.testing.assert_array_equal(one, three)
