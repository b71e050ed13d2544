"""`prepare` and `predict` on a CSV of 1 and of 10 million rows."""

import resource
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pyarrow.csv

import wauc
from wauc.settings.presets import params_text

from ..commands import WAUC, measure
from ..speed.synthetic import mixed_table
from ..timing import require

MILLION = 1_000_000


def cpu_seconds(run: Callable[[], object], runs: int) -> float:
    """The least over runs of a command, its imports included."""
    spent = []
    for _ in range(runs):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run()
        spent.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(spent)


def time_size(folder: Path, millions: int) -> None:
    with pyarrow.csv.CSVWriter(path := folder / "mine.csv", mixed_table(1).schema) as writer:
        for part in range(millions):
            writer.write(mixed_table(MILLION, part, part * MILLION))
    (folder / "params.yaml").write_text(params_text("own-data", {"datasets.mine.label": "fraud", "study.folds": 2}))
    read = cpu_seconds(
        lambda: measure(sys.executable, "-c", f"import pyarrow.csv; pyarrow.csv.read_csv({str(path)!r})"), 3
    )
    prepare = cpu_seconds(lambda: measure(WAUC, "prepare", "--study", folder), 3 if millions == 1 else 1)
    share = sum(file.stat().st_size for file in (folder / "data" / "mine").iterdir()) / path.stat().st_size
    scored = measure(WAUC, "predict", folder / "model", path, "--out", folder / "out.parquet", watch_memory=True)
    require(f"of {millions * MILLION:,} rows" in scored.output, "predict left rows out")
    print(
        f"{millions} million rows ({path.stat().st_size / 1e6:,.0f} MB): prepare takes {prepare:.1f} CPU s, "
        f"{prepare / read:.1f}x pyarrow's read, and writes {share:.2f}x the CSV; "
        f"predict takes {scored.seconds:.0f} s and {scored.peak_bytes / 1e9:.2f} GB",
        flush=True,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        report = wauc.compare(mixed_table(6000), "fraud", methods="gbdt,ce,ensemble", folds=2, trials=1)
        report.model.save(Path(scratch, "model"))
        for millions in map(int, sys.argv[1:] or (1, 10)):
            time_size(Path(scratch), millions)


if __name__ == "__main__":
    main()
