"""A default study on 8, 64 and 512 simulated slots, and a check of the simulator against a real sweep."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from wauc.importing import import_named
from wauc.settings.presets import params_text
from wauc_pipelines.study.study import Study

from ..commands import WAUC, measure
from ..speed.synthetic import mixed_table
from ..timing import print_slow_down, require
from .simulator import Simulator
from .sleeping import METHOD, sleeping_study

SLOTS, DECLARED_CPUS = (8, 64, 512), 8


def print_curves(folder: Path, table: Path, label: str) -> None:
    simulator = Simulator()
    for name, race in (("equal trials", False), ("a race", True)):
        changes = {"datasets.mine.path": str(table.resolve()), "datasets.mine.label": label, "sweep.race": race}
        (folder / "params.yaml").write_text(params_text("own-data", changes))
        measure(WAUC, "prepare", "--study", folder)
        alone, plan = simulator.run(Study.open(folder), 1)
        print(f"simulated, {name}: {alone:.1f} s on 1 slot", flush=True)
        for slots in SLOTS:
            seconds, spread_plan = simulator.run(Study.open(folder), slots)
            require(spread_plan.done.keys() == plan.done.keys(), f"{slots} slots ran other trials")
            print(f"  {seconds:.1f} s on {slots}, {alone / seconds:.1f}x as fast", flush=True)


def check_simulator(folder: Path) -> None:
    """A race of sleeping trials: it has rounds, folds that train apart, and a refit."""
    space = {METHOD: {"seconds": {"low": 2.0, "high": 12.0}}}
    sleeping_study(folder, {"sweep.race": True, "sweep.trials": 8, "sweep.cpus": DECLARED_CPUS, "sweep.space": space})
    measure(WAUC, "sweep", "--study", folder)
    records = list((folder / "trials/records").iterdir())
    real = max(file.stat().st_mtime for file in records) - min(
        json.loads(file.read_text())["started"] for file in records
    )
    study, naps = Study.open(folder), []
    import_named(METHOD).sleep = naps.append
    simulated, _ = Simulator(lambda: time.perf_counter() + sum(naps)).run(study, DECLARED_CPUS)
    print_slow_down(f"a real race on {DECLARED_CPUS} declared CPUs, against its simulation", real, simulated)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, nargs="?", help="Default: 6,000 synthetic claims.")
    parser.add_argument("--label", default="fraud")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "study")).mkdir()
        pq.write_table(mixed_table(6000), claims := Path(scratch, "claims.parquet"))
        print_curves(folder, arguments.table or claims, arguments.label)
        check_simulator(Path(scratch, "sleeping"))


if __name__ == "__main__":
    main()
