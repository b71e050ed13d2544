"""`wauc compare` with almost no training, against importing its tools."""

import sys
import tempfile
from pathlib import Path

import pyarrow.csv

from ..commands import WAUC, measure
from ..timing import print_slow_down, race, require
from .synthetic import mixed_table


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pyarrow.csv.write_csv(mixed_table(1000), table := Path(scratch, "claims.csv"))

        def compare() -> None:
            out, options = tempfile.mkdtemp(dir=scratch), ["--methods", "ce", "--trials", 2, "--epochs", 2]
            measure(WAUC, "compare", table, "--label", "fraud", *options, "--out", out)
            require(Path(out, "mlflow.db").exists() and Path(out, "model").exists(), "the study is not whole")

        imports = "import torch, ray.tune, mlflow, dvc.repo"
        seconds = race({"ours": compare, "imports": lambda: measure(sys.executable, "-c", imports)}, 3, warm_up=0)
    print_slow_down("a study of 1,000 rows and 2 trials, against the imports", seconds["ours"], seconds["imports"])


if __name__ == "__main__":
    main()
