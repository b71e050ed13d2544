"""This also loads for the CUDA tests, on a machine with no install, Ray, MLflow or pydantic."""

import gc
import math
import os
import runpy
import sys
from pathlib import Path

import pytest

from sessions import users_code_forgotten

# By its path, as `wauc_pipelines` has that name only once it is installed.
runpy.run_path(str(Path(__file__).parents[1] / "pipelines/common/privacy.py"))["switch_off_telemetry"]()
# Several test processes share the cores, and a developer's own cluster or server must stay out of it.
os.environ.setdefault("OMP_NUM_THREADS", "1")
for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI", "DVC_ROOT", "DVC_STAGE"):
    os.environ.pop(name, None)
# As in the command: scanning the objects that imports leave behind costs seconds.
gc.set_threshold(200_000)

# The files that take longest, in the order in which they start.
LONGEST = [
    # This one builds the study of the fixture `finished_study`.
    "test_repro.py",
    "test_recovery.py",
    "test_own_data.py",
    "test_workers_per_trial.py",
    "test_gpu_scheduling.py",
    "test_tune.py",
    "test_every_method.py",
    "test_monthly_example.py",
    "test_example.py",
    "test_champions.py",
    "test_f735381.py",
    "test_log_example.py",
    "test_dvc.py",
    "test_joining.py",
    # By now that study is there, so no worker waits for it.
    "test_runs.py",
    "test_on_a_finished_study.py",
    "test_midway.py",
    "test_device_placement.py",
    "test_truth.py",
]


@pytest.fixture(scope="session", autouse=True)
def network_guard(tmp_path_factory):
    """Guards this process, in which commands run too, and all that it starts. They also get the shortcuts."""
    base = tmp_path_factory.getbasetemp()
    # Each of xdist's workers has a folder of its own within the session's.
    os.environ["TEST_SESSION_FOLDER"] = str(base.parent if "PYTEST_XDIST_WORKER" in os.environ else base)
    guard = Path(__file__).parent / "support/guard"
    log = tmp_path_factory.mktemp("guard") / "refused"
    os.environ["GUARD_LOG"] = str(log)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(guard), os.environ.get("PYTHONPATH")]))
    sys.path.append(str(guard))
    runpy.run_path(str(guard / "sitecustomize.py"))
    yield
    assert not log.exists(), log.read_text()


@pytest.fixture(scope="module", autouse=True)
def forget_users_code(network_guard):
    """Opening a study puts its folder on the path, and several studies have a `mine.py`."""
    with users_code_forgotten():
        yield


@pytest.fixture(autouse=True)
def no_shortcuts_in_chaos(request):
    """A fault may strike at any step, so those tests leave none out."""
    if request.node.get_closest_marker("chaos"):
        request.getfixturevalue("monkeypatch").setenv("TEST_SHORTCUTS", "0")


@pytest.fixture(autouse=True)
def keep_subnormal_numbers():
    """A stage has its whole process flush them to zero, and Hypothesis refuses to run in such a process."""
    yield
    if "torch" in sys.modules:
        sys.modules["torch"].set_flush_denormal(False)


@pytest.fixture(scope="session", autouse=True)
def no_spare_cores():
    """The other test processes keep every core busy, and a child process would not see what a test has patched."""
    if "wauc.sweep.spare_cores" in sys.modules:
        sys.modules["wauc.sweep.spare_cores"]._LEAST_SECONDS_OF_WORK = math.inf


@pytest.fixture(scope="session")
def finished_study():
    """A real study of two datasets, which all workers share. A test that changes it, or runs DVC, takes a `copy`."""
    from finished import FinishedStudy

    return FinishedStudy()


@pytest.fixture
def comparisons(monkeypatch):
    """A list that gains the measured comparisons behind each report of `wauc.compare`."""
    from wauc import api

    found = []
    real_report = api.Report

    def report(measured, *rest):
        found.extend(measured)
        return real_report(measured, *rest)

    monkeypatch.setattr(api, "Report", report)
    return found


def pytest_configure(config):
    # DVC's own use of pygtrie, hundreds of times over.
    config.addinivalue_line("filterwarnings", "ignore:_NoneStep.value:DeprecationWarning")


def pytest_collection_modifyitems(items):
    """The files with real studies go first, so that the short ones can even out the workers at the end."""
    places = {name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(item.path.name, len(LONGEST)))


def pytest_collection_finish():
    """What the imports have made lives to the end, so no later garbage collection need scan it."""
    gc.freeze()
