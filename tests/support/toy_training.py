"""Small problems, and the shortest way from a method's name to a trainer."""

from dataclasses import replace

import numpy as np
import torch

from wauc.costs import cost_set
from wauc.methods import get_method
from wauc.methods.base import Task
from wauc.metrics import evaluate
from wauc.models.spec import describe_model
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.batches import Batch, Classes
from wauc.training.loop import Trainer

COSTS = cost_set("uniform(0.5,1)", 8).values
FEATURES = 6


def table(count, seed):
    """One row in five is positive. The best possible AUC is 0.92."""
    random = np.random.default_rng(seed)
    labels = (random.permutation(count) < count // 5).astype(np.int8)
    rows = random.normal(size=(count, FEATURES)) + np.outer(labels - 0.2, [1, -1, 1, -1, 0, 0])
    return rows.astype(np.float32), labels


def images(count, seed, side=8):
    """The positives are brighter."""
    _, labels = table(count, seed)
    noise = np.random.default_rng(seed).integers(0, 200, (count, 3, side, side))
    return (noise + 40 * labels[:, None, None, None]).astype(np.uint8), labels


def trainer_for(
    name,
    *members,
    data=None,
    validation=None,
    costs=COSTS,
    seed=0,
    scorers=None,
    backbone=None,
    workers=None,
    **options,
):
    """A trainer of one model for each of `members`, which are changes to the method's default settings."""
    method = get_method(name)
    rows, labels = data or table(640, 0)
    held_rows, held_labels = validation or table(400, 1)
    options = TrainOptions(**{"hidden": (16,), "epochs": 4, "batch_size": 80} | options)
    model = describe_model(options, rows.shape[1:], backbone)
    if method.fixed_model:
        model = replace(model, kind=method.fixed_model, hidden=())
    task = Task(
        rows=rows,
        labels=labels,
        costs=costs if method.uses_costs else None,
        model=model,
        options=options,
        seed=seed,
        backbone=backbone,
        workers=workers,
    )

    def score(scores):
        metrics = evaluate(held_labels, scores, costs)
        return {"objective": metrics.cost, "auc": metrics.auc}

    settings = [defaults(method.search_space(options)) | member for member in members or [{}]]
    return Trainer(method, task, settings, held_rows, scorers or [score])


def finish(trainer):
    while not trainer.finished:
        trainer.run_epoch()
    return trainer


def outcome_of(trainer):
    """That of the first model, under the first scorer."""
    return trainer.outcomes[0][0]


def current_logits(trainer):
    """The validation logits of the models as they are now, as (members, rows)."""
    with trainer.method.for_evaluation():
        return trainer.method.logits(trainer.validation)


def batch_of(rows, labels):
    return Batch(torch.as_tensor(rows), Classes(torch.as_tensor(labels).float()))
