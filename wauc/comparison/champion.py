"""The winner against the model in use, on the test rows that neither has learnt from."""

from dataclasses import replace

import numpy as np

from ..data.champion import stored_champion
from ..decisions.calibration import Calibration
from ..decisions.rule import DecisionRule
from .comparison import Comparison
from .criterion import log_losses
from .intervals import Bootstrap, Interval, interval, resampled_groups, share_saved
from .label_gaps import estimated_losses
from .result import Result

# A baseline is suspect if its log-loss is below the winner's by this many standard errors, and by this share.
_SUSPECT_ERRORS, _SUSPECT_SHARE = 3.0, 0.03


def against_champion(comparison: Comparison, winner: Result) -> tuple[int, Interval, Interval] | None:
    """How many rows they were compared on, and what switching saves: per row, and as a share. None with no champion.

    The champion decides by its own chances, under the study's costs and capacity.
    """
    if (champion := stored_champion(comparison.data)) is None:
        return None
    new, costs, data = np.flatnonzero(champion.is_new), comparison.costs, comparison.data
    rows, chances = comparison.test.among(new), champion.chances[new]
    rule = DecisionRule("fixed", Calibration())
    if costs.known_by_row or rows.row_costs is None:
        rule = rule.under(None if costs.per_row else costs)
    else:
        # Amounts that are known only afterwards count as their mean.
        rule = DecisionRule("fixed", Calibration(), costs=np.average(rows.row_costs, 0, rows.weights).tolist())
    groups = resampled_groups(data, "test", new)
    scores = winner.scores["test"][new]
    decisions = rule.priced(rows, chances).decide(rows, chances), winner.rule.decide(rows, scores)
    stands_for = np.ones(len(new))
    if rows.sizes is not None and rows.weights is not None:
        stands_for = np.divide(rows.weights, rows.sizes, out=np.zeros(len(new)), where=rows.sizes > 0)
        rows = replace(rows, weights=rows.sizes, sizes=None)
    bootstrap, in_draw = Bootstrap(len(new), groups, weights=rows.weights), ~np.isclose(stands_for, 1)
    old, challenger = (
        estimated_losses(bootstrap, rows, taken, winner.rule.chances(scores), stands_for, in_draw)
        for taken in decisions
    )
    return len(new), interval(old, challenger), share_saved(challenger, old)


def too_good_baselines(comparison: Comparison) -> list[str]:
    """A warning for each baseline that seems to have seen the labels."""
    return [
        f"{comparison.dataset}: the baseline {baseline.name} looks too good for unseen rows. If it is the score of a "
        "model that learnt from some of these, the comparison is unfair: give that model as --champion"
        for baseline in comparison.baselines
        if _looks_too_good(comparison, baseline)
    ]


def _looks_too_good(comparison: Comparison, baseline: Result) -> bool:
    """Whether a score foresees the validation labels far better than a model that learnt from the same columns."""
    winner, rows = comparison.winner, comparison.validation
    if winner is None or baseline.thresholds == "given":
        return False
    by_row = [
        log_losses(rows.labels, rows.calibration(own).chances(own))
        for own in (winner.scores["val"], baseline.scores["val"])
    ]
    lead, shares = by_row[0] - by_row[1], rows.shares()
    error = np.linalg.norm(shares * (lead - shares @ lead))
    return bool(shares @ lead > max(_SUSPECT_ERRORS * error, _SUSPECT_SHARE * shares @ by_row[0]))
