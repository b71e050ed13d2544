"""Whether a sweep's time and memory grow faster than its work, at ten times the rows and ten times the trials."""

import tempfile
from pathlib import Path

from ..commands import WAUC, measure, mlp_study
from ..timing import require

SIZES = ((20_000, 100), (200_000, 100), (20_000, 1000))


def main() -> None:
    usages = []
    with tempfile.TemporaryDirectory() as scratch:
        for rows, trials in SIZES:
            folder = mlp_study(Path(scratch, f"{rows}-{trials}"), rows, trials)
            usages.append(usage := measure(WAUC, "sweep", "--study", folder, watch_memory=True))
            require(len(list((folder / "trials/records").iterdir())) == trials, "trials are missing")
            times, memory = usage.seconds / usages[0].seconds, usage.peak_bytes / usages[0].peak_bytes
            print(
                f"sweep of {trials:,} trials on {rows:,} rows: {usage.seconds:.0f} s ({times:.1f}x), "
                f"{usage.peak_bytes / 1e9:.2f} GB ({memory:.2f}x)"
            )


if __name__ == "__main__":
    main()
