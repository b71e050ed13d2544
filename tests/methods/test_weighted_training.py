"""Every method learns from its rows' weights, a user's own too."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from toy_training import COSTS, current_logits, finish, table
from wauc.methods import METHOD_NAMES, LossMethod, get_method
from wauc.methods.base import Method, Task
from wauc.models.rows import Rows
from wauc.models.spec import describe_model
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.batches import Batches
from wauc.training.loop import Trainer


class PlainMean(LossMethod):
    """A user's loss that knows neither weights nor class means."""

    def loss(self, logits, classes):
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, classes.labels)


class NearestMean(Method):
    """A user's own method, which reads only its task's rows and labels."""

    fixed_model = "logistic"
    fixed_epochs = 1
    multiclass = "together"

    def __init__(self, task, settings):
        super().__init__(task, settings)
        means = np.array([task.rows[task.labels == label].mean(axis=0) for label in range(task.classes)])
        self.slopes = means.T if task.classes > 2 else means[1] - means[0]

    def run_epoch(self, epoch):
        pass

    def logits(self, rows):
        return (rows.tensor.numpy() @ self.slopes)[None]

    def weights(self, member):
        return {}


WITH_SAMPLE_WEIGHT = "sklearn.linear_model:LogisticRegression"
WITHOUT_SAMPLE_WEIGHT = "sklearn.discriminant_analysis:LinearDiscriminantAnalysis"
METHODS = {name: get_method(name) for name in (*METHOD_NAMES, WITH_SAMPLE_WEIGHT, WITHOUT_SAMPLE_WEIGHT)}
METHODS |= {"user's loss": PlainMean, "user's method": NearestMean}
QUICKER = {"depth": 1, "trees": 20, "num_leaves": 2}


def logits_of(name, rows, labels, weights, held, epochs=4, **settings):
    method, classes = METHODS[name], int(labels.max()) + 1
    options = TrainOptions(hidden=(32,), epochs=method.fixed_epochs or epochs, batch_size=32)
    model = describe_model(options, rows.shape[1:])
    if method.fixed_model:
        model = replace(model, kind=method.fixed_model, hidden=())
    costs = COSTS if method.uses_costs else None
    if classes > 2:
        model = replace(model, outputs=classes, against_rest=method.multiclass_strategy() == "against-rest")
        costs = None if costs is None else np.tile(costs, (classes, 1))
    task = Task(rows=rows, labels=labels, weights=weights, costs=costs, model=model, options=options)
    usual = defaults(method.search_space(options))
    settings = usual | {setting: value for setting, value in QUICKER.items() if setting in usual} | settings
    trainer = Trainer(method, task, [settings], held, [lambda scores: {"objective": 0.0, "auc": 0.0}])
    return current_logits(finish(trainer))[0]


def clusters(count, classes, seed):
    labels = (np.arange(count) % classes).astype(np.int8)
    rows = np.random.default_rng(seed).normal(size=(count, 3)) + 2.5 * (np.eye(3)[labels] - 1 / 3)
    return rows.astype(np.float32), labels


@pytest.mark.parametrize(
    ("name", "classes"),
    [(name, 2) for name in METHODS] + [(name, 3) for name, method in METHODS.items() if method.multiclass_strategy()],
)
def test_the_heavy_rows_decide_though_most_rows_say_the_opposite(name, classes):
    (rows, labels), (held, truth) = clusters(480, classes, 0), clusters(300, classes, 1)
    is_light = np.arange(480) >= 120
    rows[is_light] *= -1
    logits = logits_of(name, rows, labels, np.where(is_light, 0.01, 3.97), held)
    assert roc_auc_score(truth == 1, logits if classes == 2 else logits[:, 1] - logits.mean(axis=1)) > 0.85


@pytest.mark.parametrize("name", ["logistic", "scorecard", "gbdt", "gbdt-tailored", WITH_SAMPLE_WEIGHT])
def test_whole_weights_give_what_repeated_rows_do(name):
    rows, labels = table(300, 0)
    # Few values, so that the trees' bins are the same for both.
    rows, counts = rows.clip(-1, 1).round(), np.random.default_rng(0).integers(1, 6, 300)
    settings = {"bagging_fraction": 1.0, "min_data_in_leaf": 1} if "gbdt" in name else {}
    weighted = logits_of(name, rows, labels, counts.astype(float), rows, **settings)
    repeated = logits_of(name, rows.repeat(counts, axis=0), labels.repeat(counts), None, rows, **settings)
    assert weighted == pytest.approx(repeated, abs=0.01)
    assert weighted != pytest.approx(logits_of(name, rows, labels, None, rows, **settings), abs=0.1)


@pytest.mark.parametrize("name", ["gbdt", "catboost", "forest", "logistic", "scorecard"])
def test_a_row_that_outweighs_all_others_leaves_them_their_say(name):
    (rows, labels), (held, truth) = table(600, 0), table(600, 1)
    rows[0], labels[0] = [-3, 3, -3, 3, 0, 0], 0
    logits = logits_of(name, rows, labels, np.append(1e5, np.ones(599)), held)
    assert roc_auc_score(truth, logits) > 0.85


def test_an_epochs_batches_hold_each_row_as_often_as_it_weighs():
    labels, weights = np.repeat([1, 0], [20, 80]), np.tile([0.1, 0.4, 1.0, 2.5], 25)
    rows = Rows(np.arange(100), torch.device("cpu"))
    batches = Batches(rows, labels, batch_size=10, least_share=0, augment=False, seed=0, weights=weights)
    drawn = torch.cat([batch.rows for batch in batches.draw(70, 0)])
    assert np.abs(np.bincount(drawn, minlength=100) - 7 * weights).max() < 1
