"""What one request to a model keeps of its batches: for the capacity, for exploring, and for the warnings."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...common.durations import DAY
from ...common.messages import counted
from ...data.columns.base import UNREADABLE, Problems
from ...data.table.sheet import Sheet
from ..drift import Counts

# A warning quotes at most so many characters of a cell.
_LONGEST_EXAMPLE = 40


class Doubt(NamedTuple):
    """One way in which a column's cells could not be used as they stood."""

    header: str
    # The end of the sentence "3 rows ...".
    problem: str


@dataclass
class Tally:
    """What a request keeps of its batches. The tallies of batches that were scored apart can be joined."""

    # For the warnings.
    # How many cells have each doubt.
    doubts: Counter[Doubt] = field(default_factory=Counter)
    # The text of the first such cell.
    examples: dict[Doubt, str] = field(default_factory=dict)
    # The rows of such cells, in the last batch that had any.
    doubtful_rows: dict[Doubt, np.ndarray] = field(default_factory=dict)
    drift_counts: Counts = field(default_factory=Counts)
    score_counts: Counts = field(default_factory=Counts)
    history_warnings: list[str] = field(default_factory=list)

    # For settling the decisions, with an array for each batch.
    preferences: list[np.ndarray] = field(default_factory=list)
    weights: list[np.ndarray] = field(default_factory=list)
    # The numbers of each row's queues, with a column for each limit that goes by day or group.
    queues: list[np.ndarray] = field(default_factory=list)
    # The number of each queue, by the day or the group that is its key.
    queue_numbers: dict[str, int] = field(default_factory=dict)

    # For telling a small call from a whole day.
    # Each `per` of the capacity whose queues are days.
    daily_groupings: set[str] = field(default_factory=set)
    # How many real rows each day has.
    days: Counter[float] = field(default_factory=Counter)
    # The first and the last time of each batch whose times have hours.
    extreme_times: list[float] = field(default_factory=list)

    # For exploring, with an array for each batch: each row's draw, and what each action is expected to cost.
    draws: list[np.ndarray] = field(default_factory=list)
    expected_costs: list[np.ndarray] = field(default_factory=list)

    def add_problems(self, sheet: Sheet, name: str, problems: Problems) -> None:
        """Counts the cells of a batch's column that could not be used as they stood."""
        for problem, mask in problems.items():
            if not mask.any():
                continue
            doubt = Doubt(sheet.headers.get(name, name), problem)
            rows = np.flatnonzero(mask)
            self.doubts[doubt] += len(rows)
            self.doubtful_rows[doubt] = rows
            self.examples.setdefault(doubt, _cell_text(sheet, name, int(rows[0])))

    def add_times(self, days: np.ndarray, weights: np.ndarray | None) -> None:
        """Counts a batch's rows by day, given their times as local days since 1970."""
        is_known = ~np.isnan(days)
        days = days[is_known]
        dates, date_of_row = np.unique(np.floor(days), return_inverse=True)
        sizes = np.bincount(date_of_row, None if weights is None else weights[is_known])
        self.days.update(dict(zip(dates.tolist(), sizes.tolist(), strict=True)))
        has_hours = (days % 1).any()
        if has_hours:
            self.extreme_times += [days.min(), days.max()]

    def numbered(self, keys: Iterable[str]) -> np.ndarray:
        """The number of the queue with each key. Queues are numbered in the order in which their keys first came."""
        return np.array([self.queue_numbers.setdefault(key, len(self.queue_numbers)) for key in keys], np.int32)

    def extend(self, later: "Tally") -> None:
        """Adds the tally of a later batch."""
        self.doubts += later.doubts
        self.examples = later.examples | self.examples
        self.drift_counts += later.drift_counts
        self.score_counts += later.score_counts
        self.history_warnings = later.history_warnings
        self.preferences += later.preferences
        self.weights += later.weights
        # The later tally has numbered its queues for itself.
        renumbered = self.numbered(later.queue_numbers)
        self.queues += [renumbered[queues] for queues in later.queues]
        self.daily_groupings |= later.daily_groupings
        self.days += later.days
        self.extreme_times += later.extreme_times
        self.draws += later.draws
        self.expected_costs += later.expected_costs

    def doubts_in_words(self) -> str:
        """One warning that counts the doubtful cells by column, or an empty text if there were none."""
        parts = []
        for doubt, count in self.doubts.items():
            part = f"{doubt.header}: {counted(count, 'row')} {doubt.problem}"
            if self.examples[doubt]:
                part += f", such as {self.examples[doubt]!r}"
            parts.append(part)
        return "; ".join(parts)

    @property
    def unreadable(self) -> dict[int, list[str]]:
        """The headers of the cells that could not be read, by row, for a request of one batch."""
        headers: dict[int, list[str]] = {}
        for doubt, rows in self.doubtful_rows.items():
            if doubt.problem.startswith(UNREADABLE):
                for row in rows.tolist():
                    headers.setdefault(row, []).append(doubt.header)
        return headers

    @property
    def rows(self) -> int:
        """How many rows wait to be settled."""
        return sum(len(batch) for batch in self.preferences)

    def all_queues(self, grouping: int | None) -> np.ndarray:
        """Each row's queue, in this column of `queues`. With None, all rows are one queue."""
        if grouping is None:
            return np.zeros(self.rows, np.int32)
        return np.concatenate([batch[:, grouping] for batch in self.queues])

    def all_weights(self) -> np.ndarray | None:
        """Each row's weight, if the rows have any."""
        return np.concatenate(self.weights) if self.weights else None

    def day_sizes(self) -> np.ndarray:
        """How many real rows each day has."""
        return np.array(list(self.days.values()), float)

    def span(self) -> float | None:
        """The milliseconds from the first row to the last, if the times have hours."""
        return DAY * float(np.ptp(self.extreme_times)) if self.extreme_times else None


def _cell_text(sheet: Sheet, name: str, row: int) -> str:
    """The start of a cell's text. Empty for a column that the file does not have, such as one of the history."""
    if name not in sheet.headers:
        return ""
    cell = sheet.column(name)[row].as_py()
    return str(cell)[:_LONGEST_EXAMPLE] if cell else ""
