"""Each entity's recent history, as columns. A row sees only earlier rows, and labels that are as old as the delay."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ..common.messages import counted
from .columns import Clock, Number, Recent
from .delay import Delay
from .log import NOBODY, Log, Past
from .table.categories import read_categories
from .table.sheet import Sheet

# A gap in a log is a sign of missing rows if it is this many times the longest gap of training.
_STALE_GAPS = 2


@dataclass(frozen=True, eq=False)
class History:
    """Lengths of time are in the clock's ticks."""

    clock: Clock
    # By entity: its windows, the shortest first.
    windows: dict[str, list[float]]
    amounts: list[Number]
    # How long a label takes to be known. None if no label is used.
    delay: float | None
    # What a row is called in a reason, in the plural.
    rows_are: str
    # How the training file spelt the entities and the amounts.
    headers: dict[str, str]
    # The longest time between two rows of training's last stretch.
    longest_gap: float = 0.0
    # The rows that new ones can still see.
    log: Log = field(default=None, repr=False)  # type: ignore[assignment]
    # Set if the delay is a number of calendar months.
    delay_months: int = 0

    @classmethod
    def from_json(cls, stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> "History":
        clock, amounts = Clock(**stored["clock"]), [Number(**own) for own in stored["amounts"]]
        return replace(cls(**stored), clock=clock, amounts=amounts, log=Log.from_arrays(arrays))

    def to_json(self) -> dict[str, Any]:
        stored = vars(self) | {"clock": asdict(self.clock), "amounts": list(map(asdict, self.amounts))}
        return {name: value for name, value in stored.items() if name != "log"}

    @property
    def inputs(self) -> list[str]:
        return [self.clock.name, *self.windows, *(amount.name for amount in self.amounts)]

    @property
    def uses_labels(self) -> bool:
        return self.delay is not None

    @property
    def reach(self) -> float:
        """How far back a row looks."""
        return (self.delay or 0) + max(windows[-1] for windows in self.windows.values())

    def notes(self) -> list[str]:
        """What it is made of, in words."""
        spoken = self.clock.spoken
        notes = [f"History of {entity}: over {', '.join(map(spoken, own))}." for entity, own in self.windows.items()]
        if self.amounts:
            notes.append(f"Compared with their recent means: {', '.join(amount.name for amount in self.amounts)}.")
        if not self.uses_labels:
            notes.append(
                "The history holds no labels, though earlier positives often tell most. To add them, say how long a "
                "label takes to be known, as in --label-delay 7d, or 0 if it is known at once."
            )
        return notes

    def read_log(self, sheet: Sheet, labels: np.ndarray | None = None) -> Log:
        """The rows of a table, with `labels` only if those are given."""
        codes, names = [], []
        for entity in self.windows:
            found = read_categories(sheet, entity)
            has_blanks = found.names[0] == ""
            codes.append(found.codes + NOBODY * has_blanks)
            names.append(found.names[has_blanks:])
        amounts = np.empty((len(sheet), len(self.amounts)))
        for at, amount in enumerate(Number.as_spelt_in(self.amounts, sheet, sheet.delimiter)):
            amounts[:, at] = amount.read(sheet)[0]
        labels = np.full(len(sheet), np.nan) if labels is None or not self.uses_labels else labels
        return Log(
            self.clock.ticks(sheet), labels.astype(np.float32), amounts, np.array(codes, np.int32).T.copy(), names
        )

    def carrying(self, log: Log) -> "History":
        """The history that holds as much of a log as a later row can see, with digests in place of its ids."""
        recent = log.since(log.ticks.max() - self.reach)
        longest_gap = self.longest_gap or float(np.diff(np.unique(recent.ticks)).max(initial=0))
        return replace(self, log=recent.digested(), longest_gap=longest_gap)

    def columns(self, log: Log, rows: Log) -> Iterator[tuple[Recent, np.ndarray]]:
        """What a log showed of each row's entities at that row's time. The two must share their codes."""
        for at, entity in enumerate(self.windows):
            past = Past(log, at, rows)
            of_labels = self._of_labels(entity, past) if self.uses_labels else ()
            for column, found in (*self._of_rows(entity, past, rows), *of_labels):
                values = np.full(len(rows.ticks), np.nan)
                # The last digits of a sum depend on how far back the log goes.
                values[past.rows] = found.astype(np.float32)
                yield column, values

    def staleness(self, log: Log, rows: Log, is_whole: bool) -> str | None:
        """A warning, if a log lacks rows or labels that these rows should have seen."""
        ticks, spoken = np.unique(rows.ticks[~np.isnan(rows.ticks)]), self.clock.spoken
        allowed = max(_STALE_GAPS * self.longest_gap, min(windows[0] for windows in self.windows.values()))
        end, last_label = log.ticks.max(), log.ticks[~np.isnan(log.labels)].max(initial=-np.inf)
        if not is_whole and (early := int(np.count_nonzero(rows.ticks < end - allowed))):
            problem = f"the model's history is too recent for {counted(early, 'row')} from before its end"
        elif (gap := np.diff([end, *ticks[ticks > end]]).max(initial=0)) > allowed:
            problem = f"the history is stale: it has no rows for {spoken(gap)} before some of these"
        elif self.delay is not None and (lag := ticks.max(initial=-np.inf) - self.delay - last_label) > allowed:
            problem = f"the history is stale: it lacks the last {spoken(lag)} of labels that should be known by now"
        else:
            return None
        return f"{problem}, so the scores may be off. Give the whole log, up to date, with --history or `history=`"

    def _of_rows(self, entity: str, past: Past, rows: Log) -> Iterator[tuple[Recent, np.ndarray]]:
        whose, row, now = f"by this {self.headers[entity]}", self._one_row, past.place(past.ticks)
        amounts = [(past.running_sums(own), past.running_sums(~np.isnan(own))) for own in past.log.amounts.T]
        for window in self.windows[entity]:
            start, when = past.place(past.ticks - window), self._in_the_last(window)
            wording = ["", f" {self.rows_are} {whose} {when}", f"no {self.headers[entity]} or no time"]
            yield Recent(f"{self.rows_are} {whose} {when}", wording, "count", f" {row} {whose} {when}"), now - start
            for amount, own, sums in zip(self.amounts, rows.amounts[past.rows].T, amounts, strict=True):
                total, count = (past.between(running, start, now) for running in sums)
                name, usual = self.headers[amount.name], f"this {self.headers[entity]}'s mean {when}"
                wording = [f"{name} is ", f" times {usual}", f"no {name} {whose} {when} to compare with"]
                yield Recent(f"{name} against {usual}", wording), own * count / np.where(total > 1e-9, total, np.nan)
        last = f"since the last {row} {whose}"
        wording = ["", f" {last}", f"no {row} {whose} {when}"]
        column = Recent(f"time {last}", wording, self._unit_of_time, watched=True)
        yield column, past.since_last(np.ones(len(past.log.ticks), bool), start, now)

    def _of_labels(self, entity: str, past: Past) -> Iterator[tuple[Recent, np.ndarray]]:
        whose, labels = f"by this {self.headers[entity]}", past.log.labels
        delay = Delay(self.clock, self.delay or 0, self.delay_months)
        last_known = delay.before(past.ticks)
        known = past.place(last_known, including=delay.length > 0)
        sums = past.running_sums(labels), past.running_sums(~np.isnan(labels))
        for window in self.windows[entity]:
            start, when = past.place(last_known - window), f"{self._in_the_last(window)} of known labels"
            positives, count = (past.between(running, start, known) for running in sums)
            wording = [
                "",
                f" of the {self.rows_are} {whose} were positive {when}",
                f"no {self._one_row} {whose} {when}",
            ]
            share = positives / np.where(count, count, np.nan)
            yield Recent(f"share of positives {whose} {when}", wording, "share"), share
            wording = ["", f" positives {whose} {when}", f"no {self.headers[entity]} or no time"]
            yield Recent(f"positives {whose} {when}", wording, "count", f" positive {whose} {when}"), positives
        last = f"since the last known positive {whose}"
        column = Recent(f"time {last}", ["", f" {last}", f"no positive {whose} {when}"], self._unit_of_time)
        yield column, past.since_last(labels == 1, start, known)

    def _in_the_last(self, window: float) -> str:
        length = self.clock.spoken(window)
        return f"in the last {length.removeprefix('1 ') if self.clock.has_unit else length}"

    @property
    def _one_row(self) -> str:
        return self.rows_are.removesuffix("s")

    @property
    def _unit_of_time(self) -> str:
        return "duration" if self.clock.has_unit else "number"
