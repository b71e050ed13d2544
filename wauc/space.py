"""Hyperparameters: each one's default, the range searched, and the values that make sense at all."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import InputError

__all__ = ["Choice", "Range"]

Settings = dict[str, Any]
ABOVE_ZERO = (math.ulp(0), math.inf)
FROM_ZERO = (0.0, math.inf)
FROM_ONE = (1.0, math.inf)


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`. `legal` bounds what a user may put in their place."""

    default: float
    low: float
    high: float
    log: bool = False
    integer: bool = False
    legal: tuple[float, float] = ABOVE_ZERO

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise InputError(f"low ({self.low:g}) is above high ({self.high:g}); swap them")
        if self.log and self.low <= 0:
            raise InputError(f"a log range needs low above 0, got {self.low:g}; raise it or set log to false")

    def at(self, level: float) -> float:
        """The value at a quantile in [0, 1)."""
        high = self.high + 1 if self.integer else self.high
        value = self.low * (high / self.low) ** level if self.log else self.low + (high - self.low) * level
        # Four digits keep settings readable, and trial ids equal across maths libraries.
        return int(value) if self.integer else min(max(float(f"{value:.4g}"), self.low), self.high)

    def check(self, value: Any) -> None:
        _check_number(value, self.legal, self.integer)

    def __contains__(self, value: Any) -> bool:
        return self.low <= value <= self.high


@dataclass(frozen=True)
class Choice:
    """One of `options`. A user may give other numbers within `legal`, but no other words."""

    default: Any
    options: tuple[Any, ...]
    integer: bool = False
    legal: tuple[float, float] = ABOVE_ZERO

    def at(self, level: float) -> Any:
        return self.options[int(level * len(self.options))]

    def check(self, value: Any) -> None:
        if not isinstance(self.default, str | bool):
            _check_number(value, self.legal, self.integer)
        elif value not in self.options:
            raise InputError(f"must be one of {', '.join(map(str, self.options))}; got {value!r}")

    def __contains__(self, value: Any) -> bool:
        return value in self.options


class Argument(Choice):
    """An argument of someone else's class, which alone can tell a good value."""

    def check(self, value: Any) -> None:
        return None


Space = Mapping[str, Range | Choice]


def defaults(space: Space) -> Settings:
    return {name: parameter.default for name, parameter in space.items()}


def draw(space: Space, *key: int) -> Settings:
    """Random settings. Each is seeded by its own name, so adding one leaves the others as they were."""

    def level(name: str) -> float:
        return int.from_bytes(hashlib.sha256(f"{key}{name}".encode()).digest()[:6], "big") / 2**48

    return {name: parameter.at(level(name)) for name, parameter in space.items()}


def _check_number(value: Any, legal: tuple[float, float], integer: bool) -> None:
    kinds: Any = int | np.integer if integer else int | float | np.integer | np.floating
    if isinstance(value, bool) or not isinstance(value, kinds) or not math.isfinite(value):
        raise InputError(f"must be {'a whole' if integer else 'a finite'} number, got {value!r}")
    if not legal[0] <= value <= legal[1]:
        floor = "above 0" if legal[0] == ABOVE_ZERO[0] else f"at least {legal[0]:g}"
        ceiling = f" and at most {legal[1]:g}" if math.isfinite(legal[1]) else ""
        raise InputError(f"must be {floor}{ceiling}, got {value!r}")
