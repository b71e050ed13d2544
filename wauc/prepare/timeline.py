"""A table's rows in time: which fold each may train, given the delay of its label and its group."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ..data.columns import Clock
from ..data.history.delay import Delay
from ..data.history.ripeness import READ_LATER, read_moments, ripe_rows
from ..data.splitting.folds import TEST, TRAINING_ONLY, cut_runs, renumbered
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings

# With fewer days than this, the rows are split by their exact times.
_ENOUGH_DAYS = 20
# The validation rows and the test rows are cut into periods of about equal size, to see how results change over time.
_VALIDATION_PERIODS, _TEST_PERIODS = 6, 2
_MINUTES_OR_MONTHS = re.compile(r"\s*[\d.]+\s*m\s*")


@dataclass(frozen=True)
class Timeline:
    clock: Clock
    # As the file has them: local days, or numbers.
    times: np.ndarray
    ticks: np.ndarray
    delay: Delay
    # Set if the folds keep a shorter distance from their training rows than the test rows do.
    fold_delay: Delay | None = None

    @classmethod
    def read(cls, sheet: Sheet, settings: TableSettings) -> "Timeline":
        clock, times = Clock.learn(sheet, sheet.find(settings.time or ""), [])
        sheet.require(clock.name, ~np.isnan(times), "{} is no time. Fill it in, or remove the row")
        if _MINUTES_OR_MONTHS.fullmatch(settings.label_delay or ""):
            raise InputError(f"the label delay {settings.label_delay!r} may be minutes or months. Write min or mo")
        return cls(clock, times, clock.ticks(sheet), Delay.parse(clock, settings.label_delay or "0"))

    def __getitem__(self, rows: np.ndarray) -> "Timeline":
        return replace(self, times=self.times[rows], ticks=self.ticks[rows])

    def settled(self, settings: TableSettings, notes: list[str]) -> np.ndarray:
        """True for the rows whose labels were known when they were read."""
        return ripe_rows(self.delay, self.ticks, settings.as_of, settings, notes)

    def units(self) -> np.ndarray:
        """Each row's day, or with few days its time, numbered in order."""
        days = np.floor(self.times)
        by_day = not self.clock.is_number and len(np.unique(days)) >= _ENOUGH_DAYS
        return np.unique(days if by_day else self.ticks, return_inverse=True)[1]

    def stages(self, settings: TableSettings) -> np.ndarray | None:
        """Under the user's cuts: 2 for the test rows, 1 for validation rows between two cuts, and else 0."""
        if not settings.cuts:
            return None
        cuts = read_moments(self.clock, settings.cuts, "cut", settings)[0]
        passed = np.searchsorted(np.sort(cuts), self.times, "right")
        if self.delay.length and passed.max() < len(cuts):
            raise InputError(f"no row after the cut is as old as the label delay. {READ_LATER}")
        return np.where(passed == len(cuts), 2, passed)

    def kept_apart(self, parts: np.ndarray, groups: np.ndarray | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The parts, without the rows that may not be judged there; and the span of folds that each row trains."""
        test_start, held_until, known_at = self.ticks[parts == TEST].min(), self.ticks, self.delay.after(self.ticks)
        # Their labels would not yet be known when the first test row is decided.
        only_train = (parts != TEST) & (self.ticks <= test_start) & (known_at > test_start)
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
        starts, usable_at = self._starts(parts), (self.fold_delay or self.delay).after(self.ticks)
        first = np.maximum(np.searchsorted(starts, held_until, "right"), np.searchsorted(starts, usable_at))
        return parts, np.column_stack([first, np.full(len(first), len(starts))]).astype(np.int8)

    def notes(self, parts: np.ndarray, has_groups: bool) -> list[str]:
        notes = []
        if self.fold_delay:
            gaps = f"the {self.delay} before the test rows, and no fold those of the {self.fold_delay} before its own"
            notes.append(f"Nothing that is tested uses the rows of {gaps}.")
        elif self.delay.length:
            notes.append(f"No fold, and no choice, uses the rows of the {self.delay} before its own.")
        if has_groups:
            later = np.count_nonzero((parts == TRAINING_ONLY) & (self.ticks >= self._starts(parts)[0]))
            notes.append(
                f"Folds and test rows are of groups that their models never saw, so {later:,} later rows only train."
            )
        return notes

    def last_folds(self, parts: np.ndarray, half_life: float) -> np.ndarray:
        """The last fold that each row trains if all stay for one half-life, and then half for each further one."""
        lives = half_life * (1 - np.log2(1 - np.random.default_rng(0).random(len(parts))))
        known_at = self.delay.after(self.ticks)
        starts = np.append(self._starts(parts), known_at.max())
        return np.searchsorted(starts, known_at + lives, "right") - 1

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
