"""Runs the named benchmarks, or all, each in a process of its own."""

import subprocess
import sys

_SPEED = (
    "startup evaluate streaming resnet wauc_epoch workers sweep stacking small_study default_study cores scoring "
    "million history explain"
)
_SCALE = "scaling jane_street size text limits beyond_memory image_folder driver cluster classes latency"
MODULES = {
    **{name: f"benchmarks.speed.{name}" for name in _SPEED.split()},
    **{name: f"benchmarks.scale.{name}" for name in _SCALE.split()},
    "gpu": "benchmarks.gpu",
}

if unknown := set(sys.argv[1:]) - set(MODULES):
    raise SystemExit(f"no benchmark {min(unknown)!r}. Choose from: {', '.join(MODULES)}")
runs = [subprocess.run([sys.executable, "-m", MODULES[name]], check=False) for name in sys.argv[1:] or MODULES]
sys.exit(max(run.returncode for run in runs))
