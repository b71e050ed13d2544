"""Ray's processes and files go with the process that started them."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from servers import free_port, ray_node
from studies import StudyFolder, wait_until

pytestmark = pytest.mark.slow


def test_a_driver_killed_while_ray_starts_leaves_nothing_behind(tmp_path):
    def ray_folder():
        for process in command.processes():
            with suppress(psutil.Error):
                arguments = process.cmdline()
                if any(argument.endswith("/agent.py") for argument in arguments):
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
