"""The columns of a comparison's table: which metrics it has, and each one's entries."""

import math
import statistics
from collections.abc import Iterable
from typing import Any

from ...comparison.comparison import Comparison
from ...comparison.criterion import MAXIMISED
from ..purpose import Purpose, judged_by
from ..words.numbers import Show, amounts_like, decimals_for, fixed, percent, with_range
from .grids import Entry

VALIDATION = "val_objective"
# What follows a heading where more is better, and where less is.
MORE, LESS = " ↑", " ↓"
_HEADINGS = {
    "wauc": "WAUC",
    "auc": "AUC",
    "money_saved": "money saved",
    "deployed_saved": "predict saves",
    "deployed_gain": "per 1,000 rows",
    "profit_over_every": "over taking every trade",
}
_FRACTIONS, _SHARES = ("wauc", "cost", "auc"), ("savings", "deployed_saved")
# These stand with their 95% intervals, in place of the seeds' spread.
WITH_INTERVALS = ("profit", "profit_over_every")
_AS_DEPLOYED = {"savings": "deployed_saved", "money_saved": "deployed_gain"}
_DECIMALS, _PUBLISHED_DECIMALS = 4, 3


def metrics_of(comparison: Comparison, purpose: Purpose) -> list[str]:
    """The metrics of its table, the leading one first. Those that no row has are left out."""
    metrics: list[str] = list(comparison.params.report.metrics or _default_metrics(comparison, purpose))
    if purpose is Purpose.DECISION:
        metrics = [_AS_DEPLOYED.get(metric, metric) for metric in metrics]
    return [metric for metric in metrics if figures_of(comparison, metric)] or metrics[:1]


def _default_metrics(comparison: Comparison, purpose: Purpose) -> list[str]:
    if comparison.has_trades:
        further = ["savings"] if purpose is Purpose.DECISION else ["wauc", "cost", "auc"]
        return ["profit", "profit_over_every", "utility", *further]
    if purpose is Purpose.DECISION:
        return ["savings", "money_saved" if comparison.costs.in_money else "cost", "auc", "wauc"]
    if judged_by(comparison) == "auc":
        return ["auc", "cost"]
    return ["savings", "money_saved", "auc"] if comparison.costs.in_money else ["wauc", "cost", "auc"]


def heading(comparison: Comparison, metric: str) -> str:
    if metric == VALIDATION:
        select_by = comparison.params.study.select_by
        return f"validation {_HEADINGS.get(select_by, select_by)}"
    return _HEADINGS.get(metric, metric) + (LESS if metric == "cost" else MORE)


def figures_of(comparison: Comparison, metric: str) -> dict[str, float]:
    """Each row's figure, by its name, in the unit that the table shows."""
    factor = 1000 if metric == "deployed_gain" else 1
    if metric == VALIDATION and comparison.params.study.select_by in MAXIMISED:
        factor = -1
    rows = _rows(comparison, metric).items()
    return {name: factor * row[metric] for name, row in rows if math.isfinite(row.get(metric, math.nan))}


def formats(columns: Iterable[tuple[Comparison, str]], beside_published: bool = False) -> dict[str, Show]:
    """By metric, its format throughout a table. WAUC, cost and AUC have the same decimals, as do the amounts."""
    figures: dict[str, list[float]] = {}
    for comparison, metric in columns:
        figures.setdefault(metric, []).extend(figures_of(comparison, metric).values())
    decimals = _PUBLISHED_DECIMALS if beside_published else _DECIMALS
    if figures.get("cost"):
        decimals = max(decimals, decimals_for(statistics.median(figures["cost"]), digits=2))
    amounts = figures.keys() - {*_FRACTIONS, *_SHARES, VALIDATION}
    shows = dict.fromkeys(amounts, amounts_like(value for metric in amounts for value in figures[metric]))
    shows[VALIDATION] = amounts_like(figures.get(VALIDATION, []), digits=decimals)
    if all(0.001 <= abs(value) < 10 for value in figures.get(VALIDATION, [])):
        shows[VALIDATION] = fixed(decimals)
    return shows | dict.fromkeys(_FRACTIONS, fixed(decimals)) | dict.fromkeys(_SHARES, percent)


def metric_column(comparison: Comparison, metric: str, show: Show) -> dict[str, Entry]:
    """By the rows' names. The two best test figures have their places."""
    figures, rows = figures_of(comparison, metric), _rows(comparison, metric)
    # Ranked as printed, so that figures which look equal are marked alike.
    podium = list(dict.fromkeys(map(show, sorted(figures.values(), reverse=metric != "cost"))))
    # The last is no second best, and where all are equal none is the best.
    podium = [] if metric == VALIDATION else podium[:-1][:2]
    column = {result.name: Entry("n/a" if result.by_seed else result.why_unmeasured) for result in comparison.results}
    for name, value in figures.items():
        text, row = show(value), rows[name]
        place = podium.index(text) + 1 if text in podium else 0
        if metric in WITH_INTERVALS:
            ends = (row.get(f"{metric}_{end}", math.nan) for end in ("low", "high"))
            column[name] = Entry(with_range(show, value, *ends), place)
        else:
            spread = row.get(f"{metric}_sd", math.nan)
            column[name] = Entry(text, place, show(spread) if math.isfinite(spread) else "")
    return column


def _rows(comparison: Comparison, metric: str) -> dict[str, dict[str, Any]]:
    rows = {result.name: result.row for result in comparison.measured}
    return rows | comparison.constant_trades if metric in ("profit", "utility") else rows
