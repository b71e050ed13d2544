"""The answer in words: what to use, what it saves, and how sure that is."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from ..common.messages import counted
from .intervals import LEVEL, Interval, share_saved
from .results import BASELINE, ScoredTable

_NAMED = 6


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
    if (winner := table.winner) is None:
        return Verdict(f"On {table.title}, no method had a good trial.", "")
    name, saved = winner.cell.name, winner.intervals["share_saved"]
    if table.constant_loss <= 0:
        headline = f"On {table.title}, a constant decision loses nothing, so no model is needed."
    else:
        share = _percent(saved)
        if table.costs.in_money:
            share = f"{amount(1000 * saved.value * table.constant_loss)} per 1,000 rows, or {share},"
        if saved.low > 0:
            headline = f"On {table.title}, use {name}: it saves {share} over the best constant decision."
        else:
            headline = (
                f"On {table.title}, {name} does best on validation, but it is not shown to beat "
                f"the best constant decision: it saves {share.rstrip(',')}."
            )
    return Verdict(headline, " ".join(filter(None, (_against_baseline(table), _against_others(table), _basis(table)))))


def overall_headline(tables: list[ScoredTable]) -> str:
    """For several tables: the method to use if there can be only one, chosen on validation."""
    judged = [table for table in tables if table.winner and table.constant_loss > 0]
    everywhere = [{result.cell.name: result for result in table.good} for table in judged]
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
    shares = [result.row["share_saved"] for result in own]
    sure = sum(result.intervals["share_saved"].low > 0 for result in own)
    level = sum(result.intervals["vs_winner"].low <= 0 for result in own)
    return (
        f"For one method throughout, use {name}: it saves {min(shares):.0%} to {max(shares):.0%} over the best "
        f"constant decision, beyond the noise in {sure} of {len(own)} comparisons, "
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
    if not math.isfinite(share.low):
        return f"{share.value:.1%} (too little data for an interval)"
    return f"{share.value:.1%} ({LEVEL:.0%} interval {share.low:.1%} to {share.high:.1%})"


def _against_baseline(table: ScoredTable) -> str:
    winner, baseline = table.winner, table.baseline
    if not (winner and winner.losses and baseline and baseline.losses) or baseline is winner:
        return ""
    difference, rival = winner.intervals["vs_ce"], f"{BASELINE} with a tuned threshold"
    if difference.low <= 0 <= difference.high:
        return f"It cannot be told from {rival}."
    if difference.value > 0:
        return f"On the test rows it loses more than {rival}."
    return f"Against {rival} it saves {_percent(share_saved(winner.losses, baseline.losses))}."


def _against_others(table: ScoredTable) -> str:
    others = sorted((it for it in table.good if it is not table.winner), key=lambda it: it.row["loss"])
    tied = [it.cell.name for it in others if it.row["tied_with_winner"]]
    better = [it.cell.name for it in others if it.intervals["vs_winner"].high < 0]
    if not others:
        return ""
    sentences = [f"{counted(len(tied), 'method')} cannot be told from it{_listed(tied)}."] * bool(tied)
    sentences += [f"{counted(len(better), 'method')} did better on the test rows{_listed(better)}."] * bool(better)
    return " ".join(sentences) or "Every other method lost more, beyond the noise."


def _listed(names: list[str]) -> str:
    return f" ({', '.join(names[:_NAMED])}{', ...' * (len(names) > _NAMED)})" if names else ""


def _basis(table: ScoredTable) -> str:
    assert table.winner is not None
    seeds = table.winner.row["seeds"]
    spread = f"and {seeds} seeds" if seeds > 1 else "alone: one seed says nothing of the luck of training"
    return f"It was chosen on validation rows; the intervals are over {table.resampled} {spread}."
