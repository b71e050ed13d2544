"""Real studies, run through the real commands, with every process under the network guard."""

import csv
import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
import time
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from wauc.settings.presets import params_text
from wauc_pipelines.config.scaffold import create_study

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


def wait_until(condition, seconds, describe=lambda: ""):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.1)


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

    def repro(self, *arguments, **options):
        return self.run("dvc", "repro", *arguments, **options)

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--message", "Run the study")

    def stale_stages(self):
        return set(json.loads(self.run("dvc", "status", "--json")))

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
                assert logged == [(at + 1, epoch["auc"]) for at, epoch in enumerate(record["history"])]
