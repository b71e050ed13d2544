"""A head and two workers, each in a network namespace of its own with no route to anywhere else."""

import os
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager

import pytest

from servers import free_port, ray_node
from studies import ROOT, StudyFolder, run
from wauc_pipelines.common.sources import copy_code

pytestmark = [
    pytest.mark.chaos,
    pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("ip"), reason="needs root and iproute2, for namespaces"),
]
ADDRESSES = ("10.213.0.1", "10.213.0.2", "10.213.0.3")
HEAD = f"{ADDRESSES[0]}:6379"


@contextmanager
def hosts():
    """Gives the command prefix of each. The first holds the bridge."""
    names = [f"wauc-{uuid.uuid4().hex[:8]}" for _ in ADDRESSES]

    def ip(name, command):
        subprocess.run(["ip", "-n", name, *command.split()], check=True)

    with ExitStack() as stack:
        for at, (name, address) in enumerate(zip(names, ADDRESSES, strict=True)):
            subprocess.run(["ip", "netns", "add", name], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
            if at:
                ip(name, f"link add lan type veth peer name port{at} netns {names[0]}")
                ip(names[0], f"link set port{at} master lan up")
            else:
                ip(name, "link add lan type bridge")
            for command in ("link set lo up", f"addr add {address}/24 dev lan", "link set lan up"):
                ip(name, command)
        yield [("ip", "netns", "exec", name) for name in names]


def without(*folders):
    """`ip netns exec` gives each command mounts of its own, so these folders vanish for it alone."""
    script = 'while [ "$1" != -- ]; do mount -t tmpfs tmpfs "$1"; shift; done; shift; exec "$@"'
    return "sh", "-c", script, "sh", *folders, "--"


def test_three_hosts_give_the_tables_of_one_though_a_node_dies(study, undisturbed, tmp_path):
    env = {"RAY_AUTH_TOKEN": uuid.uuid4().hex, "GUARD_ALLOWS": "10.213.0.0/24", "TEST_SWITCHES": str(study.switches)}
    # Only the node's launcher gets this copy. Its workers must be sent the code.
    copy_code(tmp_path / "launcher", [])
    launcher = f"import sys; sys.path.insert(0, {str(tmp_path / 'launcher')!r}); import wauc_pipelines.__main__"
    submitted = StudyFolder.create(tmp_path / "submitted", study.changes | {"sweep.stack": 1})
    hidden = without(study.folder, submitted.folder, ROOT / "wauc", ROOT / "pipelines")
    with hosts() as (head, *others), ExitStack() as nodes:
        nodes.enter_context(ray_node("--ip", ADDRESSES[0], "--cpus", 0, "--jobs-port", 8265, prefix=head, env=env))
        workers = [
            nodes.enter_context(
                ray_node(
                    "--join",
                    HEAD,
                    "--ip",
                    ip,
                    "--cpus",
                    1,
                    prefix=(*host, *hidden),
                    wauc=(sys.executable, "-c", launcher),
                    env=env,
                )
            )
            for host, ip in zip(others, ADDRESSES[1:], strict=True)
        ]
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
