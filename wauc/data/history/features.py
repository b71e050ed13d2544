"""Each entity's recent history, as columns. A row sees only earlier rows, and labels that are as old as the delay."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ...common.durations import DAY
from ..columns import Clock, Number, Recent
from ..table.categories import read_codes
from ..table.row_ids import read_ids
from ..table.sheet import Sheet, flags
from .delay import Delay
from .entity_columns import EntityColumns
from .log import NOBODY, Log
from .past import Past
from .repeats import CELLS, ID, LIKENESS, is_duplicated, with_cells

# A gap in a log is a sign of missing rows if it is this many times the longest gap of training,
_STALE_GAPS = 2
# and also this share of the shortest window.
_NOTICEABLE_GAP = 0.25
# Where times have hours and no more than this share of the rows repeat another, the repeats are taken for accidents.
_ACCIDENTAL_SHARE = 0.01
# About so many rows are enough to show whether times have hours.
_ROWS_SEEN = 1000
# Plain dates have one time of day in UTC, or two with summer time.
_TIMES_OF_DAY_OF_DATES = 2


@dataclass(frozen=True, eq=False)
class History:
    """Which figures of each entity's earlier rows are features, with the log that new rows can still see.

    Lengths of time are in the clock's ticks.
    """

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
    # The rows that new ones can still see. None until `carrying` has been given a log.
    log: Log = field(default=None, repr=False)  # type: ignore[assignment]
    # Set if the delay is a number of calendar months.
    delay_months: int = 0
    # The share of training's rows that had another's time, entities and amounts. None in a model of an earlier release.
    tied_share: float | None = None
    # Whether real rows of training shared all their cells. None in a model of an earlier release.
    has_twins: bool | None = None
    # The entities whose ids differ if their letter case does.
    keep_case: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> "History":
        """The history that `to_json` and its log's `to_arrays` stored."""
        clock = Clock(**stored["clock"])
        amounts = [Number(**amount) for amount in stored["amounts"]]
        return replace(cls(**stored), clock=clock, amounts=amounts, log=Log.from_arrays(arrays))

    def to_json(self) -> dict[str, Any]:
        """The fields as JSON can hold them, without the log."""
        stored = {name: value for name, value in vars(self).items() if name != "log"}
        stored["clock"] = asdict(self.clock)
        stored["amounts"] = [asdict(amount) for amount in self.amounts]
        return stored

    @property
    def inputs(self) -> list[str]:
        """The columns that the history is made of: the time, the entities and the amounts."""
        return [self.clock.name, *self.windows, *(amount.name for amount in self.amounts)]

    @property
    def uses_labels(self) -> bool:
        """Whether the labels of earlier rows are part of the history."""
        return self.delay is not None

    @property
    def reach(self) -> float:
        """How far back a row looks."""
        longest_window = max(windows[-1] for windows in self.windows.values())
        return (self.delay or 0) + longest_window

    @property
    def label_delay(self) -> Delay:
        """The delay of the labels, which is 0 if no label is used."""
        return Delay(self.clock, self.delay or 0, self.delay_months)

    @property
    def usual_gap(self) -> float:
        """The longest time without rows that is no sign of missing ones."""
        shortest_window = min(windows[0] for windows in self.windows.values())
        return max(_STALE_GAPS * self.longest_gap, _NOTICEABLE_GAP * shortest_window)

    @property
    def always_named(self) -> list[str]:
        """The entities that no carried row leaves blank."""
        by_entity = zip(self.windows, self.log.has_unnamed_rows, strict=True)
        return [entity for entity, has_unnamed_rows in by_entity if not has_unnamed_rows]

    def notes(self) -> list[str]:
        """What the history is made of, in words."""
        notes = []
        for entity, windows in self.windows.items():
            lengths = ", ".join(self.clock.spoken(window) for window in windows)
            notes.append(f"History of {entity}: over {lengths}.")
        if self.amounts:
            names = ", ".join(amount.name for amount in self.amounts)
            notes.append(f"Compared with their recent means: {names}.")
        if not self.uses_labels:
            notes.append(
                "The history holds no labels, though earlier positives often tell most. To add them, say how long a "
                "label takes to be known, as in --label-delay 7d, or 0 if it is known at once."
            )
        return notes

    def columns(self, log: Log, rows: Log) -> Iterator[tuple[Recent, np.ndarray]]:
        """Each column of the history, with what `log` showed at the time of each of `rows`.

        The two must share their codes. A row with no time, or that does not name the entity, gets NaN.
        """
        log = log.distinct()
        amount_headers = [self.headers[amount.name] for amount in self.amounts]
        for number, (entity, windows) in enumerate(self.windows.items()):
            past = Past(log, number, rows)
            entity_columns = EntityColumns(past, self.clock, windows, self.headers[entity], self.rows_are)
            figures = list(entity_columns.of_rows(amount_headers, rows.amounts[past.rows]))
            if self.uses_labels:
                figures += entity_columns.of_labels(self.label_delay)
            for column, found in figures:
                values = np.full(len(rows.ticks), np.nan)
                # Rounded, as the last digits of a sum depend on how far back the log goes.
                values[past.rows] = found.astype(np.float32)
                yield column, values

    def carrying(self, log: Log) -> "History":
        """The history that holds as much of a log as a later row can see, with digests in place of its ids."""
        log = log.distinct()
        recent = log.since(log.ticks.max() - self.reach)
        history = self
        is_training_log = self.log is None
        if is_training_log:
            history = replace(self, tied_share=log.tied_share, has_twins=bool((log.kinds == LIKENESS).any()))
        longest_gap = self.longest_gap
        if not longest_gap:
            gaps = np.diff(np.unique(recent.ticks))
            longest_gap = float(gaps.max(initial=0))
        return replace(history, log=recent.digested(), longest_gap=longest_gap)

    def read_rows(self, sheet: Sheet, labels: np.ndarray | None = None) -> Log:
        """The log of a table's rows, unmarked. It has labels only if they are given and the history uses them."""
        codes = np.empty((len(sheet), len(self.windows)), np.int32)
        names = []
        for number, entity in enumerate(self.windows):
            codes[:, number], entity_names = _read_entity(sheet, entity, entity in self.keep_case)
            names.append(entity_names)
        amounts = np.empty((len(sheet), len(self.amounts)))
        for number, amount in enumerate(Number.as_spelt_in(self.amounts, sheet, sheet.delimiter)):
            amounts[:, number], _ = amount.read(sheet)
        if labels is None or not self.uses_labels:
            labels = np.full(len(sheet), np.nan)
        return Log(self.clock.ticks(sheet), labels.astype(np.float32), amounts, codes, names)

    def read_log(self, sheet: Sheet, labels: np.ndarray | None = None) -> Log:
        """The log of a training table, with marks.

        A row that repeats another in every cell is marked as its copy, unless that is too common to be an accident.
        """
        log = _marked_by_cells(self.read_rows(sheet, labels), sheet, list(sheet.headers), LIKENESS)
        distinct = log.distinct()
        identical_share = is_duplicated(distinct.with_entities(distinct.marks)).mean()
        if identical_share > self._accidental_share(log):
            return log
        return replace(log, kinds=np.full(len(sheet), CELLS, np.int8))

    def marked(
        self, log: Log, sheet: Sheet, id_column: str, features: Collection[str], others: Collection[str], is_part: bool
    ) -> Log:
        """The log of a later sheet, with the marks that tell its repeats: by a row's id, or else by its cells.

        Args:
            log: What `read_rows` made of the sheet. It may be changed.
            sheet: The later rows.
            id_column: The column of the rows' ids. The sheet need not have it.
            features: The columns that the model reads.
            others: All of training's columns.
            is_part: Whether the sheet is one part of a log. Marks then also hold between the parts.
        """
        has_id = np.zeros(len(sheet), bool)
        if id_column in sheet.headers:
            has_id = flags(sheet.text(id_column).is_valid())
        if not has_id.all():
            columns, kind = self._telling_columns(sheet, features, others)
            columns = [name for name in columns if name in sheet.headers and name not in self.inputs]
            log = _marked_by_cells(log, sheet, columns, kind, every_row=is_part)
        if has_id.any():
            with_ids = sheet if has_id.all() else sheet.filter(has_id)
            log.marks[has_id] = read_ids(with_ids, id_column)
            log.kinds[has_id] = ID
        return log

    def _telling_columns(
        self, sheet: Sheet, features: Collection[str], all_columns: Collection[str]
    ) -> tuple[Collection[str], int]:
        """The columns whose cells tell a later sheet's rows apart, and the kind of mark that they give."""
        has_features = sheet.headers.keys() >= set(features)
        if not self._may_be_alike(has_features):
            return features, CELLS
        if self.has_twins is False and sheet.headers.keys() >= set(all_columns):
            return all_columns, CELLS
        return all_columns, LIKENESS

    def _may_be_alike(self, has_features: bool) -> bool:
        """Whether two real rows may well have the same time, entities and amounts, and any features that are given."""
        accidental_share = self._accidental_share(self.log)
        tolerated_share = accidental_share if has_features else 0
        if self.tied_share is not None:
            return self.tied_share > tolerated_share
        # An earlier release's model has only its carried rows, which are too few to show that dates tell rows apart.
        return not accidental_share or self.log.tied_share > tolerated_share

    def _accidental_share(self, log: Log) -> float:
        """The share of a log's rows that may repeat another by accident, and not by nature."""
        step = len(log.ticks) // _ROWS_SEEN + 1
        times_of_day = np.unique(log.ticks[::step] % DAY)
        has_hours = self.clock.has_unit and len(times_of_day) > _TIMES_OF_DAY_OF_DATES
        return _ACCIDENTAL_SHARE if has_hours else 0


def _read_entity(sheet: Sheet, entity: str, keeps_case: bool) -> tuple[np.ndarray, list[str]]:
    """Each row's code, with NOBODY for a blank cell; and the names that the codes stand for."""
    found = read_codes(sheet, entity, keeps_case)
    # The empty name sorts first.
    if found.names[0] == "":
        return found.codes + NOBODY, found.names[1:]
    return found.codes, list(found.names)


def _marked_by_cells(log: Log, sheet: Sheet, columns: list[str], kind: int, every_row: bool = False) -> Log:
    """The log with marks of this kind, which are hashes of each row's time, amounts and cells in these columns.

    Unless `every_row` needs them, cells are read only of the rows whose time, entities and amounts recur.
    """
    marks = log.times_and_amounts()
    needs_cells = np.ones(len(marks), bool) if every_row else is_duplicated(log.with_entities(marks))
    marks = with_cells(marks, sheet, columns, needs_cells)
    return replace(log, marks=marks, kinds=np.full(len(marks), kind, np.int8))
