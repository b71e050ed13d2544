"""A table's rows in time: which fold each may train, given the delay of its label and its group."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..data.columns import Clock
from ..data.columns.duration import Duration
from ..data.folds import TEST, TRAINING_ONLY, cut_runs, renumbered
from ..data.table.dates import read_dates
from ..data.table.labels import blank_labels
from ..data.table.numbers import read_numbers
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings

# With fewer days than this, the rows are split by their exact times.
_ENOUGH_DAYS = 20
# The validation rows and the test rows are cut into periods of about equal size, to see how results change over time.
_VALIDATION_PERIODS, _TEST_PERIODS = 6, 2


@dataclass(frozen=True)
class Timeline:
    clock: Clock
    # As the file has them: local days, or numbers.
    times: np.ndarray
    ticks: np.ndarray
    delay: float

    @classmethod
    def read(cls, sheet: Sheet, settings: TableSettings) -> "Timeline":
        clock, times = Clock.learn(sheet, sheet.find(settings.time or ""), [])
        sheet.require(clock.name, ~np.isnan(times), "{} is no time. Fill it in, or remove the row")
        return cls(clock, times, clock.ticks(sheet), clock.length(settings.label_delay or "0"))

    def __getitem__(self, rows: np.ndarray) -> "Timeline":
        return replace(self, times=self.times[rows], ticks=self.ticks[rows])

    def settled(self, sheet: Sheet, label: str) -> np.ndarray:
        """True for the rows whose labels can be used.

        If some rows that are younger than the delay lack one, none of those counts: early labels are seldom typical.
        """
        young = self.ticks > self.ticks.max() - self.delay
        if not (young & blank_labels(sheet, label)).any():
            return np.ones(len(young), bool)
        if young.all():
            raise InputError(f"every row is younger than the label delay of {self.clock.spoken(self.delay)}")
        sheet.notes.append(f"The last {np.count_nonzero(young):,} rows await their labels, so they are only history.")
        return ~young

    def units(self) -> np.ndarray:
        """Each row's day, or with few days its time, numbered in order."""
        days = np.floor(self.times)
        by_day = not self.clock.is_number and len(np.unique(days)) >= _ENOUGH_DAYS
        return np.unique(days if by_day else self.ticks, return_inverse=True)[1]

    def stages(self, settings: TableSettings) -> np.ndarray | None:
        """Under the user's cuts: 2 for the test rows, 1 for validation rows between two cuts, and else 0."""
        if not settings.cuts:
            return None
        typed = Sheet(pa.table({"cut": settings.cuts}), [(Path("the cuts"), np.arange(1, 3))], settings)
        if self.clock.is_duration:
            cuts = Duration.learn(typed, "cut", [])[1]
        elif self.clock.is_number:
            cuts = read_numbers(typed, "cut")
        else:
            cuts = read_dates(typed, "cut", ", such as 2024-12-31").as_in(self.clock.zones or []).clock
        passed = np.searchsorted(np.sort(cuts), self.times, "right")
        return np.where(passed == len(cuts), 2, passed)

    def kept_apart(self, parts: np.ndarray, groups: np.ndarray | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The parts, without the rows that may not be judged there; and the span of folds that each row trains."""
        test_start, held_until = self.ticks[parts == TEST].min(), self.ticks
        # Their labels would not yet be known when the first test row is decided.
        only_train = (parts != TEST) & (self.ticks <= test_start) & (self.ticks + self.delay > test_start)
        if groups is not None:
            # A group is judged in the part of one of its rows, and trains only the folds after that.
            shuffled = np.random.default_rng(seed).permutation(len(groups))
            chosen = shuffled[np.unique(groups[shuffled], return_index=True)[1]][
                np.unique(groups, return_inverse=True)[1]
            ]
            only_train |= parts != parts[chosen]
            held_until = np.where(parts[chosen] == TEST, np.inf, np.maximum(self.ticks, self.ticks[chosen]))
        parts = renumbered(np.where(only_train, TRAINING_ONLY, parts))
        if parts.max() < 0 or not (parts == TEST).any():
            raise InputError("the label delay or the groups leave no rows to validate or test on. Bring a longer log")
        starts = self._starts(parts)
        first = np.maximum(
            np.searchsorted(starts, held_until, "right"), np.searchsorted(starts, self.ticks + self.delay)
        )
        return parts, np.column_stack([first, np.full(len(first), len(starts))]).astype(np.int8)

    def notes(self, parts: np.ndarray, has_groups: bool) -> list[str]:
        notes = []
        if self.delay:
            notes.append(
                f"No fold, and no choice, uses the rows of the {self.clock.spoken(self.delay)} before its own."
            )
        if has_groups:
            later = np.count_nonzero((parts == TRAINING_ONLY) & (self.ticks >= self._starts(parts)[0]))
            notes.append(
                f"Folds and test rows are of groups that their models never saw, so {later:,} later rows only train."
            )
        return notes

    def last_folds(self, parts: np.ndarray, half_life: float) -> np.ndarray:
        """The last fold that each row trains if all stay for one half-life, and then half for each further one."""
        lives = half_life * (1 - np.log2(1 - np.random.default_rng(0).random(len(parts))))
        starts = np.append(self._starts(parts), self.ticks.max() + self.delay)
        return np.searchsorted(starts, self.ticks + self.delay + lives, "right") - 1

    def periods(self, parts: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Each validation and test row's period, numbered in order. Units stay whole."""
        periods, first = np.full(len(parts), -1, np.int8), 0
        for rows, count in ((parts >= 0, _VALIDATION_PERIODS), (parts == TEST, _TEST_PERIODS)):
            own = np.unique(units[rows], return_inverse=True)[1]
            periods[rows] = first + np.unique(cut_runs(np.bincount(own), np.ones(count)), return_inverse=True)[1][own]
            first = periods.max() + 1
        return periods

    def _starts(self, parts: np.ndarray) -> np.ndarray:
        return np.array([self.ticks[parts == fold].min() for fold in range(parts.max() + 1)])
