"""Tries a user's own method on one batch, so that a slip shows once and not in every trial."""

import traceback
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..common.deferred import torch
from ..common.messages import first_line
from ..errors import InputError, suggest
from ..importing import is_import_path
from ..methods import get_method
from ..methods.base import Task
from ..methods.gradient import GradientMethod
from ..methods.variables import tensors_of_optimizers, without
from .candidates import Candidate

if TYPE_CHECKING:
    from ..training.loop import Trainer

# The size of the made-up batch.
_ROWS = 64
_FEATURES = 8
# How many models a stackable method trains at once. Few variables have an axis of this length by chance.
_MEMBERS = 7


def rehearse(candidate: Candidate) -> None:
    """Trains a user's method on made-up rows, as the data is not prepared yet. Raises if its default settings fail."""
    if not is_import_path(candidate.method):
        return
    method = get_method(candidate.method)
    if not issubclass(method, GradientMethod) and method.fixed_model != "estimator":
        return
    from ..training.loop import Trainer

    settings = method.active_settings(candidate.drawn(0, 0))
    # The user's own model may expect the real columns.
    options = replace(candidate.options, model="linear", input_size=None, batch_size=_ROWS, compile=False)
    task = Task(
        rows=np.random.default_rng(0).random((_ROWS, _FEATURES), np.float32),
        labels=(np.arange(_ROWS) % 2).astype(np.int8),
        costs=np.linspace(0.1, 0.9, 5) if method.uses_costs else None,
        model=replace(candidate, options=options).model((_FEATURES,)),
        options=options,
    )
    members = [settings] * (_MEMBERS if method.stackable else 1)
    try:
        with torch.random.fork_rng(devices=[]):
            trainer = Trainer(method, task, members, task.rows, [lambda _: {"objective": 0.0, "auc": 0.0}])
            _train_one_batch(trainer)
    except Exception as error:
        # A classifier may expect the real columns too, so only an argument that it refuses is surely a fault.
        # scikit-learn keeps the class of that error private.
        is_refused_argument = type(error).__name__ == "InvalidParameterError"
        if issubclass(method, GradientMethod) or is_refused_argument:
            raise InputError(f"{candidate.name} fails on one batch: {_explained(error, candidate)}") from None


def _train_one_batch(trainer: "Trainer") -> None:
    """Runs an epoch, and refuses a user's own step that gives a kept variable a gradient and never applies it."""
    variables = [tensor for tensor in trainer.method.state() if tensor.requires_grad]
    starts = [variable.detach().clone() for variable in variables]
    trainer.run_epoch()
    trained_by_user = tensors_of_optimizers(vars(trainer.method))
    for variable, start in zip(variables, starts, strict=True):
        has_gradient_left = variable.grad is not None and bool(variable.grad.any())
        if has_gradient_left and torch.equal(variable, start) and without([variable], trained_by_user):
            problem = f"its training_step gives a kept variable of shape {tuple(variable.shape)} a gradient"
            raise InputError(f"{problem}, and never applies it. Update it there, or leave the step to LossMethod")


def _explained(error: Exception, candidate: Candidate) -> str:
    """The error's message, with the user's line, and a hint if it looks like a misspelt setting."""
    text = first_line(error)
    sources = tuple(str(source) for source in candidate.user_sources())
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(sources)]
    if frames:
        text += f" ({frames[-1].filename}, line {frames[-1].lineno})"
    if isinstance(error, KeyError) and error.args and error.args[0] not in candidate.space:
        text += f". It has no such setting. {suggest(str(error.args[0]), candidate.space)}"
    return text
