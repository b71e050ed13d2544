"""`wauc compare` with almost no training, and the commands that train nothing, against importing its tools."""

import tempfile
from pathlib import Path

import pyarrow.csv

from ..commands import WAUC, import_tools, measure
from ..timing import print_slow_down, race, require
from .synthetic import mixed_table


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pyarrow.csv.write_csv(mixed_table(1000), table := Path(scratch, "claims.csv"))
        studies: list[Path] = []

        def compare() -> None:
            studies.append(study := Path(tempfile.mkdtemp(dir=scratch)))
            options = ["--methods", "ce", "--trials", 2, "--epochs", 2]
            measure(WAUC, "compare", table, "--label", "fraud", *options, "--out", study)
            require((study / "mlflow.db").exists() and (study / "model").exists(), "the study is not whole")

        def sweep_again() -> None:
            require("0 trained now" in measure(WAUC, "sweep", "--study", studies[-1]).output, "the sweep trained again")

        commands = {
            "a study of 1,000 rows and 2 trials": compare,
            "wauc check": lambda: measure(WAUC, "check", "--study", studies[-1]),
            "a sweep with nothing to do": sweep_again,
        }
        seconds = race(commands | {"imports": import_tools}, 5, warm_up=0)
    for work in commands:
        print_slow_down(f"{work}, against the imports", seconds[work], seconds["imports"])


if __name__ == "__main__":
    main()
