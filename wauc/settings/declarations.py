"""What a setting's field says about the setting, as `Annotated` metadata beside its type.

    trials: Annotated[Count, Stage.SWEEP, Option(HelpGroup.SEARCH, "N", "Trials for each method.")] = 8

That one line is the key `sweep.trials`, the option `--trials`, the keyword `trials=` and the rule that a change reruns
the sweep. `wauc --help` loads this module, so it must not import pydantic or numpy.
"""

from dataclasses import KW_ONLY, dataclass
from enum import Enum, Flag, auto
from types import UnionType


class Stage(Flag):
    """The stages that read a setting, and so run again when it changes. A field that names none reruns them all."""

    # It changes where or how fast the work is done, and never a result.
    NONE = 0
    # The report follows whenever a dataset is prepared again, and so does the sweep if the prepared data differs.
    PREPARE = auto()
    SWEEP = auto()
    REPORT = auto()
    ALL = PREPARE | SWEEP | REPORT


class Trait(Enum):
    """A further fact about a setting."""

    # Only DVC, Ray Tune or MLflow can carry it out, so `wauc.compare` refuses it.
    NEEDS_STUDY = auto()
    # The same `wauc compare` may give it a new value, and still go on with its study.
    MONTHLY = auto()
    # The path of a file or folder of rows. Their content decides what reruns, and the path does not.
    DATA_PATH = auto()
    # It may be the path of a model's folder, of which only some files are read.
    MODEL_PATH = auto()


class HelpGroup(Enum):
    """The headings of `wauc compare --help`, in order."""

    COMMON = "Common options"
    COLUMNS = "What the columns are"
    SPLIT = "Training and test rows"
    HISTORY = "Label delays and history, with --time"
    DECISION = "Rivals, rules and review"
    METRICS = "What to choose by, and to show"
    SEARCH = "How much to search"
    FILE = "Reading the file"
    OTHER = "Other options"


@dataclass(frozen=True)
class Option:
    """Makes a setting an option of `wauc compare`, and a keyword of `wauc.compare`."""

    group: HelpGroup
    # What stands for the value in the help. None for a switch.
    metavar: str | None
    help: str
    _: KW_ONLY
    # The option's name, if that is not the key: an option that is given once for each item is in the singular.
    name: str | None = None
    # A switch's two flags, if those are not --NAME and --no-NAME.
    flags: str | None = None
    # What the command and the function take, if that does not follow from the field's type.
    command_type: type | None = None
    python_type: type | UnionType | None = None
