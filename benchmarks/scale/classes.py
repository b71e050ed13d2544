"""How the time and memory of `wauc compare` grow with the number of classes, on a synthetic table."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from ..commands import WAUC, measure

ROWS, COLUMNS = 5000, 20


def main() -> None:
    random = np.random.default_rng(0)
    for classes in (10, 30, 100):
        labels = np.arange(ROWS) % classes
        values = random.normal(size=(classes, COLUMNS))[labels] / 2 + random.normal(size=(ROWS, COLUMNS))
        table = pd.DataFrame(values).add_prefix("x").assign(kind=[f"kind {label}" for label in labels])
        with tempfile.TemporaryDirectory() as scratch:
            table.to_parquet(path := Path(scratch, "table.parquet"))
            # Without a race, every method does the same work for each number of classes.
            options = ["--label", "kind", "--trials", 1, "--folds", 2, "--no-race", "--out", Path(scratch, "study")]
            usage = measure(WAUC, "compare", path, *options, watch_memory=True)
        print(f"{classes} classes: {usage.seconds:.0f} s, {usage.peak_bytes / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
