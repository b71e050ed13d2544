"""Tries a user's own method on one batch, so that a slip shows once and not in every trial."""

import traceback
from dataclasses import replace

import numpy as np
import torch

from ..common.messages import first_line
from ..errors import InputError, suggest
from ..importing import is_import_path
from ..methods import get_method
from ..methods.base import Task
from ..methods.gradient import GradientMethod
from ..training.loop import Trainer
from .candidates import Candidate

_ROWS, _FEATURES = 64, 8


def rehearse(candidate: Candidate) -> None:
    """Raises if its default settings fail. The data is not prepared yet, so the rows are made up."""
    if not is_import_path(candidate.method):
        return
    method = get_method(candidate.method)
    if not issubclass(method, GradientMethod) and method.own_model != "estimator":
        return
    settings = method.active(candidate.drawn(0, 0))
    # The user's own model may expect the real columns.
    options = replace(candidate.options, model="linear", input_size=None, batch_size=_ROWS, compile=False)
    task = Task(
        rows=np.random.default_rng(0).random((_ROWS, _FEATURES), np.float32),
        labels=(np.arange(_ROWS) % 2).astype(np.int8),
        costs=np.linspace(0.1, 0.9, 5) if method.uses_costs else None,
        model=replace(candidate, options=options).model((_FEATURES,)),
        options=options,
    )
    try:
        with torch.random.fork_rng(devices=[]):
            Trainer(method, task, [settings], task.rows, [lambda _: {"objective": 0.0, "auc": 0.0}]).run_epoch()
    except Exception as error:
        # So may a classifier, and then only a refused argument is surely a fault.
        if issubclass(method, GradientMethod) or type(error).__name__ == "InvalidParameterError":
            raise InputError(f"{candidate.name} fails on one batch: {_explained(error, candidate)}") from None


def _explained(error: Exception, candidate: Candidate) -> str:
    frames, sources = traceback.extract_tb(error.__traceback__), tuple(map(str, candidate.user_sources()))
    own = [frame for frame in frames if frame.filename.startswith(sources)]
    where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    is_name = isinstance(error, KeyError) and error.args and error.args[0] not in candidate.space
    hint = f". It has no such setting. {suggest(str(error.args[0]), candidate.space)}" if is_name else ""
    return f"{first_line(error)}{where}{hint}"
