"""The columns of a comparison's table: which metrics it has, their formats, and each one's entries."""

import math
import statistics
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ...comparison.comparison import Comparison
from ...comparison.intervals import Interval, decimals_for
from ...decisions.metrics import Format
from ..purpose import Purpose, leading_metric
from ..words.numbers import Show, amounts_like, fixed, percent, with_range
from .grids import BEST, SECOND_BEST, Entry

# The one column that is no test figure.
VALIDATION = "val_objective"
# What follows a heading where more is better.
MORE = " ↑"
# What follows a heading where less is better.
LESS = " ↓"
# These metrics stand with their 95% intervals, in place of the seeds' spread.
WITH_INTERVALS = ("profit", "profit_over_every")

# For a decision, each of these metrics gives way to the same figure as `predict` makes it.
_AS_DEPLOYED = {"savings": "deployed_saved", "money_saved": "deployed_gain"}
# The decimals of a fraction.
_DECIMALS = 4
# The same, beside the paper's figures, which have no more.
_PUBLISHED_DECIMALS = 3


class Column(NamedTuple):
    """A column of a table: one metric of one comparison."""

    comparison: Comparison
    metric: str


def metrics_of(comparison: Comparison, purpose: Purpose) -> list[str]:
    """The metrics of a comparison's table, the leading one first. A metric that no row has is left out."""
    metrics: list[str] = list(comparison.params.report.metrics or _default_metrics(comparison, purpose))
    if purpose is Purpose.DECISION:
        metrics = [_AS_DEPLOYED.get(metric, metric) for metric in metrics]
    with_figures = [metric for metric in dict.fromkeys(metrics) if _figures(comparison, metric)]
    # With no figure at all, one column is still needed to say why.
    return with_figures or metrics[:1]


def _default_metrics(comparison: Comparison, purpose: Purpose) -> list[str]:
    in_money = comparison.costs.in_money
    # A criterion such as partial AUC has a column only in a study that selects by it.
    criterion = [comparison.select_by.name] if comparison.select_by.function else []
    if comparison.has_trades:
        further = ["savings"] if purpose is Purpose.DECISION else ["wauc", "cost", "auc"]
        return ["profit", "profit_over_every", "utility", *criterion, *further]
    if purpose is Purpose.DECISION:
        return ["savings", "money_saved" if in_money else "cost", *criterion, "auc", "wauc"]
    if leading_metric(comparison):
        return [*criterion, "auc", "cost"]
    if in_money:
        return ["savings", "money_saved", "auc"]
    return ["wauc", "cost", "auc"]


def heading(comparison: Comparison, metric: str) -> str:
    """A column's heading. That of a test figure has an arrow that points the better way."""
    if metric == VALIDATION:
        return f"validation {comparison.select_by.heading}"
    declared = comparison.metrics[metric]
    return declared.heading + (MORE if declared.greater_is_better else LESS)


def formats(columns: Iterable[tuple[Comparison, str]], beside_published: bool = False) -> dict[str, Show]:
    """By metric, its format throughout a table. All fractions have the same decimals, as do all amounts."""
    values: dict[str, list[float]] = {}
    kinds = {}
    for comparison, metric in columns:
        values.setdefault(metric, []).extend(_figures(comparison, metric).values())
        kinds[metric] = Format.BY_SIZE if metric == VALIDATION else comparison.metrics[metric].format

    decimals = _PUBLISHED_DECIMALS if beside_published else _DECIMALS
    if values.get("cost"):
        # Small costs keep two digits.
        decimals = max(decimals, decimals_for(statistics.median(values["cost"]), digits=2))
    amounts = [value for metric in values if kinds[metric] is Format.AMOUNT for value in values[metric]]
    shared = {Format.FRACTION: fixed(decimals), Format.SHARE: percent, Format.AMOUNT: amounts_like(amounts)}
    return {metric: shared.get(kind) or _format_by_size(values[metric], decimals) for metric, kind in kinds.items()}


def format_of(comparison: Comparison, metric: str) -> Show:
    """The format that one metric has in a column of its own, so that a sentence can show it as a table would."""
    return formats([Column(comparison, metric)])[metric]


def _format_by_size(figures: list[float], decimals: int) -> Show:
    """The fractions' decimals for figures that look like fractions, and else as many digits of the largest."""
    if all(0.001 <= abs(figure) < 10 for figure in figures):
        return fixed(decimals)
    return amounts_like(figures, digits=decimals)


def metric_column(comparison: Comparison, metric: str, show: Show) -> dict[str, Entry]:
    """A column's cells, by the names of the rows. The two best test figures have their places."""
    figures = _figures(comparison, metric)
    rows = _rows(comparison, metric)
    places = _places(comparison, metric, figures.values(), show)
    cells = {result.name: Entry("n/a" if result.by_seed else result.why_unmeasured) for result in comparison.results}
    for name, value in figures.items():
        place = places.get(show(value), 0)
        if metric in WITH_INTERVALS:
            cells[name] = Entry(with_range(show, interval_in(rows[name], metric)), place)
        else:
            spread = rows[name].get(f"{metric}_sd", math.nan)
            cells[name] = Entry(show(value), place, show(spread) if math.isfinite(spread) else "")
    return cells


def interval_in(row: Mapping[str, Any], name: str) -> Interval:
    """A figure of a row, with the ends in its `_low` and `_high` columns. Whatever the row lacks is NaN."""
    return Interval(row.get(name, math.nan), row.get(f"{name}_low", math.nan), row.get(f"{name}_high", math.nan))


def _places(comparison: Comparison, metric: str, values: Iterable[float], show: Show) -> dict[str, int]:
    """The places of the two best figures, by their text, so that figures which look equal are marked alike."""
    if metric == VALIDATION:
        return {}
    best_first = sorted(values, reverse=comparison.metrics[metric].greater_is_better)
    texts = list(dict.fromkeys(show(value) for value in best_first))
    # The last is no second best, and where all are equal none is the best.
    return dict(zip(texts[:-1], (BEST, SECOND_BEST), strict=False))


def _figures(comparison: Comparison, metric: str) -> dict[str, float]:
    """The figure of each row that has one, by the row's name, in the unit that the table shows."""
    if metric == "deployed_gain":
        factor = 1000
    elif metric == VALIDATION:
        factor = comparison.select_by.sign
    else:
        factor = 1
    rows = _rows(comparison, metric)
    return {name: factor * row[metric] for name, row in rows.items() if math.isfinite(row.get(metric, math.nan))}


def _rows(comparison: Comparison, metric: str) -> dict[str, dict[str, Any]]:
    """The rows of a column, by name: the measured results and, beside a profit or a utility, trading with no model."""
    rows = {result.name: result.row for result in comparison.measured}
    if metric in ("profit", "utility"):
        rows |= comparison.constant_trades
    return rows
