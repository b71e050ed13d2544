"""Search ranges as params.yaml overrides them."""

import math
from dataclasses import replace
from typing import Any

from ..errors import InputError, suggest
from ..space import Argument, Choice, Range, Space
from .section import Section, bad_setting


class _Bounds(Section):
    low: int | float | None = None
    high: int | float | None = None
    log: bool | None = None
    default: int | float | None = None


def overridden(space: Space, overrides: Any, key: str) -> Space:
    """An override is one value, a list of choices, or any of low, high, log and default."""
    if not isinstance(overrides, dict):
        raise bad_setting(
            key, f"must map settings to ranges, such as {{lr: {{low: 0.001, high: 0.1}}}}; got {overrides!r}"
        )
    changed = dict(space)
    for name, given in overrides.items():
        if name not in space:
            raise bad_setting(f"{key}.{name}", f"no such setting. {suggest(str(name), space)}")
        bounds = _Bounds.parse(given, f"{key}.{name}") if isinstance(given, dict) else None
        try:
            changed[name] = _choice(space[name], given) if bounds is None else _range(space[name], bounds)
        except InputError as error:
            raise bad_setting(f"{key}.{name}", error) from None
    return changed


def _choice(original: Range | Choice, given: Any) -> Choice:
    options = given if isinstance(given, list) else [given]
    if not options:
        raise InputError("the list of choices is empty; give at least one")
    for option in options:
        original.check(option)
    options = [_like(original, option) for option in options]
    default = original.default if original.default in options else options[0]
    distinct = tuple(it for at, it in enumerate(options) if it not in options[:at])
    if isinstance(original, Argument):
        return Argument(default, distinct)
    return Choice(default, distinct, original.integer, original.legal)


def _range(original: Range | Choice, bounds: _Bounds) -> Range:
    if isinstance(original, Argument):
        if bounds.low is None or bounds.high is None:
            raise InputError("a range for this argument needs both low and high")
        whole = isinstance(bounds.low, int) and isinstance(bounds.high, int)
        original = Range(bounds.low, bounds.low, bounds.high, integer=whole, legal=(-math.inf, math.inf))
    if isinstance(original.default, str | bool):
        raise InputError("takes a list of choices, not a range")
    if isinstance(original, Choice):
        ends = min(original.options), max(original.options)
        original = Range(original.default, *ends, integer=original.integer, legal=original.legal)
    given = bounds.model_dump(exclude_none=True)
    for name in given.keys() - {"log"}:
        original.check(given[name])
    changed = replace(original, **given)
    if not changed.low <= changed.default <= changed.high and bounds.default is not None:
        raise InputError(f"the default ({changed.default:g}) lies outside {changed.low:g} to {changed.high:g}")
    return replace(changed, default=_like(original, min(max(changed.default, changed.low), changed.high)))


def _like(original: Range | Choice, value: Any) -> Any:
    """7 and 7.0 must name the same trial."""
    return float(value) if isinstance(original.default, float) else value
