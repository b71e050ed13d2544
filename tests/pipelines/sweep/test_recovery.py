"""The faults that are quick enough for every test run."""

import json
import os
import signal

import pytest

from servers import free_port, ray_node
from studies import StudyFolder, run

pytestmark = pytest.mark.slow


def test_an_interrupted_sweep_fails_and_then_resumes_from_its_checkpoint(study, tmp_path):
    study.ready_to_sweep()
    study.dvc_commit("check", "prepare")
    undisturbed = study.copy(tmp_path / "undisturbed")
    undisturbed.call("sweep")

    (study.switches / "pause-once").touch()
    command = study.start("dvc", "repro")
    command.wait_for((study.switches / "paused").exists)
    os.killpg(command.process.pid, signal.SIGINT)
    command.finish(status=None)
    assert command.process.returncode != 0
    assert not (study / "sweep.json").exists()
    finished = study.stamps()
    assert finished
    assert "sweep" in study.stale_stages()

    study.run("wauc", "sweep")
    # The choices and the scores are all that a report is made from.
    assert (study / "sweep.json").read_text() == (undisturbed / "sweep.json").read_text()
    for scores in (undisturbed / "trials/scores").iterdir():
        assert (study / "trials/scores" / scores.name).read_bytes() == scores.read_bytes()
    study.call("report")
    assert finished.items() <= study.stamps().items()
    assert [record["resumed_from"] for record in study.records().values() if record["resumed_from"]] == [2] * 3
    study.assert_tracked()


def test_bad_trials_are_counted_and_the_others_go_on(tmp_path):
    recipes = {
        "mixed": {"method": "faulty:Faulty", "space": {"fault": ["none", "raise", "memory", "diverge"]}},
        "doomed": {"method": "faulty:Faulty", "space": {"fault": "diverge", "lr": 0.5, "weight_decay": 0.1}},
        "pruned": {"method": "ce", "space": {"lr": {"low": 1e-7, "high": 0.05, "default": 0.05}}},
    }
    changes = {"study.methods": [*recipes, "ensemble"], "recipes": recipes, "sweep.trials": 10, "study.seeds": 1}
    study = StudyFolder.create(tmp_path / "study", changes | {"sweep.asha": True, "train.epochs": 5})
    for fault in ("raise", "memory"):
        (study.switches / fault).touch()
    study.ready_to_sweep()
    study.dvc_commit("check", "prepare")
    assert "no good trial for doomed on randhie: every trial diverged" in study.repro(status=255)

    mixed, doomed, pruned, ensemble = study.results()
    assert set(json.loads(ensemble["settings"])["members"]) in ({"mixed"}, {"pruned"}, {"mixed", "pruned"})
    faults = [record["settings"]["fault"] for record in study.records().values() if "fault" in record["settings"]]
    assert int(mixed["failed"]) == faults.count("raise") + faults.count("memory") >= 2
    assert int(mixed["diverged"]) == faults.count("diverge") - 1 >= 1
    assert '"fault": "none"' in mixed["settings"]
    assert (doomed["flags"], doomed["cost"], doomed["winner"]) == ("no good trial", "", "False")
    stopped = [
        len(record["history"])
        for record in study.records().values()
        if record["status"] == "pruned" and record["method"] == "ce"
    ]
    assert len(stopped) == int(pruned["pruned"]) >= 3
    assert max(stopped) < 5
    assert "planted &lt;b&gt;fault" in (study / "reports/index.html").read_text()
    study.assert_tracked()


@pytest.mark.chaos
def test_a_cluster_gives_the_same_tables_though_a_worker_dies(study, undisturbed):
    """The head has no CPUs, so all training is on the other node, which shares out two declared GPUs."""
    port = free_port()
    env = {"RAY_AUTH_TOKEN": os.urandom(16).hex(), "TEST_SWITCHES": str(study.switches)}
    with (
        ray_node("--port", port, "--cpus", 0, "--gpus", 0, env=env),
        ray_node("--join", f"127.0.0.1:{port}", "--cpus", 2, "--gpus", 2, env=env),
    ):
        env["RAY_ADDRESS"] = f"127.0.0.1:{port}"
        run("wauc", "prepare", "--study", study.folder)
        study.change({"sweep.cpus_per_trial": 3})
        assert "sweep.cpus_per_trial: a trial needs 3 CPUs" in study.run("wauc", "sweep", env=env, status=2)
        # With enough stacks for both slots, folds train in step, and so have checkpoints.
        study.change({"sweep.cpus_per_trial": 1, "sweep.gpus_per_trial": 1, "sweep.stack": 1})
        (study.switches / "die-once").touch()
        assert "starting it again from its last checkpoint" in study.run("wauc", "sweep", env=env)
    study.run("wauc", "report")
    assert study.tables() == undisturbed.tables()
    assert {record["place"]["visible_gpus"] for record in study.records().values()} <= {"0", "1"}
    assert any(record["resumed_from"] == 2 for record in study.records().values())
    study.assert_tracked()
