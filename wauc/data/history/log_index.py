"""A log that grows and shrinks, in which an entity's rows of some period are found without a look at any others."""

from dataclasses import replace

import numpy as np

from ..table.categories import NO, YES
from .coverage import Coverage
from .log import BY_ROW, NOBODY, Log
from .repeats import CELLS, LEAST_STRETCH, LIKENESS, real_rows

# Rows come and go in named parts. Of a row's repeats, that of the last name holds.
Part = tuple[str, str]
_NO_ROWS = np.empty(0), np.empty(0, np.int64)


class LogIndex:
    def __init__(self, entities: int, amounts: int, gap: float) -> None:
        """For the `coverage`, moments that are at most `gap` apart are in one stretch."""
        self._entities, self._amounts, self._gap = entities, amounts, gap
        self._clear()

    def _clear(self) -> None:
        self.coverage = Coverage.union([], self._gap)
        # The arrays of a log, with room for more rows. `parts` has the number of each row's part; and `firsts`, for a
        # row that is only marked by its likeness, the place of the first row that it repeats, or else its own.
        self._arrays: dict[str, np.ndarray] = {"ticks": np.empty(0), "labels": np.empty(0, np.float32)}
        self._arrays |= {"marks": np.empty(0, np.uint64)}
        self._arrays |= {"amounts": np.empty((0, self._amounts)), "codes": np.empty((0, self._entities), np.int32)}
        self._arrays |= {"kinds": np.empty(0, np.int8), "parts": np.empty(0, np.int32), "firsts": np.empty(0, int)}
        self._size = 0
        # By part: its number, its size and what it covers. By number: the part, or None once it is removed.
        self._parts: dict[Part, tuple[int, int, Coverage]] = {}
        self._numbered: list[Part | None] = []
        # By entity: its names, and the code of each; and by `_loose` name, the rows' times in order and their places.
        self._names: list[list[str]] = [[] for _ in range(self._entities)]
        self._codes: list[dict[str, int]] = [{} for _ in range(self._entities)]
        self._rows: list[dict[str | float, tuple[np.ndarray, np.ndarray]]] = [{} for _ in range(self._entities)]

    def add(self, log: Log, part: Part) -> None:
        """Adds rows to a part, old or new. The time that this takes goes by the rows of their entities."""
        self._add(log, part)
        if len(log.ticks) >= LEAST_STRETCH and (log.kinds == LIKENESS).any():
            self._find_repeated_stretches(log.ticks.min())

    def remove(self, *parts: Part) -> None:
        removed = [self._parts.pop(part) for part in parts if part in self._parts]
        if not removed:
            return
        for number, _, _ in removed:
            self._numbered[number] = None
        self.coverage = Coverage.union([coverage for _, _, coverage in self._parts.values()], self._gap)
        sizes = [size for _, size, _ in self._parts.values()]
        if 2 * sum(sizes) <= self._size:
            self._free_memory()
        if any(size >= LEAST_STRETCH for _, size, _ in removed) or self._size == sum(sizes):
            self._find_repeated_stretches(-np.inf)

    def around(self, rows: Log, before: float, after: float) -> Log:
        """The distinct rows of these rows' entities, from so long before their times to so long after."""
        found = [_NO_ROWS[1]]
        for entity, names in enumerate(rows.names):
            firsts, lasts = np.full(len(names) + 1, np.inf), np.full(len(names) + 1, -np.inf)
            np.minimum.at(firsts, rows.codes[:, entity], rows.ticks - before)
            np.maximum.at(lasts, rows.codes[:, entity], rows.ticks + after)
            for name, first, last in zip(names, firsts, lasts, strict=False):
                ticks, places = self._rows[entity].get(_loose(name), _NO_ROWS)
                found.append(places[ticks.searchsorted(first) : ticks.searchsorted(last, "right")])
        places = self._in_order(np.unique(np.concatenate(found)))
        log = self._log_at(places).since(-np.inf)
        # Only the whole log shows which rows that are alike are repeats.
        alike = log.kinds == LIKENESS
        marks = np.where(alike, self._arrays["firsts"][places].astype(np.uint64), log.marks)
        return replace(log, marks=marks, kinds=np.where(alike, np.int8(CELLS), log.kinds)).distinct()

    def _log_at(self, places: np.ndarray) -> Log:
        return Log(**{name: self._arrays[name][places] for name in BY_ROW}, names=self._names)

    def _in_order(self, places: np.ndarray) -> np.ndarray:
        """Those of the places whose parts are still there, by the names of their parts."""
        numbers, of_row = np.unique(self._arrays["parts"][places], return_inverse=True)
        parts = [self._numbered[number] for number in numbers.tolist()]
        by_part = {part: rank for rank, part in enumerate(sorted(filter(None, parts)))}
        ranks = np.array([by_part[part] if part else -1 for part in parts], int)[of_row]
        return places[np.argsort(ranks, kind="stable")][np.count_nonzero(ranks < 0) :]

    def _add(self, log: Log, part: Part) -> None:
        if part not in self._parts:
            self._parts[part] = len(self._numbered), 0, Coverage.union([], self._gap)
            self._numbered.append(part)
        (number, size, covered), added = self._parts[part], log.coverage(self._gap)
        self._parts[part] = number, size + len(log.ticks), Coverage.union([covered, added], self._gap)
        self.coverage = Coverage.union([self.coverage, added], self._gap)

        places = self._new_places(len(log.ticks))
        for name in BY_ROW:
            self._arrays[name][places] = getattr(log, name)
        self._arrays["parts"][places], self._arrays["firsts"][places] = number, places
        for entity, (names, codes) in enumerate(zip(log.names, log.codes.T, strict=True)):
            ours = np.array([*(self._code(entity, name) for name in names), NOBODY])
            self._arrays["codes"][places, entity] = ours[codes]
            order = np.lexsort((log.ticks, codes))
            starts = np.searchsorted(codes[order], np.arange(len(names) + 1)).tolist()
            ticks, in_order = log.ticks[order], places[order]
            for name, start, end in zip(names, starts, starts[1:], strict=False):
                self._list(entity, _loose(name), ticks[start:end], in_order[start:end])

    def _new_places(self, rows: int) -> np.ndarray:
        start, self._size = self._size, self._size + rows
        if self._size > len(self._arrays["ticks"]):
            for name, array in self._arrays.items():
                self._arrays[name] = np.empty((2 * self._size, *array.shape[1:]), array.dtype)
                self._arrays[name][:start] = array[:start]
        return np.arange(start, self._size)

    def _code(self, entity: int, name: str) -> int:
        code = self._codes[entity].setdefault(name, len(self._names[entity]))
        if code == len(self._names[entity]):
            self._names[entity].append(name)
        return code

    def _list(self, entity: int, name: str | float, ticks: np.ndarray, places: np.ndarray) -> None:
        if name in self._rows[entity]:
            old_ticks, old_places = self._rows[entity][name]
            at = old_ticks.searchsorted(ticks, "right")
            ticks, places = np.insert(old_ticks, at, ticks), np.insert(old_places, at, places)
        self._rows[entity][name] = ticks, places

    def _find_repeated_stretches(self, since: float) -> None:
        held = {name: array[: self._size] for name, array in self._arrays.items()}
        places = self._in_order(np.flatnonzero((held["kinds"] == LIKENESS) & (held["ticks"] >= since)))
        if len(places):
            log = self._log_at(places)
            numbers = real_rows(log.with_entities(log.marks), log.kinds, log.ticks)
            held["firsts"][places] = places[np.unique(numbers, return_index=True)[1]][numbers]

    def _free_memory(self) -> None:
        """Starts again with the rows of the parts that are left."""
        places = self._in_order(np.arange(self._size))
        ends = np.cumsum([self._parts[part][1] for part in sorted(self._parts)], dtype=int)
        by_part = zip(sorted(self._parts), np.split(places, ends), strict=False)
        logs = {part: self._log_at(of_part).since(-np.inf) for part, of_part in by_part}
        self._clear()
        for part, log in logs.items():
            self._add(log, part)


def _loose(name: str) -> str | float:
    """The same for all the spellings that `Spellings` may take for one another."""
    if name in YES or name in NO:
        return float(name in YES)
    try:
        number = float(name.replace(",", "."))
    except ValueError:
        return name
    return name if np.isnan(number) else number
