"""A user's method that misbehaves while a file of the fault's name exists. Otherwise it is cross-entropy."""

import os
import signal
import time
from pathlib import Path

from wauc.methods.pointwise import CrossEntropy
from wauc.space import Choice

SWITCHES = Path(os.environ.get("TEST_SWITCHES", "absent"))


def _once(name):
    try:
        (SWITCHES / name).unlink()
    except FileNotFoundError:
        return False
    return True


class Faulty(CrossEntropy):
    space = {"fault": Choice("none", ("none", "raise", "memory", "hang", "die", "diverge"))}

    def run_epoch(self, epoch):
        faults = [member["fault"] for member in self.members if (SWITCHES / member["fault"]).exists()]
        if epoch == 2 and _once("die-once"):
            os.kill(os.getpid(), signal.SIGKILL)
        if epoch == 2 and _once("pause-once"):
            (SWITCHES / "paused").write_text(str(os.getpid()))
            time.sleep(600)
        if "raise" in faults:
            raise ZeroDivisionError("planted <b>fault</b>")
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
