"""Hyperparameters: each one's default, the range searched, and the values that make sense at all."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import InputError

__all__ = ["Choice", "Range"]

# A value for each of a method's hyperparameters, by name.
Settings = dict[str, Any]

# The usual values of `legal`: the least and the greatest number that a user may give.
ABOVE_ZERO = (math.ulp(0), math.inf)
FROM_ZERO = (0.0, math.inf)
FROM_ONE = (1.0, math.inf)


@dataclass(frozen=True)
class Range:
    """A numeric hyperparameter that is searched between two bounds.

    Args:
        default: The value of a method's first trial.
        low: The least value that is drawn.
        high: The greatest value that is drawn.
        log: Whether to draw evenly on a log scale. `low` must then be above 0.
        integer: Whether the values are whole numbers.
        legal: The least and the greatest value that a user may set in place of the search. By default, any
            number above 0.

    Example:
        >>> rate = Range(default=1e-3, low=1e-5, high=1e-1, log=True)
        >>> rate.at(0.25)
        0.0001
    """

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
        """The value at a quantile of the range.

        Args:
            level: The quantile, in [0, 1).

        Returns:
            A whole number if `integer` is set, and otherwise a number with four significant digits.
        """
        # Whole numbers are rounded down, so this gives `high` its share of the draws.
        end = self.high + 1 if self.integer else self.high
        value = self.low * (end / self.low) ** level if self.log else self.low + (end - self.low) * level
        if self.integer:
            return int(value)
        # Four digits keep settings readable, and trial ids equal across maths libraries.
        rounded = float(f"{value:.4g}")
        return min(max(rounded, self.low), self.high)

    def level_of(self, value: float) -> float:
        """The quantile of the range at which a value lies.

        Args:
            value: One within the range, which must not be a single point.

        Returns:
            A number in [0, 1].
        """
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def check(self, value: object) -> None:
        """Raises `InputError` unless a user may set this value.

        Args:
            value: What the user gave. It must be a number within `legal`, and may lie outside the searched range.
        """
        _check_number(value, self.legal, self.integer)

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high


@dataclass(frozen=True)
class Choice:
    """A hyperparameter that is searched over a list of numbers, words or booleans.

    Args:
        default: The value of a method's first trial.
        options: The values that are drawn, each as often. With a single option, the setting is fixed unless a user
            overrides it.
        integer: For numbers, whether a user's value must be whole.
        legal: For numbers, the least and the greatest value that a user may set, among the options or not. By
            default, any number above 0. A word or a boolean must be one of the options.

    Example:
        >>> kernel = Choice(default="gaussian", options=("gaussian", "logistic"))
        >>> kernel.at(0.75)
        'logistic'
    """

    default: Any
    options: tuple[Any, ...]
    integer: bool = False
    legal: tuple[float, float] = ABOVE_ZERO

    def at(self, level: float) -> Any:
        """The option at a quantile of the list.

        Args:
            level: The quantile, in [0, 1).

        Returns:
            One of `options`.
        """
        return self.options[int(level * len(self.options))]

    def check(self, value: object) -> None:
        """Raises `InputError` unless a user may set this value.

        Args:
            value: What the user gave.
        """
        is_numeric = not isinstance(self.default, str | bool)
        if is_numeric:
            _check_number(value, self.legal, self.integer)
        elif value not in self.options:
            raise InputError(f"must be one of {', '.join(map(str, self.options))}; got {value!r}")

    def __contains__(self, value: object) -> bool:
        return value in self.options


class Argument(Choice):
    """An argument of someone else's class. Any value passes, as only that class can tell a good one."""

    def check(self, value: object) -> None:
        return None


# A method's hyperparameters, by name.
Space = Mapping[str, Range | Choice]


def defaults(space: Space) -> Settings:
    """The settings in which every hyperparameter has its default."""
    return {name: parameter.default for name, parameter in space.items()}


def draw(space: Space, *key: int) -> Settings:
    """Random settings, which `key` decides.

    Each hyperparameter is seeded by its own name, so adding one leaves the others as they were.
    """
    return {name: parameter.at(_hashed_level(f"{key}{name}")) for name, parameter in space.items()}


def rescaled(settings: Settings, source: Space, target: Space) -> Settings:
    """The settings with each value moved from its range in one space to the same quantile of that in another."""
    moved = dict(settings)
    for name, value in settings.items():
        old = source.get(name)
        new = target.get(name)
        if not (isinstance(old, Range) and isinstance(new, Range)):
            continue
        if (old.low, old.high) != (new.low, new.high) and old.low < old.high and value in old:
            moved[name] = min(new.at(old.level_of(value)), new.high)
    return moved


def _hashed_level(seed: str) -> float:
    """A uniform number in [0, 1), from the first 48 bits of the text's hash."""
    first_bytes = hashlib.sha256(seed.encode()).digest()[:6]
    return int.from_bytes(first_bytes, "big") / 2**48


def _check_number(value: Any, legal: tuple[float, float], integer: bool) -> None:
    if integer and not _is_finite(value, (int, np.integer)):
        raise InputError(f"must be a whole number, got {value!r}")
    if not _is_finite(value, (int, float, np.integer, np.floating)):
        raise InputError(f"must be a finite number, got {value!r}")
    least, greatest = legal
    if not least <= value <= greatest:
        rule = "above 0" if least == math.ulp(0) else f"at least {least:g}"
        if math.isfinite(greatest):
            rule += f" and at most {greatest:g}"
        raise InputError(f"must be {rule}, got {value!r}")


def _is_finite(value: Any, types: tuple[type[Any], ...]) -> bool:
    """Whether the value is a finite number of one of these types. A boolean does not count as a number."""
    return isinstance(value, types) and not isinstance(value, bool) and math.isfinite(value)
