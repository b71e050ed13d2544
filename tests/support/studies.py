"""Real studies, run through the real commands, with every process under the network guard.

`run` starts a process, which spends seconds on imports. `call` runs a command of wauc's in this process, and `dvc`
one of DVC's. All three take the shortcuts of guard/shortcuts.py, unless they are given `env=NO_SHORTCUTS`.
"""

import csv
import io
import json
import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack, chdir, contextmanager, nullcontext, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

from sessions import users_code_forgotten
from wauc.settings.presets import params_text
from wauc_pipelines.cli import main
from wauc_pipelines.study.scaffold import create_study

SUPPORT = Path(__file__).parent
ROOT = SUPPORT.parents[1]
# Saves starting Ray, for tests of something else.
IN_PROCESS = {"WAUC_IN_PROCESS": "1"}
# For tests of a fresh MLflow store, or of how plots look.
NO_SHORTCUTS = {"TEST_SHORTCUTS": "0"}
AUTHOR = {f"GIT_{role}_{field}": "wauc" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}
SMALL = {
    "study.datasets": ["randhie"],
    "study.methods": ["ce", "wauc-gau"],
    "study.costs": ["normal(0.5,1)"],
    "study.folds": 1,
    "study.refit": False,
    "study.select_by": "cost",
    "study.thresholds": "auto",
    "study.seeds": 2,
    "sweep.trials": 3,
    "sweep.cpus": 1,
    "sweep.gpus_per_trial": 0,
    "train.epochs": 2,
    "train.hidden": [8],
    "train.batch_size": 1024,
    "datasets.randhie.train": {},
}


class Command:
    """A running command. All that it starts carries its mark, so that leftovers can be found."""

    def __init__(self, *arguments, cwd=None, env=None):
        self.mark = uuid.uuid4().hex
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "output")
        self._guard_log = Path(self._folder.name, "refused")
        environment = os.environ | {
            **_shortcuts(),
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
            "PYTHONPATH": str(SUPPORT / "guard"),
            "GUARD_LOG": str(self._guard_log),
            "TEST_MARK": self.mark,
            # Otherwise Ray's process titles overwrite the environment that the mark is read from.
            "SPT_NOENV": "1",
        }
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, arguments)),
                cwd=cwd,
                env=environment | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def refused(self):
        return self._guard_log.read_text() if self._guard_log.exists() else ""

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_MARK") == self.mark and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def wait_for(self, condition, seconds=180):
        wait_until(lambda: condition() or self.process.poll() is not None, seconds, lambda: self.output)
        assert condition(), self.output

    def finish(self, status=0, seconds=420):
        """A status of None accepts any."""
        try:
            self.process.wait(seconds)
            assert status in (None, self.process.returncode), self.output
            wait_until(lambda: not self.processes(), 40, lambda: f"left behind: {self.processes()}\n{self.output}")
        except subprocess.TimeoutExpired:
            raise AssertionError(f"it hung:\n{self.output}") from None
        finally:
            self.kill()
        assert not self.refused
        return self.output

    def kill(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()


def _shortcuts():
    """They are on, unless conftest.py has turned them off for this test."""
    return {"TEST_SHORTCUTS": os.environ.get("TEST_SHORTCUTS", "1")}


def run(*arguments, cwd=None, status=0, env=None):
    """The output of any program, which must end with this status and leave no process behind."""
    return Command(*arguments, cwd=cwd, env=env).finish(status)


def call(*arguments, cwd=".", status=0, env=None):
    """The output of `wauc`, run in this process. It must not start Ray, which needs a process of its own."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        ended_with = _wauc(arguments, cwd, _shortcuts() | (env or {}))
    assert ended_with == status, output.getvalue()
    return output.getvalue()


def _wauc(arguments, cwd, env):
    """Runs the command's entry point, and returns its exit status."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with (
            chdir(cwd),
            patch.dict(os.environ, env | IN_PROCESS),
            patch.object(sys, "argv", ["wauc", *map(str, arguments)]),
            pytest.raises(SystemExit) as ended,
        ):
            main()
    finally:
        # What a command changes for the rest of its process.
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if "mlflow" in sys.modules:
            sys.modules["mlflow"].set_tracking_uri(None)
    return ended.value.code


