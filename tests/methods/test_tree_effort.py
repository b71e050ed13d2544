"""Boosted trees stop when they no longer improve, and grow the same on any number of threads."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.speed.synthetic import random_task
from wauc.methods import METHOD_NAMES, get_method
from wauc.methods.base import Watched
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.batches import Rows

pytestmark = pytest.mark.slow


def trained(name, task, held, **settings):
    """The method, and the logits of the held rows after each epoch."""
    method = get_method(name)
    method, rows, logits = (
        method(task, [defaults(method.search_space(task.options)) | settings]),
        Rows(held, torch.device("cpu")),
        [],
    )
    for epoch in range(task.epochs):
        method.run_epoch(epoch)
        logits.append(method.logits(rows)[0].copy())
    return method, logits


@pytest.mark.parametrize(("name", "settings"), [("gbdt", {}), ("catboost", {"depth": 4, "learning_rate": 0.2})])
def test_trees_stop_on_noise_and_change_nothing_until_then(name, settings):
    task = random_task(1200, (4,), TrainOptions(epochs=20))
    held, labels = task.rows[600:], task.labels[600:]
    task = replace(task, rows=task.rows[:600], labels=task.labels[:600])
    free = trained(name, task, held, **settings)[1]
    stopped = trained(name, replace(task, watched=Watched(held, labels, np.ones(600))), held, **settings)[1]
    np.testing.assert_allclose(stopped[0], free[0], atol=1e-6)
    np.testing.assert_array_equal(stopped[10], stopped[-1])
    assert not np.allclose(free[10], free[-1])


@pytest.mark.parametrize("name", [name for name in METHOD_NAMES if get_method(name).uses_threads])
def test_more_threads_change_no_score(name):
    task = random_task(12_000, (5,), TrainOptions(epochs=2))
    one, three = (trained(name, replace(task, cores=it, last_epoch=1), task.rows[:50])[1] for it in (1, 3))
    np.testing.assert_array_equal(one, three)
