"""Runs a dispatcher's stacks on one Tuner, so that all searches share the same workers."""

import logging
import os
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from wauc.common.messages import StageError, redact, warn
from wauc.errors import InputError
from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.failure import Failure
from wauc.sweep.stacks import Stack

from ..cluster.launcher import Cluster
from ..cluster.transfer import Bundle, Depot
from ..common.interrupts import raise_if_interrupted
from ..study.study import Study
from .scheduling import Schedulers
from .trainable import ORDER, Order, StackRunner, Update, stack_of

_CRASHES_ALLOWED = 2


class _Finished(Exception):
    """Leaves Tune without its last snapshot and analysis, which take a minute for 10,000 trials and are never read."""


class _Source(Searcher):
    """Hands Tune the stacks that the searches have asked for."""

    def __init__(self, dispatcher: Dispatcher, order: Callable[[Stack], Order], gpus: float) -> None:
        super().__init__()
        self.dispatcher, self.order, self.gpus = dispatcher, order, gpus

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def suggest(self, trial_id: str) -> Any:
        if not self.dispatcher.waiting:
            return Searcher.FINISHED if self.dispatcher.finished else None
        # While networks wait for a GPU, trees can use the CPUs.
        free = self.gpus - sum(it.gpu_share for it in self.dispatcher.running)
        fitting = (it for it in self.dispatcher.waiting if it.gpu_share <= max(free, 0) + 1e-9)
        stack = self.dispatcher.take(next(fitting, self.dispatcher.waiting[0]))
        return (stack.blanks[0][0].settings if len(stack.blanks) == 1 else {}) | {ORDER: self.order(stack)}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The callback hears of this too, with the cause of an error."""

    def on_pause(self, trial_id: str) -> None:
        """BOHB's scheduler calls this."""

    on_unpause = on_pause

    def get_state(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        """The records are the state."""


class _Listener(tune.Callback):
    def __init__(self, dispatcher: Dispatcher, slots: int) -> None:
        # A worker may die while it idles. That shows when a stack is given to it, and is no fault of that stack.
        self.dispatcher, self.excused = dispatcher, slots
        self.error: Exception | None = None
        self.started: dict[Trial, float] = {}
        self.latest: dict[Trial, Update] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def on_step_begin(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        raise_if_interrupted()
        if self.error:
            raise self.error
        if self.dispatcher.finished:
            raise _Finished
        self.dispatcher.progress.show()

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.started[trial] = time.time()

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: Any, **info: Any) -> None:
        update = self.latest[trial] = result["update"]
        if update.fatal:
            raise StageError(f"{update.fatal}. Finished trials are safe: fix this, and run again")
        self.dispatcher.printed(stack_of(trial), result["printed"])
        if not update.done:
            self.dispatcher.show(update.records)

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        try:
            self._conclude(trial)
        except Exception as error:
            # Raised here, Tune would count it as the trial's.
            self.error = error

    def _conclude(self, trial: Trial) -> None:
        stack, update = stack_of(trial), self.latest.pop(trial, None)
        if update is None:
            raise StageError("sweep.scheduler stopped a trial before its first epoch, which leaves nothing to record")
        if update.out_of_gpu_memory and 0 < stack.gpu_share < 1:
            share = min(2 * stack.gpu_share, 1.0)
            warn(f"{stack.method} ran out of GPU memory; starting it again with {share:g} of a card")
            self.dispatcher.retry(stack, [replace(stack, gpu_share=share)])
        elif update.failure:
            self.dispatcher.failed(stack, update.failure, self.started[trial])
        elif update.done:
            self.dispatcher.ended(stack)
        else:
            self.dispatcher.pruned(stack, update.records)

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        """Tune could retry by itself, but would take a trial that passed its time limit for a crash."""
        raise_if_interrupted()
        stack, started = stack_of(trial), self.started.get(trial, time.time())
        error = redact(Path(trial.error_file).read_text()) if trial.error_file else ""
        if not self.started and stack.crashes == _CRASHES_ALLOWED:
            raise StageError(f"no worker could start. Ray says:\n{error}")
        if self.started and trial not in self.started and self.excused:
            self.excused -= 1
            self.dispatcher.retry(stack, [stack])
            return
        cause = "it ran out of memory" if "low on memory" in error else "its worker died"
        limit = self.dispatcher.plan.params.sweep.time_limit
        if limit and time.time() - started >= limit * stack.share_of_trials:
            self.dispatcher.failed(stack, Failure(f"it ran past sweep.time_limit ({limit:g} s)"), started)
        elif stack.crashes < _CRASHES_ALLOWED:
            warn(f"{stack.method}: {cause}; starting it again from its last checkpoint")
            self.dispatcher.retry(stack, [replace(stack, crashes=stack.crashes + 1)])
        else:
            self.dispatcher.failed(stack, Failure(cause, error), started)


def run_stacks(dispatcher: Dispatcher, cluster: Cluster, study: Study) -> None:
    settings, depot = study.params.sweep, Depot.open(dispatcher.plan.store, cluster.is_remote)
    paths = [] if cluster.is_remote else [str(study.folder), str(study.home)]
    bundles = {data.folder: Bundle.of_data(data) for data, _ in dispatcher.plan.inputs.values()}

    def order(stack: Stack) -> Order:
        backbone = Bundle.of_backbone(stack.backbone) if stack.backbone else None
        limits = settings.cpus_per_trial, settings.time_limit, settings.checkpoint_seconds
        return Order(stack, bundles[stack.data], backbone, depot, *limits, paths)

    # Tune keeps a worker for reuse only if another trial is already waiting for one.
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(cluster.slots)
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    listener = _Listener(dispatcher, cluster.slots)
    tuner = tune.Tuner(
        StackRunner,
        tune_config=tune.TuneConfig(
            search_alg=_Source(dispatcher, order, cluster.gpus),
            scheduler=Schedulers(dispatcher, cluster.slots, keeps_idle=not cluster.grows),
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name=cluster.scratch.name,
            storage_path=str(cluster.scratch / "tune"),
            callbacks=[listener],
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        ),
    )
    try:
        with warnings.catch_warnings(), suppress(_Finished):
            warnings.simplefilter("ignore")
            tuner.fit()
    except tune.TuneError as error:
        if not isinstance(cause := _first_cause(error), _Finished):
            raise cause from None
    raise_if_interrupted()
    if listener.error:
        raise listener.error
    if not dispatcher.finished:
        raise StageError("Ray Tune stopped before the sweep was done. Run again to resume")


def _first_cause(error: BaseException) -> BaseException:
    """Tune wraps what our own hooks raise."""
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, StageError | InputError | OSError | _Finished):
        cause = cause.__cause__ or cause.__context__
    return cause or error
