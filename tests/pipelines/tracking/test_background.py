"""The thread that logs a sweep."""

import sys

from studies import NO_SHORTCUTS, run

WATCHED_SWEEP = """
import sys, threading
from pathlib import Path

class Watcher:
    def find_spec(self, name, *rest):
        if threading.current_thread() is not threading.main_thread():
            imported.add(name)

imported = set()
sys.meta_path.insert(0, Watcher())
from wauc.settings.presets import params_text
from wauc_pipelines.study.study import Study
from wauc_pipelines.tracking.background import Tracker

Path("params.yaml").write_text(params_text("quickstart", {}))
with Tracker(Study.open(Path()), "store"):
    pass
print("in the thread:", *sorted(imported & {"pandas", "polars", "pyarrow", "torch"}))
"""


def test_it_imports_nothing_that_a_trial_looks_for(tmp_path):
    """scikit-learn looks in `sys.modules` for these, where a module stands before its import has ended."""
    output = run(sys.executable, "-c", WATCHED_SWEEP, cwd=tmp_path, env=NO_SHORTCUTS)
    assert output.splitlines()[-1] == "in the thread:"
    assert (tmp_path / "mlflow.db").exists()
