"""Keeps each search as a Ray Tune experiment under tune/, with a trial for each record."""

import json
import shutil
import time
from pathlib import Path
from typing import Any

from wauc.common.escaping import slug
from wauc.common.files import digest, write_atomically
from wauc.comparison.record import Record
from wauc.comparison.result import Result
from wauc.comparison.store import LOGS
from wauc.sweep.plan import Plan
from wauc.sweep.search import Search

from ..cluster.launcher import prepare_import
from ..cluster.ray_internals import trial_maker
from .results import tune_results
from .tensorboard import log_events

_STATE, _STAMP = "experiment_state-wauc.json", ".records"
_STATE_SECONDS = 10
_STATUSES = {"running": "RUNNING", "failed": "ERROR", "diverged": "ERROR"}


class Experiments:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan = plan
        self._experiments = {search.result.key: _Experiment(plan, search, folder) for search in plan.searches}
        # For studies whose .gitignore is older than this folder.
        write_atomically(folder / ".gitignore", "*\n")

    def log(self, result: Result, record: Record) -> None:
        if record.is_searched:
            experiment = self._experiments[result.key]
            experiment.log(record)
            if time.monotonic() > experiment.next_save:
                experiment.save_state()

    def complete(self) -> None:
        """Fills in the trials of earlier sweeps too."""
        for experiment in self._experiments.values():
            experiment.complete()


class _Experiment:
    def __init__(self, plan: Plan, search: Search, root: Path) -> None:
        result, sweep = search.result, plan.params.sweep
        self.plan, self.search = plan, search
        asked = digest(result.key, repr(search.candidate.space), sweep.search, sweep.search_args, sweep.seed)[:6]
        self.folder = root / "_".join([result.dataset, slug(result.costs), slug(result.name), asked])
        self.trials: dict[str, Any] = {}
        self.logger: Any = None
        self.next_save = 0.0

    def log(self, record: Record) -> None:
        trial = self.trials.get(record.id)
        logged = trial.last_result.get("training_iteration", 0) if trial else 0
        if trial is None or trial.is_finished() or (record.status != "running" and logged > len(record.history)):
            trial, logged = self._start(record), 0
        results, ended = tune_results(record), record.status != "running"
        for result in results[logged:]:
            result |= {"trial_id": record.id, "done": ended and result is results[-1]}
            self.logger.log_trial_result(0, trial, result)
            trial.update_last_result(result | {"config": trial.config, "status": record.status})
        log_events(Path(trial.path), results, logged, record.started, trial.config if ended else None)
        trial.set_status(_STATUSES.get(record.status, "TERMINATED"))
        if ended:
            self._end(trial, record)

    def save_state(self) -> None:
        # The state lists every trial, so a long search saves it less often.
        self.next_save = time.monotonic() + _STATE_SECONDS + len(self.trials) / 10
        states = [trial.get_json_state() for trial in self.trials.values()]
        write_atomically(self.folder / _STATE, json.dumps({"trial_data": states}))

    def complete(self) -> None:
        records = {it.id: self.plan.done[it.id] for it in self.search.trials if it.id in self.plan.done}
        stamp, path = digest([(it.id, it.started) for it in records.values()]), self.folder / _STAMP
        if not records or (not self.trials and path.is_file() and path.read_text() == stamp):
            return
        for record in records.values():
            if record.id not in self.trials:
                self.log(record)
        self.trials = {name: self.trials[name] for name in records}
        for other in self.folder.iterdir():
            if other.is_dir() and other.name not in records:
                shutil.rmtree(other)
        self.save_state()
        write_atomically(path, stamp)

    def _start(self, record: Record) -> Any:
        if self.logger is None:
            prepare_import(self.plan.params.sweep)
            from ray.tune.logger import JsonLoggerCallback

            self.logger, self.make = JsonLoggerCallback(), trial_maker(self.folder)
            (self.folder / _STAMP).unlink(missing_ok=True)
        shutil.rmtree(self.folder / record.id, ignore_errors=True)
        trial = self.trials[record.id] = self.make(record.id, record.settings)
        self.logger.log_trial_start(trial)
        return trial

    def _end(self, trial: Any, record: Record) -> None:
        self.logger.log_trial_end(trial)
        if printed := self.plan.store.read(LOGS, record.id):
            Path(trial.path, "output.log").write_bytes(printed)
        if record.error:
            trial.handle_error(RuntimeError(record.error))
