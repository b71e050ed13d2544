"""A Parquet folder of 50 million rows, from `wauc compare` to `predict`, with each process capped at 4 GB."""

import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from ..commands import WAUC, measure
from ..speed.synthetic import payments
from ..timing import require

MILLION, CAPPED = 1_000_000, ("prlimit", "--data=4000000000", WAUC)


def main() -> None:
    (millions,) = map(int, sys.argv[1:] or [50])
    with tempfile.TemporaryDirectory() as scratch:
        folder, study, scored = (Path(scratch, name) for name in ("payments", "study", "scored.parquet"))
        folder.mkdir()
        for part in range(millions):
            pq.write_table(payments(MILLION, part), folder / f"{part:02}.parquet")
        print(f"{millions} million rows, in {sum(file.stat().st_size for file in folder.iterdir()) / 1e9:.1f} GB")
        for command in (
            ("compare", folder, "--label", "fraud", "--costs", 0.97, "--out", study),
            ("predict", study, folder, "--capacity", "2%", "--out", scored),
        ):
            usage = measure(*CAPPED, *command, watch_memory=True)
            require("failed" not in usage.output, f"a trial failed:\n{usage.output}")
            memory = f"{usage.largest_process_bytes / 1e9:.2f} GB in the largest process"
            print(
                f"  {command[0]}: {usage.seconds:.0f} s, {memory}, {usage.peak_bytes / 1e9:.2f} GB in all", flush=True
            )
        require(pq.read_metadata(scored).num_rows == millions * MILLION, "predict left rows out")


if __name__ == "__main__":
    main()
