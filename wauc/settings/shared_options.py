"""The options of `wauc compare` that other commands have too. `wauc --help` loads them, and cannot load the fields."""

from collections.abc import Mapping, Sequence
from datetime import date

from .declarations import HelpGroup, Option

COSTS_HELP = (
    "normal(0.5,1), uniform(0.5,1), beta(2,4), one number, a file of sampled costs, "
    "miss=200..500,alarm=10, a matrix over columns (fn=0.75*loan,fp=20,tp=20), "
    "a cost table's file, or for classes: errors or balanced."
)

POSITIVE = Option(
    HelpGroup.COMMON,
    "VALUE",
    "The positive label. Without it, more than two stay apart.",
    python_type=str | float | Sequence[str | float],
)
CAPACITY = Option(
    HelpGroup.COMMON,
    "LIMIT",
    "Flag at most 2%, 500, '50 per day' or '2% per COL'; or none. With a cost table: review=5%.",
    command_type=list[str],
    python_type=str | int | Sequence[str] | Mapping[str, str | int],
)
LIVE = Option(HelpGroup.DECISION, None, "Decide each row alone, by the cut that fills the capacity on average.")
MAX_FPR_OPTION = Option(HelpGroup.METRICS, "RATE", "The false positive rate up to which pauc counts. Default: 0.3.")
AS_OF = Option(
    HelpGroup.HISTORY,
    "DATE",
    "When the labels were read. Default: the last row's time.",
    python_type=str | float | date,
)
ENCODING = Option(HelpGroup.FILE, "NAME", "The file's encoding, if it is found wrongly.")
DECIMAL = Option(HelpGroup.FILE, ".|,", "The decimal mark, where the file leaves it open.")
DAY_FIRST = Option(HelpGroup.FILE, None, "Whether 01/02/2024 has the day first.", flags="--day-first/--month-first")
SHEET = Option(HelpGroup.FILE, "NAME", "Which sheet of a workbook to read.")
