"""`wauc --help` against importing torch."""

import sys

from ..commands import WAUC, measure
from ..timing import print_speed_up, race, require


def main() -> None:
    require("compare" in measure(WAUC, "--help").output, "the help lists no commands")
    seconds = race(
        {"ours": lambda: measure(WAUC, "--help"), "torch": lambda: measure(sys.executable, "-c", "import torch")}, 9
    )
    print_speed_up("wauc --help against import torch", seconds["ours"], seconds["torch"])


if __name__ == "__main__":
    main()
