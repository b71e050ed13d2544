"""Runs a dispatcher's stacks on one Tuner, so that all searches share the same workers.

wauc plans the trials, and a Tune trial carries one stack of them. Tune places it, starts and reuses the workers,
and passes each epoch to any scheduler.
"""

import logging
import os
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext, suppress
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
from ..cluster.ray_internals import keeping_workers
from ..cluster.transfer import DriverFolder, WorkerStore
from ..common.interrupts import raise_if_interrupted
from ..study.study import Study
from .job_messages import JobConfig, Update
from .scheduling import Schedulers
from .trainable import JOB_CONFIG, JobRunner, stack_of

# A stack whose worker dies is started again this often.
_CRASHES_ALLOWED = 2


class _Finished(Exception):
    """Leaves Tune without its last snapshot and analysis, which take a minute for 10,000 trials and are never read."""


class _StackSource(Searcher):
    """Tune's searcher. It searches nothing, and hands Tune the stacks that wait in the dispatcher."""

    def __init__(self, dispatcher: Dispatcher, job_config: Callable[[Stack], JobConfig], gpus: float) -> None:
        super().__init__()
        self.dispatcher = dispatcher
        self.job_config = job_config
        self.gpus = gpus

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:  # type: ignore[override]
        if not self.dispatcher.waiting:
            return Searcher.FINISHED if self.dispatcher.finished else None
        stack = self.dispatcher.take(self._next_stack())
        # A scheduler may read a trial's settings from its config.
        settings = stack.members[0].settings if len(stack.members) == 1 else {}
        return settings | {JOB_CONFIG: self.job_config(stack)}

    def _next_stack(self) -> Stack:
        """The first that fits the free GPUs, if one does. So trees can use the CPUs while networks wait for a GPU."""
        free_gpus = max(self.gpus - sum(stack.gpu_share * stack.workers for stack in self.dispatcher.running), 0)
        for stack in self.dispatcher.waiting:
            if stack.gpu_share * stack.workers <= free_gpus + 1e-9:
                return stack
        return self.dispatcher.waiting[0]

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
    """Tells the dispatcher what becomes of each Tune trial."""

    def __init__(self, dispatcher: Dispatcher, slots: int) -> None:
        self.dispatcher = dispatcher
        # A worker may die while it idles. That shows when a stack is given to it, and is no fault of that stack.
        self.idle_deaths_allowed = slots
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
        update = result["update"]
        self.latest[trial] = update
        if update.fatal:
            raise StageError(f"{update.fatal}. Finished trials are safe: fix this, and run again")
        self.dispatcher.printed(stack_of(trial), update.printed)
        if not update.done:
            self.dispatcher.show(update.records)

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        try:
            self._conclude(trial)
        except Exception as error:
            # Raised here, Tune would count it as the trial's.
            self.error = error

    def _conclude(self, trial: Trial) -> None:
        stack = stack_of(trial)
        update = self.latest.pop(trial, None)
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
        """Retries or fails a stack whose worker died. Tune would take one that passed its time limit for a crash."""
        raise_if_interrupted()
        stack = stack_of(trial)
        started = self.started.get(trial, time.time())
        error = redact(Path(trial.error_file).read_text(encoding="utf-8")) if trial.error_file else ""
        if not self.started and stack.crashes == _CRASHES_ALLOWED:
            raise StageError(f"no worker could start. Ray says:\n{error}")
        if self.started and trial not in self.started and self.idle_deaths_allowed:
            self.idle_deaths_allowed -= 1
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
    """Runs the dispatcher's stacks on the cluster, until it has no more."""
    settings = study.params.sweep
    store = WorkerStore(dispatcher.plan.store, cluster.is_remote)
    # A cluster's workers get the user's code through Ray.
    import_paths = [] if cluster.is_remote else [str(study.folder), str(study.home)]
    data_folders = {data.folder: DriverFolder.of_data(data) for data, _ in dispatcher.plan.inputs.values()}

    def job_config(stack: Stack) -> JobConfig:
        return JobConfig(
            stack=stack,
            data=data_folders[stack.data],
            backbone=DriverFolder.of_backbone(stack.backbone) if stack.backbone else None,
            store=store,
            threads=settings.cpus_per_trial,
            time_limit=settings.time_limit,
            checkpoint_seconds=settings.checkpoint_seconds,
            import_paths=import_paths,
        )

    # Tune keeps a worker for reuse only if another trial is already waiting for one.
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(cluster.slots)
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    listener = _Listener(dispatcher, cluster.slots)
    tuner = tune.Tuner(
        JobRunner,
        tune_config=tune.TuneConfig(
            search_alg=_StackSource(dispatcher, job_config, cluster.gpus),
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
    workers_kept = nullcontext() if cluster.is_remote else keeping_workers()
    try:
        with warnings.catch_warnings(), suppress(_Finished), workers_kept:
            warnings.simplefilter("ignore")
            tuner.fit()
    except tune.TuneError as error:
        cause = _first_cause(error)
        if not isinstance(cause, _Finished):
            raise cause from None
    raise_if_interrupted()
    if listener.error:
        raise listener.error
    if not dispatcher.finished:
        raise StageError("Ray Tune stopped before the sweep was done. Run again to resume")


def _first_cause(error: BaseException) -> BaseException:
    """The error that one of our hooks raised, which Tune has wrapped; or else the error itself."""
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, StageError | InputError | OSError | _Finished):
        cause = cause.__cause__ or cause.__context__
    return cause or error
