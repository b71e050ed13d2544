"""Applies the overrides in params.yaml to a method's search space."""

import math
from dataclasses import replace
from typing import Any

from ..errors import InputError, suggest
from ..space import Argument, Choice, Range, Space
from .section import Section, bad_setting


class _Bounds(Section):
    """An override that is a mapping. What it leaves out stays as it was."""

    low: int | float | None = None
    high: int | float | None = None
    log: bool | None = None
    default: int | float | None = None


def overridden(space: Space, overrides: object, key: str) -> Space:
    """The space with the overrides that params.yaml has under `key`.

    An override is one value, a list of choices, or a mapping with any of low, high, log and default.
    """
    if not isinstance(overrides, dict):
        example = "{lr: {low: 0.001, high: 0.1}}"
        raise bad_setting(key, f"must map settings to ranges, such as {example}; got {overrides!r}")
    changed = dict(space)
    for name, given in overrides.items():
        setting_key = f"{key}.{name}"
        if name not in space:
            raise bad_setting(setting_key, f"no such setting. {suggest(str(name), space)}")
        # Outside the `try`, as this error names its key already.
        bounds = _Bounds.parse(given, setting_key) if isinstance(given, dict) else None
        try:
            changed[name] = _with_choices(space[name], given) if bounds is None else _with_bounds(space[name], bounds)
        except InputError as error:
            raise bad_setting(setting_key, error) from None
    return changed


def _with_choices(original: Range | Choice, given: Any) -> Choice:
    options = given if isinstance(given, list) else [given]
    if not options:
        raise InputError("the list of choices is empty; give at least one")
    # A list, as the argument of a user's estimator may not be hashable.
    distinct = []
    for option in options:
        original.check(option)
        typed = _typed_like(original, option)
        if typed not in distinct:
            distinct.append(typed)
    default = original.default if original.default in distinct else distinct[0]
    if isinstance(original, Argument):
        return Argument(default, tuple(distinct))
    return Choice(default, tuple(distinct), original.integer, original.legal)


def _with_bounds(original: Range | Choice, bounds: _Bounds) -> Range:
    start = _as_range(original, bounds)
    given = bounds.model_dump(exclude_none=True)
    for name, value in given.items():
        if name != "log":
            start.check(value)
    changed = replace(start, **given)
    if bounds.default is not None and not changed.low <= changed.default <= changed.high:
        raise InputError(f"the default ({changed.default:g}) lies outside {changed.low:g} to {changed.high:g}")
    # The method's default moves to the nearer end of a range that leaves it out.
    default = min(max(changed.default, changed.low), changed.high)
    return replace(changed, default=_typed_like(start, default))


def _as_range(original: Range | Choice, bounds: _Bounds) -> Range:
    """The range to which the bounds are applied."""
    if isinstance(original, Argument):
        if bounds.low is None or bounds.high is None:
            raise InputError("a range for this argument needs both low and high")
        is_whole = isinstance(bounds.low, int) and isinstance(bounds.high, int)
        return Range(bounds.low, bounds.low, bounds.high, integer=is_whole, legal=(-math.inf, math.inf))
    if isinstance(original.default, str | bool):
        raise InputError("takes a list of choices, not a range")
    if isinstance(original, Choice):
        low = min(original.options)
        high = max(original.options)
        return Range(original.default, low, high, integer=original.integer, legal=original.legal)
    return original


def _typed_like(original: Range | Choice, value: Any) -> Any:
    """The value as a float if the default is one, as 7 and 7.0 must name the same trial."""
    return float(value) if isinstance(original.default, float) else value
