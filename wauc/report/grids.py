"""The report's tables, before they take a format."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..data.costs import RETURN
from .details import SHARE_COLUMNS, Detail
from .intervals import Interval
from .results import METRICS, Result, ScoredTable
from .trading import constant_trades
from .verdict import amount, mean_ranks

_LABELS = {"wauc": "WAUC", "auc": "AUC", "money_saved": "money saved", "deployed_saved": "predict saves"}
# The decimals, and the kind of format.
_FORMATS = {"wauc": (3, "f"), "auc": (3, "f"), "cost": (4, "f"), "savings": (1, "%"), "deployed_saved": (1, "%")}
_FORMATS["val_objective"] = 4, "f"
_MORE_DECIMALS = 3
_WIDEST, _LONGEST = 8, 30


@dataclass(frozen=True)
class Entry:
    text: str
    # 1 for the first, 2 for the second.
    place: int = 0
    spread: str = ""


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[list[Entry]]


def comparison_grids(tables: list[ScoredTable], for_paper: bool = False) -> list[Grid]:
    """Methods by datasets, for each cost distribution. Many datasets get a grid for each metric.

    The first two on validation are marked. `for_paper` marks each column's best instead, and gives it the decimals
    that show its figures to differ.
    """
    grids = []
    for costs in dict.fromkeys(table.costs.spec for table in tables):
        sharing = [table for table in tables if table.costs.spec == costs]
        columns = [(table, metric) for table in sharing for metric in _metrics_of(table, len(sharing) == 1)]
        if len(sharing) == 1 and not for_paper:
            columns.append((sharing[0], "val_objective"))
        if len(columns) <= _WIDEST or len(sharing) == 1:
            prefix = [f"{table.label} " * (len(sharing) > 1) for table, _ in columns]
            labels = _LABELS | {"val_objective": "" if for_paper else f"validation {sharing[0].select_by}"}
            header = [start + labels.get(metric, metric) for start, (_, metric) in zip(prefix, columns, strict=True)]
            grids.append(_grid(sharing[0].title if len(sharing) == 1 else f"Costs {costs}", header, columns, for_paper))
            continue
        for metric in dict.fromkeys(metric for _, metric in columns):
            chosen = [column for column in columns if column[1] == metric]
            title = f"Costs {costs}: {_LABELS.get(metric, metric)}"
            grids.append(_grid(title, [table.label for table, _ in chosen], chosen, for_paper))
    return grids


def rank_grids(tables: list[ScoredTable]) -> list[Grid]:
    if len(tables) < 2:
        return []
    rows = []
    for name, rank in mean_ranks(tables).items():
        own = [result for table in tables for result in table.results if result.cell.name == name]
        counts = [sum(bool(result.row.get(key)) for result in own) for key in ("winner", "tied_with_winner")]
        rows.append([Entry(name), Entry(f"{rank:.1f}"), *(Entry(f"{count} of {len(own)}") for count in counts)])
    header = ["method", "mean rank", "won on validation", "winner, or tied with it"]
    return [Grid("Ranks by test loss, over all datasets and costs", header, rows)]


def certainty_grid(table: ScoredTable) -> Grid:
    unit = "money lost per row" if table.costs.in_money else "cost"
    header = [
        "method",
        f"{unit} (95% interval)",
        "difference from ce",
        "predict saves",
        "difference from no model",
        "against the winner",
    ]
    style = f",.{min(max(3 - math.floor(math.log10(table.constant_loss or 1)), 0), 8)}f"
    rows = []
    for result in sorted(table.results, key=lambda result: result.row.get("loss", math.inf)):
        spans = [_span(result.intervals.get("loss"), style), _span(result.intervals.get("vs_ce"), f"+{style}")]
        spans += [
            _span(result.intervals.get("deployed_saved"), ".1%"),
            _span(result.intervals.get("vs_no_model"), f"+{style}"),
        ]
        rows.append([Entry(result.label, int(result.cell.winner)), *spans, Entry(_standing(result))])
    return Grid(f"{table.title}: how sure", header, rows)


def search_grid(table: ScoredTable, with_time: bool) -> Grid:
    header = ["method", "cost by default", "tuned", "trials", *["seconds"] * with_time, "setbacks", "flags"]
    rows = []
    for result in table.results:
        row = result.row
        costs = [f"{row[name]:.4f}" if name in row else "n/a" for name in ("default_cost", "first_seed_cost")]
        setbacks = ", ".join(f"{row[status]} {status}" for status in ("pruned", "diverged", "failed") if row[status])
        seconds = [f"{result.seconds:,.0f}"] * with_time
        rows.append(list(map(Entry, [result.label, *costs, str(row["trials"]), *seconds, setbacks, row["flags"]])))
    return Grid(f"{table.title}: the searches (first seed)", header, rows)


def detail_grid(detail: Detail) -> Grid:
    def entry(name: str, value: Any) -> Entry:
        if not isinstance(value, float):
            return Entry(f"{value:,}" if isinstance(value, int) else value)
        return Entry(f"{value:.1%}" if name in SHARE_COLUMNS and math.isfinite(value) else amount(value))

    rows = [[entry(*cell) for cell in row.items()] for row in detail.frame[:_LONGEST].to_dict("records")]
    return Grid(detail.title, list(detail.frame.columns), rows)


def _metrics_of(table: ScoredTable, alone: bool) -> list[str]:
    varies = not table.costs.per_row and len(set(table.costs.values)) > 1
    money, trades = table.costs.in_money, RETURN in table.data.amounts
    return [
        *METRICS,
        *["deployed_saved"] * (alone and varies),
        *["money_saved"] * money,
        *["profit", "utility"] * trades,
    ]


def _grid(title: str, header: list[str], columns: list[tuple[ScoredTable, str]], for_paper: bool) -> Grid:
    labels = {result.cell.name: result.label for table, _ in reversed(columns) for result in table.results}
    entries = [_column(table, metric, for_paper) for table, metric in columns]
    names = dict.fromkeys(name for column in entries for name in column)
    rows = [[Entry(labels.get(name, name)), *(column.get(name, Entry("")) for column in entries)] for name in names]
    return Grid(title, ["method", *header], rows)


def _column(table: ScoredTable, metric: str, for_paper: bool) -> dict[str, Entry]:
    values = {result.cell.name: result.row[metric] for result in table.good if math.isfinite(result.row[metric])}
    if metric == "val_objective" and table.select_by in ("auc", "wauc"):
        values = {name: -value for name, value in values.items()}
    show = _format(metric, list(values.values()) * for_paper)
    # Ranked as printed, so that figures which look equal are marked alike.
    podium = list(dict.fromkeys(map(show, sorted(values.values(), reverse=metric != "cost"))))[:2]
    column = {result.cell.name: Entry("n/a" if result.by_seed else result.cell.lacking) for result in table.results}
    for result in table.good:
        if (name := result.cell.name) in values:
            text, spread = show(values[name]), result.row.get(f"{metric}_sd", math.nan)
            place = (podium.index(text) + 1 if text in podium else 0) if for_paper else _place(table, result)
            column[name] = Entry(text, place, show(spread) if math.isfinite(spread) else "")
    if metric in ("profit", "utility"):
        column |= {name: Entry(show(it[metric])) for name, it in constant_trades(table.data).items()}
    return column


def _place(table: ScoredTable, result: Result) -> int:
    others = (it for it in table.good if it.cell.finals and not it.cell.winner)
    return (
        1 if result.cell.winner else 2 * (result is min(others, key=lambda it: it.row["val_objective"], default=None))
    )


def _format(metric: str, apart: list[float]) -> Callable[[float], str]:
    """The shortest that tells as many of these apart as the longest does."""
    if metric not in _FORMATS:
        return amount
    decimals, kind = _FORMATS[metric]
    formats = [f"{{:.{decimals + more}{kind}}}".format for more in range(_MORE_DECIMALS + 1)]
    return max(formats, key=lambda show: len(set(map(show, apart))))


def _span(interval: Interval | None, style: str) -> Entry:
    if interval is None or (style.startswith("+") and interval.low == interval.high == 0):
        return Entry("")
    return Entry(f"{interval.value:{style}} ({interval.low:{style}} to {interval.high:{style}})")


def _standing(result: Result) -> str:
    if not result.by_seed or result.cell.winner:
        return "chosen on validation" if result.cell.winner else result.cell.lacking
    return (
        "cannot be told apart"
        if result.row["tied_with_winner"]
        else "worse"
        if result.row["vs_winner"] > 0
        else "better"
    )
