"""The comparisons of a sweep that has not ended, from the trials that have."""

from dataclasses import replace

from ..common.messages import counted
from ..comparison.comparison import Comparison
from ..comparison.store import WEIGHTS
from ..errors import InputError
from .plan import Plan
from .selection import Selection


def partial_comparisons(plan: Plan) -> list[Comparison]:
    """The comparisons that the sweep would give if it ended now. The plan is of no use afterwards."""
    plan.advance()
    if plan.policy.counts_ahead:
        trials = f"{len(plan.done):,} of {plan.total_trials():,} trials"
    else:
        trials = counted(len(plan.done), "trial")
    for selection in plan.selections:
        _conclude_early(plan, selection)
    comparisons = [comparison for comparison in plan.comparisons() if comparison.winner]
    if not comparisons:
        raise InputError("no trial has finished on all its folds yet, so there is nothing to report. See `wauc status`")
    return [_marked_as_partial(comparison, trials) for comparison in comparisons]


def _conclude_early(plan: Plan, selection: Selection) -> None:
    """Makes a comparison's choices, and leaves out the trials that have not ended."""
    done = plan.done
    selection.reopen()
    # The store keeps what it has read. A running sweep deletes the weights of a trial that is overtaken.
    for trial in selection.contenders(done):
        selection.store.read(WEIGHTS, trial.id)
    for search in selection.searches:
        selection.choose(search, done, plan.policy.is_over(search))
    for result in selection.results:
        result.heats = [trial_id for trial_id in result.heats if trial_id in done]
        result.searched = [trial_id for trial_id in result.searched if trial_id in done]
        result.finals = [members for members in result.finals if all(member in done for member in members)]
    selection.conclude(done)
    for result in selection.results:
        if not all(refit in done for refit in result.refits):
            result.refits = []


def _marked_as_partial(comparison: Comparison, trials: str) -> Comparison:
    """The comparison without the candidates that have no result yet, and with a note of what it rests on."""
    note = f"from {trials}"
    waiting = [result.name for result in comparison.results if not result.finals]
    if waiting:
        note += f", with none yet of {', '.join(waiting)}"
    results = [result for result in comparison.results if result.finals]
    return replace(comparison, results=results, partial=note)
