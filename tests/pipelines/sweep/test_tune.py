"""A user's own searcher, scheduler and faulty method, on real Ray Tune."""

import subprocess
import sysconfig
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

from studies import StudyFolder, empty_database
from wauc_pipelines.cluster.launcher import choose_network
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.study.study import Study

pytestmark = pytest.mark.slow

PLUGINS = """
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

class Listed(Searcher):
    def __init__(self, rates):
        super().__init__(metric="val_auc", mode="max")
        self.rates = list(rates)

    def suggest(self, trial_id):
        return {"lr": self.rates.pop(0)} if self.rates else Searcher.FINISHED

    def on_trial_complete(self, trial_id, result=None, error=False):
        print("told", result.get("config/lr"), result["val_auc"])

class Impatient(FIFOScheduler):
    def __init__(self, slowest):
        super().__init__()
        self.slowest = slowest

    def on_trial_result(self, controller, trial, result):
        assert all(("beta" in other.config) == ("beta" in trial.config) for other in controller.get_trials())
        if result["training_iteration"] == 1:
            return self.PAUSE
        return self.STOP if trial.config["lr"] < self.slowest and result["val_cost"] > 0 else self.CONTINUE
"""
METHOD = """
import torch
from wauc.methods import LossMethod

class Buggy(LossMethod):
    def loss(self, logits, classes):
        if self.steps_done == 0:
            print("my rate is", self.settings["lr"])
        if self.settings["lr"] == 0.0001:
            return torch.cat([logits, torch.zeros(2, 2)])
        nan = self.settings["lr"] == 0.01 and self.epoch == 2
        return (logits - classes.labels).square().mean() * (float("nan") if nan else 1)
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    changes = {"study.methods": ["wauc-gau", "mine:Buggy"], "study.seeds": 1, "sweep.trials": 9, "train.epochs": 4}
    changes |= {"sweep.search": "plugins:Listed", "sweep.search_args": {"rates": [0.01, 0.0001]}}
    changes |= {"sweep.scheduler": "plugins:Impatient", "sweep.scheduler_args": {"slowest": 0.005}}
    study = StudyFolder.create(tmp_path_factory.mktemp("tune") / "study", changes)
    (study / "plugins.py").write_text(PLUGINS)
    (study / "mine.py").write_text(METHOD)
    study.ready_to_sweep()
    study.output = study.run("wauc", "sweep")
    study.by_rate = {(record["method"], record["settings"]["lr"]): record for record in study.records().values()}
    return study


def test_the_searcher_proposes_and_the_scheduler_pauses_and_stops_all_but_the_defaults(study):
    assert {key: (record["status"], len(record["history"])) for key, record in study.by_rate.items()} == {
        ("wauc-gau", 0.002): ("completed", 4),
        ("wauc-gau", 0.01): ("completed", 4),
        ("wauc-gau", 0.0001): ("pruned", 2),
        ("mine:Buggy", 0.002): ("completed", 4),
        ("mine:Buggy", 0.01): ("diverged", 2),
        ("mine:Buggy", 0.0001): ("failed", 0),
    }
    assert f"told 0.01 {study.by_rate['wauc-gau', 0.01]['history'][-1]['auc']}" in study.output
    study.assert_tracked()


def test_experiment_analysis_and_tensorboard_show_settings_beside_metrics(study):
    choose_network("localhost")
    from ray.tune import ExperimentAnalysis

    (folder,) = (study / "tune").glob("*wauc-gau*")
    analysis = ExperimentAnalysis(folder)
    assert len(analysis.trials) == 3
    for row in analysis.dataframe().to_dict("records"):
        record = study.by_rate["wauc-gau", row["config/lr"]]
        settings = {name: record["settings"][name] for name in ("lr", "weight_decay", "bandwidth", "beta")}
        assert {name: row[f"config/{name}"] for name in settings} == settings
        assert all(row[f"val_{name}"] == record["history"][-1][name] for name in ("cost", "wauc", "auc"))
        events = EventAccumulator(str(folder / record["id"])).Reload()
        losses = [event.value for event in events.Scalars("ray/tune/train_loss")]
        assert losses == pytest.approx([epoch["train_loss"] for epoch in record["history"]])
        start = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
        shown = metadata.parse_session_start_info_plugin_data(start).hparams
        assert {name: shown[name].number_value for name in settings} == settings
    least = min(
        epoch["cost"] for key, record in study.by_rate.items() if key[0] == "wauc-gau" for epoch in record["history"]
    )
    assert analysis.get_best_trial("best_val_cost", "min").last_result["best_val_cost"] == least
    (folder,) = (study / "tune").glob("*Buggy*")
    assert [trial.status for trial in ExperimentAnalysis(folder).trials] == ["TERMINATED", "ERROR", "ERROR"]


def test_a_failure_shows_the_users_line_and_their_prints_are_kept(study):
    failed = study.by_rate["mine:Buggy", 0.0001]
    assert failed["error"].endswith("(mine.py, line 10)")
    assert "return torch.cat([logits, torch.zeros(2, 2)])" in study.output
    assert "NaN or infinite in epoch 3" in study.output
    assert f"printed is in {study / 'trials/logs'}" in study.output
    assert (study / f"trials/logs/{failed['id']}.log").read_text().startswith("my rate is 0.0001\nTraceback")
    losses = [epoch["train_loss"] for epoch in study.by_rate["mine:Buggy", 0.002]["history"]]
    assert losses[0] > losses[-1] > 0


def test_a_breakpoint_works_in_process(tmp_path):
    study = StudyFolder.create(tmp_path / "study", {"study.methods": ["mine:Buggy"]})
    (study / "mine.py").write_text(METHOD.replace('print("my rate is", self.settings["lr"])', "breakpoint()"))
    prepare(Study.open(study.folder), "randhie")
    (study / "mlflow.db").write_bytes(empty_database())
    command = [Path(sysconfig.get_path("scripts"), "wauc"), "sweep", "--in-process"]
    done = subprocess.run(command, cwd=study.folder, input="p logits.shape\nq\n", capture_output=True, text=True)
    assert "(Pdb) torch.Size([1024])" in done.stdout
    assert (done.returncode, study.records()) == (130, {})
