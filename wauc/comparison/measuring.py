"""Measures a comparison on its test rows: the first place where test labels meet scores."""

import json
import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..decisions.actions import FLAG
from ..decisions.pricing import PricedRows
from ..decisions.rule import DecisionRule
from .baselines import baseline_result
from .champion import against_champion
from .comparison import Comparison
from .diagnostics import edge_flags, has_collapsed, largest_rows_share
from .intervals import Bootstrap, Interval, Losses, Resampler, interval, share_saved
from .profit import has_trades, profit_intervals, trade_metrics, trades_taken
from .result import BASELINE, ENSEMBLE, Result

METRICS = ("wauc", "cost", "auc", "savings")
# By seed, the scores under `val` and `test`.
SeedScores = dict[int, dict[str, np.ndarray]]
SeedRules = dict[int, DecisionRule]


@dataclass(frozen=True)
class _Losses:
    """A result's losses under the costs, or its forgone profit."""

    # When each cost is known, over all seeds.
    informed: Losses
    # As `predict` decides, with the first seed.
    deployed: Losses


def measure(given: Comparison) -> Comparison:
    """A copy whose results have their test figures, with one more result for each of the user's baselines."""
    comparison, resample = replace(given, results=[]), Resampler.of(given)
    # By name: the losses under the costs, and those by which results are compared with one another.
    losses: dict[str, _Losses] = {}
    compared: dict[str, _Losses] = {}
    for result in [
        *map(replace, given.results),
        *filter(None, (baseline_result(given, name) for name in given.data.roles.baselines)),
    ]:
        by_seed = {seed: given.scores(result, seed) for seed in given.good_finals(result)}
        if result.method == BASELINE:
            by_seed = {0: result.scores}
        notes = result.row.get("flags", [])
        result.row = {"dataset": result.dataset, "costs": result.costs, "method": result.name, "seeds": len(by_seed)}
        result.row |= dict.fromkeys(METRICS, math.nan)
        if by_seed:
            rules = _fit_rules(comparison, result, by_seed)
            losses[result.name] = compared[result.name] = _measure_seeds(comparison, result, rules, by_seed, resample)
            if has_trades(comparison):
                _measure_trades(comparison, result, rules, by_seed, resample)
            if comparison.costs.for_profit:
                compared[result.name] = _forgone_profit(comparison, result, rules, by_seed, resample)
        _describe(comparison, result, by_seed, notes)
        comparison.results.append(result)
    _add_intervals(comparison, losses, compared, resample)
    if (winner := comparison.winner) and (found := against_champion(comparison, winner)):
        rows, gain, winner.intervals["champion_share"] = found
        winner.intervals["champion_gain"] = gain
        winner.row |= {"champion_rows": rows, "champion_gain": gain.value, "champion_gain_low": gain.low}
        winner.row |= {"champion_gain_high": gain.high, "beats_champion": gain.low > 0}
    return comparison


def constant_trades(comparison: Comparison) -> dict[str, dict[str, float]]:
    """The profit and utility of deciding all trades alike. Empty if the rows are no trades."""
    if not has_trades(comparison):
        return {}
    rows = len(comparison.test)
    days = Bootstrap(rows, comparison.data.array("test", "groups"))
    spread = profit_intervals(comparison, {0: np.ones(rows)}, days)["profit"]
    every = trade_metrics(comparison, np.ones(rows)) | {"profit_low": spread.low, "profit_high": spread.high}
    return {
        "take every trade": dict.fromkeys(every, math.nan) if comparison.costs.limits else every,
        "take none": trade_metrics(comparison, np.zeros(rows)),
    }


def _metrics(comparison: Comparison, rule: DecisionRule, scores: dict[str, np.ndarray]) -> dict[str, float]:
    metrics = rule.metrics(comparison.test, scores["test"])
    if has_trades(comparison):
        metrics |= trade_metrics(comparison, trades_taken(comparison, rule, scores["test"]))
    return metrics


def _validation_rows(comparison: Comparison, result: Result) -> PricedRows:
    return comparison.judged_rows(result.finals[0][0]) if result.beaten else comparison.validation


def _fit_rules(comparison: Comparison, result: Result, by_seed: SeedScores) -> SeedRules:
    validation = _validation_rows(comparison, result)
    return {seed: DecisionRule.fit(validation, scores["val"], result.thresholds) for seed, scores in by_seed.items()}


