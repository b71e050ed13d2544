"""A head and two workers, each in a network namespace of its own with no route to anywhere else."""

import shutil
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from itertools import product

import numpy as np
import psutil
import pytest

from namespaces import ADDRESSES, WITHIN_HOSTS, hosts, needs_namespaces, without
from pages import examples
from samples import claims_frame, tiny_dino
from servers import free_port, ray_node
from studies import ROOT, StudyFolder, assert_same_curves, call, run
from wauc_pipelines.common.sources import copy_code

pytestmark = [pytest.mark.chaos, needs_namespaces]
HEAD = f"{ADDRESSES[0]}:6379"


@contextmanager
def cluster(tmp_path, hidden, env, head_options=(), last_options=()):
    """Gives the head's command prefix, and the workers. These see neither the code nor the `hidden` folders."""
    # Only the node's launcher gets this copy. Its workers must be sent the code.
    copy_code(tmp_path / "launcher", [])
    launcher = f"import sys; sys.path.insert(0, {str(tmp_path / 'launcher')!r}); import wauc_pipelines.__main__"
    hiding, workers = without(*hidden, ROOT / "wauc", ROOT / "pipelines"), []
    with hosts() as (head, *others), ExitStack() as nodes:
        nodes.enter_context(ray_node("--ip", ADDRESSES[0], "--cpus", 0, *head_options, prefix=head, env=env))
        for host, ip, options in zip(others, ADDRESSES[1:], [(), last_options], strict=True):
            options = "--join", HEAD, "--ip", ip, "--cpus", 1, *options
            node = ray_node(*options, prefix=(*host, *hiding), wauc=(sys.executable, "-c", launcher), env=env)
            workers.append(nodes.enter_context(node))
        yield head, workers


def test_three_hosts_give_the_tables_of_one_though_a_node_dies(study, undisturbed, tmp_path):
    env = {"RAY_AUTH_TOKEN": uuid.uuid4().hex, "TEST_SWITCHES": str(study.switches)} | WITHIN_HOSTS
    # With enough stacks for both workers, folds train in step, and so have checkpoints.
    study.change({"sweep.stack": 1})
    submitted = StudyFolder.create(tmp_path / "submitted", study.changes)
    with cluster(tmp_path, [study.folder, submitted.folder], env, ["--jobs-port", 8265]) as (head, workers):
        study.change({"sweep.address": HEAD})
        study.run("wauc", "prepare")
        assert "cannot join" in study.run(*head, "wauc", "sweep", env=env | {"RAY_AUTH_TOKEN": "wrong"}, status=2)

        submit = ("ray", "job", "submit", "--address", "http://127.0.0.1:8265", "--")
        # One worker could do these small trials before the other is up. So a trial waits until both have one.
        (study.switches / "meet").mkdir()
        run(*head, *submit, "dvc", "--cd", submitted.folder, "repro", env=env)
        shutil.rmtree(study.switches / "meet")
        assert submitted.tables() == undisturbed.tables()
        assert {record["place"]["node"] for record in submitted.records().values()} == set(ADDRESSES[1:])

        (study.switches / "pause-once").touch()
        command = study.start(*head, "dvc", "repro", env=env)
        command.wait_for((study.switches / "paused").exists)
        paused = int((study.switches / "paused").read_text())
        next(worker for worker in workers if paused in [process.pid for process in worker.processes()]).kill()
        assert "starting it again from its last checkpoint" in command.finish()
    assert study.tables() == undisturbed.tables()
    assert any(record["resumed_from"] == 2 for record in study.records().values())
    study.assert_tracked()


def test_one_trial_spans_two_hosts_and_resumes_after_a_worker_is_killed(study, undisturbed, tmp_path):
    env = {"RAY_AUTH_TOKEN": uuid.uuid4().hex, "TEST_SWITCHES": str(study.switches)} | WITHIN_HOSTS
    study.change({"sweep.address": HEAD, "sweep.workers_per_trial": 2})
    with cluster(tmp_path, [study.folder], env) as (head, _):
        # The first worker to reach its third epoch kills itself. The next one there hangs, and is killed from outside.
        (study.switches / "die-once").touch()
        command = study.start(*head, "dvc", "repro", env=env)
        command.wait_for(lambda: "starting it again" in command.output, seconds=400)
        (study.switches / "pause-once").touch()
        command.wait_for((study.switches / "paused").exists)
        psutil.Process(int((study.switches / "paused").read_text())).kill()
        assert command.finish().count("its worker died; starting it again from its last checkpoint") == 2
    records = study.records().values()
    assert {tuple(sorted(record["place"]["workers"])) for record in records} == {ADDRESSES[1:]}
    assert any(record["resumed_from"] == 2 for record in records)
    assert_same_curves(study, undisturbed)
    study.assert_tracked()


