"""The results as CSV, and grids as Markdown and on a terminal."""

from collections.abc import Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from ..common.escaping import csv_text, markdown
from ..common.messages import warn
from ..comparison.comparison import Comparison, under_first_costs
from .champion import too_good_baselines
from .grids import Entry, Grid, comparison_grids, detail_grid
from .measuring import constant_trades
from .verdict import mean_ranks, verdict

LEGEND = (
    "Test results: mean and standard deviation over seeds, with a threshold for each cost, fitted on validation scores."
)


def results_csv(comparisons: list[Comparison]) -> str:
    ranks = mean_ranks(comparisons)
    with_trades = [(comparison, _trades(comparison)) for comparison in comparisons]
    rows = [(result, trades) for comparison, trades in with_trades for result in comparison.results]
    return csv_text(result.row | {"mean_rank": ranks[result.name]} | trades for result, trades in rows)


def _trades(comparison: Comparison) -> dict[str, float]:
    constants = constant_trades(comparison)
    return {f"{metric}_{name.replace(' ', '_')}": it for name in constants for metric, it in constants[name].items()}


def as_markdown(grid: Grid) -> str:
    def cell(entry: Entry) -> str:
        text = ("{}", "**{}**", "<u>{}</u>")[entry.place].format(markdown(entry.text))
        return f"{text} ± {entry.spread}" if entry.spread else text

    lines = [list(map(markdown, grid.header)), ["---"] * len(grid.header), *(list(map(cell, row)) for row in grid.rows)]
    return f"## {markdown(grid.title)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def print_tables(comparisons: list[Comparison], details: Sequence[pd.DataFrame] = ()) -> None:
    print(f"\n{LEGEND}\n")
    for grid in [*comparison_grids(comparisons), *map(detail_grid, details)]:
        print_grid(grid)
    for comparison in comparisons:
        print(f"{verdict(comparison)}\n", flush=True)
    for warning in (it for comparison in under_first_costs(comparisons) for it in too_good_baselines(comparison)):
        warn(warning)


def print_grid(grid: Grid) -> None:
    printed = TerminalTable(title=Text(grid.title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(grid.header):
        printed.add_column(Text(name), justify="right" if index else "left", overflow="fold")
    for row in grid.rows:
        spreads = [(f" ±{entry.spread}" if entry.spread else "", "dim") for entry in row]
        styled = [(entry.text, ("", "bold", "underline")[entry.place]) for entry in row]
        printed.add_row(*(Text.assemble(*parts) for parts in zip(styled, spreads, strict=True)))
    console = Console(force_jupyter=False)
    if not console.is_terminal:
        console.width = 200
    console.print(printed)
