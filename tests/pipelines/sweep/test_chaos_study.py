"""Faults of trials, disks and users."""

import csv
import io
import os
import shutil
import subprocess
import sys

import pytest

from studies import ROOT, StudyFolder, run

pytestmark = pytest.mark.chaos


@pytest.mark.parametrize("fault", ["hang", "die", "raise"])
def test_a_failed_trial_is_made_up_for_once_its_cause_is_gone(fault, study, tmp_path):
    study.change({"sweep.space": {"faulty:Faulty": {"fault": ["none", fault]}}, "sweep.time_limit": 5, "sweep.seed": 1})
    calm = StudyFolder.create(tmp_path / "calm", study.changes)
    calm.repro()
    (study.switches / fault).touch()
    assert {"hang": "ran past sweep.time_limit", "die": "its worker died", "raise": "planted"}[fault] in study.repro()
    assert [row["failed"] != "0" for row in study.results()] == [False, True]
    finished = study.stamps()

    (study.switches / fault).unlink()
    study.repro()
    assert study.tables() == calm.tables()
    assert finished.items() <= study.stamps().items()
    study.assert_tracked()
    assert "Running stage" not in study.repro()


def test_a_checkpoint_that_is_cut_short_is_ignored(study, undisturbed):
    (study.switches / "pause-once").touch()
    command = study.start("dvc", "repro")
    command.wait_for((study.switches / "paused").exists)
    command.kill()
    (checkpoint,) = (study / "trials/checkpoints").glob("*.safetensors")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-50])
    study.repro()
    assert study.tables() == undisturbed.tables()
    record = next((study / "trials/records").iterdir())
    record.write_text(record.read_text()[:200])
    assert "1 trained now" in study.repro("-f")
    assert study.tables() == undisturbed.tables()
    study.assert_tracked()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to mount a small disk")
@pytest.mark.parametrize("free_kilobytes", [100, 900, 1500])
def test_a_full_disk_loses_nothing(free_kilobytes, undisturbed, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], check=True)
    try:
        study = StudyFolder.create(disk / "study", undisturbed.changes)
        study.repro("prepare")
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - 1024 * free_kilobytes))
        output = study.repro(status=None)
        assert "No space left" in output or "disk is full" in output
        assert "Traceback" not in output
        finished = study.stamps()
        (disk / "ballast").unlink()
        study.repro()
        assert study.tables() == undisturbed.tables()
        assert finished.items() <= study.stamps().items()
        study.assert_tracked()
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_two_sweeps_in_one_study_take_turns(study, undisturbed):
    study.run("wauc", "prepare")
    outputs = [command.finish() for command in [study.start("wauc", "sweep") for _ in range(2)]]
    assert sorted("8 trained now" in output for output in outputs) == [False, True]
    assert any("Waiting for another wauc" in output and "0 trained now" in output for output in outputs)
    study.repro()
    assert study.tables() == undisturbed.tables()
    study.assert_tracked()


def test_two_studies_share_one_tracking_store(undisturbed, tmp_path):
    uri = f"sqlite:///{tmp_path}/shared.db"
    studies = [StudyFolder.create(tmp_path / name, undisturbed.changes | {"tracking.uri": uri}) for name in "ab"]
    for command in [study.start("dvc", "repro") for study in studies]:
        command.finish()
    for study in studies:
        assert study.tables() == undisturbed.tables()
        study.assert_tracked(uri)


def test_experiments_and_forced_runs_lose_no_earlier_run(undisturbed, tmp_path):
    """The user's method is not committed, so the experiments' copies must borrow it."""
    study = undisturbed.copy(tmp_path / "odd name 100%")
    before, runs = study.stamps(), {run.info.run_id for run in study.runs()}
    assert "0 trained now" in study.repro("-f")
    assert study.tables() == undisturbed.tables()
    for seeds in (3, 4):
        study.run("dvc", "exp", "run", "--queue", "-n", f"seeds-{seeds}", "-S", f"study.seeds={seeds}")
    command = study.start("dvc", "exp", "run", "--run-all")
    assert command.process.wait(400) == 0, command.output
    # DVC's queue worker lingers.
    command.kill()
    assert len(study.stamps()) == len(before) + 4
    shown = {row["Experiment"]: row for row in csv.DictReader(io.StringIO(study.run("dvc", "exp", "show", "--csv")))}
    for seeds in (3, 4):
        study.run("dvc", "exp", "apply", f"seeds-{seeds}")
        assert {int(row["seeds"]) for row in study.results()} == {seeds}
        (winner,) = (row for row in study.results() if row["winner"] == "True")
        for figure in ("cost", "wauc", "auc"):
            listed = shown[f"seeds-{seeds}"][f"randhie.normal(0.5,1).{figure}"]
            assert float(listed) == pytest.approx(float(winner[figure]), abs=1e-6)
    assert "2 trained now" in study.run("dvc", "exp", "run", "-S", "study.seeds=5")
    assert {row["seeds"] for row in study.results()} == {"5"}
    assert before.items() <= study.stamps().items()
    assert runs < {run.info.run_id for run in study.runs()}
    study.assert_tracked()


