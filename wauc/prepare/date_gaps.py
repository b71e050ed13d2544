"""Adds the days between a table's dates as features. No label has a say in which gaps there are."""

import re
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ..common.durations import DAY
from ..common.messages import first_few
from ..common.names import normal_name
from ..data.columns import Clock, Date, DateGap, Typed
from ..data.columns.base import without_blanks
from ..data.table.sheet import Sheet
from ..errors import InputError
from ..settings.datasets import TableSettings
from .number_dates import unix_clock
from .rows import Split, TrainingTable

# Of the pairs of dates, so many become features: those that keep closest together.
_MOST_PAIRS = 10
# To save time, only so many dates are paired, and so many rows are looked at.
_MOST_PAIRED_DATES = 30
_ROWS_SEEN = 20_000
# A date is spoken of if it is later than its row's time in this share of the rows.
_OFTEN_LATER = 0.05
_GAP_NAME = re.compile(r"days from .+ to .+")


@dataclass(frozen=True)
class GapSettings:
    """What the settings say of gaps, each of which goes by its name."""

    dropped: set[str]
    directions: dict[str, int]
    wordings: dict[str, str]

    @classmethod
    def taken_from(cls, settings: TableSettings, sheet: Sheet) -> tuple["GapSettings", TableSettings]:
        """The settings' entries about gaps, and the settings without those, which then name only the file's columns."""

        def is_gap(name: str) -> bool:
            return bool(_GAP_NAME.fullmatch(normal_name(name))) and sheet.key(name) not in sheet.headers

        wordings: dict[str, str] = {}
        reasons = []
        for entry in settings.reasons:
            columns, _, wording = entry.partition("=")
            names = columns.split(",")
            wordings |= {normal_name(name): wording.strip() for name in names if is_gap(name)}
            of_file = [name for name in names if not is_gap(name)]
            if of_file:
                reasons.append(f"{','.join(of_file)}={wording}")
        about_gaps = cls(
            dropped={normal_name(name) for name in settings.drop if is_gap(name)},
            directions={normal_name(name): sign for name, sign in settings.directions.items() if is_gap(name)},
            wordings=wordings,
        )
        others = {
            "drop": [name for name in settings.drop if not is_gap(name)],
            "monotone": [entry for entry in settings.monotone if not is_gap(entry.rpartition("=")[0])],
            "reasons": reasons,
        }
        return about_gaps, settings.model_copy(update=others)


@dataclass(frozen=True)
class _Dated:
    """A column of dates, with its days since 1970 in a sample of the rows that are no test rows."""

    column: Date
    days: np.ndarray

    @property
    def has_hours(self) -> bool:
        return bool((self.days % 1 > 0).any())

    def gaps_to(self, end: "_Dated") -> np.ndarray:
        """The days to another date, in the rows that have both."""
        if self.has_hours and end.has_hours:
            return np.round(DAY * without_blanks(end.days - self.days)) / DAY
        return without_blanks(np.floor(end.days) - np.floor(self.days))

    def spread_to(self, end: "_Dated") -> float:
        """The mean distance of the gaps from their median. 0 if they never vary."""
        gaps = self.gaps_to(end)
        return float(np.abs(gaps - np.median(gaps)).mean()) if len(gaps) else 0.0


