"""Real studies, run through the real commands, with every process under the network guard.

`run` starts a process, which spends seconds on imports. `call` runs a command of wauc's in this process.
"""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
import uuid
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

from wauc.settings.presets import params_text
from wauc_pipelines.cli import main
from wauc_pipelines.study.scaffold import create_study

SUPPORT = Path(__file__).parent
ROOT = SUPPORT.parents[1]
# Saves starting Ray, for tests of something else.
IN_PROCESS = {"WAUC_IN_PROCESS": "1"}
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
        self._log, self._guard_log = Path(self._folder.name, "output"), Path(self._folder.name, "refused")
        environment = os.environ | {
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


def run(*arguments, cwd=None, status=0, env=None):
    return Command(*arguments, cwd=cwd, env=env).finish(status)


def call(*arguments, cwd=".", status=0):
    """`wauc` with these arguments, through its entry point. It must not start Ray, which needs a process of its own."""
    output, handlers = io.StringIO(), {it: signal.getsignal(it) for it in (signal.SIGINT, signal.SIGTERM)}
    try:
        with (
            chdir(cwd),
            patch.dict(os.environ, IN_PROCESS),
            patch.object(sys, "argv", ["wauc", *map(str, arguments)]),
            redirect_stdout(output),
            redirect_stderr(output),
            pytest.raises(SystemExit) as ended,
        ):
            main()
    finally:
        # What a command changes for the rest of its process.
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if "mlflow" in sys.modules:
            sys.modules["mlflow"].set_tracking_uri(None)
    assert ended.value.code == status, output.getvalue()
    return output.getvalue()


def wait_until(condition, seconds, describe=lambda: ""):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.1)


@cache
def empty_database():
    """The bytes of a new mlflow.db, which takes MLflow seconds to make."""
    from wauc_pipelines.tracking.mlflow_internals import create_tables

    with tempfile.TemporaryDirectory() as folder:
        create_tables(f"sqlite:///{folder}/mlflow.db", Path(folder))
        return Path(folder, "mlflow.db").read_bytes()


class StudyFolder:
    def __init__(self, folder):
        self.folder = Path(folder)

    @classmethod
    def create(cls, folder, changes=None, preset="quickstart", base=SMALL):
        study = cls(folder)
        study.preset, study.changes = preset, base | (changes or {})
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
        copied = StudyFolder(shutil.copytree(self.folder, folder, symlinks=True))
        copied.preset, copied.changes = self.preset, self.changes
        return copied

    def start(self, *arguments, env=None):
        return Command(*arguments, cwd=self.folder, env=AUTHOR | {"TEST_SWITCHES": str(self.switches)} | (env or {}))

    def run(self, *arguments, status=0, env=None):
        return self.start(*arguments, env=env).finish(status)

    def call(self, *arguments, status=0):
        return call(*arguments, cwd=self.folder, status=status)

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
        client = self.client(uri)
        return client.search_runs([it.experiment_id for it in client.search_experiments()], max_results=50_000)

    def summaries(self):
        return [run for run in self.runs() if run.data.tags["wauc.kind"] == "sweep"]

    def assert_tracked(self, uri=None, records=None):
        """One run for each record, in its final state, with every epoch once."""
        records, client = records or self.records(), self.client(uri)
        store = json.loads((self / "trials/store.json").read_text())["id"]
        runs = [run for run in self.runs(uri) if run.data.tags["wauc.store"] == store]
        assert not [run.info.run_name for run in runs if run.info.status == "RUNNING"]
        assert max(Counter(run.data.tags["wauc.key"] for run in runs).values()) == 1
        trials = {run.data.tags["wauc.trial"]: run for run in runs if "wauc.trial" in run.data.tags}
        assert trials.keys() == records.keys()
        for name, record in records.items():
            expected = {"completed": "FINISHED", "pruned": "KILLED"}.get(record["status"], "FAILED")
            assert trials[name].info.status == expected
            if record["status"] == "completed":
                logged = sorted(
                    (it.step, it.value) for it in client.get_metric_history(trials[name].info.run_id, "val_auc")
                )
                # A trial that is redone alone agrees to rounding with the curve that its stack logged.
                aucs = [pytest.approx(epoch["auc"], abs=1e-6) for epoch in record["history"]]
                assert logged == list(enumerate(aucs, 1))
