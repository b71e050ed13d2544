"""A candidate's search space: its method's, with the overrides of params.yaml and any searched training options."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from ..methods.base import Method
from ..methods.loss import LossMethod
from ..methods.searchable_options import SEARCHABLE, not_a_loss_text, option_space, switched_off
from ..options import TrainOptions
from ..settings.section import bad_setting
from ..settings.spaces import overridden
from ..space import Argument, Choice, Range, Space

# An optimiser and a schedule. The default and the range of a rate depend on these.
Variant = tuple[str, str]


class Override(NamedTuple):
    """One mapping from settings to their values or ranges."""

    # Where params.yaml has it.
    key: str
    # As YAML gave it. It is checked when it is applied.
    given: Any
    # Whether it is for every method, and so may name settings that this one lacks.
    is_shared: bool = False
    # Whether it is a built-in recipe's, and not the user's.
    is_built_in: bool = False

    @property
    def names(self) -> list[str]:
        """The settings that it names."""
        return list(self.given) if isinstance(self.given, dict) else []


def searchable_options(method: type[Method]) -> list[str]:
    """The training options that this method can search."""
    return method.searchable_options() if issubclass(method, LossMethod) else []


def variant_spaces(
    method: type[Method], method_name: str, options: TrainOptions, overrides: Sequence[Override]
) -> dict[Variant, Space]:
    """The space under each optimiser and schedule that is searched. Those of the default settings come first."""
    if not issubclass(method, LossMethod):
        space = method.search_space(options)
        _refuse_options(method_name, space, overrides)
        return {(options.optimizer, options.schedule): _applied(space, overrides)}

    all_options = option_space(options)
    unnamed = {name: all_options[name] for name in method.searchable_options()}
    searched = _searched_options(unnamed, overrides)
    variants = list(product(_choices(searched, options, "optimizer"), _choices(searched, options, "schedule")))
    left_out = (unnamed.keys() - searched.keys()) | (unnamed.keys() & unused_options(variants))
    if "momentum" not in searched and options.momentum == 0:
        left_out |= unnamed.keys() & {"nesterov"}

    spaces: dict[Variant, Space] = {}
    for optimizer, schedule in variants:
        space = method.search_space(replace(options, optimizer=optimizer, schedule=schedule))
        space = _applied({**space, **unnamed}, overrides)
        spaces[optimizer, schedule] = {name: setting for name, setting in space.items() if name not in left_out}
    return spaces


def unused_options(variants: Sequence[Variant]) -> set[str]:
    """The options that none of these optimisers and schedules reads."""
    by_variant = [switched_off({"optimizer": optimizer, "schedule": schedule}) for optimizer, schedule in variants]
    return set.intersection(*by_variant)


def widest(spaces: Sequence[Space]) -> Space:
    """The first space, with each range widened to hold that of every other space."""
    widened = dict(spaces[0])
    for name, setting in widened.items():
        if isinstance(setting, Range):
            ranges = [other for space in spaces if isinstance(other := space.get(name), Range)]
            low = min(other.low for other in ranges)
            high = max(other.high for other in ranges)
            widened[name] = replace(setting, low=low, high=high)
    return widened


def _applied(original: Space, overrides: Sequence[Override]) -> Space:
    space = dict(original)
    for override in overrides:
        given = override.given
        if override.is_shared and isinstance(given, dict):
            # A classifier's argument of the same name may mean something else.
            declared = {name for name in space if not isinstance(space[name], Argument)}
            given = {name: value for name, value in given.items() if name in declared}
        for name in override.names:
            setting = original.get(name)
            # An earlier list of words must not limit what a later override may choose.
            if type(setting) is Choice and isinstance(setting.default, str | bool):
                space[name] = replace(setting, default=space[name].default)
        space = dict(overridden(space, given, override.key))
    return space


def _searched_options(unnamed: Space, overrides: Sequence[Override]) -> Space:
    """Those of the options that the overrides name, with the values that they give."""
    space = _applied(unnamed, [override._replace(is_shared=True) for override in overrides])
    named = {name for override in overrides for name in override.names}
    return {name: setting for name, setting in space.items() if name in named}


def _choices(searched: Space, options: TrainOptions, name: str) -> list[Any]:
    """The values that the optimiser or the schedule takes, with the default first."""
    setting = searched.get(name)
    if not isinstance(setting, Choice):
        return [getattr(options, name)]
    return list(dict.fromkeys([setting.default, *setting.options]))


def _refuse_options(method_name: str, space: Space, overrides: Sequence[Override]) -> None:
    """Refuses an optimiser or a schedule that is named for just this method, which is no loss."""
    for override in overrides:
        for name in override.names:
            if name in SEARCHABLE and name not in space and not override.is_shared:
                raise bad_setting(f"{override.key}.{name}", not_a_loss_text(method_name, name))
