"""What a model keeps of the rows that it learnt from, in order to tell later rows from them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .counts import has_counted_test_rows
from .dataset import SPLITS, Dataset


@dataclass(frozen=True, eq=False)
class LearntRows:
    # For each of the schema's `fingerprints`: that of every row, sorted. Format 4 kept only the whole rows', each once.
    # A table of counts has none, as every later table has the same cells.
    fingerprints: list[np.ndarray]
    # How many repeats of a row were not kept.
    unkept_repeats: int = 0
    # The sorted hashes of their ids, if the table had any.
    ids: np.ndarray | None = field(default=None, repr=False)
    # The time of the last one, for a model that was trained in time.
    last_tick: float | None = None

    @classmethod
    def of(cls, data: Dataset, is_refitted: bool) -> "LearntRows":
        """The rows of a model of this data. Only a refit has learnt from the test rows."""
        assert data.schema is not None
        with_test = is_refitted and data.roles.test != "file"
        splits = SPLITS if with_test else SPLITS[:2]
        by_split = [data.schema.fingerprints(data.array(split, "x")) for split in splits]
        fingerprints = [np.concatenate(parts) for parts in zip(*by_split, strict=True)]
        if has_counted_test_rows(data):
            fingerprints = []
        ids = None
        if data.roles.id or data.roles.likely_id:
            ids = np.union1d(data.ids("before_test"), data.ids("test")) if with_test else data.ids("before_test")
        last_tick = data.roles.last_ticks[with_test] if data.roles.last_ticks else None
        return cls(list(map(np.sort, fingerprints)), ids=ids, last_tick=last_tick)

    @classmethod
    def from_stored(cls, stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> "LearntRows":
        fingerprints = [arrays[name] for name in sorted(arrays) if name.startswith("fingerprints")]
        return cls(fingerprints, stored["unkept_repeats"], arrays.get("ids"), stored["last_tick"])

    def to_json(self) -> dict[str, Any]:
        return {"unkept_repeats": self.unkept_repeats, "last_tick": self.last_tick}

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {f"fingerprints-{at}": hashes for at, hashes in enumerate(self.fingerprints)}
        return arrays if self.ids is None else arrays | {"ids": np.array(self.ids)}


def twin_share(hashes: np.ndarray, unkept_repeats: int = 0) -> float:
    """The share of the learnt rows that have a twin, which estimates the share of fresh rows that will have one."""
    single = np.count_nonzero(np.unique(hashes, return_counts=True)[1] == 1)
    return 1 - single / (len(hashes) + unkept_repeats)