def dvc(*arguments, cwd=".", status=0, env=None):
    """The output of DVC's real command, run in this process. So are the stages of wauc's that it runs, without Ray."""
    from dvc.cli import main as dvc_main

    output = io.StringIO()
    with (
        chdir(cwd),
        patch.dict(os.environ, AUTHOR | _shortcuts() | (env or {})),
        _dvc_printing_to(output),
        _stages_in_this_process(),
    ):
        ended_with = dvc_main([str(argument) for argument in arguments])
    assert ended_with == status, output.getvalue()
    return output.getvalue()


@contextmanager
def _dvc_printing_to(output):
    from dvc.logger import set_loggers_level
    from dvc.ui import ui

    with ExitStack() as stack:
        # DVC's handlers keep the streams that there were when it was imported.
        for handler in logging.getLogger("dvc").handlers:
            stack.enter_context(patch.object(handler, "stream", output))
        # Before it prints JSON, this would put those streams back.
        stack.enter_context(patch("dvc.ui.disable_colorama", nullcontext))
        stack.enter_context(set_loggers_level(logging.INFO))
        # The command would leave this on for every later use of DVC.
        stack.enter_context(patch.object(ui, "_enabled", True))
        stack.enter_context(redirect_stdout(output))
        stack.enter_context(redirect_stderr(output))
        yield


@contextmanager
def _stages_in_this_process():
    """Replaces the one function with which DVC starts a stage's shell. A stage of the user's still gets its shell."""
    from dvc.stage.exceptions import StageCmdFailedError
    from dvc.stage.run import _run as run_in_a_shell

    def run_stage(executable, command, **options):
        program, *arguments = shlex.split(command)
        if program != "wauc":
            run_in_a_shell(executable, command, **options)
            return
        with users_code_forgotten():
            status = _wauc(arguments, options["cwd"], options["env"])
        if status:
            raise StageCmdFailedError(command, status)

    # The parent of this process is no DVC, so a stage has nothing to watch.
    with patch("dvc.stage.run._run", run_stage), patch("wauc_pipelines.common.interrupts.stop_with_dvc"):
        yield


def wait_until(condition, seconds, describe=lambda: ""):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.1)


def empty_database():
    """The bytes of a new mlflow.db, which MLflow makes only once a session."""
    from wauc_pipelines.tracking.database import create_database

    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, TEST_SHORTCUTS="1"):
        create_database(Path(folder, "mlflow.db"))
        return Path(folder, "mlflow.db").read_bytes()


