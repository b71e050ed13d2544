"""Runs the named benchmarks, or all, each in a process of its own."""

import subprocess
import sys

NAMES = ("startup", "evaluate", "streaming", "resnet", "wauc_epoch", "gpu", "sweep", "scaling", "jane_street")
NAMES += ("stacking", "small_study", "size", "scoring", "million", "beyond_memory", "image_folder", "explain")
NAMES += ("driver", "cluster", "classes", "latency")

if unknown := set(sys.argv[1:]) - set(NAMES):
    raise SystemExit(f"no benchmark {min(unknown)!r}. Choose from: {', '.join(NAMES)}")
runs = [subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False) for name in sys.argv[1:] or NAMES]
sys.exit(max(run.returncode for run in runs))
