"""A column that is worked out from an entity's earlier rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...common.durations import spoken_duration
from ..encoding import Step, Style
from ..table.sheet import Sheet
from .base import Bin, Column, Problems
from .number import Number


@dataclass(frozen=True)
class Recent(Column):
    """One figure of a row's history. `History` works out its values, and words its reasons."""

    kind = "history"

    # How a reason says it: the texts before and after the value, and the whole text for a blank.
    wording: list[str] = field(default_factory=list)
    # The value is a `count`, a `share`, a `number` or a `duration` in milliseconds.
    unit: str = "number"
    # What follows a count of 1.
    singular: str = ""
    # Whether its blanks are watched for drift. The rows of one batch share their history, so its values are not.
    watched: bool = False

    @property
    def inputs(self) -> list[str]:
        return []

    def read(self, sheet: Sheet) -> tuple[np.ndarray, Problems]:
        return sheet.recent[self.name], {}

    def blanks(self, sheet: Sheet, values: np.ndarray) -> np.ndarray:
        """No row: a blank here is no fault of the user's file."""
        return np.zeros(len(values), bool)

    def steps(
        self,
        at: int,
        values: np.ndarray,
        labels: np.ndarray,
        style: Style,
        columns: int,
        weights: np.ndarray | None = None,
    ) -> list[Step]:
        return Number(self.name).steps(at, values, labels, style, columns, weights)

    def identity(self, values: np.ndarray) -> None:
        """It depends on which other rows came with it."""

    def without_trend(self) -> None:
        return None

    def bins(self, values: np.ndarray, weights: np.ndarray) -> list[Bin]:
        if not self.watched:
            # A share of 1 can never rise.
            return [(None, None, 1.0)]
        # The last rows had a full history, as new ones will.
        return super().bins(values[len(values) // 2 :], weights[len(values) // 2 :])

    def describe_bin(self, low: float | None, high: float | None) -> str:
        return f"have {self.wording[2]}"

    def reason(self, sheet: Sheet, row: int, value: Any, raises: bool) -> str:
        before, after, blank = self.wording
        if np.isnan(value):
            return blank
        if self.unit == "duration":
            return f"{before}{spoken_duration(value)}{after}"
        if self.unit == "count":
            return f"{before}{value:,.0f}{self.singular if value == 1 else after}"
        return f"{before}{value:.0%}{after}" if self.unit == "share" else f"{before}{round(value, 1):,g}{after}"
