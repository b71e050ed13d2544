"""A log that grows and shrinks, in which an entity's rows of some period are found without a look at any others."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..splitting.folds import first_rows
from ..table.categories import NO, YES
from .coverage import Coverage
from .log import BY_ROW, NOBODY, Log
from .repeats import CELLS, LEAST_STRETCH, LIKENESS, real_rows

# The name of a part of the log. Rows come and go by the part. Of a row's repeats, that of the last name holds.
Part = tuple[str, str]
# The rank of a part that has been removed.
_REMOVED = -1


@dataclass
class _HeldPart:
    """What the index knows of one part."""

    # Parts are numbered as they come, and no number is used again.
    number: int
    size: int
    coverage: Coverage


class _RowsInTime(NamedTuple):
    """The rows of one card, customer or the like, in time order."""

    ticks: np.ndarray
    # In the index's arrays.
    places: np.ndarray


_NO_ROWS = _RowsInTime(np.empty(0), np.empty(0, np.int64))


class _EntityIndex:
    """The names of one entity column, and the rows of each name."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._codes: dict[str, int] = {}
        # By `_loose` name.
        self._rows_by_name: dict[str | float, _RowsInTime] = {}

    def code(self, name: str) -> int:
        """The name's place among `names`, to which a new name is added."""
        if name not in self._codes:
            self._codes[name] = len(self.names)
            self.names.append(name)
        return self._codes[name]

    def add(self, name: str, ticks: np.ndarray, places: np.ndarray) -> None:
        """Lists some rows of one name, which must be in time order."""
        key = _loose(name)
        if key in self._rows_by_name:
            known = self._rows_by_name[key]
            positions = known.ticks.searchsorted(ticks, "right")
            ticks = np.insert(known.ticks, positions, ticks)
            places = np.insert(known.places, positions, places)
        self._rows_by_name[key] = _RowsInTime(ticks, places)

    def between(self, name: str, first: float, last: float) -> np.ndarray:
        """The places of a name's rows from one moment to another, both included."""
        rows = self._rows_by_name.get(_loose(name), _NO_ROWS)
        start = rows.ticks.searchsorted(first)
        end = rows.ticks.searchsorted(last, "right")
        return rows.places[start:end]


