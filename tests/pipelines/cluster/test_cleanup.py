"""Ray's processes and files go with the process that started them."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from servers import free_port, ray_node
from studies import StudyFolder, run, wait_until

pytestmark = pytest.mark.slow


def test_a_driver_killed_while_ray_starts_leaves_nothing_behind(tmp_path):
    def ray_folder():
        for process in command.processes():
            with suppress(psutil.Error):
                arguments = process.cmdline()
                if any(argument.endswith("/agent/main.py") for argument in arguments):
                    return Path(
                        next(argument for argument in arguments if argument.startswith("--temp-dir=")).partition("=")[2]
                    )
        return None

    study = StudyFolder.create(tmp_path / "study")
    study.ready_to_sweep()
    command, folders = study.start("wauc", "sweep"), []
    command.wait_for(lambda: any(folders) or folders.append(ray_folder()))
    assert folders[-1].is_dir()
    command.process.kill()
    command.finish(status=-signal.SIGKILL)
    assert not folders[-1].exists()


@pytest.mark.parametrize("blow", [signal.SIGTERM, pytest.param(signal.SIGKILL, marks=pytest.mark.chaos)])
def test_a_stopped_node_leaves_no_process(blow):
    with ray_node("--port", free_port(), "--cpus", 0, env={"RAY_AUTH_TOKEN": os.urandom(16).hex()}) as node:
        node.wait_for(
            lambda: any(
                "Agent" in process.name() or "agent.py" in " ".join(process.cmdline()) for process in node.processes()
            )
        )
        node.process.send_signal(blow)
        node.process.wait(60)
        wait_until(lambda: not node.processes(), 3, node.processes)


FREES_REFERENCES_MEANWHILE = """
import gc, threading, time
from wauc.settings.schema import SweepSection
from wauc_pipelines.cluster.launcher import launch

def free_by_the_collector(references):
    while references:
        cycle = [references.pop()]
        cycle.append(cycle)
        garbage = [[] for _ in range(5000)]
        time.sleep(0.0005)

with launch(SweepSection(cpus=1, gpus=0), []):
    import ray
    gc.set_threshold(700)
    threading.Thread(target=free_by_the_collector, args=[[ray.put(0) for _ in range(3000)]], daemon=True).start()
print("Ray has stopped")
"""


@pytest.mark.chaos
def test_the_collector_in_another_thread_does_not_crash_rays_shutdown():
    assert "Ray has stopped" in run(sys.executable, "-c", FREES_REFERENCES_MEANWHILE)
