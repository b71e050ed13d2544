"""What a table's columns are for, where they are no features."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ..common.names import normal_name
from ..errors import InputError, suggest


@dataclass(frozen=True)
class Roles:
    """Columns go by their normal names."""

    label: str = ""
    positive: list[str] = field(default_factory=list)
    weight: str = ""
    time: str = ""
    # What "per day" goes by: the time column if it has dates, or else the only column that does.
    day: str = ""
    day_first: bool | None = None
    # Each with its kind: `number` or `category`.
    baselines: dict[str, str] = field(default_factory=dict)
    # How the test rows were set aside: `random`, `groups`, `time` or `file`.
    test: str = "random"

    def queue_column(self, per: str, headers: Collection[str]) -> str:
        """The column that a capacity's `per` names."""
        if (name := normal_name(per)) in headers:
            return name
        if name == "day" and self.day:
            return self.day
        fix = "Name the column of dates, or give it as --time" if name == "day" else suggest(name, headers)
        raise InputError(f"the capacity is per {per}, and there is no such column. {fix}")
