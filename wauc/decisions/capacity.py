"""How many rows may get an action. A capacity is a tuple of limits, each on one action."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError

_SPEC = re.compile(
    r"(?i)\s*(?:(?P<percent>\d+(?:[.,]\d+)?|\.\d+)\s*%|(?P<count>\d+|\d{1,3}(?:,\d{3})+))"
    r"\s*(?:(?:/|per\s)\s*(?P<per>\S.*?))?\s*"
)


@dataclass(frozen=True)
class Limit:
    """A number of rows or a share of them: of all that are decided together, or of each day or group."""

    size: float
    is_share: bool
    per: str | None = None
    # The action that it limits, if it names one.
    action: str | None = None

    @classmethod
    def _of_size(cls, spec: str) -> "Limit":
        match = _SPEC.fullmatch(spec)
        if match and match["percent"]:
            share = float(match["percent"].replace(",", ".")) / 100
            if 0 < share <= 1:
                return cls(share, True, match["per"])
        elif match and (count := float(match["count"].replace(",", ""))):
            return cls(count, False, match["per"])
        raise InputError(
            f"cannot read the capacity {spec!r}. Write a share up to 100% or a whole number above 0, "
            "such as 2%, 500, '50 per day', '2% per COLUMN' or review=5%"
        )

    @property
    def is_rate(self) -> bool:
        """Whether it grows with the rows or with time, and so can be kept to on average."""
        return self.is_share or self.per is not None

    def room(self, sizes: np.ndarray) -> np.ndarray:
        """How many rows may get the action in whole days or groups of these sizes, before rounding down."""
        return self.size * sizes if self.is_share else np.full(len(sizes), self.size)

    def warning(self, sizes: np.ndarray) -> str | None:
        """Says so if whole days or groups of these sizes are too small for a share of them to be one row."""
        full = np.count_nonzero((self.room(sizes) < 1 - 1e-9) & (sizes > 0))
        if not full:
            return None
        given = f"gets the action “{self.action}”"
        if not self.per:
            return f"{self} is less than one of these rows, so none {given}. Give the capacity `none`"
        which = f"{full:,} of the {len(sizes):,} values of {self.per}"
        return f"{self} is less than one row for {which}, so none of their rows {given}. Give a number for each"

    def __str__(self) -> str:
        size = f"{100 * self.size:g}% of the rows" if self.is_share else f"{self.size:,.0f} rows"
        return f"{size} per {self.per}" if self.per else size


def parse_limits(spec: object) -> list[Limit]:
    """Reads one limit, or those of several actions: `review=5%, decline=50 per day`, a list or a mapping."""
    text = limits_text(spec)
    if text.strip().lower() in ("", "none"):
        return []
    limits = []
    for part in re.split(r"[,;](?=[^,;=]+=)", text):
        action, _, size = part.rpartition("=")
        limits.append(replace(Limit._of_size(size), action=action.strip() or None))
    if len({(limit.action or "flag").lower() for limit in limits}) < len(limits):
        raise InputError(f"the capacity {text!r} limits one action twice")
    return limits


def limits_text(spec: object) -> str:
    if isinstance(spec, Mapping):
        spec = [f"{action}={size}" for action, size in spec.items()]
    if not isinstance(spec, list | tuple):
        return "" if spec is None else str(spec)
    # Of several that name no action, the last counts, as it does for any option that is given twice.
    return ", ".join(map(str, spec if any("=" in str(it) for it in spec) else spec[-1:]))
