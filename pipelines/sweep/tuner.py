"""Runs a dispatcher's stacks as the trials of one Ray Tune experiment, so that all methods share the same actors."""

import logging
import os
import warnings
from collections.abc import Callable
from typing import Any

from ray import tune
from ray.exceptions import OutOfMemoryError
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from wauc.common.messages import StageError, first_line
from wauc.comparison.stacks import Stack

from ..common.interrupts import raise_if_interrupted
from ..config.study import Study
from .depot import Depot
from .dispatcher import Dispatcher
from .launcher import Cluster
from .trainable import Order, StackRunner


class _Hook:
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self.dispatcher = dispatcher

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its parts for `Tuner.restore`, which is never used."""
        return {}


class _Source(_Hook, Searcher):
    order: Callable[[Stack], Order]

    def suggest(self, trial_id: str) -> Any:
        if self.dispatcher.finished:
            return Searcher.FINISHED
        stack = self.dispatcher.next_stack(trial_id)
        return stack and {"order": self.order(stack)}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The callback hears of this too, with the cause of an error."""

    def get_state(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        """The records are the state."""


class _Stopper(_Hook, FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        return self.STOP if self.dispatcher.should_prune(trial.trial_id, result["report"]) else self.CONTINUE


class _Listener(_Hook, tune.Callback):
    def on_step_begin(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        raise_if_interrupted()
        self.dispatcher.progress.show()

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.dispatcher.started(trial.trial_id)

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: Any, **info: Any) -> None:
        self.dispatcher.reported(trial.trial_id, result["report"])

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.dispatcher.ended(trial.trial_id)

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        raise_if_interrupted()
        error: Any = trial.get_error()
        out_of_memory = isinstance(error, OutOfMemoryError) or "low on memory" in str(error)
        cause = (
            "it ran out of memory"
            if out_of_memory
            else f"its worker died ({first_line(getattr(error, 'cause', None) or error)})"
        )
        self.dispatcher.crashed(trial.trial_id, cause)


def run_stacks(dispatcher: Dispatcher, cluster: Cluster, study: Study) -> None:
    settings, depot = study.params.sweep, Depot.open(dispatcher.plan.store, cluster.is_remote)
    paths = [] if cluster.is_remote else [str(study.folder), str(study.home)]
    source = _Source(dispatcher)
    source.order = lambda stack: Order(
        stack, depot, settings.cpus_per_trial, settings.time_limit, settings.checkpoint_seconds, paths
    )
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(2 * cluster.slots)
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    tuner = tune.Tuner(
        tune.with_resources(StackRunner, cluster.per_trial),
        tune_config=tune.TuneConfig(
            search_alg=source,
            scheduler=_Stopper(dispatcher),
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name=cluster.scratch.name,
            storage_path=str(cluster.scratch / "tune"),
            callbacks=[_Listener(dispatcher)],
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        ),
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tuner.fit()
    except tune.TuneError as error:
        raise _first_cause(error) from None
    raise_if_interrupted()
    if not dispatcher.finished:
        raise StageError("Ray Tune stopped before the sweep was done. Run again to resume")


def _first_cause(error: BaseException) -> BaseException:
    """Tune wraps what our own hooks raise."""
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, StageError | OSError):
        cause = cause.__cause__ or cause.__context__
    return cause or error
