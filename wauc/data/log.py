"""A log of rows in time, and what it held of an entity before any moment."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .table.spellings import Spellings, digests_of, key_for

# The code of a row that names no entity.
NOBODY = -1
_BY_ROW = ("ticks", "labels", "amounts", "codes")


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
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def since(self, start: float) -> "Log":
        """The rows from this moment on, and the names of no others."""
        recent, names = self[self.ticks >= start], []
        for codes, known in zip(recent.codes.T, self.names, strict=True):
            used, codes[codes != NOBODY] = np.unique(codes[codes != NOBODY], return_inverse=True)
            names.append([known[code] for code in used])
        return replace(recent, names=names)

    def digested(self) -> "Log":
        """The log with keyed digests in place of its entities' names."""
        key = key_for([name for names in self.names for name in names])
        return replace(self, names=[digests_of(names, key) for names in self.names], key=key)

    def recode(self, other: "Log") -> "Log":
        """Another log's rows under this one's codes. An entity that is new gets a code beyond them."""
        codes = np.empty_like(other.codes)
        for at, (spellings, theirs) in enumerate(zip(self._spellings, other.names, strict=True)):
            found = np.array([spellings.find(name, False) for name in theirs], float)
            found = np.where(np.isnan(found), len(self.names[at]) + np.arange(len(theirs)), found)
            codes[:, at] = np.append(found, NOBODY)[other.codes[:, at]]
        return replace(other, codes=codes, names=self.names, key=self.key)

    def with_rows(self, rows: "Log") -> "Log":
        """The log with those of some recoded rows that it lacks, and with the labels that they bring.

        A row is known by its time and its entities.
        """
        rows = rows[~np.isnan(rows.ticks)]
        at_same_times = np.flatnonzero(np.isin(self.ticks, rows.ticks))
        places = self[at_same_times]._identities().get_indexer(rows._identities())
        lacking, relabelled = rows[places < 0], (places >= 0) & ~np.isnan(rows.labels)
        joined = {name: np.concatenate([getattr(log, name) for log in (self, lacking)]) for name in _BY_ROW}
        joined["labels"][at_same_times[places[relabelled]]] = rows.labels[relabelled]
        return Log(**joined, names=self.names, key=self.key)

    def _identities(self) -> pd.MultiIndex:
        """Each row's time and entities, and how many rows before it have the same."""
        keys = pd.DataFrame(self.codes).assign(tick=self.ticks)
        return pd.MultiIndex.from_frame(keys.assign(repeat=keys.groupby(list(keys)).cumcount()))

    @cached_property
    def _spellings(self) -> list[Spellings]:
        return [Spellings(names, self.key) for names in self.names]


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
