"""A log of rows in time, and what it held of an entity before any moment."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..table.cell_hashes import combined, exact_bits, rough_bits
from ..table.spellings import Spellings, digests_of, key_for
from .coverage import Coverage
from .repeats import ID, UNMARKED, have_twins, real_rows

# The code of a row that names no entity.
NOBODY = -1
_STORED = ("ticks", "labels", "amounts", "codes")
BY_ROW = (*_STORED, "marks", "kinds")


@dataclass(frozen=True, eq=False)
class Log:
    ticks: np.ndarray
    # 1, 0, or NaN where it is not known.
    labels: np.ndarray
    # As (rows, amounts).
    amounts: np.ndarray
    # As (rows, entities): each row's place among the `names` of that entity.
    codes: np.ndarray
    names: list[list[str]]
    # Set if the names are keyed digests.
    key: str = ""
    # What tells each row's repeats, and the kind of that mark, as `repeats.py` has them. A stored log has neither.
    marks: np.ndarray = None  # type: ignore[assignment]
    kinds: np.ndarray = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self.marks is None:
            vars(self).update(marks=np.zeros(len(self.ticks), np.uint64), kinds=np.zeros(len(self.ticks), np.int8))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Earlier releases pickled no marks."""
        vars(self).update(state)
        self.__post_init__()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Log":
        names = json.loads(arrays["names"].tobytes())
        # Up to format 4, a log had no key.
        key = arrays["key"].tobytes().hex() if "key" in arrays else ""
        return cls(arrays["ticks"], arrays["labels"], arrays["amounts"], arrays["codes"], names, key)

    def to_arrays(self) -> dict[str, np.ndarray]:
        names = np.frombuffer(json.dumps(self.names).encode(), np.uint8)
        return {
            "ticks": self.ticks,
            "labels": self.labels,
            "amounts": self.amounts,
            "codes": self.codes,
            "names": names,
            "key": np.frombuffer(bytes.fromhex(self.key), np.uint8),
        }

    def __getitem__(self, rows: np.ndarray) -> "Log":
        return replace(self, **{name: getattr(self, name)[rows] for name in BY_ROW})

    def since(self, start: float) -> "Log":
        """The rows from this moment on, and the names of no others."""
        recent, names = self[self.ticks >= start], []
        for codes, known in zip(recent.codes.T, self.names, strict=True):
            used, codes[codes != NOBODY] = np.unique(codes[codes != NOBODY], return_inverse=True)
            names.append([known[code] for code in used])
        return replace(recent, names=names)

    def digested(self) -> "Log":
        """The log with keyed digests in place of its entities' names, and without marks."""
        key = key_for([name for names in self.names for name in names])
        digests = [digests_of(names, key) for names in self.names]
        return Log(self.ticks, self.labels, self.amounts, self.codes, digests, key)

    def coverage(self, gap: float) -> Coverage:
        """When it has rows and labels, if moments that are at most `gap` apart count as one stretch."""
        if gap not in self._coverages:
            self._coverages[gap] = Coverage.of(self.ticks, self.labels, gap)
        return self._coverages[gap]

    def distinct(self) -> "Log":
        """The log with each row once: as it came last, with the last label that it had."""
        if len(self.ticks) < 2 or (self.kinds == UNMARKED).all():
            return self
        keys = self.with_entities(self.marks)
        if len(pd.unique(keys)) == len(keys):
            return self
        numbers = real_rows(keys, self.kinds, self.ticks)
        last, labels = np.zeros(numbers.max() + 1, int), np.full(numbers.max() + 1, np.nan, np.float32)
        labelled = ~np.isnan(self.labels)
        # Of several assignments to one place, the last holds.
        last[numbers], labels[numbers[labelled]] = np.arange(len(numbers)), self.labels[labelled]
        return replace(self[last], labels=labels)

    def times_and_amounts(self) -> np.ndarray:
        """A hash of those, for each row."""
        return combined([exact_bits(self.ticks), *map(rough_bits, self.amounts.T)], len(self.ticks))

    def with_entities(self, hashes: np.ndarray) -> np.ndarray:
        """For each row, a hash of its entry of `hashes` and of its entities."""
        return combined([hashes, *self.codes.T], len(hashes))

    def recode(self, other: "Log") -> "Log":
        """Another log's rows under this one's codes. An entity that is new gets a code beyond them."""
        codes = np.empty_like(other.codes)
        for at, (spellings, theirs) in enumerate(zip(self._spellings, other.names, strict=True)):
            found = np.array([spellings.find(name, False) for name in theirs], float)
            found = np.where(np.isnan(found), len(self.names[at]) + np.arange(len(theirs)), found)
            codes[:, at] = np.append(found, NOBODY)[other.codes[:, at]]
        return replace(other, codes=codes, names=self.names, key=self.key)

    def with_rows(self, rows: "Log") -> "Log":
        """The log with those of some recoded rows that it lacks, and with the labels that they bring."""
        rows = rows[~np.isnan(rows.ticks)]
        places = self._places_of(rows)
        lacking, found = rows[places < 0], places >= 0
        joined = {name: np.concatenate([getattr(log, name) for log in (self, lacking)]) for name in _STORED}
        # A row that was found by its id must not see itself, if the log has its time a little earlier.
        joined["ticks"][places[found]] = rows.ticks[found]
        relabelled = found & ~np.isnan(rows.labels)
        joined["labels"][places[relabelled]] = rows.labels[relabelled]
        # Marks of two sheets cannot be compared, and no row is there twice now.
        return Log(**joined, names=self.names, key=self.key)

    def _places_of(self, rows: "Log") -> np.ndarray:
        """Each row's place in the log, or -1. A row is known by its entities, and by its id or else its time."""
        places, have_ids = np.full(len(rows.ticks), -1), rows.kinds == ID
        may_match = np.isin(self.ticks, rows.ticks)
        if have_ids.any():
            same_ids = np.flatnonzero((self.kinds == ID) & np.isin(self.marks, rows.marks))
            places[have_ids] = _matched(self[same_ids], rows[have_ids], lambda log: log.marks, same_ids)
            # Rows with different ids are different rows.
            may_match &= self.kinds != ID if have_ids.all() else True
        # Among the rows of one time, those with the same amounts are paired first.
        for hashes in (Log.times_and_amounts, lambda log: exact_bits(log.ticks)):
            may_match[places[places >= 0]] = False
            left, candidates = places < 0, np.flatnonzero(may_match)
            places[left] = _matched(self[candidates], rows[left], hashes, candidates)
        return places

    @cached_property
    def tied_share(self) -> float:
        """The share of the rows that have another's time, entities and amounts."""
        return float(have_twins(self.with_entities(self.times_and_amounts())).mean())

    @cached_property
    def has_blanks(self) -> list[bool]:
        """For each entity, whether any row names none."""
        return (self.codes == NOBODY).any(axis=0).tolist()

    @cached_property
    def _coverages(self) -> dict[float, Coverage]:
        return {}

    @cached_property
    def _spellings(self) -> list[Spellings]:
        return [Spellings(names, self.key) for names in self.names]


