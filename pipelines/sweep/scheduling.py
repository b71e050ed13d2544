"""Gives each search a Ray Tune scheduler of its own, so that a trial competes only with trials of its method."""

from typing import Any

from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler

from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.search import Search

from ..cluster.ray_internals import keep_idle_workers
from .plugins import make_scheduler
from .results import METRIC, MODE
from .trainable import stack_of


class Contest:
    """One search's scheduler, and the controller as that scheduler sees it: with no other search's trials."""

    controller: Any = None

    def __init__(self, search: Search) -> None:
        self.scheduler = make_scheduler(search.params.sweep, search.candidate.options.epochs)
        named = search.params.sweep.scheduler_args
        metric = None if self.scheduler.metric else METRIC
        self.scheduler.set_search_properties(metric, None if "mode" in named else MODE)
        self.defaults = search.trials[0].id
        self.trials: list[Trial] = []
        # The last epoch that the scheduler heard of, for the trials that it still commands.
        self.heard: dict[Trial, int] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self.controller, name)

    def get_trials(self) -> list[Trial]:
        return [trial for trial in self.trials if trial in self.heard or trial.is_finished()]

    def get_live_trials(self) -> set[Trial]:
        return set(self.heard)

    def pause_trial(self, trial: Trial, should_checkpoint: bool = True) -> None:
        """Checkpoints are in our store, as Tune's would need a disk that all nodes share."""
        self.controller.pause_trial(trial, should_checkpoint=False)

    def stop_trial(self, trial: Trial) -> None:
        if self.is_spared(trial):
            self.release(trial, "on_trial_remove")
        else:
            self.controller.stop_trial(trial)

    def is_spared(self, trial: Trial) -> bool:
        """The defaults set the bar for others, and always run to the end."""
        return stack_of(trial).trials == [self.defaults]

    def release(self, trial: Trial, event: str, *arguments: Any) -> None:
        if self.heard.pop(trial, None) is not None:
            getattr(self.scheduler, event)(self, trial, *arguments)


class Schedulers(FIFOScheduler):
    def __init__(self, dispatcher: Dispatcher, slots: int, keeps_idle: bool) -> None:
        super().__init__()
        self.dispatcher, self.slots, self.keeps_idle = dispatcher, slots, keeps_idle
        # Tune's own list of trials is too long to read at each step.
        self.live: list[Trial] = []
        # The resources of the workers that are kept while they idle.
        self.kept: Any = None
        self.contests: dict[Search, Contest] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its parts for `Tuner.restore`, and a sweep resumes from its records instead."""
        return {}

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        self.live.append(trial)
        stack, plan = stack_of(trial), self.dispatcher.plan
        # A winner that trains again, for weights that were lost, has been through its contest.
        if stack.scheduled and stack.trials[0] not in plan.done:
            search = plan.known[stack.trials[0]].search
            if search not in self.contests:
                self.contests[search] = Contest(search)
            contest = self.contests[search]
            contest.controller, contest.heard[trial] = tune_controller, 0
            contest.trials.append(trial)
            contest.scheduler.on_trial_add(contest, trial)

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        contest = self._contest(trial)
        # After a pause, a trial repeats the epochs since its last checkpoint.
        if contest is None or result["training_iteration"] <= contest.heard[trial]:
            return self.CONTINUE
        contest.heard[trial] = result["training_iteration"]
        decision = contest.scheduler.on_trial_result(contest, trial, result)
        if decision == self.PAUSE:
            contest.pause_trial(trial)
            return self.NOOP
        if decision == self.STOP and contest.is_spared(trial):
            contest.release(trial, "on_trial_complete", result)
            return self.CONTINUE
        return decision

    def on_trial_complete(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> None:
        if METRIC not in result:
            self.on_trial_error(tune_controller, trial)
        elif contest := self._contest(trial):
            contest.release(trial, "on_trial_complete", result)

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        if contest := self._contest(trial):
            contest.release(trial, "on_trial_error")

    def on_trial_remove(self, tune_controller: Any, trial: Trial) -> None:
        if contest := self._contest(trial):
            contest.release(trial, "on_trial_remove")

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        live = self.live = [trial for trial in self.live if not trial.is_finished()]
        pending, paused = ([it for it in live if it.status == status] for status in (Trial.PENDING, Trial.PAUSED))
        if self.keeps_idle and (pending or paused):
            self._keep_workers(tune_controller, {trial.placement_group_factory for trial in pending + paused})
        for trial in paused if len(pending) <= self.slots else ():
            contest = self._contest(trial)
            # A scheduler may be waiting for trials that will never come.
            if contest is None or len(paused) == len(live):
                chosen = contest and contest.scheduler.choose_trial_to_run(contest)
                return chosen or trial
            if (chosen := contest.scheduler.choose_trial_to_run(contest)) in paused:
                return chosen
        # A worker that is free gets this trial. Were it one whose own worker is still starting, Tune would end that
        # worker, and a node that starts more slowly than a trial trains would never get to work.
        starting = max(self.slots - 1 - (len(live) - len(pending) - len(paused)), 0)
        return pending[min(starting, len(pending) - 1)] if pending else None

    def _keep_workers(self, controller: Any, wanted: set[Any]) -> None:
        """A race's next round needs them, and a new one must import torch. They give way to trials of another kind."""
        kept = next(iter(wanted)) if len(wanted) == 1 else None
        for resources, more in ((self.kept, -self.slots), (kept, self.slots)):
            if resources is not None:
                keep_idle_workers(controller, resources, more)
        self.kept = kept

    def _contest(self, trial: Trial) -> Contest | None:
        return next((contest for contest in self.contests.values() if trial in contest.heard), None)
