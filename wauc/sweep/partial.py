"""The comparisons of a sweep that has not ended, from the trials that have."""

from dataclasses import replace

from ..common.messages import counted
from ..comparison.comparison import Comparison
from ..comparison.store import WEIGHTS
from ..errors import InputError
from .plan import Plan
from .search import Done
from .selection import Selection


def partial_comparisons(plan: Plan) -> list[Comparison]:
    """Makes the choices that the sweep would if it ended now. The plan is of no use afterwards."""
    plan.advance()
    total = len(plan.known) + sum(map(plan.yet_unknown, plan.searches))
    for selection in plan.selections:
        _conclude_early(selection, plan.done)
    comparisons = [comparison for comparison in plan.comparisons() if comparison.winner]
    if not comparisons:
        raise InputError("no trial has finished on all its folds yet, so there is nothing to report. See `wauc status`")
    # A race and a time budget decide as they go how many trials there will be.
    trials = (
        counted(len(plan.done), "trial") if plan.races or plan.budget else f"{len(plan.done):,} of {total:,} trials"
    )
    return [_marked(comparison, trials) for comparison in comparisons]


def _conclude_early(selection: Selection, done: Done) -> None:
    def keep(trials: list[str]) -> list[str]:
        return [trial for trial in trials if trial in done]

    # Their weights are read first, as the sweep deletes those of a trial that is overtaken.
    selection.chosen, selection.refits = {}, []
    for trial in selection.contending(done):
        selection.store.read(WEIGHTS, trial.id)
    for search in selection.searches:
        selection.choose(search, done)
    for result in selection.results:
        result.heats, result.searched = keep(result.heats), keep(result.searched)
        result.finals = [members for members in result.finals if members == keep(members)]
    selection.conclude(done)
    for result in selection.results:
        result.refits = result.refits if result.refits == keep(result.refits) else []


def _marked(comparison: Comparison, trials: str) -> Comparison:
    waiting = [result.name for result in comparison.results if not result.finals]
    without = f", with none yet of {', '.join(waiting)}" if waiting else ""
    results = [result for result in comparison.results if result.finals]
    return replace(comparison, results=results, partial=f"from {trials}{without}")
