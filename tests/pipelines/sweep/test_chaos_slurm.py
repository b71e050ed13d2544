"""deploy/slurm.sh on a real SLURM of two nodes. It has no authentication, so it lives in namespaces alone."""

import shutil
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from namespaces import ADDRESSES, WITHIN_HOSTS, hosts, needs_namespaces
from servers import free_port, ray_node, serving
from studies import ROOT, run

pytestmark = pytest.mark.chaos
CONFIG = """
ClusterName=test
SlurmctldHost=n1({addresses[0]})
SlurmUser=root
AuthType=auth/none
AuthInfo=cred_expire=25
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
GresTypes=gpu
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
NodeName=n1 NodeAddr={addresses[0]} CPUs=1 Gres=gpu:1
NodeName=n2 NodeAddr={addresses[1]} CPUs=1 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES
"""


@contextmanager
def slurm(folder):
    """Gives the command prefix of the first node."""
    for name in ("n1", "n2"):
        (folder / name).mkdir(parents=True)
    # No cgroup is used, and a namespace has none to detect.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, addresses=ADDRESSES))
    # A stand-in for a card.
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    (folder / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESSES[0]} n1\n{ADDRESSES[1]} n2\n")
    named = 'hostname "$1" && mount --bind "$2" /etc/hosts && shift 2 && exec "$@"'
    with hosts(2) as namespaces, ExitStack() as daemons:
        nodes = [
            (*prefix, "unshare", "--uts", "sh", "-c", named, "sh", name, folder / "hosts")
            for prefix, name in zip(namespaces, ("n1", "n2"), strict=True)
        ]
        nodes = [(*prefix, "env", f"SLURM_CONF={folder}/slurm.conf") for prefix in nodes]
        daemons.enter_context(serving(*nodes[0], "slurmctld", "-D", ready=lambda daemon: "as primary" in daemon.output))
        for node in nodes:
            daemons.enter_context(
                serving(*node, "slurmd", "-D", ready=lambda daemon: "slurmd started" in daemon.output)
            )
        yield nodes[0]


@needs_namespaces
@pytest.mark.skipif(not shutil.which("slurmctld"), reason="needs SLURM")
def test_a_job_that_is_requeued_in_mid_sweep_ends_cleanly_with_one_machine_s_tables(study, undisturbed, tmp_path):
    # With enough stacks for both nodes, folds train in step, and so have checkpoints.
    study.change({"sweep.stack": 1})
    (study.switches / "pause-once").touch()
    with tempfile.TemporaryDirectory(dir="/tmp") as temp, slurm(tmp_path / "slurm") as login:
        options = "--wait", "--nodes=2", "--cpus-per-task=1", f"--output={tmp_path}/log"
        job = study.start(*login, "sbatch", *options, ROOT / "deploy/slurm.sh", env=WITHIN_HOSTS | {"TMPDIR": temp})
        job.wait_for((study.switches / "paused").exists)
        run(*login, "scontrol", "requeue", 1)
        job.finish()
        assert not list(Path(temp).glob("wauc-*"))
    second_run = (tmp_path / "log").read_text().split("after 1 restarts")[1]
    assert "The full report is" in second_run
    assert "error" not in second_run.lower(), second_run
    assert study.tables() == undisturbed.tables()
    assert any(record["resumed_from"] == 2 for record in study.records().values())
    study.assert_tracked()


def test_a_node_ends_well_on_sigterm_and_does_not_wait_for_its_trials(study):
    (study.switches / "pause-once").touch()
    port, env = free_port(), {"RAY_AUTH_TOKEN": uuid.uuid4().hex, "TEST_SWITCHES": str(study.switches)}
    with tempfile.TemporaryDirectory(dir="/tmp") as temp, ray_node("--port", port, "--cpus", 0, env=env):
        env["RAY_ADDRESS"] = f"127.0.0.1:{port}"
        with ray_node("--join", env["RAY_ADDRESS"], "--cpus", 1, env=env | {"TMPDIR": temp}) as node:
            sweep = study.start("dvc", "repro", env=env)
            sweep.wait_for((study.switches / "paused").exists)
            node.process.terminate()
            # Ray's own node would wait for 30 s.
            node.finish(seconds=20)
            sweep.kill()
        assert not list(Path(temp).glob("wauc-*"))