class StudyFolder:
    """A study's folder, with the commands that run in it and what they leave there."""

    def __init__(self, folder, preset=None, changes=None):
        """With a preset, params.yaml is that preset with these changes, and `change` can write it again."""
        self.folder = Path(folder)
        self.preset = preset
        self.changes = changes

    @classmethod
    def create(cls, folder, changes=None, preset="quickstart", base=SMALL):
        study = cls(folder, preset, base | (changes or {}))
        create_study(study.folder, params_text(preset, study.changes))
        if "faulty" in str(study.changes):
            for module in SUPPORT.glob("faulty*.py"):
                shutil.copy(module, study.folder)
            study.switches.mkdir(exist_ok=True)
        return study

    def __truediv__(self, name):
        return self.folder / name

    @property
    def switches(self):
        return self.folder.with_name(f"{self.folder.name}-switches")

    def change(self, changes):
        self.changes = self.changes | changes
        (self / "params.yaml").write_text(params_text(self.preset, self.changes))

    def copy(self, folder):
        return StudyFolder(shutil.copytree(self.folder, folder, symlinks=True), self.preset, self.changes)

    def start(self, *arguments, env=None):
        return Command(*arguments, cwd=self.folder, env=AUTHOR | {"TEST_SWITCHES": str(self.switches)} | (env or {}))

    def run(self, *arguments, status=0, env=None):
        return self.start(*arguments, env=env).finish(status)

    def call(self, *arguments, status=0, env=None):
        return call(*arguments, cwd=self.folder, status=status, env=env)

    def dvc(self, *arguments, status=0, env=None):
        return dvc(*arguments, cwd=self.folder, status=status, env=env)

    def ready_to_sweep(self):
        """For tests of later stages: the data is prepared, and MLflow's tables are there."""
        self.call("check")
        self.call("prepare")
        (self / "mlflow.db").write_bytes(empty_database())

    def dvc_commit(self, *stages):
        """Tells DVC of stages that were run with `call`, as `wauc compare` does."""
        from dvc.repo import Repo

        with chdir(self.folder), Repo() as repo:
            for stage in stages:
                repo.commit(stage, force=True)

    def repro(self, *arguments, **options):
        """`dvc repro` as a user runs it, with a process for each stage. `dvc("repro")` is quicker, and has no Ray."""
        return self.run("dvc", "repro", *arguments, **options)

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--message", "Run the study")

    def stale_stages(self):
        from dvc.repo import Repo

        with chdir(self.folder), Repo() as repo:
            return set(repo.status())

    def results(self):
        with (self / "reports/results.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def tables(self):
        return [(self / "reports" / name).read_text() for name in ("results.csv", "tables.md", "tables.tex")]

    def records(self):
        return {path.stem: json.loads(path.read_text()) for path in (self / "trials/records").glob("[!.]*.json")}

    def stamps(self):
        """When each finished trial started. A trial that was redone has another."""
        return {name: record["started"] for name, record in self.records().items() if record["status"] != "failed"}

    def client(self, uri=None):
        from mlflow import MlflowClient

        if uri is None:
            # A copy, as MLflow keeps a database open for as long as the process lives.
            uri = f"sqlite:///{shutil.copy(self / 'mlflow.db', Path(tempfile.mkdtemp(dir=self.folder.parent), 'a.db'))}"
        return MlflowClient(uri)

    def runs(self, uri=None):
        return _all_runs(self.client(uri))

    def summaries(self):
        return [run for run in self.runs() if run.data.tags["wauc.kind"] == "sweep"]

    def assert_tracked(self, uri=None, records=None):
        """One run for each record, in its final state, with every epoch once."""
        records = records or self.records()
        client = self.client(uri)
        store = json.loads((self / "trials/store.json").read_text())["id"]
        runs = [run for run in _all_runs(client) if run.data.tags["wauc.store"] == store]
        assert not [run.info.run_name for run in runs if run.info.status == "RUNNING"]
        assert max(Counter(run.data.tags["wauc.key"] for run in runs).values()) == 1
        trials = {run.data.tags["wauc.trial"]: run for run in runs if "wauc.trial" in run.data.tags}
        assert trials.keys() == records.keys()
        for name, record in records.items():
            expected = {"completed": "FINISHED", "pruned": "KILLED", "unfinished": "KILLED"}.get(
                record["status"], "FAILED"
            )
            assert trials[name].info.status == expected
            if record["status"] == "completed":
                curve = client.get_metric_history(trials[name].info.run_id, "val_auc")
                logged = sorted((point.step, point.value) for point in curve)
                # A trial that is redone alone agrees to rounding with the curve that its stack logged.
                aucs = [pytest.approx(epoch["auc"], abs=1e-6) for epoch in record["history"]]
                assert logged == list(enumerate(aucs, 1))


def assert_same_curves(study, reference):
    """Both studies have the same trials, whatever their ids, and every epoch's AUC and loss agree to rounding."""

    def curves(folder):
        return {
            json.dumps([record["method"], record["settings"], record["seed"]], sort_keys=True): [
                epoch.get(figure, 0) for epoch in record["history"] for figure in ("auc", "train_loss")
            ]
            for record in folder.records().values()
        }

    assert curves(study) == {trial: pytest.approx(curve, abs=1e-4) for trial, curve in curves(reference).items()}


def _all_runs(client):
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client.search_runs(experiments, max_results=50_000)
