"""A user's method that misbehaves while a file of the fault's name exists. Otherwise it is cross-entropy."""

import os
import signal
import time

import torch

from faulty_helper import SWITCHES, once
from wauc.methods.pointwise import CrossEntropy
from wauc.space import Choice


def _gpu_share():
    import ray

    # Asking Ray outside a worker would start it, without the launcher's settings.
    assert ray.is_initialized()
    return ray.util.get_current_placement_group().bundle_specs[0].get("GPU", 0)


class Faulty(CrossEntropy):
    space = {"fault": Choice("none", ("none", "raise", "memory", "hang", "die", "diverge"))}

    def run_epoch(self, epoch):
        faults = [member["fault"] for member in self.members if (SWITCHES / member["fault"]).exists()]
        if epoch == 2 and once("die-once"):
            os.kill(os.getpid(), signal.SIGKILL)
        if epoch == 2 and once("pause-once"):
            (SWITCHES / "paused").write_text(str(os.getpid()))
            time.sleep(600)
        if (SWITCHES / "meet").is_dir():
            (SWITCHES / "meet" / str(os.getpid())).touch()
            deadline = time.monotonic() + 120
            while len(list((SWITCHES / "meet").iterdir())) < 2 and time.monotonic() < deadline:
                time.sleep(0.1)
        if (SWITCHES / "second-worker-raises").exists() and self.task.workers.rank == 1:
            raise ZeroDivisionError("planted in the second worker")
        if "raise" in faults:
            raise ZeroDivisionError("planted <b>fault</b>")
        if (SWITCHES / "needs-a-whole-gpu").exists() and _gpu_share() < 1:
            raise torch.OutOfMemoryError("planted")
        if "memory" in faults:
            bytearray(1 << 60)
        if "hang" in faults:
            time.sleep(600)
        if "die" in faults:
            os.kill(os.getpid(), signal.SIGKILL)
        super().run_epoch(epoch)
        for at, member in enumerate(self.members):
            if member["fault"] == "diverge":
                self.parameters[0].data[at] = float("nan")