class LogIndex:
    """A log's rows, indexed by entity and time.

    Attributes:
        coverage: When the parts that the index holds have rows, and labels.
    """

    def __init__(self, entities: int, amounts: int, gap: float) -> None:
        """An empty index for so many entity and amount columns. Moments at most `gap` apart are in one stretch."""
        self._entity_count = entities
        self._amount_count = amounts
        self._gap = gap
        self._clear()

    def _clear(self) -> None:
        self.coverage = Coverage.union([], self._gap)
        # The arrays of a Log, and two more. The first `_size` rows are in use, and the others are spare.
        self._arrays: dict[str, np.ndarray] = {
            "ticks": np.empty(0),
            "labels": np.empty(0, np.float32),
            "amounts": np.empty((0, self._amount_count)),
            "codes": np.empty((0, self._entity_count), np.int32),
            "marks": np.empty(0, np.uint64),
            "kinds": np.empty(0, np.int8),
            # The number of the row's part.
            "parts": np.empty(0, np.int32),
            # For a row that is only marked by its likeness: the place of the first row that it repeats, or its own.
            "firsts": np.empty(0, int),
        }
        self._size = 0
        self._parts: dict[Part, _HeldPart] = {}
        # By number: the part, or None once it is removed.
        self._numbered_parts: list[Part | None] = []
        self._entities = [_EntityIndex() for _ in range(self._entity_count)]

    def add(self, log: Log, part: Part) -> None:
        """Adds rows to a part, old or new. The time that this takes goes by the rows of their entities."""
        self._add(log, part)
        if len(log.ticks) >= LEAST_STRETCH and (log.kinds == LIKENESS).any():
            self._find_repeated_stretches(log.ticks.min())

    def remove(self, *parts: Part) -> None:
        """Removes the rows of these parts. A part that the index does not hold is ignored."""
        removed = [self._parts.pop(part) for part in parts if part in self._parts]
        if not removed:
            return
        for held in removed:
            self._numbered_parts[held.number] = None
        self.coverage = Coverage.union([held.coverage for held in self._parts.values()], self._gap)

        rows_left = sum(held.size for held in self._parts.values())
        if 2 * rows_left <= self._size:
            self._free_memory()
        # Starting again has forgotten the repeats, and a long part may have been what another repeated.
        has_started_again = self._size == rows_left
        if has_started_again or any(held.size >= LEAST_STRETCH for held in removed):
            self._find_repeated_stretches(-np.inf)

    def around(self, rows: Log, before: float, after: float) -> Log:
        """The log of these rows' entities, from so long before their times to so long after, with each row once."""
        found = [_NO_ROWS.places]
        for entity, names in enumerate(rows.names):
            # By code. The entry beyond the names is for the rows of NOBODY.
            earliest = np.full(len(names) + 1, np.inf)
            latest = np.full(len(names) + 1, -np.inf)
            np.minimum.at(earliest, rows.codes[:, entity], rows.ticks - before)
            np.maximum.at(latest, rows.codes[:, entity], rows.ticks + after)
            for code, name in enumerate(names):
                found.append(self._entities[entity].between(name, earliest[code], latest[code]))
        places = self._in_order_of_parts(np.unique(np.concatenate(found)))
        log = self._log_at(places).since(-np.inf)

        # Only the whole log shows which rows that are alike are repeats, so those rows are marked by their `firsts`.
        is_only_alike = log.kinds == LIKENESS
        marks = np.where(is_only_alike, self._arrays["firsts"][places].astype(np.uint64), log.marks)
        kinds = np.where(is_only_alike, np.int8(CELLS), log.kinds)
        return replace(log, marks=marks, kinds=kinds).distinct()

    def _log_at(self, places: np.ndarray) -> Log:
        names = [entity.names for entity in self._entities]
        return Log(**{name: self._arrays[name][places] for name in BY_ROW}, names=names)

    def _in_order_of_parts(self, places: np.ndarray) -> np.ndarray:
        """The places whose parts are still there, sorted by the names of their parts."""
        part_numbers, part_of_row = np.unique(self._arrays["parts"][places], return_inverse=True)
        parts = [self._numbered_parts[number] for number in part_numbers.tolist()]
        held_parts = sorted(part for part in parts if part)
        rank_of_part = {part: rank for rank, part in enumerate(held_parts)}
        ranks = np.array([rank_of_part[part] if part else _REMOVED for part in parts], int)[part_of_row]
        is_held = ranks != _REMOVED
        return places[is_held][np.argsort(ranks[is_held], kind="stable")]

    def _add(self, log: Log, part: Part) -> None:
        if part not in self._parts:
            self._parts[part] = _HeldPart(len(self._numbered_parts), 0, Coverage.union([], self._gap))
            self._numbered_parts.append(part)
        held = self._parts[part]
        added_coverage = log.coverage(self._gap)
        held.size += len(log.ticks)
        held.coverage = Coverage.union([held.coverage, added_coverage], self._gap)
        self.coverage = Coverage.union([self.coverage, added_coverage], self._gap)

        places = self._new_places(len(log.ticks))
        for name in BY_ROW:
            self._arrays[name][places] = getattr(log, name)
        self._arrays["parts"][places] = held.number
        self._arrays["firsts"][places] = places
        for entity in range(self._entity_count):
            self._index_entity(entity, log, places)

    def _index_entity(self, entity: int, log: Log, places: np.ndarray) -> None:
        """Gives the log's rows, which now lie at `places`, the index's codes of one entity; and lists them by name."""
        index = self._entities[entity]
        names = log.names[entity]
        codes = log.codes[:, entity]
        new_codes = [index.code(name) for name in names]
        self._arrays["codes"][places, entity] = np.array([*new_codes, NOBODY])[codes]

        order = np.lexsort((log.ticks, codes))
        sorted_ticks = log.ticks[order]
        sorted_places = places[order]
        starts = np.searchsorted(codes[order], np.arange(len(names) + 1)).tolist()
        for code, name in enumerate(names):
            of_name = slice(starts[code], starts[code + 1])
            index.add(name, sorted_ticks[of_name], sorted_places[of_name])

    def _new_places(self, row_count: int) -> np.ndarray:
        """The places for so many more rows. Arrays that are full are doubled."""
        start = self._size
        self._size += row_count
        if self._size > len(self._arrays["ticks"]):
            for name, array in self._arrays.items():
                larger = np.empty((2 * self._size, *array.shape[1:]), array.dtype)
                larger[:start] = array[:start]
                self._arrays[name] = larger
        return np.arange(start, self._size)

    def _find_repeated_stretches(self, since: float) -> None:
        """Works out the `firsts` anew, for the rows from this moment on."""
        kinds = self._arrays["kinds"][: self._size]
        ticks = self._arrays["ticks"][: self._size]
        places = self._in_order_of_parts(np.flatnonzero((kinds == LIKENESS) & (ticks >= since)))
        if len(places):
            log = self._log_at(places)
            numbers = real_rows(log.with_entities(log.marks), log.kinds, log.ticks)
            self._arrays["firsts"][places] = places[first_rows(numbers)]

    def _free_memory(self) -> None:
        """Starts again with the rows of the parts that are left."""
        places = self._in_order_of_parts(np.arange(self._size))
        logs = {}
        start = 0
        for part in sorted(self._parts):
            end = start + self._parts[part].size
            logs[part] = self._log_at(places[start:end]).since(-np.inf)
            start = end
        self._clear()
        for part, log in logs.items():
            self._add(log, part)


def _loose(name: str) -> str | float:
    """A key that is the same for all the spellings that `Spellings` may take for one another."""
    if name in YES:
        return 1.0
    if name in NO:
        return 0.0
    try:
        number = float(name.replace(",", "."))
    except ValueError:
        return name
    return name if np.isnan(number) else number