def _measure_seeds(
    comparison: Comparison, result: Result, rules: SeedRules, by_seed: SeedScores, resample: Resampler
) -> _Losses:
    """Fills in the result's metrics, and returns its losses."""
    validation, test = _validation_rows(comparison, result), comparison.test
    result.by_seed = [_metrics(comparison, rules[seed], scores) for seed, scores in by_seed.items()]
    values = {name: np.array([seed[name] for seed in result.by_seed]) for name in result.by_seed[0]}
    result.row |= {name: float(own.mean()) for name, own in values.items()}
    result.row |= {f"{name}_sd": float(own.std(ddof=1)) if len(own) > 1 else math.nan for name, own in values.items()}

    first = min(by_seed)
    result.rule, result.scores = rules[first], by_seed[first]
    decisions = result.rule.decide(test, result.scores["test"])
    deployed = result.rule.losses(validation, result.scores["val"]), test.losses(decisions)
    result.row |= {"first_seed_cost": result.by_seed[0]["cost"]} | test.workload(decisions)
    result.row |= {f"action_{name}": share for name, share in test.action_shares(decisions).items()}
    result.row["val_loss"] = validation.mean(deployed[0])
    result.row["thresholds"] = "/".join(sorted({rule.kind for rule in rules.values()}))
    if test.row_costs is not None:
        weights = 1 if test.weights is None else test.weights
        result.carried = largest_rows_share(weights * (test.constant_losses() - deployed[1]))
    informed = {}
    for seed, rule in rules.items():
        held, tested = by_seed[seed]["val"], by_seed[seed]["test"]
        informed[seed] = rule.informed_losses(validation, held), rule.informed_losses(test, tested)
    return _Losses(resample(informed), resample({first: deployed}))


def _measure_trades(
    comparison: Comparison, result: Result, rules: SeedRules, by_seed: SeedScores, resample: Resampler
) -> None:
    """Fills in the intervals of the result's profit, and the profit of the seed that would be exported."""
    taken = {seed: trades_taken(comparison, rule, by_seed[seed]["test"]) for seed, rule in rules.items()}
    result.intervals = profit_intervals(comparison, taken, resample.test)
    # The mean over the seeds stays as it was summed, and not as the resampling rounds it.
    result.row |= _columns(result.intervals) | {"profit": result.row["profit"]}
    result.row["first_seed_profit"] = result.by_seed[0]["profit"]


def _forgone_profit(
    comparison: Comparison, result: Result, rules: SeedRules, by_seed: SeedScores, resample: Resampler
) -> _Losses:
    splits = {"val": _validation_rows(comparison, result), "test": comparison.test}
    forgone = {
        seed: [rows.forgone_profit(rule.decide(rows, by_seed[seed][name]).part(FLAG)) for name, rows in splits.items()]
        for seed, rule in rules.items()
    }
    first = min(forgone)
    return _Losses(resample(forgone), resample({first: forgone[first]}))


def _columns(intervals: dict[str, Interval]) -> dict[str, float]:
    columns: dict[str, float] = {}
    for name, span in intervals.items():
        columns |= {name: span.value, f"{name}_low": span.low, f"{name}_high": span.high}
    return columns


def _describe(comparison: Comparison, result: Result, by_seed: SeedScores, notes: list[str]) -> None:
    """Adds to the result's row how its search went."""
    records, settings, flags = comparison.records, {}, []
    if any(has_collapsed(scores["val"]) for scores in by_seed.values()) and result.method != BASELINE:
        flags.append("collapsed scores")
    if not by_seed:
        result.row["thresholds"] = ""
        flags.append(result.lacking)
    elif result.finals:
        is_one = result.method != ENSEMBLE
        settings = records[result.finals[0][0]].settings if is_one else _members(comparison, result)
        flags += edge_flags(result, settings)
        if len(by_seed) < len(result.finals):
            flags.append("not every seed finished")
        if any(records[trial].cut_short_by for trial in result.finals[0]):
            flags.append("cut short by the time budget")
    if result.beaten:
        flags.append(f"beaten on {records[result.heats[0]].folds} of {comparison.data.folds} folds")
    if result.carried:
        notes.append("a few rows carry the saving")
    first = result.heats[:1] if result.beaten else result.searched[:1]
    if by_seed and first and all(records[trial].status == "completed" for trial in (*first, *result.heats[:1])):
        defaults = replace(result, finals=[first])
        metrics = _metrics(comparison, comparison.rule(defaults), comparison.scores(defaults))
        result.row |= {f"default_{name}": metrics[name] for name in ("cost", "auc")}
    statuses = Counter(records[trial].status for trial in result.trials)
    result.row |= {
        "winner": result.winner,
        "val_objective": math.nan if result.validation is None else result.validation,
        "trials": sum(records[trial].status != "unfinished" for trial in result.searched),
        **({"heats": len(comparison.stopped_heats(result))} if any(it.folds for it in records.values()) else {}),
        **{status: statuses[status] for status in ("pruned", "diverged", "failed")},
        "model": result.model,
        "form": _form(result, settings),
        "pretrained": result.pretrained,
        "synthetic": comparison.data.synthetic,
        **({"partial": True} if comparison.partial else {}),
        "settings": json.dumps(settings),
        "flags": "; ".join(flags + notes),
    }


