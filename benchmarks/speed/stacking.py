"""What stacking across trials is worth, on the study of the `sweep` benchmark."""

import tempfile
from functools import partial
from pathlib import Path

from ..commands import WAUC, measure, mlp_study
from ..timing import print_slow_down, race
from .sweep import ROWS, TRIALS

ROUNDS = 2


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        fresh = {
            side: [
                mlp_study(Path(scratch, f"{side}-{turn}"), ROWS, TRIALS, side == "stacked") for turn in range(ROUNDS)
            ]
            for side in ("stacked", "alone")
        }

        def sweep(side: str) -> None:
            measure(WAUC, "sweep", "--study", fresh[side].pop())

        seconds = race({side: partial(sweep, side) for side in fresh}, ROUNDS, warm_up=0)
    print_slow_down(f"sweep of {TRIALS} MLP trials, with sweep.stack: 1", seconds["alone"], seconds["stacked"])


if __name__ == "__main__":
    main()
