"""The driver is stopped at seeded random moments of all three stages."""

import os
import random
import signal
import time
from contextlib import suppress

import psutil
import pytest

from studies import StudyFolder, wait_until

pytestmark = pytest.mark.chaos
STAGES = ("prepare", "sweep", "sweep", "sweep", "report")
OUTPUTS = {"prepare": "data/randhie", "sweep": "sweep.json"}
# A terminal signals the whole group; an operator or the kernel picks DVC, or the stage itself.
BLOWS = [
    (signal.SIGINT, "group"),
    *((blow, whom) for blow in (signal.SIGTERM, signal.SIGKILL) for whom in ("dvc", "stage", "group")),
]


def stage_process(command, stage):
    for process in command.processes():
        try:
            if stage in process.cmdline()[2:3]:
                return process
        except psutil.Error:
            continue
    return None


def caught(process):
    """Suspends it, and says whether that was in time: a process that is already exiting takes no signal."""
    try:
        process.suspend()
        wait_until(lambda: process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE), 30)
        return process.status() == psutil.STATUS_STOPPED
    except psutil.NoSuchProcess:
        return False


def press_again_in_the_next_stage(command, stage):
    command.wait_for(lambda: command.process.poll() is not None or stage_process(command, stage))
    if command.process.poll() is None:
        os.killpg(command.process.pid, signal.SIGINT)


@pytest.fixture(scope="module")
def durations(undisturbed, tmp_path_factory):
    study, seconds = StudyFolder.create(tmp_path_factory.mktemp("timed") / "study", undisturbed.changes), {}
    for stage in dict.fromkeys(STAGES):
        began = time.monotonic()
        study.start("wauc", stage).process.wait()
        seconds[stage] = time.monotonic() - began
    return seconds


@pytest.mark.parametrize("moment", range(20))
def test_one_more_repro_makes_up_for_a_signal(moment, study, undisturbed, durations):
    stage, (number, whom) = STAGES[moment % len(STAGES)], BLOWS[moment % len(BLOWS)]
    command = study.start("dvc", "repro")
    command.wait_for(lambda: f"> wauc {stage}" in command.output and stage_process(command, stage))
    victim = stage_process(command, stage)
    due = time.monotonic() + durations[stage] * random.Random(moment).random() ** 0.5
    # However quick this run is, the blow must fall before its end.
    command.wait_for(lambda: time.monotonic() > due or (study / "mlartifacts").exists())
    if whom == "group":
        os.killpg(command.process.pid, number)
        if number == signal.SIGINT and stage in OUTPUTS and (study / OUTPUTS[stage]).exists():
            # The stage was already exiting, and DVC ignores Ctrl-C while it waits for one. A user would press again.
            press_again_in_the_next_stage(command, "sweep" if stage == "prepare" else "report")
    elif whom == "stage" and caught(victim):
        victim.send_signal(number)
        with suppress(psutil.NoSuchProcess):
            victim.resume()
    else:
        whom = "dvc"
        command.process.send_signal(number)
    command.finish(status=None)
    assert command.process.returncode != 0
    finished = study.stamps()
    print(f"{number.name} to {whom} in {stage}, with {len(finished)} trials finished")

    # DVC rewrites this file in place, and so a kill can leave it empty. docs/clusters.md says to delete it.
    if (lock := study / ".dvc/tmp/rwlock").exists() and not lock.stat().st_size:
        lock.unlink()
    study.repro()
    assert study.tables() == undisturbed.tables()
    assert finished.items() <= study.stamps().items()
    study.assert_tracked()
