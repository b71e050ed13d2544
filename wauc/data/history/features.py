"""Each entity's recent history, as columns. A row sees only earlier rows, and labels that are as old as the delay."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ...common.durations import DAY
from ..columns import Clock, Number, Recent
from ..table.categories import read_categories
from ..table.row_ids import read_ids
from ..table.sheet import Sheet, flags
from .delay import Delay
from .log import NOBODY, Log, Past
from .repeats import CELLS, ID, LIKENESS, have_twins, with_cells

# A gap in a log is a sign of missing rows if it is this many times the longest gap of training.
_STALE_GAPS = 2
# And if it is this share of the shortest window.
_NOTICEABLE_GAP = 0.25
# Where times have hours and no more than this share of the rows repeat another, those are taken for accidents.
_ACCIDENTAL = 0.01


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
    # The share of training's rows that had another's time, entities and amounts; and whether real rows shared all
    # their cells. None in a model of an earlier release.
    tied_share: float | None = None
    has_twins: bool | None = None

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

    @property
    def label_delay(self) -> Delay:
        return Delay(self.clock, self.delay or 0, self.delay_months)

    @property
    def usual_gap(self) -> float:
        """The longest time without rows that is no sign of missing ones."""
        shortest_window = min(windows[0] for windows in self.windows.values())
        return max(_STALE_GAPS * self.longest_gap, _NOTICEABLE_GAP * shortest_window)

    @property
    def always_named(self) -> list[str]:
        """The entities that no carried row leaves blank."""
        return [entity for entity, has_blanks in zip(self.windows, self.log.has_blanks, strict=True) if not has_blanks]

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
        """The rows of a training table. Rows that repeat another in every cell are marked as its copies."""
        log = self.read_rows(sheet, labels)
        log = self._marked_by_cells(log, sheet, list(sheet.headers), LIKENESS)
        distinct = log.distinct()
        if have_twins(distinct.with_entities(distinct.marks)).mean() > self._accidental_share(log):
            return log
        return replace(log, kinds=np.full(len(sheet), CELLS, np.int8))

    def marked(
        self, log: Log, sheet: Sheet, id_column: str, features: Collection[str], others: Collection[str], is_part: bool
    ) -> Log:
        """The log of a later sheet, with the marks that tell its repeats.

        The `others` are all of training's columns. If the sheet `is_part` of a log, marks also hold between its parts.
        """
        has_id = flags(sheet.text(id_column).is_valid()) if id_column in sheet.headers else np.zeros(len(sheet), bool)
        if not has_id.all():
            columns, kind = features, CELLS
            if self._may_be_alike(has_features=sheet.headers.keys() >= {*features}):
                is_told_apart = self.has_twins is False and sheet.headers.keys() >= {*others}
                columns, kind = others, CELLS if is_told_apart else LIKENESS
            columns = [name for name in columns if name in sheet.headers and name not in self.inputs]
            log = self._marked_by_cells(log, sheet, columns, kind, is_part)
        if has_id.any():
            log.marks[has_id] = read_ids(sheet if has_id.all() else sheet.filter(has_id), id_column)
            log.kinds[has_id] = ID
        return log

    def _marked_by_cells(self, log: Log, sheet: Sheet, columns: list[str], kind: int, every_row: bool = False) -> Log:
        """Unless `every_row` needs them, cells are read only of rows whose time, entities and amounts recur."""
        marks = log.times_and_amounts()
        rows = np.ones(len(marks), bool) if every_row else have_twins(log.with_entities(marks))
        return replace(log, marks=with_cells(marks, sheet, columns, rows), kinds=np.full(len(marks), kind, np.int8))

    def _may_be_alike(self, has_features: bool) -> bool:
        """Whether two real rows may well have the same time, entities and amounts, and any features that are given."""
        accidental = self._accidental_share(self.log)
        if self.tied_share is None:
            # The carried rows are too few to show that dates tell rows apart.
            return not accidental or self.log.tied_share > accidental * has_features
        return self.tied_share > accidental * has_features

    def _accidental_share(self, log: Log) -> float:
        """The share of a log's rows that may repeat another by accident, and not by nature."""
        # Dates have one time of day, or two with summer time.
        times_of_day = np.unique(log.ticks[:: len(log.ticks) // 1000 + 1] % DAY)
        return _ACCIDENTAL if self.clock.has_unit and len(times_of_day) > 2 else 0

    def read_rows(self, sheet: Sheet, labels: np.ndarray | None = None) -> Log:
        """The rows of a table, unmarked, with `labels` only if those are given."""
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
        log = log.distinct()
        recent, history = log.since(log.ticks.max() - self.reach), self
        if self.log is None:
            history = replace(self, tied_share=log.tied_share, has_twins=bool((log.kinds == LIKENESS).any()))
        longest_gap = self.longest_gap or float(np.diff(np.unique(recent.ticks)).max(initial=0))
        return replace(history, log=recent.digested(), longest_gap=longest_gap)

    def columns(self, log: Log, rows: Log) -> Iterator[tuple[Recent, np.ndarray]]:
        """What a log showed of each row's entities at that row's time. The two must share their codes."""
        log = log.distinct()
        for at, entity in enumerate(self.windows):
            past = Past(log, at, rows)
            of_labels = self._of_labels(entity, past) if self.uses_labels else ()
            for column, found in (*self._of_rows(entity, past, rows), *of_labels):
                values = np.full(len(rows.ticks), np.nan)
                # The last digits of a sum depend on how far back the log goes.
                values[past.rows] = found.astype(np.float32)
                yield column, values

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
        delay = self.label_delay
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
