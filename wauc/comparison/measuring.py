"""Measures a comparison on its test rows: the first place where test labels meet scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..decisions.actions import FLAG
from ..decisions.metrics import Metric
from ..decisions.pricing import PricedRows
from ..decisions.rule import DecisionRule
from .baselines import read_baseline
from .champion import against_champion
from .comparison import Comparison
from .diagnostics import COLLAPSED_FLAG, has_collapsed, largest_rows_share
from .profit import profit_intervals, trade_metrics
from .resampler import Resampler
from .result import BASELINE, Result, Scores
from .savings import ResultLosses, SeedLosses, add_savings, interval_columns
from .search_summary import search_columns, search_flags

# The test metrics of the decisions. Every row of results.csv has these, and then each metric that has a function.
METRICS = ("wauc", "cost", "auc", "savings")


@dataclass(frozen=True)
class _Seed:
    """A result's model from one seed."""

    scores: Scores
    rule: DecisionRule


def measure(given: Comparison) -> Comparison:
    """A copy whose results have their test figures, with one more result for each of the user's baselines."""
    comparison = replace(given, results=[])
    resample = Resampler.of(comparison)
    losses: dict[str, ResultLosses] = {}
    for result, notes in _results_to_measure(comparison, given.results):
        seeds = _seeds(comparison, result)
        result.row = {"dataset": result.dataset, "costs": result.costs, "method": result.name, "seeds": len(seeds)}
        result.row |= dict.fromkeys([*METRICS, *_with_functions(comparison)], math.nan)
        result.row["max_fpr"] = comparison.params.study.max_fpr
        if seeds:
            losses[result.name] = _measure_result(comparison, result, seeds, resample)
        else:
            result.row["thresholds"] = ""
        result.row |= _metrics_by_default(comparison, result)
        result.row |= search_columns(comparison, result)
        result.row["flags"] = "; ".join(_flags(comparison, result, seeds, notes))
        comparison.results.append(result)
    add_savings(comparison, losses, resample)
    _add_champion(comparison)
    return comparison


def _results_to_measure(comparison: Comparison, results: list[Result]) -> Iterator[tuple[Result, list[str]]]:
    """A copy of each result, and then each baseline, with the notes on how its scores were read."""
    for result in results:
        yield replace(result), []
    for column in comparison.data.roles.baselines:
        if baseline := read_baseline(comparison, column):
            yield baseline


def _validation_rows(comparison: Comparison, result: Result) -> PricedRows:
    """The validation rows that a result has scores for."""
    return comparison.scored_rows(result.best_trial) if result.beaten else comparison.validation


def _seeds(comparison: Comparison, result: Result) -> dict[int, _Seed]:
    """The scores and the decision rule of each seed that finished."""
    if result.method == BASELINE:
        scores_by_seed = {0: result.scores}
    else:
        scores_by_seed = {seed: comparison.scores(result, seed) for seed in comparison.good_finals(result)}
    seeds = {}
    for number, scores in scores_by_seed.items():
        rule = DecisionRule.fit(_validation_rows(comparison, result), scores["val"], result.thresholds)
        seeds[number] = _Seed(scores, rule)
    return seeds


def _measure_result(
    comparison: Comparison, result: Result, seeds: dict[int, _Seed], resample: Resampler
) -> ResultLosses:
    """Fills in the figures that need no other result, and returns the losses that the other figures come from."""
    validation = _validation_rows(comparison, result)
    first = min(seeds)
    _add_metrics(comparison, result, seeds)
    deployed = _add_deployed_figures(comparison, result, seeds[first], validation)
    result.row["thresholds"] = "/".join(sorted({seed.rule.kind for seed in seeds.values()}))
    if comparison.has_trades:
        _add_profit(comparison, result, seeds, resample)

    informed = {number: _informed_losses(seed, validation, comparison.test) for number, seed in seeds.items()}
    priced = SeedLosses(informed=resample(informed), deployed=resample({first: deployed}))
    if not comparison.costs.for_profit:
        return ResultLosses(priced, compared=priced)
    forgone = {number: _forgone_profit(seed, validation, comparison.test) for number, seed in seeds.items()}
    compared = SeedLosses(informed=resample(forgone), deployed=resample({first: forgone[first]}))
    return ResultLosses(priced, compared)


def _with_functions(comparison: Comparison) -> dict[str, Metric]:
    return {name: metric for name, metric in comparison.metrics.items() if metric.function}


def _test_metrics(comparison: Comparison, seed: _Seed) -> dict[str, float]:
    scores = seed.scores["test"]
    metrics = seed.rule.metrics(comparison.test, scores)
    # A user's rule among more than two actions gives the actions' numbers, which rank nothing.
    are_actions = seed.rule.kind == "given" and not comparison.costs.is_binary
    for name, metric in _with_functions(comparison).items():
        metrics[name] = (
            math.nan if are_actions else metric.measure(comparison.test, scores, lambda: seed.rule.calibration)
        )
    if comparison.has_trades:
        metrics |= trade_metrics(comparison.data, _trades_taken(comparison, seed))
    return metrics


