"""The answer in words: what to use, what it saves, and how sure that is."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from ..common.messages import counted
from ..comparison.manifest import ENSEMBLE
from .baselines import PRESENT
from .diagnostics import FEW_ROWS
from .intervals import LEVEL, Interval, share_saved
from .results import BASELINE, Result, ScoredTable

_NAMED = 6
_NOTICEABLE = 0.001
_CRITERIA = {
    "cost": "realised cost",
    "weighted-log-loss": "log-loss weighted toward your costs",
    "wauc": "WAUC",
    "auc": "AUC",
}


@dataclass(frozen=True)
class Verdict:
    headline: str
    detail: str


def amount(value: float) -> str:
    """Three digits or more, and never an exponent."""
    if not math.isfinite(value) or value == 0:
        return "0" if value == 0 else "n/a"
    return f"{value:,.{min(max(2 - math.floor(math.log10(abs(value))), 0), 8)}f}"


def verdict(table: ScoredTable) -> Verdict:
    if table.winner is None:
        return Verdict(f"On {table.title}, no method had a good trial.", "")
    parts = (
        _switching,
        _capacity,
        _if_cost_is_known,
        _few_rows,
        _against_baseline,
        _against_others,
        _basis,
        _refit,
        _time_spent,
    )
    return Verdict(
        _headline(table, table.winner), " ".join(filter(None, [*(it(table, table.winner) for it in parts), table.note]))
    )


def overall_headline(tables: list[ScoredTable]) -> str:
    """For several tables: the method to use if there can be only one, chosen on validation."""
    judged = [table for table in tables if table.winner and table.one_constant_loss > 0]
    everywhere = [{result.cell.name: result for result in table.good if result.cell.finals} for table in judged]
    names = [name for name in everywhere[0] if all(name in results for results in everywhere)] if judged else []
    if len(judged) < 2 or not names:
        return verdict((judged or tables)[0]).headline
    # Not by ranks, in which a hair's breadth on one dataset would outweigh a gulf on another.
    scales = [table.validation_scale for table in judged]
    name = min(
        names,
        key=lambda it: sum(own[it].row["val_objective"] / scale for own, scale in zip(everywhere, scales, strict=True)),
    )
    own = [results[name] for results in everywhere]
    shares = [result.row["deployed_saved"] for result in own]
    sure = sum(result.intervals["vs_no_model"].high < 0 for result in own)
    level = sum(result.intervals["vs_winner"].low <= 0 for result in own)
    return (
        f"For one method throughout, use {name}: it saves {min(shares):z.0%} to {max(shares):z.0%} over the best "
        f"constant decision, beats having no model in {sure} of {len(own)} comparisons, "
        f"and is level with the best choice in {level}."
    )


def mean_ranks(tables: list[ScoredTable]) -> dict[str, float]:
    """By test loss, best first. A cell with no good trial ranks last."""
    ranks: dict[str, list[float]] = {}
    for table in tables:
        losses = [round(result.row.get("loss", math.inf), 12) for result in table.results]
        for result, rank in zip(table.results, rankdata(losses), strict=True):
            ranks.setdefault(result.cell.name, []).append(rank)
    return dict(sorted(((name, float(np.mean(own))) for name, own in ranks.items()), key=lambda it: it[1]))


def _percent(share: Interval) -> str:
    if share.low == share.high:
        # With no error, or no flag, on any test row, resampling shows no spread.
        return f"{share.value:.1%} (the test rows give no interval)"
    if not math.isfinite(share.low):
        return f"{share.value:.1%} (too little data for an interval)"
    return f"{share.value:.1%} ({LEVEL:.0%} interval {share.low:.1%} to {share.high:.1%})"


def _headline(table: ScoredTable, winner: Result) -> str:
    """What `predict` saves on the test rows, as it will be run."""
    if table.constant_loss <= 0 and table.one_constant_loss <= 0:
        return f"On {table.title}, a constant decision loses nothing, so no model is needed."
    name, saved, gain = winner.cell.name, winner.intervals["deployed_saved"], winner.intervals["vs_no_model"]
    share, by_amounts = _percent(saved), bool(table.costs.per_row and table.costs.per_row.known)
    if table.costs.in_money:
        share += f", or {amount(1000 * saved.value * table.one_constant_loss)} per 1,000 rows,"
    saves = f"saves {share} over the best constant decision"
    added = f"{amount(-1000 * gain.value)} per 1,000 rows ({amount(-1000 * gain.high)} to {amount(-1000 * gain.low)})"
    if gain.high < 0:
        beyond = f" Beyond deciding by the amounts alone, the model saves {added}."
        return f"On {table.title}, use {name}: it {saves}.{beyond * by_amounts}"
    why = f": deciding by the amounts alone does as well, and beyond that the model saves {added}" * by_amounts
    return f"On {table.title}, {name} {saves}, and the model adds nothing that the test rows can show{why}."


def _switching(table: ScoredTable, winner: Result) -> str:
    sentences = []
    for today in table.present:
        assert today.deployed is not None
        assert winner.deployed is not None
        gain, worth = (
            today.intervals["switch_saves"].scaled(1000),
            _percent(share_saved(winner.deployed, today.deployed)),
        )
        if table.costs.in_money:
            worth = (
                f"{amount(gain.value)} per 1,000 rows ({LEVEL:.0%} interval {amount(gain.low)} to {amount(gain.high)})"
            )
        doubt = ", which cannot be told from nothing" * (gain.low <= 0 <= gain.high)
        sentences.append(f"Switching from {today.cell.name} saves {worth}{doubt}.")
    return " ".join(sentences)


def _capacity(table: ScoredTable, winner: Result) -> str:
    if not (capacity := table.costs.capacity):
        return ""
    flagged = f"{winner.row['flagged']:.1%} of the {len(table.test.labels):,} test rows"
    return f"With room for {capacity} it flags {flagged}, and the constant decision is to flag none."


def _if_cost_is_known(table: ScoredTable, winner: Result) -> str:
    assert winner.losses is not None
    assert winner.deployed is not None
    informed, blind = next(iter(winner.losses.by_seed.values())), winner.deployed.mean
    if np.ptp(table.costs.values) == 0 or informed >= (1 - _NOTICEABLE) * blind:
        return ""
    return (
        f"That is at the mean cost: if you know the cost when you decide, give it with `wauc predict --costs`, "
        f"which loses {1 - informed / blind:.1%} less and saves {_percent(winner.intervals['share_saved'])} over the "
        "best constant decision for each cost."
    )


def _few_rows(table: ScoredTable, winner: Result) -> str:
    if not winner.carried:
        return ""
    share = f"{winner.carried:.0%} of all that is won or lost"
    return f"A few rows carry this result: the {FEW_ROWS} largest test rows make {share}."


def _against_baseline(table: ScoredTable, winner: Result) -> str:
    baseline = table.baseline
    if not (winner.losses and baseline and baseline.losses) or baseline is winner:
        return ""
    difference, rival = winner.intervals["vs_ce"], f"{BASELINE} with a tuned threshold"
    if difference.low <= 0 <= difference.high:
        return f"It cannot be told from {rival}."
    if difference.value > 0:
        return f"On the test rows it loses more than {rival}."
    return f"Against {rival} it saves {_percent(share_saved(winner.losses, baseline.losses))}."


def _against_others(table: ScoredTable, winner: Result) -> str:
    others = sorted((it for it in table.good if it.cell.finals and it is not winner), key=lambda it: it.row["loss"])
    tied = [it.cell.name for it in others if it.row["tied_with_winner"]]
    better = [it.cell.name for it in others if it.intervals["vs_winner"].high < 0]
    if not others:
        return ""
    sentences = [f"{counted(len(tied), 'method')} cannot be told from it{_listed(tied)}."] * bool(tied)
    sentences += [f"{counted(len(better), 'method')} did better on the test rows{_listed(better)}."] * bool(better)
    return " ".join(sentences) or "Every other method lost more, beyond the noise."


def _listed(names: list[str]) -> str:
    return f" ({', '.join(names[:_NAMED])}{', ...' * (len(names) > _NAMED)})" if names else ""


def _basis(table: ScoredTable, winner: Result) -> str:
    folds, seeds = table.data.folds, winner.row["seeds"]
    rows = f"out-of-fold scores ({folds} folds)" if folds > 1 else "validation rows"
    spread = (
        f"and, between methods, {seeds} seeds" if seeds > 1 else "alone: one seed says nothing of the luck of training"
    )
    criterion = _CRITERIA.get(table.select_by, table.select_by)
    return f"It was chosen by {criterion} on {rows}; the intervals are over {table.resampled} {spread}."


def _refit(table: ScoredTable, winner: Result) -> str:
    if not (wanted := len(winner.cell.refits)):
        return ""
    if not winner.refits:
        return (
            "The refit on all rows did not finish, or left its calibration, so the model that was tested is deployed."
        )
    which = (
        "the deployed model" if winner.refits == wanted else f"{winner.refits} of the deployed model's {wanted} members"
    )
    if table.data.roles.test == "file":
        return f"After these figures were fixed, {which} learnt from all rows but the test file's."
    return f"After these figures were fixed, {which} learnt from all {table.data.rows:,} rows, the test rows included."


def _time_spent(table: ScoredTable, winner: Result) -> str:
    if table.time_budget is None:
        return ""
    searches = (it for it in table.results if it.cell.method not in (ENSEMBLE, PRESENT))
    shares = (f"{it.cell.name} {counted(it.row['trials'], 'trial')} in {it.seconds:.0f} s" for it in searches)
    return f"Under the time budget of {table.time_budget:g} s, the methods got: {', '.join(shares)}."
