"""Which further tables a comparison's winner gets: by capacity, segment, period and column, and with fewer members."""

from ..comparison.comparison import Comparison
from ..comparison.result import ENSEMBLE, SCORECARD
from .purpose import Purpose
from .tables.actions import decision_details
from .tables.column_worth import worth_of_columns
from .tables.ensemble_size import saving_by_ensemble_size
from .tables.frames import Details
from .tables.live import live_decisions
from .tables.periods import saving_by_period
from .tables.scorecard import scorecard_points
from .tables.segments import segment_figures, segments_table


def details(comparison: Comparison, purpose: Purpose = Purpose.DECISION) -> Details:
    """The further tables that apply to a measured comparison, by name. None do if no model is needed, or was found.

    A study of methods does without the tables that restate the saving as `predict` would make it.
    """
    winner = comparison.winner
    if not winner or comparison.constant_loss <= 0:
        return {}
    costs = comparison.costs
    is_decision = purpose is Purpose.DECISION
    tables: Details = {}

    if is_decision or costs.limits or not costs.is_binary:
        tables |= decision_details(comparison, winner)
    live = live_decisions(comparison, winner)
    if live is not None:
        tables["live"] = live
    if segments := segment_figures(comparison):
        tables["segments"] = segments_table("The test rows by segment", segments, costs.in_money)
    for result in comparison.measured:
        points = scorecard_points(comparison, result) if result.method == SCORECARD else None
        if points is not None:
            tables[result.name] = points
    if comparison.data.roles.time:
        tables["periods"] = saving_by_period(comparison, winner)
    if comparison.data.is_typed:
        tables["columns"] = worth_of_columns(comparison, winner)
        ensemble = next((result for result in comparison.measured if result.method == ENSEMBLE), None)
        if ensemble and is_decision:
            tables["ensemble_size"] = saving_by_ensemble_size(comparison, ensemble)
    return tables