def _form(result: Result, settings: dict[str, Any]) -> str:
    """Whether a WAUC method is anchored. Trials from before there was an anchor are of the paper's literal method."""
    if result.method not in ("wauc-gau", "wauc-log") or not settings:
        return ""
    return "anchored" if settings.get("anchor") else "literal"


def _members(comparison: Comparison, ensemble: Result) -> dict[str, Any]:
    """An ensemble's members by their candidates' names, with their weights where those say anything."""
    weights = [round(weight, 3) for weight in ensemble.weights]
    names = [comparison.searched_by[trial] for trial in ensemble.finals[0]]
    return {"members": names} | ({"weights": weights} if comparison.data.folds > 1 or len(set(weights)) > 1 else {})


def _add_intervals(
    comparison: Comparison, losses: dict[str, _Losses], compared: dict[str, _Losses], resample: Resampler
) -> None:
    """Savings come from `losses`; ties, ranks and whether to use a model from `compared`."""
    validation, test, winner = comparison.validation, comparison.test, comparison.winner
    action, blind, splits = test.best_constant(), DecisionRule.without_model(validation), (validation, test)
    # `predict` makes one decision whatever the cost turns out to be, so its rival is one constant decision.
    rival = one_constant = constant = resample({0: [rows.losses_always(action) for rows in splits]})
    if test.row_costs is None:
        constant = resample({0: [rows.constant_losses() for rows in splits]})
    if comparison.costs.for_profit:
        rival = resample({0: [rows.forgone_profit(action == FLAG) for rows in splits]})
        no_model = resample({0: [rows.forgone_profit(validation.best_constant() == FLAG) for rows in splits]})
    else:
        no_model = resample({0: [blind.losses(rows, rows.blank_scores()) for rows in splits]})
    for result in comparison.measured:
        priced, judged = losses[result.name], compared[result.name]
        spans = {"loss": interval(judged.informed), "share_saved": share_saved(priced.informed, constant)}
        for name, other in (("vs_ce", comparison.reference), ("vs_winner", winner)):
            if other:
                spans[name] = interval(judged.informed, compared[other.name].informed, on_average=True)
        spans["deployed_saved"] = share_saved(priced.deployed, one_constant)
        spans["vs_no_model"] = interval(judged.deployed, no_model, on_average=True)
        spans["deployed_gain"] = interval(one_constant, priced.deployed)
        if result.method == BASELINE and winner:
            spans["switch_saves"] = interval(priced.deployed, losses[winner.name].deployed)
        result.row |= _columns(spans)
        if winner:
            result.row["tied_with_winner"] = spans["vs_winner"].low <= 0 <= spans["vs_winner"].high
        if comparison.costs.in_money:
            result.row["money_saved"] = (constant.mean - priced.informed.mean) * test.total(np.ones(len(test)))
        # The rest are for the verdict, and are no columns of results.csv.
        spans["average_gain"] = interval(rival, judged.deployed, on_average=True)
        if winner and result.method == BASELINE:
            spans["average_gain"] = interval(judged.deployed, compared[winner.name].deployed, on_average=True)
            spans["winner_saves"] = share_saved(compared[winner.name].deployed, judged.deployed)
        elif winner and result is comparison.reference:
            spans["winner_saves"] = share_saved(compared[winner.name].informed, judged.informed)
        result.intervals |= spans
