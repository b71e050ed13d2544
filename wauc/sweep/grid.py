"""A grid search: every combination of the lists under `space`, with the other settings at their defaults."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from ..common.messages import counted
from ..methods.base import Method
from ..settings.section import bad_setting
from ..space import Argument, Choice, Range, Settings, Space, defaults
from .spaces import Override

# The most combinations that one candidate's lists may make.
_MOST_COMBINATIONS = 10_000


class Grid(NamedTuple):
    """One candidate's combinations."""

    # The settings of each trial. Combinations that differ only in settings without an effect come once.
    points: list[Settings]
    # For each combination that the method objects to, why it does.
    conflicts: list[str]


def narrowed(space: Space, overrides: Sequence[Override]) -> Space:
    """The space of a grid, in which every setting that the user gave no list is fixed at its default."""
    given = _last_given(overrides)
    fixed = {}
    for name, setting in space.items():
        key, value = given.get(name, ("", {}))
        if isinstance(setting, Argument) or not isinstance(value, dict):
            continue
        if isinstance(setting, Range) and value.keys() - {"default"}:
            problem = f"a grid needs a list of values, such as [{setting.low:g}, {setting.high:g}], and this is a range"
            raise bad_setting(f"{key}.{name}", f"{problem}. Give a list, or set sweep.search to random")
        fixed[name] = Choice(setting.default, (setting.default,), setting.integer, setting.legal)
    return {**space, **fixed}


def make_grid(name: str, method: type[Method], space: Space, space_at: Callable[[Settings], Space]) -> Grid:
    """The grid of a `narrowed` space. `space_at` gives the space whose defaults suit a combination's optimiser."""
    lists = {key: setting.options for key, setting in space.items() if isinstance(setting, Choice)}
    lists = {key: options for key, options in lists.items() if len(options) > 1}
    size = math.prod(len(options) for options in lists.values())
    if size > _MOST_COMBINATIONS:
        problem = f"the lists of {name} make {size:,} combinations, and a grid may have {_MOST_COMBINATIONS:,}"
        raise bad_setting("sweep.search", f"{problem}. Shorten them, or search at random")

    points: dict[str, Settings] = {}
    conflicts = []
    for values in product(*lists.values()):
        combination = dict(zip(lists, values, strict=True))
        settings = defaults(space_at(defaults(space) | combination)) | combination
        conflict = method.conflict_in(settings)
        if conflict:
            conflicts.append(conflict)
        else:
            points.setdefault(settings_text(method.active_settings(settings)), settings)
    if not points:
        raise bad_setting(f"sweep.space.{name}", f"no usable settings in this grid: {conflicts[0]}")
    return Grid(list(points.values()), conflicts)


def most_combinations(overrides: Sequence[Override]) -> int:
    """The most trials that a grid can have, going by the user's lists alone."""
    return math.prod(len(value) for _, value in _last_given(overrides).values() if isinstance(value, list))


def grid_note(grids: Mapping[str, Grid]) -> str:
    """Says how large the grid of each of these candidates is, and what is left out of it."""
    sizes = ", ".join(f"{name} {len(grid.points):,}" for name, grid in grids.items())
    lines = [f"Trials in each grid, to which sweep.trials and sweep.race do not apply: {sizes}."]
    for name, grid in grids.items():
        if grid.conflicts:
            left_out = counted(len(grid.conflicts), "combination")
            lines.append(f"The grid of {name} leaves out {left_out} that it cannot use: {grid.conflicts[0]}")
    return "\n".join(lines)


def settings_text(settings: Settings) -> str:
    """A text that is the same for equal settings. A classifier's arguments may not be hashable."""
    return json.dumps(settings, sort_keys=True, default=repr)


def _last_given(overrides: Sequence[Override]) -> dict[str, tuple[str, Any]]:
    """For each setting that the user names: the key of the override that wins, and what that gives."""
    given: dict[str, tuple[str, Any]] = {}
    for override in overrides:
        if not override.is_built_in:
            given |= {name: (override.key, override.given[name]) for name in override.names}
    return given
