"""A log of rows in time: the little of each row that a history needs."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..table.cell_hashes import combined, exact_bits, rough_bits
from ..table.spellings import Spellings, digests_of, key_for
from .coverage import Coverage
from .repeats import ID, UNMARKED, is_duplicated, real_rows

# The code of a row that names no entity. As an index it takes the last entry, which lookups rely on.
NOBODY = -1
# The fields of a Log that have an entry for each row.
BY_ROW = ("ticks", "labels", "amounts", "codes", "marks", "kinds")
# The place in a log of a row that the log lacks.
_NOT_FOUND = -1


@dataclass(frozen=True, eq=False)
class Log:
    """The times, labels, amounts and entities of some rows, in any order."""

    ticks: np.ndarray
    # 1, 0, or NaN where the label is not known.
    labels: np.ndarray
    # As (rows, amounts).
    amounts: np.ndarray
    # As (rows, entities): each row's place among the `names` of that entity, or NOBODY.
    codes: np.ndarray
    names: list[list[str]]
    # Set if the names are keyed digests.
    key: str = ""
    # What tells each row's repeats, and the kind of that mark: see `repeats.py`. A stored log has neither.
    marks: np.ndarray = None  # type: ignore[assignment]
    kinds: np.ndarray = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self.marks is None:
            object.__setattr__(self, "marks", np.zeros(len(self.ticks), np.uint64))
            object.__setattr__(self, "kinds", np.full(len(self.ticks), UNMARKED, np.int8))

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Log":
        """The log that `to_arrays` stored."""
        names = json.loads(arrays["names"].tobytes())
        # Up to format 4, a log had no key.
        key = arrays["key"].tobytes().hex() if "key" in arrays else ""
        return cls(arrays["ticks"], arrays["labels"], arrays["amounts"], arrays["codes"], names, key)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The log as arrays of numbers, which can be stored without pickle. The marks are left out."""
        return {
            "ticks": self.ticks,
            "labels": self.labels,
            "amounts": self.amounts,
            "codes": self.codes,
            "names": np.frombuffer(json.dumps(self.names).encode(), np.uint8),
            "key": np.frombuffer(bytes.fromhex(self.key), np.uint8),
        }

    def __getitem__(self, rows: np.ndarray) -> "Log":
        return replace(self, **{name: getattr(self, name)[rows] for name in BY_ROW})

    def since(self, start: float) -> "Log":
        """The log of the rows from this moment on, with only the names that those rows use."""
        recent = self[self.ticks >= start]
        used_names = []
        for entity, names in enumerate(self.names):
            is_named = recent.codes[:, entity] != NOBODY
            used_codes, new_codes = np.unique(recent.codes[is_named, entity], return_inverse=True)
            recent.codes[is_named, entity] = new_codes
            used_names.append([names[code] for code in used_codes])
        return replace(recent, names=used_names)

    def digested(self) -> "Log":
        """The log with keyed digests in place of its entities' names, and without marks."""
        key = key_for([name for names in self.names for name in names])
        digests = [digests_of(names, key) for names in self.names]
        return Log(self.ticks, self.labels, self.amounts, self.codes, digests, key)

    def coverage(self, gap: float) -> Coverage:
        """When the log has rows and labels, if moments that are at most `gap` apart count as one stretch."""
        if gap not in self._coverages:
            self._coverages[gap] = Coverage.of(self.ticks, self.labels, gap)
        return self._coverages[gap]

    def distinct(self) -> "Log":
        """The log with each row once: as the row came last, with the last label that it had."""
        if len(self.ticks) < 2 or (self.kinds == UNMARKED).all():
            return self
        keys = self.with_entities(self.marks)
        if len(pd.unique(keys)) == len(keys):
            return self
        numbers = real_rows(keys, self.kinds, self.ticks)
        distinct_count = numbers.max() + 1

        # Of several assignments to one place, the last holds.
        last_rows = np.zeros(distinct_count, int)
        last_rows[numbers] = np.arange(len(numbers))
        has_label = ~np.isnan(self.labels)
        last_labels = np.full(distinct_count, np.nan, np.float32)
        last_labels[numbers[has_label]] = self.labels[has_label]
        return replace(self[last_rows], labels=last_labels)

    def times_and_amounts(self) -> np.ndarray:
        """For each row, a hash of its time and its amounts."""
        amount_bits = [rough_bits(amounts) for amounts in self.amounts.T]
        return combined([exact_bits(self.ticks), *amount_bits], len(self.ticks))

    def with_entities(self, hashes: np.ndarray) -> np.ndarray:
        """For each row, a hash of its entry of `hashes` and of its entities."""
        return combined([hashes, *self.codes.T], len(hashes))

    def recode(self, other: "Log") -> "Log":
        """Another log's rows under this log's codes. A name that this log lacks gets a code beyond its own codes."""
        codes = np.empty_like(other.codes)
        for entity, (spellings, other_names) in enumerate(zip(self._spellings, other.names, strict=True)):
            known_codes = np.array([spellings.find(name, False) for name in other_names], float)
            spare_codes = len(self.names[entity]) + np.arange(len(other_names))
            new_codes = np.where(np.isnan(known_codes), spare_codes, known_codes)
            codes[:, entity] = np.append(new_codes, NOBODY)[other.codes[:, entity]]
        return replace(other, codes=codes, names=self.names, key=self.key)

    def with_rows(self, rows: "Log") -> "Log":
        """The log with the `rows` that it lacks, and with the labels that they bring. They must come from `recode`."""
        rows = rows[~np.isnan(rows.ticks)]
        places = self._places_of(rows)
        is_found = places != _NOT_FOUND
        lacking = rows[~is_found]

        ticks = np.concatenate([self.ticks, lacking.ticks])
        # A row that was found by its id must not see itself, if the log has its time a little earlier.
        ticks[places[is_found]] = rows.ticks[is_found]
        labels = np.concatenate([self.labels, lacking.labels])
        brings_label = is_found & ~np.isnan(rows.labels)
        labels[places[brings_label]] = rows.labels[brings_label]
        amounts = np.concatenate([self.amounts, lacking.amounts])
        codes = np.concatenate([self.codes, lacking.codes])
        # The marks are left out: those of two sheets cannot be compared, and no row is there twice now.
        return Log(ticks, labels, amounts, codes, self.names, self.key)

    def _places_of(self, rows: "Log") -> np.ndarray:
        """Each row's place in the log, or _NOT_FOUND. A row is known by its entities, and by its id or its time."""
        places = np.full(len(rows.ticks), _NOT_FOUND)
        may_match = np.isin(self.ticks, rows.ticks)
        has_id = rows.kinds == ID
        if has_id.any():
            with_same_id = np.flatnonzero((self.kinds == ID) & np.isin(self.marks, rows.marks))
            places[has_id] = self._match(with_same_id, rows[has_id], lambda log: log.marks)
            if has_id.all():
                # Rows with different ids are different rows.
                may_match &= self.kinds != ID

        # Among the rows of one time, those with the same amounts are paired first.
        for hashes_of in (Log.times_and_amounts, Log._times):
            is_unmatched = places == _NOT_FOUND
            may_match[places[~is_unmatched]] = False
            places[is_unmatched] = self._match(np.flatnonzero(may_match), rows[is_unmatched], hashes_of)
        return places

    def _match(self, candidates: np.ndarray, rows: "Log", hashes_of: Callable[["Log"], np.ndarray]) -> np.ndarray:
        """For each row, the place among `candidates` of the log's row with its hash and its entities, or _NOT_FOUND.

        Of several rows that are alike, the first is paired with the first, and so on.
        """
        if not len(candidates) or not len(rows.ticks):
            return np.full(len(rows.ticks), _NOT_FOUND)
        logged = self[candidates]
        logged_keys = _made_unique(logged.with_entities(hashes_of(logged)))
        row_keys = _made_unique(rows.with_entities(hashes_of(rows)))
        # pandas gives -1 for no match, which takes the last entry.
        matches = pd.Index(logged_keys).get_indexer(row_keys)
        return np.append(candidates, _NOT_FOUND)[matches]

    def _times(self) -> np.ndarray:
        """For each row, a hash of its time."""
        return exact_bits(self.ticks)

    @cached_property
    def tied_share(self) -> float:
        """The share of the rows that have another's time, entities and amounts."""
        keys = self.with_entities(self.times_and_amounts())
        return float(is_duplicated(keys).mean())

    @cached_property
    def has_unnamed_rows(self) -> list[bool]:
        """For each entity, whether any row leaves its cell blank."""
        return (self.codes == NOBODY).any(axis=0).tolist()

    @cached_property
    def _coverages(self) -> dict[float, Coverage]:
        """By gap, each coverage that has been asked for."""
        return {}

    @cached_property
    def _spellings(self) -> list[Spellings]:
        return [Spellings(names, self.key) for names in self.names]


def _made_unique(keys: np.ndarray) -> np.ndarray:
    """For each row, a hash of its key and of how many earlier rows have that key."""
    order = np.argsort(keys, kind="stable")
    sorted_keys = keys[order]
    earlier_counts = np.empty(len(keys), int)
    earlier_counts[order] = np.arange(len(keys)) - np.searchsorted(sorted_keys, sorted_keys)
    return combined([keys, earlier_counts], len(keys))
