"""What each result saves: over a constant decision, over having no model, and against the other results.

These are the names in `Result.intervals`. Those marked * are no columns of results.csv, and serve the verdict.

    loss            the loss per row, when each cost is known
    share_saved     the share of the constant decision's loss that this saves
    vs_ce           the loss less the reference method's
    vs_winner       the loss less the winner's
    deployed_saved  the share that `predict` saves, over one constant decision
    deployed_gain   the same saving, per row
    vs_no_model     the loss of `predict`, less that of the best rule with no model
    switch_saves    of a baseline: what the winner saves over it, per row
    average_gain *  what `predict` saves over a constant decision in the long run; of a baseline, what the winner does
    winner_saves *  of a baseline or the reference: the share of its loss that the winner saves
"""

from dataclasses import dataclass

import numpy as np

from ..decisions.actions import FLAG
from ..decisions.rule import DecisionRule
from .bootstrap import Losses
from .comparison import Comparison
from .intervals import Interval, interval, share_saved
from .resampler import Resampler
from .result import BASELINE, Result


@dataclass(frozen=True)
class SeedLosses:
    """A result's resampled losses, under each of two ways to decide."""

    # When each cost is known, over all seeds.
    informed: Losses
    # As `predict` decides, with the first seed.
    deployed: Losses


@dataclass(frozen=True)
class ResultLosses:
    """A result's resampled losses, on each of two scales."""

    # Under the costs. Savings come from these.
    priced: SeedLosses
    # Ties, ranks and whether to use a model come from these: the same or, when selecting by profit, the profit forgone.
    compared: SeedLosses


@dataclass(frozen=True)
class _WithoutModel:
    """The resampled losses of deciding with no model."""

    # The best constant decision, under the costs.
    constant: SeedLosses
    # That decision as `predict`'s rival, on the scale that results are compared on.
    compared_constant: Losses
    # The best rule for one who knows only the validation rows' class shares and each row's amounts, on that scale too.
    best_rule: Losses


def interval_columns(intervals: dict[str, Interval]) -> dict[str, float]:
    """Three columns of results.csv for each interval: its name, and that with `_low` and with `_high`."""
    columns = {}
    for name, span in intervals.items():
        columns[name] = span.value
        columns[f"{name}_low"] = span.low
        columns[f"{name}_high"] = span.high
    return columns


def add_savings(comparison: Comparison, losses: dict[str, ResultLosses], resample: Resampler) -> None:
    """Fills in the intervals and columns of every measured result, from the results' losses by name."""
    without_model = _without_model(comparison, resample)
    test_size = comparison.test.total(np.ones(len(comparison.test)))
    for result in comparison.measured:
        tabled = _tabled_intervals(comparison, result, losses, without_model)
        result.row |= interval_columns(tabled)
        if comparison.winner:
            result.row["tied_with_winner"] = tabled["vs_winner"].low <= 0 <= tabled["vs_winner"].high
        if comparison.costs.in_money:
            saved_per_row = without_model.constant.informed.mean - losses[result.name].priced.informed.mean
            result.row["money_saved"] = saved_per_row * test_size
        result.intervals |= tabled
        result.intervals |= _verdict_intervals(comparison, result, losses, without_model)


def _without_model(comparison: Comparison, resample: Resampler) -> _WithoutModel:
    validation = comparison.validation
    splits = (validation, comparison.test)
    action = comparison.test.best_constant()
    # `predict` makes one decision whatever the cost turns out to be, so its rival is one constant decision.
    one_action = resample({0: [rows.losses_always(action) for rows in splits]})
    if comparison.test.row_costs is None:
        action_by_cost = resample({0: [rows.constant_losses() for rows in splits]})
    else:
        action_by_cost = one_action
    constant = SeedLosses(informed=action_by_cost, deployed=one_action)

    if comparison.costs.for_profit:
        takes_all = action == FLAG
        takes_all_on_validation = validation.best_constant() == FLAG
        compared_constant = resample({0: [rows.forgone_profit(takes_all) for rows in splits]})
        best_rule = resample({0: [rows.forgone_profit(takes_all_on_validation) for rows in splits]})
        return _WithoutModel(constant, compared_constant, best_rule)
    rule = DecisionRule.without_model(validation)
    best_rule = resample({0: [rule.losses(rows, rows.uninformative_scores()) for rows in splits]})
    return _WithoutModel(constant, one_action, best_rule)


def _tabled_intervals(
    comparison: Comparison, result: Result, losses: dict[str, ResultLosses], without_model: _WithoutModel
) -> dict[str, Interval]:
    """A result's intervals that are columns of results.csv, in their order."""
    priced = losses[result.name].priced
    compared = losses[result.name].compared
    constant = without_model.constant
    reference = comparison.reference
    winner = comparison.winner

    spans = {"loss": interval(compared.informed), "share_saved": share_saved(priced.informed, constant.informed)}
    if reference:
        spans["vs_ce"] = interval(compared.informed, losses[reference.name].compared.informed, on_average=True)
    if winner:
        spans["vs_winner"] = interval(compared.informed, losses[winner.name].compared.informed, on_average=True)
    spans["deployed_saved"] = share_saved(priced.deployed, constant.deployed)
    spans["vs_no_model"] = interval(compared.deployed, without_model.best_rule, on_average=True)
    spans["deployed_gain"] = interval(constant.deployed, priced.deployed)
    if winner and result.method == BASELINE:
        spans["switch_saves"] = interval(priced.deployed, losses[winner.name].priced.deployed)
    return spans


def _verdict_intervals(
    comparison: Comparison, result: Result, losses: dict[str, ResultLosses], without_model: _WithoutModel
) -> dict[str, Interval]:
    """A result's intervals that only the verdict uses."""
    compared = losses[result.name].compared
    winner = comparison.winner
    if winner and result.method == BASELINE:
        winner_deployed = losses[winner.name].compared.deployed
        return {
            "average_gain": interval(compared.deployed, winner_deployed, on_average=True),
            "winner_saves": share_saved(winner_deployed, compared.deployed),
        }
    spans = {"average_gain": interval(without_model.compared_constant, compared.deployed, on_average=True)}
    if winner and result is comparison.reference:
        spans["winner_saves"] = share_saved(losses[winner.name].compared.informed, compared.informed)
    return spans