@pytest.mark.parametrize(
    ("scheduler", "arguments"),
    [
        ("HyperBandScheduler", {}),
        ("HyperBandForBOHB", {}),
        ("MedianStoppingRule", {"time_attr": "training_iteration", "grace_period": 2}),
    ],
)
def test_tunes_own_schedulers_prune_optunas_trials(scheduler, arguments, tmp_path):
    changes = {
        "study.methods": ["ce", "gbdt"],
        "study.seeds": 1,
        # By cost, weak trials tie with the constant decision, and so none is worse than the median.
        "study.select_by": "log-loss",
        "sweep.trials": 10,
        "train.epochs": 9,
        "sweep.cpus": 2,
    }
    changes |= {"sweep.search": "ray.tune.search.optuna:OptunaSearch", "sweep.search_batch": 10}
    changes |= {"sweep.scheduler": f"ray.tune.schedulers:{scheduler}", "sweep.scheduler_args": arguments}
    study = StudyFolder.create(tmp_path / "study", changes | {"sweep.space.all.lr": {"low": 1e-6}})
    study.repro()
    assert [(row["trials"], 0 < int(row["pruned"]) < 10, row["failed"]) for row in study.results()] == [
        ("10", True, "0")
    ] * 2
    assert "0 trained now" in study.run("wauc", "sweep")
    study.assert_tracked()


def test_over_a_thousand_runs_are_all_found_again(tmp_path):
    changes = {"study.methods": ["bce"], "sweep.trials": 1100, "train.epochs": 1, "study.seeds": 1, "sweep.stack": 64}
    study = StudyFolder.create(tmp_path / "study", changes)
    study.repro()
    study.repro("-f", "-s", "report")
    assert len(study.records()) == 1100
    assert len(list((study / "trials/weights").iterdir())) == 1
    study.assert_tracked()


def test_shares_of_declared_gpus(study):
    study.change({"sweep.cpus": 4, "sweep.gpus": 2, "sweep.gpus_per_trial": 0.5, "sweep.stack": 1, "sweep.trials": 8})
    study.change({"train.epochs": 100, "sweep.checkpoint_seconds": 99})
    study.repro("sweep")
    records = study.records().values()
    assert {record["place"]["visible_gpus"] for record in records} == {"0", "1"}
    for gpu in "01":
        spans = [
            (record["started"], record["started"] + record["seconds"])
            for record in records
            if record["place"]["visible_gpus"] == gpu
        ]
        assert max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) == 2


@pytest.mark.skipif(not shutil.which("taskset"), reason="needs taskset")
def test_cpu_affinity_bounds_the_trials(study):
    study.change({"sweep.cpus": None, "sweep.cpus_per_trial": 2})
    cpu = min(os.sched_getaffinity(0))
    assert "gives us only 1 CPUs" in study.run("taskset", "-c", cpu, "wauc", "check", status=2)


def test_the_wheel_works_away_from_the_checkout(tmp_path):
    source = shutil.copytree(
        ROOT,
        tmp_path / "source",
        ignore=lambda folder, names: [
            name
            for name in names
            if name.startswith(".") or (folder == str(ROOT) and name in ("data", "trials", "mlartifacts", "build"))
        ],
    )
    built = run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    assert "absent from the `packages`" not in built
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "installed", "zip")
    for folder, name in (("wauc", "wauc"), ("pipelines", "wauc_pipelines")):
        files = [
            {path.relative_to(root) for path in root.rglob("*") if path.is_file() and "__pycache__" not in path.parts}
            for root in (source / folder, tmp_path / "installed" / name)
        ]
        assert files[0] == files[1]
