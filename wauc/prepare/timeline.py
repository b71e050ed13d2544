"""A table's rows in time: which folds each row may train, given the delay of its label and its group."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ..data.columns import Clock
from ..data.history.delay import Delay
from ..data.history.ripeness import READ_LATER, read_moments
from ..data.splitting.folds import TEST, TEST_SPLIT, TRAINING_ONLY, cut_runs, dense_ranks, renumbered
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings

# With fewer days than this, the rows are split by their exact times.
_ENOUGH_DAYS = 20
# The validation rows are cut into so many periods of about equal size, to see how results change over time.
_VALIDATION_PERIODS = 6
# And so are the test rows, which are fewer.
_TEST_PERIODS = 2
# The period of a row that only trains.
_NO_PERIOD = -1
# A length such as "3m", whose unit is unclear.
_MINUTES_OR_MONTHS = re.compile(r"\s*[\d.]+\s*m\s*")


@dataclass(frozen=True)
class Timeline:
    """The times of a table's rows, and the delay of their labels."""

    clock: Clock
    # As the file has them: local days, or numbers.
    times: np.ndarray
    # The same moments in the clock's ticks.
    ticks: np.ndarray
    delay: Delay
    # Set if the folds keep a shorter distance from their training rows than the test rows do.
    fold_delay: Delay | None = None

    @classmethod
    def read(cls, sheet: Sheet, settings: TableSettings) -> "Timeline":
        """The timeline of the column that the settings name. Refuses a row with no time."""
        clock, times = Clock.learn(sheet, sheet.find(settings.time or ""), [])
        sheet.require(clock.name, ~np.isnan(times), "{} is no time. Fill it in, or remove the row")
        written_delay = settings.label_delay or "0"
        if _MINUTES_OR_MONTHS.fullmatch(written_delay):
            raise InputError(f"the label delay {written_delay!r} may be minutes or months. Write min or mo")
        return cls(clock, times, clock.ticks(sheet), Delay.parse(clock, written_delay))

    def of_rows(self, rows: np.ndarray) -> "Timeline":
        """The timeline of a mask's rows."""
        return replace(self, times=self.times[rows], ticks=self.ticks[rows])

    def days(self) -> np.ndarray:
        """Each row's day, numbered in order. With few days, or times that are numbers, each moment counts as a day."""
        days = np.floor(self.times)
        if self.clock.is_number or len(np.unique(days)) < _ENOUGH_DAYS:
            return dense_ranks(self.ticks)
        return dense_ranks(days)

    def splits_by_cuts(self, settings: TableSettings) -> np.ndarray | None:
        """Each row's split under the user's cuts, or None if there are none.

        The test rows come after the last cut, and validation rows lie between two cuts.
        """
        if not settings.cuts:
            return None
        cuts = read_moments(self.clock, settings.cuts, "cut", settings).times
        cuts_passed = np.searchsorted(np.sort(cuts), self.times, "right")
        is_test = cuts_passed == len(cuts)
        if self.delay.length and not is_test.any():
            raise InputError(f"no row after the cut is as old as the label delay. {READ_LATER}")
        # Before the last cut, a row's split is the number of cuts that it has passed.
        return np.where(is_test, TEST_SPLIT, cuts_passed)

    def kept_apart(self, parts: np.ndarray, groups: np.ndarray | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Keeps a split's training rows apart from the rows that are evaluated, by the label delay and by group.

        Returns the parts, in which a row that may not be evaluated only trains; and as (rows, 2) the first and the
        last fold that each row trains. The refit counts as the fold after the last.
        """
        test_start = self.ticks[parts == TEST].min()
        # These rows' labels would not yet be known when the first test row is decided.
        only_trains = (parts != TEST) & (self.ticks <= test_start) & (self.delay.after(self.ticks) > test_start)
        held_out_until = self.ticks
        if groups is not None:
            # A group is evaluated in the part of one of its rows, and trains only the folds after that.
            chosen = _random_row_of_group(groups, seed)
            only_trains |= parts != parts[chosen]
            held_out_until = np.where(parts[chosen] == TEST, np.inf, np.maximum(self.ticks, self.ticks[chosen]))
        parts = renumbered(np.where(only_trains, TRAINING_ONLY, parts))
        if parts.max() < 0 or not (parts == TEST).any():
            raise InputError("the label delay or the groups leave no rows to validate or test on. Bring a longer log")

        fold_starts = self._fold_starts(parts)
        label_known_at = (self.fold_delay or self.delay).after(self.ticks)
        first_later_fold = np.searchsorted(fold_starts, held_out_until, "right")
        first_fold_with_label = np.searchsorted(fold_starts, label_known_at)
        first_folds = np.maximum(first_later_fold, first_fold_with_label)
        last_folds = np.full(len(parts), len(fold_starts))
        return parts, np.column_stack([first_folds, last_folds]).astype(np.int8)

    def notes(self, parts: np.ndarray, has_groups: bool) -> list[str]:
        """What `kept_apart` did to give these parts, in words."""
        notes = []
        if self.fold_delay:
            notes.append(
                f"Nothing that is tested uses the rows of the {self.delay} before the test rows, and no fold those of "
                f"the {self.fold_delay} before its own."
            )
        elif self.delay.length:
            notes.append(f"No fold, and no choice, uses the rows of the {self.delay} before its own.")
        if has_groups:
            first_fold_start = self._fold_starts(parts)[0]
            later = np.count_nonzero((parts == TRAINING_ONLY) & (self.ticks >= first_fold_start))
            notes.append(
                f"Folds and test rows are of groups that their models never saw, so {later:,} later rows only train."
            )
        return notes

    def last_folds(self, parts: np.ndarray, half_life: float) -> np.ndarray:
        """The last fold that each row trains, if all rows stay for one half-life, and half for each further one."""
        drawn = np.random.default_rng(0).random(len(parts))
        lives = half_life * (1 - np.log2(1 - drawn))
        label_known_at = self.delay.after(self.ticks)
        refit_start = label_known_at.max()
        starts = np.append(self._fold_starts(parts), refit_start)
        return np.searchsorted(starts, label_known_at + lives, "right") - 1

    def periods(self, parts: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Each validation and test row's period, numbered in order. The `days` stay whole."""
        periods = np.full(len(parts), _NO_PERIOD, np.int8)
        periods[parts >= 0] = _equal_periods(days[parts >= 0], _VALIDATION_PERIODS)
        first_test_period = periods.max() + 1
        periods[parts == TEST] = first_test_period + _equal_periods(days[parts == TEST], _TEST_PERIODS)
        return periods

    def _fold_starts(self, parts: np.ndarray) -> np.ndarray:
        return np.array([self.ticks[parts == fold].min() for fold in range(parts.max() + 1)])


def _random_row_of_group(groups: np.ndarray, seed: int) -> np.ndarray:
    """For each row, the one row that was drawn from its group."""
    shuffled = np.random.default_rng(seed).permutation(len(groups))
    _, firsts = np.unique(groups[shuffled], return_index=True)
    drawn_by_group = shuffled[firsts]
    return drawn_by_group[dense_ranks(groups)]


def _equal_periods(days: np.ndarray, count: int) -> np.ndarray:
    """Each row's period, where whole days are cut into up to `count` periods of about as many rows."""
    day_ranks = dense_ranks(days)
    period_of_day = dense_ranks(cut_runs(np.bincount(day_ranks), np.ones(count)))
    return period_of_day[day_ranks]
