"""A refit keeps its threads while other trees are scored or trained in the same process."""

from concurrent.futures import ThreadPoolExecutor

import lightgbm
import pytest
import torch

from toy_training import table, trainer_for
from wauc.deploy.storage.runtime import requirements
from wauc.methods.base import Task
from wauc.methods.boosting import BoostedTrees
from wauc.models.spec import ModelSpec
from wauc.training.loop import network_logits

# How many threads LightGBM would give its next loop, if the calling thread started one.
threads_now = lightgbm.basic._LIB.OMP_NUM_THREADS


@pytest.mark.parametrize("elsewhere", ["nothing", "scoring", "training"])
def test_a_refit_grows_every_tree_on_its_own_threads(elsewhere, monkeypatch):
    monkeypatch.setattr("wauc.methods.boosting._TREES", 4)
    monkeypatch.setattr(Task, "threads", property(lambda task: 3 if task.seed == 7 else 1))
    other, refit = (trainer_for("gbdt", epochs=2, seed=seed) for seed in (0, 7))
    other.run_epoch()
    rows, _ = table(5, 0)
    work = {
        "nothing": lambda: None,
        "scoring": lambda: network_logits(other.task.model, other.method.weights(0), rows, torch.device("cpu")),
        "training": lambda: trainer_for("gbdt", epochs=2).run_epoch(),
    }
    seen = []

    def add_tree():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(work[elsewhere]).result()
        seen.append(threads_now())
        BoostedTrees.add_tree(refit.method)

    refit.method.add_tree = add_tree
    refit.run_epoch()
    refit.run_epoch()
    assert seen == [3] * 4


def test_a_model_of_trees_lists_what_sets_its_threads():
    assert any(line.startswith("threadpoolctl==") for line in requirements([ModelSpec("trees", (3,))], []))
