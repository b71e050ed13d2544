"""The winner against what the user has today: the model in use, and scores that may have seen the labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.champion import stored_champion
from ..decisions.calibration import Calibration
from ..decisions.pricing import PricedRows
from ..decisions.rule import DecisionRule
from .bootstrap import Bootstrap
from .comparison import Comparison
from .criterion import log_losses
from .intervals import Interval, interval, share_saved
from .label_gaps import estimated_losses
from .resampler import resampled_groups
from .result import Result

# A baseline is suspect if its log-loss is below the winner's by this many standard errors,
_SUSPECT_ERRORS = 3.0
# and by this share.
_SUSPECT_SHARE = 0.03


class Switch(NamedTuple):
    """What switching from the champion to the winner saves."""

    # How many test rows the two were compared on.
    rows: int
    per_row: Interval
    # As a share of the champion's loss.
    share: Interval


def against_champion(comparison: Comparison, winner: Result) -> Switch | None:
    """What the winner saves over the champion, on the test rows that neither has learnt from. None with no champion."""
    champion = stored_champion(comparison.data)
    if champion is None:
        return None
    unseen = np.flatnonzero(champion.is_new)
    rows = comparison.test.among(unseen)
    champion_chances = champion.chances[unseen]
    champion_decisions = _champion_rule(rows, champion_chances).decide(rows, champion_chances)
    winner_scores = winner.scores["test"][unseen]
    winner_decisions = winner.rule.decide(rows, winner_scores)

    stands_for = np.ones(len(unseen))
    if rows.sizes is not None and rows.weights is not None:
        # Decisions hid some labels. Each weight is then a row's size, times the rows that its label stands for.
        stands_for = np.divide(rows.weights, rows.sizes, out=np.zeros(len(unseen)), where=rows.sizes > 0)
        rows = replace(rows, weights=rows.sizes, sizes=None)
    in_draw = ~np.isclose(stands_for, 1)

    bootstrap = Bootstrap(len(unseen), resampled_groups(comparison.data, "test", unseen), weights=rows.weights)
    chances = winner.rule.chances(winner_scores)
    champion_losses = estimated_losses(bootstrap, rows, champion_decisions, chances, stands_for, in_draw)
    winner_losses = estimated_losses(bootstrap, rows, winner_decisions, chances, stands_for, in_draw)
    return Switch(len(unseen), interval(champion_losses, winner_losses), share_saved(winner_losses, champion_losses))


def _champion_rule(rows: PricedRows, chances: np.ndarray) -> DecisionRule:
    """The rule that decides by the champion's chances as they are, under the study's costs and capacity."""
    costs = rows.costs
    rule = DecisionRule("fixed", Calibration())
    if costs.known_by_row or rows.row_costs is None:
        rule = rule.under(None if costs.per_row else costs)
    else:
        # Amounts that are known only afterwards count as their mean.
        rule = replace(rule, costs=np.average(rows.row_costs, axis=0, weights=rows.weights).tolist())
    return rule.priced(rows, chances)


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
    winner = comparison.winner
    if winner is None or baseline.thresholds == "given":
        return False
    rows = comparison.validation
    shares = rows.shares()
    winner_losses = _calibrated_log_losses(rows, winner.scores["val"])
    leads = winner_losses - _calibrated_log_losses(rows, baseline.scores["val"])
    mean_lead = shares @ leads
    standard_error = np.linalg.norm(shares * (leads - mean_lead))
    return bool(mean_lead > max(_SUSPECT_ERRORS * standard_error, _SUSPECT_SHARE * shares @ winner_losses))


def _calibrated_log_losses(rows: PricedRows, scores: np.ndarray) -> np.ndarray:
    return log_losses(rows.labels, rows.calibration(scores).chances(scores))
