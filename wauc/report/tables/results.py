"""Every result of a study, as results.csv."""

from ...common.escaping import csv_text
from ...comparison.comparison import Comparison
from ..purpose import by_methods
from .ranks import mean_ranks


def results_csv(comparisons: list[Comparison]) -> str:
    """The text of results.csv: each result's row, with its mean rank and, for trades, what no model would earn."""
    ranks: dict[Comparison, dict[str, float]] = {}
    for same_methods in by_methods(comparisons):
        ranks |= dict.fromkeys(same_methods, mean_ranks(same_methods))
    rows = []
    for comparison in comparisons:
        constant_trades = _constant_trade_columns(comparison)
        for result in comparison.results:
            rows.append(result.row | {"mean_rank": ranks[comparison][result.name]} | constant_trades)
    return csv_text(rows)


def _constant_trade_columns(comparison: Comparison) -> dict[str, float]:
    """Columns such as `profit_take_every_trade`."""
    columns: dict[str, float] = {}
    for name, metrics in comparison.constant_trades.items():
        suffix = name.replace(" ", "_")
        columns |= {f"{metric}_{suffix}": value for metric, value in metrics.items()}
    return columns
