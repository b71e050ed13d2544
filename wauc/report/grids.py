"""The report's tables, before they take a format."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..comparison.comparison import Comparison, by_costs
from ..comparison.intervals import Interval, amount
from ..comparison.result import Result
from ..data.costs import RETURN
from .frames import SHARE_COLUMNS
from .measuring import METRICS, constant_trades
from .verdict import mean_ranks

LABELS = {"wauc": "WAUC", "auc": "AUC", "money_saved": "money saved", "deployed_saved": "predict saves"}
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
    # The caption's further sentences.
    note: str = ""

    @classmethod
    def of_text(cls, title: str, header: list[str], rows: Iterable[Iterable[str]], note: str = "") -> "Grid":
        return cls(title, header, [[Entry(text) for text in row] for row in rows], note)


def comparison_grids(comparisons: list[Comparison]) -> list[Grid]:
    """Methods by datasets, for each cost distribution. Many datasets get a grid for each metric.

    The first two on validation are marked.
    """
    grids = []
    for costs, sharing in by_costs(comparisons).items():
        columns = [(own, metric) for own in sharing for metric in _metrics_of(own, len(sharing) == 1)]
        if len(sharing) == 1:
            columns.append((sharing[0], "val_objective"))
        if len(columns) <= _WIDEST or len(sharing) == 1:
            prefix = [f"{comparison.label} " if len(sharing) > 1 else "" for comparison, _ in columns]
            labels = LABELS | {"val_objective": f"validation {sharing[0].params.study.select_by}"}
            header = [start + labels.get(metric, metric) for start, (_, metric) in zip(prefix, columns, strict=True)]
            grids.append(_grid(sharing[0].title if len(sharing) == 1 else f"Costs {costs}", header, columns))
            continue
        for metric in dict.fromkeys(metric for _, metric in columns):
            chosen = [column for column in columns if column[1] == metric]
            title = f"Costs {costs}: {LABELS.get(metric, metric)}"
            grids.append(_grid(title, [comparison.label for comparison, _ in chosen], chosen))
    return grids


def rank_grids(comparisons: list[Comparison]) -> list[Grid]:
    if len(comparisons) < 2:
        return []
    rows = []
    for name, rank in mean_ranks(comparisons).items():
        own = [result for comparison in comparisons for result in comparison.results if result.name == name]
        counts = [sum(bool(result.row.get(key)) for result in own) for key in ("winner", "tied_with_winner")]
        rows.append([Entry(name), Entry(f"{rank:.1f}"), *(Entry(f"{count} of {len(own)}") for count in counts)])
    header = ["method", "mean rank", "won on validation", "winner, or tied with it"]
    return [Grid("Ranks by test loss, over all datasets and costs", header, rows)]


def certainty_grid(comparison: Comparison) -> Grid:
    unit = "money lost per row" if comparison.costs.in_money else "cost"
    header = ["method", f"{unit} (95% interval)", "difference from ce"]
    header += ["predict saves", "difference from no model", "against the winner"]
    size = math.floor(math.log10(comparison.test.mean(comparison.test.constant_losses()) or 1))
    style = f",.{min(max(3 - size, 0), 8)}f"
    rows = []
    for result in sorted(comparison.results, key=lambda result: result.row.get("loss", math.inf)):
        spans = [_span(result.intervals.get("loss"), style), _span(result.intervals.get("vs_ce"), f"+{style}")]
        spans.append(_span(result.intervals.get("deployed_saved"), ".1%"))
        spans.append(_span(result.intervals.get("vs_no_model"), f"+{style}"))
        rows.append([Entry(result.label, int(result.winner)), *spans, Entry(_standing(result))])
    return Grid(f"{comparison.title}: how sure", header, rows)


def search_grid(comparison: Comparison, with_time: bool) -> Grid:
    header = ["method", "cost by default", "tuned", "trials", *(["seconds"] if with_time else []), "setbacks", "flags"]
    rows = []
    for result in comparison.results:
        row = result.row
        costs = [f"{row[name]:.4f}" if name in row else "n/a" for name in ("default_cost", "first_seed_cost")]
        setbacks = ", ".join(f"{row[status]} {status}" for status in ("pruned", "diverged", "failed") if row[status])
        seconds = [f"{comparison.seconds(result):,.0f}"] if with_time else []
        got = _trials_of(comparison, result)
        rows.append(list(map(Entry, [result.label, *costs, got, *seconds, setbacks, row["flags"]])))
    return Grid(f"{comparison.title}: the searches (first seed)", header, rows)


def _trials_of(comparison: Comparison, result: Result) -> str:
    """How many trials it had, and in a race on which folds and rows."""
    words = str(result.row["trials"])
    if heats := comparison.stopped_heats(result):
        words += f", and {len(heats)} on {comparison.records[heats[0]].folds} of {comparison.data.folds} folds"
    samples = [comparison.records[trial].sample for trial in (*result.heats, *result.searched)]
    if any(samples):
        words += "; up to all rows" if None in samples else f"; up to {max(filter(None, samples)):,} rows"
    return words


def detail_grid(frame: pd.DataFrame, prefix: str = "") -> Grid:
    def entry(name: str, value: Any) -> Entry:
        if not isinstance(value, float):
            return Entry(f"{value:,}" if isinstance(value, int) else value)
        return Entry(f"{value:.1%}" if name in SHARE_COLUMNS and math.isfinite(value) else amount(value))

    rows = [
        [entry(*cell) for cell in row.items()]
        for row in frame[: None if frame.attrs.get("whole") else _LONGEST].to_dict("records")
    ]
    return Grid(prefix + frame.attrs["title"], list(frame.columns), rows)


def _metrics_of(comparison: Comparison, alone: bool) -> list[str]:
    varies = comparison.costs.has_thresholds and len(set(comparison.costs.values)) > 1
    wanted = {"deployed_saved": alone and varies, "money_saved": comparison.costs.in_money}
    wanted |= dict.fromkeys(["profit", "utility"], RETURN in comparison.data.amounts)
    return [*METRICS, *(metric for metric in wanted if wanted[metric])]


def _grid(title: str, header: list[str], columns: list[tuple[Comparison, str]]) -> Grid:
    labels = {result.name: result.label for comparison, _ in reversed(columns) for result in comparison.results}
    entries = [metric_column(comparison, metric) for comparison, metric in columns]
    names = dict.fromkeys(name for column in entries for name in column)
    rows = [[Entry(labels.get(name, name)), *(column.get(name, Entry("")) for column in entries)] for name in names]
    return Grid(title, ["method", *header], rows)


def metric_column(comparison: Comparison, metric: str, for_paper: bool = False) -> dict[str, Entry]:
    """By candidate. `for_paper` marks the best figures, and gives them the decimals that show them to differ."""
    values = {it.name: it.row[metric] for it in comparison.measured if math.isfinite(it.row.get(metric, math.nan))}
    if metric == "val_objective" and comparison.params.study.select_by in ("auc", "wauc"):
        values = {name: -value for name, value in values.items()}
    show = _format(metric, list(values.values()) if for_paper else [])
    # Ranked as printed, so that figures which look equal are marked alike.
    podium = list(dict.fromkeys(map(show, sorted(values.values(), reverse=metric != "cost"))))[:2]
    column = {result.name: Entry("n/a" if result.by_seed else result.lacking) for result in comparison.results}
    for result in comparison.measured:
        if (name := result.name) in values:
            text, spread = show(values[name]), result.row.get(f"{metric}_sd", math.nan)
            place = (podium.index(text) + 1 if text in podium else 0) if for_paper else _place(comparison, result)
            column[name] = Entry(text, place, show(spread) if math.isfinite(spread) else "")
    if metric in ("profit", "utility"):
        column |= {name: Entry(show(it[metric])) for name, it in constant_trades(comparison).items()}
    return column


def _place(comparison: Comparison, result: Result) -> int:
    others = (other for other in comparison.measured if other.finals and not other.winner and not other.beaten)
    if result.winner:
        return 1
    return 2 if result is min(others, key=lambda other: other.row["val_objective"], default=None) else 0


def _format(metric: str, apart: list[float]) -> Callable[[float], str]:
    """The shortest format that tells as many of these apart as the longest does."""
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
    if not result.by_seed or result.winner:
        return "chosen on validation" if result.winner else result.lacking
    if result.row["tied_with_winner"]:
        return "cannot be told apart"
    return "worse" if result.row["vs_winner"] > 0 else "better"
