"""What a table's columns are for, where they are no features."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from ..common.names import normal_name
from ..errors import InputError, suggest
from .columns import Clock
from .history.delay import Delay

# The column in which `predict --explore` says how many rows each label stands for.
LABEL_WEIGHT = "label_weight"


@dataclass(frozen=True)
class Roles:
    """Which columns are the label, the weight, the time and so on, with what is needed to read them in a later table.

    Columns go by their normal names, and "" means that there is none. The fields are stored in datasets and models.
    """

    label: str = ""
    # The labels that count as positive.
    positive: list[str] = field(default_factory=list)
    weight: str = ""
    time: str = ""
    # What "per day" goes by: the time column if it has dates, or else the only column that does.
    day: str = ""
    # Whether dates put the day before the month, if that is known.
    day_first: bool | None = None
    # The hours from UTC that the times had, the commonest first.
    zones: list[float] | None = None
    # The columns of today's practice, each with its kind: `number` or `category`.
    baselines: dict[str, str] = field(default_factory=dict)
    # How the test rows were set aside: `random`, `groups`, `time` or `file`.
    test: str = "random"
    # All the labels that training saw. Earlier releases did not keep them.
    classes: list[str] | None = None
    # The name of each outcome, in the order of their numbers: the negative and the positive, or all of more classes.
    # Empty where an outcome has several names, and in earlier releases.
    outcomes: list[str] = field(default_factory=list)
    # NumPy's name for the type of the labels. Empty for text, and in earlier releases.
    label_type: str = ""
    # The classes whose names elsewhere mean a missing value, such as `na`.
    blank_like_classes: list[str] = field(default_factory=list)
    # For each baseline that holds words: the words, in the order of their numbers.
    baseline_words: dict[str, list[str]] = field(default_factory=dict)
    # The fields of each Segment that figures are given for.
    segments: list[dict[str, Any]] = field(default_factory=list)
    # By column, the user's wording of its reason.
    wordings: dict[str, str] = field(default_factory=dict)
    # For images that a table lists: the column of their paths.
    image: str = ""
    # The column of each row's id, if the user named one.
    id: str = ""
    # Otherwise, a column that looks like each row's id.
    likely_id: str = ""
    # In time: the fields of the labels' Delay.
    delay: dict[str, Any] | None = None
    # In time: the last tick before the test rows, and the last of all labelled rows.
    last_ticks: list[float] = field(default_factory=list)
    # Who left rows out of the table, if its rows have weights: the `user`, or `wauc` in taking a sample.
    sampled_by: str = ""
    # Whether decisions hid some labels, so that the others count by the table's `label_weight`.
    has_label_weights: bool = False

    @property
    def label_delay(self) -> Delay | None:
        """How long a label takes, with the clock that reads the rows' times. None without a time column."""
        if self.delay is None:
            return None
        return Delay(Clock(**self.delay["clock"]), self.delay["length"], self.delay["months"])

    def queue_column(self, per: str, headers: Collection[str]) -> str:
        """The column that a capacity's `per` names. `day` may stand for the column of dates."""
        name = normal_name(per)
        if name in headers:
            return name
        if name == "day" and self.day:
            return self.day
        fix = "Name the column of dates, or give it as --time" if name == "day" else suggest(name, headers)
        raise InputError(f"the capacity is per {per}, and there is no such column. {fix}")
