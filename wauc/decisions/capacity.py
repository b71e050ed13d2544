"""How many rows may get an action. A capacity is a tuple of limits, each on one action."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import InputError

# Numbers of rows that differ by less than this are equal, but for rounding.
ROUNDING = 1e-9
# A percentage or a count, and perhaps what it is per: `2%`, `1,500`, `50 per day`, `2%/branch`.
_LIMIT = re.compile(
    r"(?i)\s*(?:(?P<percent>\d+(?:[.,]\d+)?|\.\d+)\s*%|(?P<count>\d+|\d{1,3}(?:,\d{3})+))"
    r"\s*(?:(?:/|per\s)\s*(?P<per>\S.*?))?\s*"
)
# A comma or semicolon before `action=`. Any other comma is part of a number.
_BETWEEN_LIMITS = re.compile(r"[,;](?=[^,;=]+=)")


@dataclass(frozen=True)
class Limit:
    """A number of rows or a share of them: of all that are decided together, or of each day or group."""

    size: float
    is_share: bool
    # `day`, or the column whose values each have a quota of their own.
    per: str | None = None
    # The limited action, if the user named one.
    action: str | None = None

    @property
    def is_rate(self) -> bool:
        """Whether the limit grows with the rows or with time, and so can be kept to on average."""
        return self.is_share or self.per is not None

    def quotas(self, sizes: np.ndarray) -> np.ndarray:
        """How many rows may get the action in whole days or groups of these sizes, before rounding down."""
        if self.is_share:
            return self.size * sizes
        return np.full(len(sizes), self.size)

    def warning(self, sizes: np.ndarray) -> str | None:
        """A warning if the limit comes to less than one row in some whole days or groups of these sizes."""
        too_small = np.count_nonzero((self.quotas(sizes) < 1 - ROUNDING) & (sizes > 0))
        if not too_small:
            return None
        gets_action = f"gets the action “{self.action}”"
        if not self.per:
            return f"{self} is less than one of these rows, so none {gets_action}. Give the capacity `none`"
        groups = f"{too_small:,} of the {len(sizes):,} values of {self.per}"
        return f"{self} is less than one row for {groups}, so none of their rows {gets_action}. Give a number for each"

    def __str__(self) -> str:
        size = f"{100 * self.size:g}% of the rows" if self.is_share else f"{self.size:,.0f} rows"
        return f"{size} per {self.per}" if self.per else size


def parse_limits(spec: object) -> list[Limit]:
    """The limits of a capacity: one, as `2%`, or several, as `review=5%, decline=50 per day`, a list or a mapping."""
    text = limits_text(spec)
    if text.strip().lower() in ("", "none"):
        return []
    limits = [_parse_limit(part) for part in _BETWEEN_LIMITS.split(text)]
    actions = {(limit.action or "flag").lower() for limit in limits}
    if len(actions) < len(limits):
        raise InputError(f"the capacity {text!r} limits one action twice")
    return limits


def limits_text(spec: object) -> str:
    """A capacity as one text, from a text, a number, a list of those, or a mapping of actions to sizes."""
    if spec is None:
        return ""
    if isinstance(spec, Mapping):
        return ", ".join(f"{action}={size}" for action, size in spec.items())
    if not isinstance(spec, list | tuple):
        return str(spec)
    parts = [str(part) for part in spec]
    if any("=" in part for part in parts):
        return ", ".join(parts)
    # Of several that name no action, the last counts, as it does for any option that is given twice.
    return parts[-1] if parts else ""


def _parse_limit(text: str) -> Limit:
    action_text, _, size_text = text.rpartition("=")
    action = action_text.strip() or None
    match = _LIMIT.fullmatch(size_text)
    if match and match["percent"]:
        share = float(match["percent"].replace(",", ".")) / 100
        if 0 < share <= 1:
            return Limit(share, is_share=True, per=match["per"], action=action)
    elif match:
        count = float(match["count"].replace(",", ""))
        if count > 0:
            return Limit(count, is_share=False, per=match["per"], action=action)
    raise InputError(
        f"cannot read the capacity {size_text!r}. Write a share up to 100% or a whole number above 0, "
        "such as 2%, 500, '50 per day', '2% per COLUMN' or review=5%"
    )