def add_date_gaps(table: TrainingTable, split: Split, settings: GapSettings, warnings: list[str]) -> None:
    """Adds the days from each date to the time column, and the days between the dates that keep closest together."""
    usable = np.flatnonzero(~split.is_test)
    seen = usable[:: len(usable) // _ROWS_SEEN + 1]
    time = _time(table, seen)
    dates = _dates(table, seen)

    pairs = _closest_pairs(dates, time)
    if time:
        pairs = [(date, time) for date in dates if date.spread_to(time)] + pairs
        warnings.extend(_later_than_the_time(table, dates, time))
    gaps = {normal_name(DateGap.name_of(start.column.name, end.column.name)): (start, end) for start, end in pairs}
    # The user may name any pair, either way round. It stands in place of the same pair found here.
    for name in (*settings.directions, *settings.wordings, *sorted(settings.dropped)):
        start, end = _named_pair(name, dates, time, list(gaps))
        gaps.pop(normal_name(DateGap.name_of(end.column.name, start.column.name)), None)
        gaps[name] = start, end

    columns = []
    for name, (start, end) in gaps.items():
        if name not in settings.dropped:
            is_in_whole_days = not (start.has_hours and end.has_hours)
            gap = DateGap.between(start.column, end.column, end is time, is_in_whole_days)
            columns.append(replace(gap, direction=settings.directions.get(name, 0)))
    if settings.directions and len(table.classes.outcomes) > 2:
        raise InputError("a monotone score is the chance of a positive, so it needs two classes. Give --positive")
    for gap in _keeping_to_directions(table, columns):
        if gap.name not in table.sheet.headers:
            values, _ = gap.read(table.sheet)
            table.rows.typed.append((gap, values))


def _time(table: TrainingTable, seen: np.ndarray) -> _Dated | None:
    """The time column, if it is a feature and holds real times."""
    for column, values in table.rows.typed:
        if isinstance(column, Clock) and column.has_unit:
            return _Dated(column, values[seen])
    return None


def _dates(table: TrainingTable, seen: np.ndarray) -> list[_Dated]:
    """The features that hold dates or Unix times, and vary."""
    typed = table.rows.typed
    days = {column.name: values[seen] for column, values in typed if type(column) is Date}
    settled = Date.settle([column for column, _ in typed if type(column) is Date])
    dates = [_Dated(column, days[column.name]) for column in settled]
    for column, values in typed:
        clock = unix_clock(table, column, values)
        if clock and clock.milliseconds:
            dates.append(_Dated(clock, values[seen] * clock.milliseconds / DAY))
    return [date for date in dates if len(np.unique(without_blanks(date.days))) > 1]


def _closest_pairs(dates: list[_Dated], time: _Dated | None) -> list[tuple[_Dated, _Dated]]:
    """The pairs whose gaps vary least, the usually earlier date first.

    With a time column, a pair must keep closer together than either date keeps to the time. Otherwise the gaps to the
    time say nearly the same.
    """
    dates = dates[:_MOST_PAIRED_DATES]
    to_time = {date.column.name: date.spread_to(time) if time else np.inf for date in dates}
    ranked = []
    for first, second in combinations(dates, 2):
        spread = first.spread_to(second)
        if 0 < spread < min(to_time[first.column.name], to_time[second.column.name]):
            is_in_order = np.sign(first.gaps_to(second)).sum() >= 0
            ranked.append((spread, (first, second) if is_in_order else (second, first)))
    ranked.sort(key=lambda entry: entry[0])
    return [pair for _, pair in ranked[:_MOST_PAIRS]]


def _named_pair(name: str, dates: list[_Dated], time: _Dated | None, found: list[str]) -> tuple[_Dated, _Dated]:
    """The two dates of a gap that the settings name."""
    for start in dates:
        for end in [*dates, time] if time else dates:
            if start is not end and normal_name(DateGap.name_of(start.column.name, end.column.name)) == name:
                return start, end
    hint = f"The gaps are: {first_few(found, _MOST_PAIRS)}" if found else "No two features hold dates"
    raise InputError(f"{name!r} is no column, and no gap between two dates. {hint}")


def _later_than_the_time(table: TrainingTable, dates: list[_Dated], time: _Dated) -> list[str]:
    """A warning for each date that often lies ahead. It may be a plan, or it may be known only after the outcome."""
    warnings = []
    for date in dates:
        name = date.column.name
        gaps = date.gaps_to(time)
        later_share = np.mean(gaps < 0) if len(gaps) else 0
        if later_share >= _OFTEN_LATER and name not in table.names.vouched_for:
            warnings.append(
                f"the date {name!r} is later than the time in {later_share:.0%} of the rows that have it. If it is "
                "filled in after a row is decided, list it under `drop`; and if not, under `keep`"
            )
    return warnings


def _keeping_to_directions(table: TrainingTable, gaps: list[DateGap]) -> list[DateGap]:
    """The gaps, where the start of a monotone one reaches the score through no other feature.

    Moving that date then moves the score only one way. Its own features are taken from the table.
    """
    starts = {gap.start["name"] for gap in gaps if gap.direction}
    typed: list[Typed] = []
    for column, values in table.rows.typed:
        if column.name not in starts:
            typed.append((column, values))
        elif isinstance(column, Date):
            typed.append((replace(column, has_features=False), values))
    table.rows.typed = typed
    return [gap for gap in gaps if gap.direction or starts.isdisjoint(gap.inputs)]
