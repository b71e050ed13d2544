"""The tables behind one comparison: how sure its differences are, and how its searches went."""

from ...comparison.comparison import Comparison
from ...comparison.intervals import Interval
from ...comparison.result import Result
from ..purpose import Purpose, differs_by_cost, judged_by, saving
from ..words.labels import row_label, short_label
from ..words.numbers import Show, amounts_like, fixed, percent, with_range
from .grids import Grid
from .metric_columns import formats
from .ranks import badness


def certainty_grid(comparison: Comparison, purpose: Purpose) -> Grid:
    results = sorted(comparison.results, key=lambda result: badness(comparison, result))
    show = amounts_like([comparison.test.mean(comparison.test.constant_losses()) or 1], digits=4)
    columns = {"method": [row_label(comparison, result) for result in results]}
    if judged_by(comparison) == "auc":
        columns["AUC"] = [fixed(4)(result.row["auc"]) for result in results]
    if comparison.costs.for_profit:
        columns |= _profit_columns(comparison, results)
    else:
        columns |= _loss_columns(comparison, results, show)
    if not comparison.has_trades:
        name = "predict saves" if purpose is Purpose.DECISION else "savings"
        columns[name] = [_span(saving(result, purpose), percent) if result.by_seed else "" for result in results]
    if purpose is Purpose.DECISION:
        columns["difference from no model"] = [
            _difference(result.intervals.get("vs_no_model"), show) for result in results
        ]
    against = "cost against the winner's" if differs_by_cost(comparison) else "against the winner"
    columns[against] = [_standing(result) for result in results]
    rows = zip(*columns.values(), strict=True)
    return Grid.of_text(f"{comparison.title}: how sure, with 95% intervals", list(columns), rows)


def _loss_columns(comparison: Comparison, results: list[Result], show: Show) -> dict[str, list[str]]:
    unit = "money lost per row" if comparison.costs.in_money else "cost"
    columns = {unit: [_span(result.intervals.get("loss"), show) for result in results]}
    if comparison.reference:
        differences = [_difference(result.intervals.get("vs_ce"), show) for result in results]
        columns[f"difference from {short_label(comparison, comparison.reference)}"] = differences
    return columns


def _profit_columns(comparison: Comparison, results: list[Result]) -> dict[str, list[str]]:
    """Totals over the test trades, as in the table of results."""
    show = formats([(comparison, "profit")])["profit"]
    columns = {"profit": [_span(result.intervals.get("profit"), show) for result in results]}
    if comparison.reference:
        gains = []
        for result in results:
            # The interval is of the profit forgone per trade.
            forgone = result.intervals.get("vs_ce")
            gains.append(_difference(forgone.scaled(-len(comparison.test)) if forgone else None, show))
        columns[f"over {short_label(comparison, comparison.reference)}"] = gains
    return columns


def search_grid(comparison: Comparison, with_time: bool) -> Grid:
    metric, word = ("auc", "AUC") if judged_by(comparison) == "auc" else ("cost", "cost")
    header = ["method", f"{word} by default", "tuned", "trials", *(["seconds"] if with_time else [])]
    rows, show = [], fixed(4)
    for result in comparison.results:
        row = result.row
        by_default = show(row[f"default_{metric}"]) if f"default_{metric}" in row else "n/a"
        tuned = show(result.by_seed[0][metric]) if result.by_seed else "n/a"
        setbacks = ", ".join(f"{row[status]} {status}" for status in ("pruned", "diverged", "failed") if row[status])
        seconds = [f"{comparison.seconds(result):,.0f}"] if with_time else []
        got = _trials_of(comparison, result)
        rows.append([row_label(comparison, result), by_default, tuned, got, *seconds, setbacks, row["flags"]])
    return Grid.of_text(f"{comparison.title}: the searches (first seed)", [*header, "setbacks", "flags"], rows)


def _trials_of(comparison: Comparison, result: Result) -> str:
    """How many trials it had, and in a race on which folds and rows."""
    words = str(result.row["trials"])
    if heats := comparison.stopped_heats(result):
        words += f", and {len(heats)} on {comparison.records[heats[0]].folds} of {comparison.data.folds} folds"
    samples = [comparison.records[trial].sample for trial in (*result.heats, *result.searched)]
    if any(samples):
        words += "; up to all rows" if None in samples else f"; up to {max(filter(None, samples)):,} rows"
    return words


def _span(interval: Interval | None, show: Show) -> str:
    return with_range(show, interval.value, interval.low, interval.high) if interval else ""


def _difference(interval: Interval | None, show: Show) -> str:
    """Nothing for a result against itself."""
    return "" if interval and interval.low == interval.high == 0 else _span(interval, show)


def _standing(result: Result) -> str:
    if not result.by_seed or result.winner:
        return "chosen on validation" if result.winner else result.why_unmeasured
    if result.row["tied_with_winner"]:
        return "cannot be told apart"
    return "worse" if result.row["vs_winner"] > 0 else "better"
