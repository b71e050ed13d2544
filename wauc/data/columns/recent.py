"""A column that is worked out from an entity's earlier rows."""

from dataclasses import dataclass, field

import numpy as np

from ...common.durations import spoken_duration
from ..encoding import Step, Style
from ..table.sheet import Sheet
from .base import Bin, Column, Problems
from .number_steps import number_steps


@dataclass(frozen=True)
class Recent(Column):
    """One figure of a row's history. `History` works out the values, and words the reasons."""

    kind = "history"

    # The three texts of a reason: the one before the value, the one after it, and the whole text for a blank.
    wording: list[str] = field(default_factory=list)
    # What the value is: a `count`, a `share`, a `number` or a `duration` in milliseconds.
    unit: str = "number"
    # The text after a count of 1.
    singular: str = ""
    # Whether the blanks are watched for drift. The rows of one batch share their history, so the values never are.
    watched: bool = False

    def without_trend(self) -> None:
        return None

    def identity(self, values: np.ndarray) -> None:
        """None, as a row's value depends on which other rows came with it."""
        return

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        return number_steps(at, values, labels, style, columns, weights)

    @property
    def inputs(self) -> list[str]:
        return []

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        return sheet.recent[self.name], {}

    def blanks(self, sheet: Sheet, values: np.ndarray) -> np.ndarray:
        """A mask of no rows, as a blank here is no fault of the user's file."""
        return np.zeros(len(values), bool)

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        if not self.watched:
            # A share of 1 can never rise.
            return [Bin(None, None, share=1.0)]
        # The later half of the rows had a full history, as new rows will.
        later_half = slice(len(values) // 2, None)
        return super().bins(values[later_half], weights[later_half])

    def describe_bin(self, low: float | None, high: float | None) -> str:
        _, _, for_a_blank = self.wording
        return f"have {for_a_blank}"

    def reason(self, sheet: Sheet, row: int, value: float, raises: bool) -> str:
        before, after, for_a_blank = self.wording
        if np.isnan(value):
            return for_a_blank
        if self.unit == "count" and value == 1:
            after = self.singular
        return before + self._written(value) + after

    def _written(self, value: float) -> str:
        if self.unit == "duration":
            return spoken_duration(value)
        if self.unit == "count":
            return f"{value:,.0f}"
        if self.unit == "share":
            return f"{value:.0%}"
        return f"{round(value, 1):,g}"
