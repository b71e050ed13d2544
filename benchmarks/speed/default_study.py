"""The default `wauc compare` of 5,000 rows, against its training on every core and one import of its tools."""

import shutil
import statistics
import tempfile
from pathlib import Path

import joblib
import pyarrow.csv

from ..commands import WAUC, import_tools, measure
from ..savings.arena import training_seconds
from ..timing import print_slow_down, race, require
from .synthetic import mixed_table


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pyarrow.csv.write_csv(mixed_table(5000), table := Path(scratch, "claims.csv"))
        studies: list[Path] = []

        def compare() -> None:
            studies.append(study := Path(tempfile.mkdtemp(dir=scratch)))
            measure(WAUC, "compare", table, "--label", "fraud", "--costs", "miss=300,alarm=50", "--out", study)

        def report() -> None:
            shutil.rmtree(studies[-1] / "reports")
            measure(WAUC, "report", "--study", studies[-1])
            require((studies[-1] / "reports" / "index.html").exists(), "the report has no page")

        seconds = race({"compare": compare, "report": report, "imports": import_tools}, 3, warm_up=0)
        training = statistics.median(map(training_seconds, studies))
    cores = joblib.cpu_count()
    work = f"a default study, against {training:.3g} CPU s of training on {cores} cores and the imports"
    print_slow_down(work, seconds["compare"], training / cores + seconds["imports"])
    print_slow_down("its report, against the imports", seconds["report"], seconds["imports"])


if __name__ == "__main__":
    main()