def _add_metrics(comparison: Comparison, result: Result, seeds: dict[int, _Seed]) -> None:
    """Fills in each seed's test metrics, with their means and standard deviations."""
    result.by_seed = [_test_metrics(comparison, seed) for seed in seeds.values()]
    first_seed = result.by_seed[0]
    by_metric = {name: np.array([metrics[name] for metrics in result.by_seed]) for name in first_seed}
    for name, values in by_metric.items():
        result.row[name] = float(values.mean())
    for name, values in by_metric.items():
        result.row[f"{name}_sd"] = float(values.std(ddof=1)) if len(values) > 1 else math.nan
    result.row["first_seed_cost"] = first_seed["cost"]


def _add_deployed_figures(
    comparison: Comparison, result: Result, seed: _Seed, validation: PricedRows
) -> list[np.ndarray]:
    """Fills in what `predict` would do with this seed's model. Returns its row losses on validation and on test."""
    test = comparison.test
    result.rule = seed.rule
    result.scores = seed.scores
    decisions = seed.rule.decide(test, seed.scores["test"])
    validation_losses = seed.rule.losses(validation, seed.scores["val"])
    test_losses = test.losses(decisions)

    result.row |= test.workload(decisions)
    result.row |= {f"action_{name}": share for name, share in test.action_shares(decisions).items()}
    result.row["val_loss"] = validation.mean(validation_losses)
    if test.row_costs is not None:
        weights = 1 if test.weights is None else test.weights
        result.carried = largest_rows_share(weights * (test.constant_losses() - test_losses))
    return [validation_losses, test_losses]


def _informed_losses(seed: _Seed, validation: PricedRows, test: PricedRows) -> list[np.ndarray]:
    """Each row's loss when the cost is known, on validation and on test."""
    return [
        seed.rule.informed_losses(validation, seed.scores["val"]),
        seed.rule.informed_losses(test, seed.scores["test"]),
    ]


def _forgone_profit(seed: _Seed, validation: PricedRows, test: PricedRows) -> list[np.ndarray]:
    """What each trade earns less than with hindsight, on validation and on test."""
    forgone = []
    for split, rows in (("val", validation), ("test", test)):
        taken = seed.rule.decide(rows, seed.scores[split]).part(FLAG)
        forgone.append(rows.forgone_profit(taken))
    return forgone


def _trades_taken(comparison: Comparison, seed: _Seed) -> np.ndarray:
    """1 for each test row that `predict` would flag, and 0 for the others."""
    return seed.rule.decide(comparison.test, seed.scores["test"]).part(FLAG)


def _add_profit(comparison: Comparison, result: Result, seeds: dict[int, _Seed], resample: Resampler) -> None:
    """Fills in the intervals of the result's profit, and the profit of the seed that would be exported."""
    taken = {number: _trades_taken(comparison, seed) for number, seed in seeds.items()}
    result.intervals = profit_intervals(comparison.data, comparison.costs, taken, resample.test)
    # The mean over the seeds stays as it was summed, and not as the resampling rounds it.
    mean_profit = result.row["profit"]
    result.row |= interval_columns(result.intervals)
    result.row["profit"] = mean_profit
    result.row["first_seed_profit"] = result.by_seed[0]["profit"]


def _metrics_by_default(comparison: Comparison, result: Result) -> dict[str, float]:
    """The main test metrics of the default settings, which a search tries first. Empty unless that trial finished."""
    trials = result.heats if result.beaten else result.searched
    if not result.by_seed or not trials:
        return {}
    # In a race, the first full trial has the default settings only if the first heat finished.
    needed = [trials[0], *result.heats[:1]]
    if any(comparison.records[trial].status != "completed" for trial in needed):
        return {}
    by_default = replace(result, finals=[[trials[0]]])
    metrics = _test_metrics(comparison, _Seed(comparison.scores(by_default), comparison.rule(by_default)))
    names = ["cost", "auc"]
    if comparison.select_by.ranks_methods:
        names.append(comparison.select_by.name)
    return {f"default_{name}": metrics[name] for name in names}


def _flags(comparison: Comparison, result: Result, seeds: dict[int, _Seed], notes: list[str]) -> list[str]:
    """All that a reader should know before trusting the result's figures."""
    flags = []
    if result.method != BASELINE and any(has_collapsed(seed.scores["val"]) for seed in seeds.values()):
        flags.append(COLLAPSED_FLAG)
    flags += search_flags(comparison, result)
    flags += notes
    if result.carried:
        flags.append("a few rows carry the saving")
    return flags


def _add_champion(comparison: Comparison) -> None:
    """Fills in what the winner saves over the champion, if there are both."""
    winner = comparison.winner
    if winner is None:
        return
    switch = against_champion(comparison, winner)
    if switch is None:
        return
    winner.intervals["champion_share"] = switch.share
    winner.intervals["champion_gain"] = switch.per_row
    winner.row["champion_rows"] = switch.rows
    winner.row |= interval_columns({"champion_gain": switch.per_row})
    winner.row["beats_champion"] = switch.per_row.low > 0
