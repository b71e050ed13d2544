"""A sweep that has not ended: its status, and a report from what it has so far."""

import json
import signal
import sys

import pandas as pd
import pytest

import wauc
from studies import IN_PROCESS, StudyFolder
from wauc.sweep.dispatcher import Dispatcher
from wauc_pipelines.records.store import FileStore
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.stage import plan_study
from wauc_pipelines.tracking.views import save_views

pytestmark = pytest.mark.slow

WAITING = """
import time
from pathlib import Path
from wauc.methods.pointwise import CrossEntropy

class Waiting(CrossEntropy):
    def run_epoch(self, epoch):
        if Path("wait").exists():
            time.sleep(1.1 if epoch == 0 else 600)
        super().run_epoch(epoch)
"""
SLIP = """
from wauc.methods import LossMethod
from wauc.space import Range

class Focal(LossMethod):
    space = {"gamma": Range(default=2.0, low=0.5, high=5.0)}

    def loss(self, logits, classes):
        return self.settings["gama"] * logits.mean()
"""
CHANGES = {"study.methods": ["ce", "bce", "waiting:Waiting", "ensemble"], "sweep.trials": 2, "study.seeds": 1}


def status(study):
    return json.loads(study.call("status", "--json"))


def least_cost(study, method):
    records = [record for record in study.records().values() if record["method"] == method]
    return min(epoch["cost"] for record in records for epoch in record["history"])


def test_a_running_sweep_shows_its_state_and_gives_a_partial_report_that_spoils_nothing(tmp_path):
    study = StudyFolder.create(tmp_path / "study", CHANGES)
    (study / "waiting.py").write_text(WAITING)
    study.ready_to_sweep()
    study.dvc_commit("check", "prepare")
    assert status(study)["state"] == "not started"
    assert "nothing to report" in study.call("report", "--partial", status=2)
    (study / "wait").touch()
    sweep = study.start("wauc", "sweep", env=IN_PROCESS)
    try:
        # Far cheaper to ask for than the status, during the seconds in which the sweep starts.
        sweep.wait_for(lambda: len(study.records()) >= 4)
        sweep.wait_for(lambda: status(study)["done"] == 4 and status(study)["running"])
        found = status(study)
        counts = {name: found[name] for name in ("state", "done", "running", "failed", "total", "busy_slots", "slots")}
        assert counts == {
            "state": "running",
            "done": 4,
            "running": 2,
            "failed": 0,
            "total": 6,
            "busy_slots": 1,
            "slots": 1,
        }
        least = {method: least_cost(study, method) for method in ("ce", "bce")}
        assert {best["method"]: best["val_cost"] for best in found["best"]} == least
        assert found["seconds_left"] > 0
        assert "4 of 6 trials done, 2 running, 0 failed" in study.call("status")

        assert "from 4 of 6 trials, with none yet of waiting:Waiting" in study.call("report", "--partial")
        during = pd.read_csv(study / "reports/partial/results.csv")
        sweep.process.send_signal(signal.SIGINT)
        assert "wauc report --partial" in sweep.finish(130)
    finally:
        sweep.kill()
    assert (status(study)["state"], status(study)["running"]) == ("stopped", 0)
    assert save_views(study.client(), "1", "cost") == "trials"
    assert "--partial" in study.call("report", status=2)
    stale = study.stale_stages()
    stamps = study.stamps()
    study.call("report", "--partial")
    pd.testing.assert_frame_equal(pd.read_csv(study / "reports/partial/results.csv"), during)
    assert (list(during.method), during.partial.all()) == (["ce", "bce", "ensemble"], True)
    assert "partial" in repr(wauc.load_model(study / "reports/partial"))
    assert (study.stale_stages(), study.stamps()) == (stale, stamps)

    (study / "wait").unlink()
    assert "2 trained now, 4 reused" in study.call("sweep")
    study.call("report")
    assert status(study)["state"] == "finished"
    assert [float(row["cost"]) for row in study.results()[:2]] == pytest.approx(list(during.cost[:2]))


def test_the_progress_line_names_the_leader(tmp_path, monkeypatch):
    monkeypatch.setattr("wauc.common.messages.ProgressLine.is_due", True)
    study = StudyFolder.create(tmp_path / "study", {"study.methods": ["ce", "bce"], "study.seeds": 1})
    study.ready_to_sweep()
    study.call("sweep")
    opened = Study.open(study.folder)
    shown = []
    monkeypatch.setattr("wauc.common.messages.ProgressLine.show", lambda _, line: shown.append(line))
    Dispatcher(plan_study(opened, FileStore(opened.storage))).progress.show()
    cost, method = min((least_cost(study, method), method) for method in ("ce", "bce"))
    assert shown == [f"6 of 6 trials done; {method} leads (cost {cost:.4f})"]


@pytest.mark.parametrize(
    ("method", "changes", "expected"),
    [
        ("slip:Focal", {}, ["KeyError: 'gama'", "slip.py, line 9", "Did you mean 'gamma'?"]),
        ("svm", {"recipes.svm": {"method": "sklearn.svm:SVC", "space": {"kernel": "rfb"}}}, ["'kernel' parameter"]),
    ],
)
def test_check_tries_a_batch_of_the_users_own_method(tmp_path, method, changes, expected):
    study = StudyFolder.create(tmp_path / "study", {"study.methods": ["ce", method]} | changes)
    (study / "slip.py").write_text(SLIP)
    output = study.call("check", status=2)
    sys.modules.pop("slip", None)
    assert all(part in output for part in expected), output
    assert "Traceback" not in output
