"""Gives each search a Ray Tune scheduler of its own, so that a trial competes only with trials of its method."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ray.tune import PlacementGroupFactory
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler

from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.search import Search

from ..cluster.ray_internals import keep_idle_workers
from .plugins import make_scheduler
from .results import METRIC, MODE
from .trainable import stack_of

if TYPE_CHECKING:
    from ray.tune.execution.tune_controller import TuneController


class _SearchScheduler:
    """One search's scheduler. It also stands in for Tune's controller, and shows that scheduler no other search."""

    # Tune's own, which gets every call that is not overridden here.
    controller: Any = None

    def __init__(self, search: Search) -> None:
        sweep = search.params.sweep
        scheduler = make_scheduler(sweep, search.candidate.options.epochs)
        assert scheduler is not None
        self.scheduler: Any = scheduler
        metric = None if scheduler.metric else METRIC
        mode = None if "mode" in sweep.scheduler_args else MODE
        scheduler.set_search_properties(metric, mode)
        self.default_trial_id = search.trials[0].id
        self.trials: list[Trial] = []
        # The last epoch that the scheduler heard of, for the trials that it still commands.
        self.last_epochs: dict[Trial, int] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self.controller, name)

    def get_trials(self) -> list[Trial]:
        return [trial for trial in self.trials if trial in self.last_epochs or trial.is_finished()]

    def get_live_trials(self) -> set[Trial]:
        return set(self.last_epochs)

    def pause_trial(self, trial: Trial, should_checkpoint: bool = True) -> None:
        """Pauses with no checkpoint of Tune's, which would need a disk that all nodes share. Ours are in the store."""
        self.controller.pause_trial(trial, should_checkpoint=False)

    def stop_trial(self, trial: Trial) -> None:
        if self.is_default(trial):
            self.release(trial, self.scheduler.on_trial_remove)
        else:
            self.controller.stop_trial(trial)

    def add(self, trial: Trial, controller: Any) -> None:
        """Puts a trial under the scheduler's command."""
        self.controller = controller
        self.last_epochs[trial] = 0
        self.trials.append(trial)
        self.scheduler.on_trial_add(self, trial)

    def release(self, trial: Trial, hook: Callable[..., None], *arguments: Any) -> None:
        """Takes a trial from the scheduler's command, and tells it so through one of its hooks."""
        if trial in self.last_epochs:
            del self.last_epochs[trial]
            hook(self, trial, *arguments)

    def is_default(self, trial: Trial) -> bool:
        """Whether the trial has the default settings. That one sets the bar for the others, and is never stopped."""
        return stack_of(trial).trials == [self.default_trial_id]

    def choose_trial_to_run(self) -> Trial | None:
        """The trial that the scheduler wants to run next."""
        return self.scheduler.choose_trial_to_run(self)


class Schedulers(FIFOScheduler):
    """Tune's scheduler. It passes each trial's events to the scheduler of its search, and keeps workers busy."""

    def __init__(self, dispatcher: Dispatcher, slots: int, keeps_idle: bool) -> None:
        super().__init__()
        self._plan = dispatcher.plan
        self._slots = slots
        self._keeps_idle = keeps_idle
        # Tune's own list of trials is too long to read at each step.
        self._live: list[Trial] = []
        # The resources of the workers that are kept while they idle.
        self._kept_resources: PlacementGroupFactory | None = None
        self._by_search: dict[Search, _SearchScheduler] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Nothing. Tune pickles its parts for `Tuner.restore`, and a sweep resumes from its records instead."""
        return {}

    def on_trial_add(self, tune_controller: "TuneController", trial: Trial) -> None:
        self._live.append(trial)
        stack = stack_of(trial)
        trial_id = stack.first_spec.id
        # A winner that trains again, for weights that were lost, has already passed its scheduler.
        if not stack.scheduled or trial_id in self._plan.done:
            return
        search = self._plan.known[trial_id].search
        if search not in self._by_search:
            self._by_search[search] = _SearchScheduler(search)
        self._by_search[search].add(trial, tune_controller)

    def on_trial_result(self, tune_controller: "TuneController", trial: Trial, result: dict[str, Any]) -> str:
        owner = self._owner(trial)
        # After a pause, a trial repeats the epochs since its last checkpoint.
        if owner is None or result["training_iteration"] <= owner.last_epochs[trial]:
            return self.CONTINUE
        owner.last_epochs[trial] = result["training_iteration"]
        decision = owner.scheduler.on_trial_result(owner, trial, result)
        if decision == self.PAUSE:
            owner.pause_trial(trial)
            return self.NOOP
        if decision == self.STOP and owner.is_default(trial):
            owner.release(trial, owner.scheduler.on_trial_complete, result)
            return self.CONTINUE
        return decision

    def on_trial_complete(self, tune_controller: "TuneController", trial: Trial, result: dict[str, Any]) -> None:
        if METRIC not in result:
            self.on_trial_error(tune_controller, trial)
        elif owner := self._owner(trial):
            owner.release(trial, owner.scheduler.on_trial_complete, result)

    def on_trial_error(self, tune_controller: "TuneController", trial: Trial) -> None:
        if owner := self._owner(trial):
            owner.release(trial, owner.scheduler.on_trial_error)

    def on_trial_remove(self, tune_controller: "TuneController", trial: Trial) -> None:
        if owner := self._owner(trial):
            owner.release(trial, owner.scheduler.on_trial_remove)

    def choose_trial_to_run(self, tune_controller: "TuneController") -> Trial | None:
        self._live = [trial for trial in self._live if not trial.is_finished()]
        pending = [trial for trial in self._live if trial.status == Trial.PENDING]
        paused = [trial for trial in self._live if trial.status == Trial.PAUSED]
        if self._keeps_idle and (pending or paused):
            self._keep_workers(tune_controller, pending + paused)
        if len(pending) <= self._slots:
            resumed = self._trial_to_resume(paused)
            if resumed:
                return resumed
        if not pending:
            return None
        # A worker that is free gets this trial. Were it one whose own worker is still starting, Tune would end that
        # worker, and a node that starts more slowly than a trial trains would never get to work.
        running = len(self._live) - len(pending) - len(paused)
        starting = max(self._slots - 1 - running, 0)
        return pending[min(starting, len(pending) - 1)]

    def _trial_to_resume(self, paused: list[Trial]) -> Trial | None:
        for trial in paused:
            owner = self._owner(trial)
            if owner is None:
                return trial
            chosen = owner.choose_trial_to_run()
            if len(paused) == len(self._live):
                # Nothing else can run, and the scheduler may be waiting for trials that will never come.
                return chosen or trial
            if chosen in paused:
                return chosen
        return None

    def _keep_workers(self, controller: "TuneController", waiting: list[Trial]) -> None:
        """Keeps idle workers for a policy's next round, as a new one must import torch.

        They are let go as soon as trials that need other resources are waiting too.
        """
        wanted = {trial.placement_group_factory for trial in waiting}
        if self._kept_resources is not None:
            keep_idle_workers(controller, self._kept_resources, -self._slots)
        self._kept_resources = wanted.pop() if len(wanted) == 1 else None
        if self._kept_resources is not None:
            keep_idle_workers(controller, self._kept_resources, self._slots)

    def _owner(self, trial: Trial) -> _SearchScheduler | None:
        """The scheduler that commands the trial, if one does."""
        for scheduler in self._by_search.values():
            if trial in scheduler.last_epochs:
                return scheduler
        return None
