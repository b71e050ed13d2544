"""How a race spends its time on a large table: with quicker recipes, and only on members that are worth their work.

Work is reckoned from the kind of model and the size of its sample, and never measured, so it is the same everywhere.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...methods import get_method
from ...methods.gradient import GradientMethod
from ...options import TrainOptions
from ...space import Choice
from ..candidates import Candidate
from ..search import Search, Trial

# An epoch of a large sample has many steps, so a network takes this many in place of the usual number.
_EPOCHS = 4
# About how many times as long as LightGBM these kinds of model take. Any other counts as 1.
_SLOWNESS = {"tabm": 4.0, "catboost": 2.5}
# To be worth its work, a member must lower the blend's log-loss by this share for each million cells that it learns
# from, times its slowness.
_GAIN_PER_MILLION_CELLS = 0.0004


def quicker(candidate: Candidate) -> Candidate:
    """The candidate with its method's `large_table_defaults` and, for a network, fewer epochs.

    A setting whose range the user has changed keeps that range and its default, and so do the epochs.
    """
    method = get_method(candidate.method)
    unchanged = method.search_space(candidate.options)
    space = dict(candidate.space)
    for name, default in method.large_table_defaults.items():
        if name not in space:
            space[name] = Choice(default, (default,))
        elif space[name] == unchanged[name]:
            setting = space[name]
            is_fixed = isinstance(setting, Choice) and len(setting.options) == 1
            space[name] = Choice(default, (default,)) if is_fixed else replace(setting, default=default)
    options = candidate.options
    if issubclass(method, GradientMethod) and options.epochs == TrainOptions.epochs:
        options = replace(options, epochs=_EPOCHS)
    return replace(candidate, space=space, options=options)


def slowness(search: Search) -> float:
    """About how many times as long as LightGBM a search's model takes to train on the same rows."""
    return _SLOWNESS.get(search.model.kind, 1.0)


def worth_their_work(
    offered: Sequence[Trial], cells: int, blend_loss: Callable[[list[Trial]], float], free: Sequence[Trial] = ()
) -> list[Trial]:
    """Those trials that a blend would miss by more than their work is worth. At least one is left.

    This is backward elimination from the slowest, so a quick trial gets the chance to stand in for a slow one.

    Args:
        offered: The trials. Of equally slow ones, the later are the first to go.
        cells: The size of the sample that they would go on to learn from.
        blend_loss: Gives the log-loss of the best blend of some trials.
        free: Those that will be trained anyway, and so stay.
    """
    kept = list(offered)
    loss = blend_loss(kept)
    quickest_first = sorted(offered, key=lambda trial: slowness(trial.search))
    for trial in reversed(quickest_first):
        others = [other for other in kept if other is not trial]
        if trial in free or not others:
            continue
        least_gain = _GAIN_PER_MILLION_CELLS * cells / 1e6 * slowness(trial.search)
        loss_without = blend_loss(others)
        if loss_without - loss < least_gain * loss:
            kept = others
            loss = loss_without
    return kept
