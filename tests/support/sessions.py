"""What the tests of one session share, even across xdist's workers, and what they must not."""

import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path


def built_once(name, build):
    """A folder that `build(folder)` fills once a session. Whoever asks meanwhile waits. Change only a copy of it."""
    from filelock import FileLock

    folder = Path(os.environ["TEST_SESSION_FOLDER"], "built-once", name)
    done = folder.with_name(f"{name}.done")
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_name(f"{name}.lock")):
        if not done.exists():
            # An earlier try may have failed.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            done.touch()
    return folder


@contextmanager
def users_code_forgotten():
    """A context that neither sees the modules that were imported from a test's folder, nor leaves any behind."""
    _forget_users_code()
    try:
        yield
    finally:
        _forget_users_code()


def _forget_users_code():
    session = os.environ["TEST_SESSION_FOLDER"]
    sys.path[:] = [folder for folder in sys.path if not folder.startswith(session)]
    for name, module in list(sys.modules.items()):
        # Not `module.__file__`, which would make a lazy module load.
        file = getattr(module, "__dict__", {}).get("__file__")
        if str(file).startswith(session):
            del sys.modules[name]
