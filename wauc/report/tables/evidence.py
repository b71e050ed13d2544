"""The tables behind one comparison: how sure its differences are, and how its searches went."""

import math

from ...comparison.comparison import Comparison
from ...comparison.intervals import Interval
from ...comparison.result import Result
from ...comparison.search_summary import SETBACKS
from ...decisions.metrics import Format, Metric
from ..purpose import Purpose, differs_by_cost, leading_metric, saving
from ..words.labels import row_label, short_label
from ..words.numbers import Show, amounts_like, fixed, percent, with_range
from .grids import Grid
from .metric_columns import format_of
from .ranks import ranking_key

# By heading, a column's text for each row.
_Columns = dict[str, list[str]]
# The format of a cost or an AUC.
_show_fraction = fixed(4)


def certainty_grid(comparison: Comparison, purpose: Purpose) -> Grid:
    """Each result's figures with their intervals, and how it stands against the winner. The best comes first."""
    results = sorted(comparison.results, key=lambda result: ranking_key(comparison, result))
    constant_loss = comparison.test.mean(comparison.test.constant_losses())
    show_loss = amounts_like([constant_loss or 1], digits=4)

    columns = {"method": [row_label(comparison, result) for result in results]}
    if metric := leading_metric(comparison):
        show = _format(comparison, metric)
        columns[metric.heading] = [show(result.row[metric.name]) for result in results]
    if comparison.costs.for_profit:
        columns |= _profit_columns(comparison, results)
    else:
        columns |= _loss_columns(comparison, results, show_loss)
    if not comparison.has_trades:
        heading = "predict saves" if purpose is Purpose.DECISION else "savings"
        savings = [saving(result, purpose) if result.by_seed else None for result in results]
        columns[heading] = [_figure(share, percent) for share in savings]
    if purpose is Purpose.DECISION:
        differences = [_difference(result.intervals.get("vs_no_model"), show_loss) for result in results]
        columns["difference from no model"] = differences
    heading = "cost against the winner's" if differs_by_cost(comparison) else "against the winner"
    columns[heading] = [_standing(result) for result in results]
    return Grid.of_columns(f"{comparison.title}: how sure, with 95% intervals", columns)


def _loss_columns(comparison: Comparison, results: list[Result], show: Show) -> _Columns:
    heading = "money lost per row" if comparison.costs.in_money else "cost"
    columns = {heading: [_figure(result.intervals.get("loss"), show) for result in results]}
    if comparison.reference:
        differences = [_difference(result.intervals.get("vs_ce"), show) for result in results]
        columns[f"difference from {short_label(comparison, comparison.reference)}"] = differences
    return columns


def _profit_columns(comparison: Comparison, results: list[Result]) -> _Columns:
    """Totals over the test trades, as in the table of results."""
    show = format_of(comparison, "profit")
    columns = {"profit": [_figure(result.intervals.get("profit"), show) for result in results]}
    if comparison.reference:
        gains = []
        for result in results:
            forgone_per_trade = result.intervals.get("vs_ce")
            gain = forgone_per_trade.scaled(-len(comparison.test)) if forgone_per_trade else None
            gains.append(_difference(gain, show))
        columns[f"over {short_label(comparison, comparison.reference)}"] = gains
    return columns


def _figure(span: Interval | None, show: Show) -> str:
    """A figure with its interval. Empty for a result that has none."""
    return with_range(show, span) if span else ""


def _difference(span: Interval | None, show: Show) -> str:
    """A difference with its interval. Empty for a result against itself."""
    if span and span.low == span.high == 0:
        return ""
    return _figure(span, show)


def _standing(result: Result) -> str:
    if result.winner:
        return "chosen on validation"
    if not result.by_seed:
        return result.why_unmeasured
    if result.row["tied_with_winner"]:
        return "cannot be told apart"
    return "worse" if result.row["vs_winner"] > 0 else "better"


def search_grid(comparison: Comparison, with_time: bool) -> Grid:
    """What each search gained over the default settings, what it took, and what went wrong.

    The seconds differ from run to run, so a file that must not is written without `with_time`.
    """
    results = comparison.results
    metric = leading_metric(comparison) or comparison.metrics["cost"]
    show = _format(comparison, metric)
    columns = {
        "method": [row_label(comparison, result) for result in results],
        f"{metric.heading} by default": [
            show(result.row.get(f"default_{metric.name}", math.nan)) for result in results
        ],
        "tuned": [show(_tuned(result, metric)) for result in results],
        "trials": [_trials(comparison, result) for result in results],
    }
    if with_time:
        columns["seconds"] = [f"{comparison.seconds(result):,.0f}" for result in results]
    columns["setbacks"] = [_setbacks(result) for result in results]
    columns["flags"] = [result.row["flags"] for result in results]
    return Grid.of_columns(f"{comparison.title}: the searches (first seed)", columns)


def _format(comparison: Comparison, metric: Metric) -> Show:
    return _show_fraction if metric.format is Format.FRACTION else format_of(comparison, metric.name)


def _tuned(result: Result, metric: Metric) -> float:
    """The test figure of the chosen settings on the first seed, or NaN if there is none."""
    if not result.by_seed:
        return math.nan
    first_seed = result.by_seed[0]
    return first_seed[metric.name]


def _trials(comparison: Comparison, result: Result) -> str:
    """How many trials a result had, and in a race on which folds and rows."""
    words = str(result.row["trials"])
    if heats := comparison.stopped_heats(result):
        heat_folds = comparison.records[heats[0]].folds
        words += f", and {len(heats)} on {heat_folds} of {comparison.data.folds} folds"
    samples = [comparison.records[trial].sample for trial in [*result.heats, *result.searched]]
    sizes = [size for size in samples if size]
    if sizes:
        words += "; up to all rows" if None in samples else f"; up to {max(sizes):,} rows"
    return words


def _setbacks(result: Result) -> str:
    return ", ".join(f"{result.row[status]} {status}" for status in SETBACKS if result.row[status])
