"""How many rows may be flagged."""

import re
from dataclasses import dataclass

import numpy as np

from .errors import InputError

_SPEC = re.compile(r"(?i)\s*(?:(\d+(?:[.,]\d+)?|\.\d+)\s*%|(\d+|\d{1,3}(?:,\d{3})+))\s*(?:(?:/|per\s)\s*(\S.*?))?\s*")


@dataclass(frozen=True)
class Capacity:
    """A number of rows or a share of them: of all that are decided together, or of each day or group."""

    size: float
    is_share: bool
    per: str | None = None

    @classmethod
    def parse(cls, spec: object) -> "Capacity | None":
        if spec is None or str(spec).strip().lower() in ("", "none"):
            return None
        if match := _SPEC.fullmatch(str(spec)):
            size = float(match[1].replace(",", ".")) / 100 if match[1] else float(match[2].replace(",", ""))
            if size > 0 and not (match[1] and size > 1):
                return cls(size, bool(match[1]), match[3])
        raise InputError(
            f"cannot read the capacity {spec!r}. Write a share up to 100% or a whole number above 0, "
            "such as 2%, 500, '50 per day' or '2% per COLUMN'"
        )

    def limit(
        self,
        rows: int,
        queues: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        portions: np.ndarray | None = None,
    ) -> "Limit":
        """`queues` numbers each row's day or group. These rows may be only `portions` of each."""
        queues = np.zeros(rows, int) if queues is None else queues
        weights = np.ones(rows) if weights is None else weights
        sizes = np.bincount(queues, weights)
        room = self.size * sizes if self.is_share else np.full(len(sizes), self.size)
        if portions is not None:
            # A sample of a queue gets its part of the whole queue's room. Fractions carry over to the next.
            room = (np.floor(room / portions + 1e-9) if self.is_share else room) * portions
            room = np.diff(np.floor(np.cumsum(room) + 1e-9), prepend=0)
        return Limit(queues, weights, room)

    def __str__(self) -> str:
        size = f"{100 * self.size:g}% of the rows" if self.is_share else f"{self.size:,.0f} rows"
        return f"{size} per {self.per}" if self.per else size


@dataclass(frozen=True, eq=False)
class Limit:
    """A capacity, for certain rows. A row takes up as much room in its queue as it weighs."""

    queues: np.ndarray
    weights: np.ndarray
    room: np.ndarray

    def admit(self, priorities: np.ndarray) -> np.ndarray:
        """True for the highest that fit, and never for -inf. A tie does not favour the top of a sorted file."""
        wanted = np.random.default_rng(0).permutation(np.flatnonzero(priorities > -np.inf))
        order = wanted[np.lexsort((-priorities[wanted], self.queues[wanted]))]
        queues, used = self.queues[order], np.cumsum(self.weights[order])
        used -= np.append(0, used)[np.searchsorted(queues, queues)]
        admitted = np.zeros(len(priorities), bool)
        admitted[order] = used <= self.room[queues] + 1e-6
        return admitted
