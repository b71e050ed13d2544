"""Keeps each search as a Ray Tune experiment under tune/, with a trial for each record."""

import json
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from ray.tune.experiment import Trial

# The file from which `ExperimentAnalysis` lists an experiment's trials, and the least seconds between its saves.
_STATE_FILE = "experiment_state-wauc.json"
_STATE_SECONDS = 10
# Holds a digest of the records that an experiment was completed from.
_STAMP_FILE = ".records"
# Tune's status for each of a record's. Any other is TERMINATED.
_STATUSES = {"running": "RUNNING", "failed": "ERROR", "diverged": "ERROR"}


class Experiments:
    """The experiments of all of a plan's searches. They look the same whether trials were stacked or resumed."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self._experiments = {search.result.key: _Experiment(plan, search, folder) for search in plan.searches}
        # A study's own .gitignore may not list this folder.
        write_atomically(folder / ".gitignore", "*\n")

    def log(self, result: Result, record: Record) -> None:
        """Brings a trial up to date with its latest record."""
        if record.is_searched:
            experiment = self._experiments[result.key]
            experiment.log(record)
            experiment.save_state_if_due()

    def complete(self) -> None:
        """Makes each experiment hold just its search's trials, those of earlier sweeps too."""
        for experiment in self._experiments.values():
            experiment.complete()


class _Experiment:
    """The folder of one search."""

    def __init__(self, plan: Plan, search: Search, root: Path) -> None:
        result = search.result
        sweep = plan.params.sweep
        searching = digest(result.key, repr(search.candidate.space), sweep.search, sweep.search_args, sweep.seed)
        self._folder = root / "_".join([result.dataset, slug(result.costs), slug(result.name), searching[:6]])
        self._plan = plan
        self._search = search
        self._trials: dict[str, Trial] = {}
        # Tune's JSON logger. It is made with the first trial, as that imports Ray.
        self._logger: Any = None
        self._next_save = 0.0

    def log(self, record: Record) -> None:
        from .tensorboard import log_events

        has_ended = record.status != "running"
        trial = self._trials.get(record.id)
        logged = trial.last_result.get("training_iteration", 0) if trial else 0
        # A trial that was run again may have ended before the epoch that its first run had come to.
        if trial is None or trial.is_finished() or (has_ended and logged > len(record.history)):
            trial = self._start(record)
            logged = 0
        results = tune_results(record)
        for result in results[logged:]:
            result |= {"trial_id": record.id, "done": has_ended and result is results[-1]}
            self._logger.log_trial_result(0, trial, result)
            trial.update_last_result(result | {"config": trial.config, "status": record.status})
        log_events(self._folder / record.id, results, logged, record.started, trial.config if has_ended else None)
        trial.set_status(_STATUSES.get(record.status, "TERMINATED"))
        if has_ended:
            self._end(trial, record)

    def save_state_if_due(self) -> None:
        if time.monotonic() > self._next_save:
            self._save_state()

    def complete(self) -> None:
        done = self._plan.done
        records = {trial.id: done[trial.id] for trial in self._search.trials if trial.id in done}
        stamp = digest([(record.id, record.started) for record in records.values()])
        stamp_file = self._folder / _STAMP_FILE
        is_up_to_date = not self._trials and stamp_file.is_file() and stamp_file.read_text(encoding="utf-8") == stamp
        if not records or is_up_to_date:
            return
        for record in records.values():
            if record.id not in self._trials:
                self.log(record)
        self._trials = {trial_id: self._trials[trial_id] for trial_id in records}
        for entry in self._folder.iterdir():
            if entry.is_dir() and entry.name not in records:
                shutil.rmtree(entry)
        self._save_state()
        write_atomically(stamp_file, stamp)

    def _save_state(self) -> None:
        # The state lists every trial, so a long search saves it less often.
        self._next_save = time.monotonic() + _STATE_SECONDS + len(self._trials) / 10
        states = [trial.get_json_state() for trial in self._trials.values()]
        write_atomically(self._folder / _STATE_FILE, json.dumps({"trial_data": states}))

    def _start(self, record: Record) -> "Trial":
        """A new Tune trial for the record, in an empty folder."""
        if self._logger is None:
            prepare_import(self._plan.params.sweep)
            from ray.tune.logger import JsonLoggerCallback

            self._logger = JsonLoggerCallback()
            self._make_trial = trial_maker(self._folder)
            (self._folder / _STAMP_FILE).unlink(missing_ok=True)
        shutil.rmtree(self._folder / record.id, ignore_errors=True)
        trial = self._make_trial(record.id, record.settings)
        self._trials[record.id] = trial
        self._logger.log_trial_start(trial)
        return trial

    def _end(self, trial: "Trial", record: Record) -> None:
        self._logger.log_trial_end(trial)
        printed = self._plan.store.read(LOGS, record.id)
        if printed:
            (self._folder / record.id / "output.log").write_bytes(printed)
        if record.error:
            error: Any = RuntimeError(record.error)
            trial.handle_error(error)
