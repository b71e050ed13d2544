"""A module that the faulty method imports, so that a cluster's workers must be sent it too."""

import os
from pathlib import Path

SWITCHES = Path(os.environ.get("TEST_SWITCHES", "absent"))


def once(name):
    try:
        (SWITCHES / name).unlink()
    except FileNotFoundError:
        return False
    return True
