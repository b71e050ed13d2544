"""The policies that decide which settings are tried, and the one place where a study's is chosen."""

from ...comparison.store import TrialStore
from ...settings.schema import Params, SweepSection
from ..selection import Selection
from .base import Policy
from .budget import TimeBudget
from .equal import EqualTrials
from .race import Race
from .searcher import SearcherFactory, SearcherTrials


def policy_class(sweep: SweepSection) -> type[Policy]:
    """The policy that these settings ask for. A time budget, searcher, grid or scheduler turns the race off."""
    if sweep.time_budget:
        return TimeBudget
    if sweep.has_searcher:
        return SearcherTrials
    if sweep.race and sweep.search != "grid" and not sweep.scheduler_name:
        return Race
    return EqualTrials


def make_policy(
    params: Params,
    selections: list[Selection],
    store: TrialStore,
    started: float,
    make_searcher: SearcherFactory | None,
) -> Policy:
    """A study's policy. A time budget counts from `started`, and takes its settings from a searcher if there is one."""
    sweep = params.sweep
    chosen = policy_class(sweep)
    if chosen is Race:
        return Race(selections, sweep.trials)
    searches = [search for selection in selections for search in selection.searches]
    if sweep.has_searcher and make_searcher:
        source: EqualTrials = SearcherTrials(searches, sweep.trials, make_searcher)
    else:
        source = EqualTrials(searches, sweep.trials)
    if chosen is TimeBudget:
        return TimeBudget(params, selections, source, store, started)
    return source