def _matched(log: Log, rows: Log, hashes: Callable[[Log], np.ndarray], places: np.ndarray) -> np.ndarray:
    """For each row, the entry of `places` of the log's row with its hash and its entities, or -1.

    Of several rows that are alike, the first is paired with the first, and so on.
    """
    if not len(places) or not len(rows.ticks):
        return np.full(len(rows.ticks), -1)
    identities = []
    for part in (log, rows):
        keys = part.with_entities(hashes(part))
        identities.append(combined([keys, _repeat_numbers(keys)], len(keys)))
    return np.append(places, -1)[pd.Index(identities[0]).get_indexer(identities[1])]


def _repeat_numbers(keys: np.ndarray) -> np.ndarray:
    """For each row, how many earlier ones have its key."""
    order, numbers = np.argsort(keys, kind="stable"), np.empty(len(keys), int)
    numbers[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return numbers


class Past:
    """One entity's rows of a log, as each of some other rows looks back on them.

    The log is sorted by entity and time. So the rows of a window lie between two places, and a sum over them is the
    difference of two running sums.
    """

    def __init__(self, log: Log, entity: int, rows: Log) -> None:
        codes = rows.codes[:, entity]
        # The rows that can look back, in an order that makes searching the log quick.
        looking = np.flatnonzero((codes != NOBODY) & ~np.isnan(rows.ticks))
        self.rows = looking[np.lexsort((rows.ticks[looking], codes[looking]))]
        self.ticks, self._codes = rows.ticks[self.rows], codes[self.rows].astype(np.int64)
        relevant = np.flatnonzero(np.isin(log.codes[:, entity], self._codes))
        self.log = log[relevant[np.lexsort((log.ticks[relevant], log.codes[relevant, entity]))]]
        self._log_codes = self.log.codes[:, entity].astype(np.int64)
        self._moments, ranks = np.unique(self.log.ticks, return_inverse=True)
        self._keys = self._log_codes * (len(self._moments) + 1) + ranks
        self._first = np.searchsorted(self._log_codes, self._codes)

    def place(self, moments: np.ndarray, including: bool = False) -> np.ndarray:
        """For each row, the place in the log that parts its entity's rows at that row's entry of `moments`.

        Rows of just that moment come after the place, unless it is `including` them.
        """
        ranks = np.searchsorted(self._moments, moments, "right" if including else "left")
        return np.searchsorted(self._keys, self._codes * (len(self._moments) + 1) + ranks)

    def running_sums(self, values: np.ndarray) -> np.ndarray:
        """For `between`. Each entity's sum starts anew, so that no other's rows can change its last digit."""
        sums = pd.Series(np.nan_to_num(values), dtype=float).groupby(self._log_codes).cumsum()
        return np.append(0, sums)

    def between(self, running_sums: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """For each row, the sum of some values of the log between two places."""
        before, after = (np.where(place > self._first, running_sums[place], 0) for place in (start, end))
        return after - before

    def since_last(self, counted: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """For each row, the time since the last `counted` row between two places, or NaN if there is none."""
        last = np.append(-1, np.maximum.accumulate(np.where(counted, np.arange(len(counted)), -1)))[end]
        return np.where(last >= start, self.ticks - np.append(self.log.ticks, np.nan)[last], np.nan)
