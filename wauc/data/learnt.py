"""What a model keeps of the rows that it learnt from, in order to tell later rows from them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .counts import has_counted_test_rows
from .dataset import BEFORE_TEST, SPLITS, Dataset


@dataclass(frozen=True, eq=False)
class LearntRows:
    """Hashes of the rows that a model learnt from, and of their ids; and the time of the last row."""

    # For each of the schema's `fingerprints`: that of every row, sorted. Format 4 kept only the whole rows', each once.
    # A table of counts has none, as every later table has the same cells.
    fingerprints: list[np.ndarray]
    # How many repeats of a row were not kept.
    unkept_repeats: int = 0
    # The sorted hashes of the rows' ids, if the table had any.
    ids: np.ndarray | None = field(default=None, repr=False)
    # The time of the last row, for a model that was trained in time.
    last_tick: float | None = None

    @classmethod
    def of(cls, data: Dataset, is_refitted: bool) -> "LearntRows":
        """The rows of a model of this data. Only a refit has learnt from the test rows."""
        with_test = is_refitted and data.roles.test != "file"
        return cls(_fingerprints(data, with_test), ids=_ids(data, with_test), last_tick=_last_tick(data, with_test))

    @classmethod
    def from_stored(cls, stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> "LearntRows":
        """The rows that `to_json` and `to_arrays` stored."""
        fingerprints = [arrays[name] for name in sorted(arrays) if name.startswith("fingerprints")]
        return cls(fingerprints, stored["unkept_repeats"], arrays.get("ids"), stored["last_tick"])

    def to_json(self) -> dict[str, Any]:
        """The fields that are no arrays."""
        return {"unkept_repeats": self.unkept_repeats, "last_tick": self.last_tick}

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The hashes, by the names under which they are stored."""
        arrays = {f"fingerprints-{number}": hashes for number, hashes in enumerate(self.fingerprints)}
        if self.ids is not None:
            arrays["ids"] = np.array(self.ids)
        return arrays


def twin_share(hashes: np.ndarray, unkept_repeats: int = 0) -> float:
    """The share of the learnt rows that have a twin, which estimates the share of fresh rows that will have one."""
    _, repeats = np.unique(hashes, return_counts=True)
    single_rows = np.count_nonzero(repeats == 1)
    return 1 - single_rows / (len(hashes) + unkept_repeats)


def _fingerprints(data: Dataset, with_test: bool) -> list[np.ndarray]:
    assert data.schema is not None
    if has_counted_test_rows(data):
        return []
    splits = SPLITS if with_test else BEFORE_TEST
    by_split = [data.schema.fingerprints(data.array(split, "x")) for split in splits]
    return [np.sort(np.concatenate(hashes)) for hashes in zip(*by_split, strict=True)]


def _ids(data: Dataset, with_test: bool) -> np.ndarray | None:
    if not data.roles.id and not data.roles.likely_id:
        return None
    if with_test:
        return np.union1d(data.ids("before_test"), data.ids("test"))
    return data.ids("before_test")


def _last_tick(data: Dataset, with_test: bool) -> float | None:
    if not data.roles.last_ticks:
        return None
    before_test, of_all_rows = data.roles.last_ticks
    return of_all_rows if with_test else before_test
