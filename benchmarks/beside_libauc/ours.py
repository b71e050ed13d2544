"""wauc's side: a method by its name, through the trainer that every sweep uses."""

from typing import Any

import numpy as np

from wauc.methods import get_method
from wauc.methods.base import Task
from wauc.models.spec import describe_model
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.batches import Batch
from wauc.training.loop import Trainer

from .protocol import Run, Splits, Trained, measure
from .stopwatch import Stopwatch


def train(name: str, run: Run, splits: Splits, watch: Stopwatch, **train_options: Any) -> Trained:
    """Trains a method. Whatever the run and `train_options` leave unsaid has its default."""
    options = TrainOptions(
        model="resnet18",
        epochs=run.epochs,
        batch_size=run.batch_size,
        positive_share=run.positive_share,
        **train_options,
    )
    images, labels = splits.training
    model = describe_model(options, images.shape[1:])
    task = Task(rows=images, labels=labels, costs=None, model=model, options=options, seed=run.seed)
    method = get_method(name)
    settings = defaults(method.search_space(options)) | run.settings

    def scorer(scores: np.ndarray) -> dict[str, float]:
        metrics = measure(splits.validation.labels, scores)
        return metrics | {"objective": -metrics[run.criterion]}

    trainer = Trainer(method, task, [settings], splits.validation.images, [scorer])
    _time_steps(trainer.method, watch)
    while not trainer.finished:
        watch.switch("loading")
        trainer.run_epoch()
    ((outcome,),) = trainer.outcomes
    if outcome.diverged:
        raise SystemExit(f"{name} diverged with {run.settings}")
    return Trained(outcome.history, trainer.logits(outcome, splits.test.images))


def _time_steps(method: Any, watch: Stopwatch) -> None:
    """Has the stopwatch follow the method's network, and count the time between two steps as loading."""
    watch.follow(method.network.body.conv1)
    step = method.training_step

    def timed_step(batch: Batch) -> None:
        step(batch)
        watch.switch("loading")

    method.training_step = timed_step