def test_the_manuals_min_max_loss_and_metric_run_a_grid_of_recipes_on_two_hosts(tmp_path):
    blocks = examples("docs/extending.md", "python")
    changes = {
        "study.methods": ["mine:Margin"],
        "study.select_by": "my_metrics:top_precision",
        "study.seeds": 1,
        "sweep.address": HEAD,
        "sweep.workers_per_trial": 2,
        "sweep.search": "grid",
        "sweep.space": {"all": {"optimizer": ["adam", "sgd"], "schedule": ["step", "cosine"]}},
    }
    study = StudyFolder.create(tmp_path / "study", changes)
    (study / "mine.py").write_text(next(code for code in blocks if "class Margin" in code))
    (study / "my_metrics.py").write_text(next(code for code in blocks if "def top_precision" in code))
    env = {"RAY_AUTH_TOKEN": uuid.uuid4().hex} | WITHIN_HOSTS
    with cluster(tmp_path, [study.folder], env) as (head, _):
        study.run(*head, "dvc", "repro", env=env)
    records = study.records().values()
    recipes = {(record["options"]["optimizer"], record["options"]["schedule"], record["status"]) for record in records}
    assert recipes == set(product(["adam", "sgd"], ["step", "cosine"], ["completed"]))
    assert all(
        epoch["objective"] == -epoch["my_metrics:top_precision"] for each in records for epoch in each["history"]
    )
    assert 0 < float(study.results()[0]["my_metrics:top_precision"]) < 1


def test_features_and_predictions_on_three_hosts_equal_those_of_one(tmp_path):
    (private := tmp_path / "own").mkdir()
    changes = {"study.datasets": ["digits"], "datasets.digits.backbone": str(tiny_dino(private / "dino")[0])}
    alone, spread = (StudyFolder.create(private / name, changes | {"sweep.gpus_per_trial": "auto"}) for name in "ab")
    alone.run("wauc", "prepare")
    claims_frame(1500).to_csv(private / "claims.csv", index=False)
    quick = "--methods", "gbdt,ce,ensemble", "--trials", 1, "--epochs", 2
    call("compare", private / "claims.csv", "--label", "fraud", *quick, "--out", private / "study")
    (private / "new").mkdir()
    for part in range(8):
        rows = claims_frame(200, seed=part + 1).sample(frac=1, random_state=part)
        rows.assign(région=rows.région.replace("île", f"ouest {part}")).to_csv(private / f"new/{part}.csv", index=False)
    predict = (
        "wauc",
        "predict",
        private / "study",
        private / "new",
        "--capacity",
        "5% per région",
        "--explain",
        2,
        "--out",
    )
    said_alone = run(*predict, private / "out.csv")
    expected = (private / "out.csv").read_text()

    def loaded_torch(worker):
        return any("libtorch" in mapped.path for process in worker.processes() for mapped in process.memory_maps())

    env = {"RAY_AUTH_TOKEN": uuid.uuid4().hex} | WITHIN_HOSTS
    with cluster(tmp_path, [private], env, last_options=["--gpus", 1]) as (head, workers):
        env["RAY_ADDRESS"] = HEAD
        prepare, used = spread.start(*head, "wauc", "prepare", env=env), set()
        while prepare.process.poll() is None:
            with suppress(psutil.Error):
                used |= set(filter(loaded_torch, workers))
            time.sleep(1)
        assert "Working on the GPUs" in prepare.finish()
        assert used == {workers[1]}
        said = run(*head, *predict, private / "out.csv", env=env)
        assert said == f"Working on the CPUs of the cluster at {HEAD}.\n{said_alone}"
        assert (private / "out.csv").read_text() == expected

        (private / "new/9.csv").write_text((private / "new/0.csv").read_text().replace("amount", "sum"))
        assert "has the column 'amount'" in run(*head, *predict, private / "out.csv", env=env, status=2)
    for split in ("train", "val", "test"):
        np.testing.assert_array_equal(*(np.load(folder / f"data/digits/{split}_x.npy") for folder in (alone, spread)))


def test_a_node_whose_workers_start_more_slowly_than_a_trial_trains_gets_work(tmp_path):
    changes = {"study.methods": ["ce"], "study.seeds": 1, "sweep.trials": 150, "sweep.stack": 1, "train.epochs": 12}
    study, port = StudyFolder.create(tmp_path / "study", changes | {"sweep.gpus_per_trial": 1}), free_port()
    env = {"RAY_AUTH_TOKEN": uuid.uuid4().hex, "RAY_ADDRESS": f"127.0.0.1:{port}"}
    # Declared GPUs tell the nodes apart.
    fast, slow = {"CUDA_VISIBLE_DEVICES": "3"}, {"CUDA_VISIBLE_DEVICES": "7", "TEST_WORKER_DELAY": "5"}
    with (
        ray_node("--port", port, "--cpus", 1, "--gpus", 1, env={"RAY_AUTH_TOKEN": env["RAY_AUTH_TOKEN"]} | fast),
        ray_node("--join", env["RAY_ADDRESS"], "--cpus", 1, "--gpus", 1, env=env | slow),
    ):
        study.repro("sweep", env=env)
    assert sum(record["place"]["visible_gpus"] == "7" for record in study.records().values()) >= 10
