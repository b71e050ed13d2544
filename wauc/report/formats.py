"""The results as CSV, and grids as Markdown, LaTeX and on a terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from ..common.escaping import csv_text, latex, markdown, slug
from ..data.costs import RETURN
from .details import Detail
from .grids import Entry, Grid, comparison_grids, detail_grid
from .results import ScoredTable
from .trading import constant_trades
from .verdict import mean_ranks, verdict

LEGEND = (
    "Test results: mean and standard deviation over seeds, with a threshold for each cost, fitted on validation scores."
)


def results_csv(tables: list[ScoredTable]) -> str:
    ranks = mean_ranks(tables)
    return csv_text(
        it.row | {"mean_rank": ranks[it.cell.name]} | _trades(table) for table in tables for it in table.results
    )


def _trades(table: ScoredTable) -> dict[str, float]:
    if RETURN not in table.data.amounts:
        return {}
    constants = constant_trades(table.data)
    return {f"{metric}_{name.replace(' ', '_')}": it for name in constants for metric, it in constants[name].items()}


def as_markdown(grid: Grid) -> str:
    def cell(entry: Entry) -> str:
        return ("{}", "**{}**", "<u>{}</u>")[entry.place].format(markdown(entry.text)) + f" ± {entry.spread}" * bool(
            entry.spread
        )

    lines = [list(map(markdown, grid.header)), ["---"] * len(grid.header), *(list(map(cell, row)) for row in grid.rows)]
    return f"## {markdown(grid.title)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_latex(grid: Grid, study: str) -> str:
    """The label differs between tables, and between studies."""

    def cell(entry: Entry) -> str:
        text = ("%s", r"\textbf{%s}", r"\underline{%s}")[entry.place] % latex(entry.text)
        return text + rf" {{\scriptsize $\pm$ {latex(entry.spread)}}}" * bool(entry.spread)

    return "\n".join(
        [
            r"\begin{table}\centering",
            rf"\caption{{{latex(grid.title)}. {LEGEND}}}",
            rf"\label{{tab:{slug(f'{study} {grid.title}')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}",
            r"\toprule",
            " & ".join(map(latex, grid.header)) + r" \\",
            r"\midrule",
            *(" & ".join(map(cell, row)) + r" \\" for row in grid.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            "\\end{table}\n",
        ]
    )


def print_tables(tables: list[ScoredTable], details: Sequence[Detail] = ()) -> None:
    print(f"\n{LEGEND}\n")
    for grid in [*comparison_grids(tables), *map(detail_grid, details)]:
        _print_grid(grid)
    for answer in map(verdict, tables):
        print(f"{answer.headline} {answer.detail}\n", flush=True)


def _print_grid(grid: Grid) -> None:
    table = TerminalTable(title=Text(grid.title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(grid.header):
        table.add_column(Text(name), justify="right" if index else "left", overflow="fold")
    for row in grid.rows:
        spreads = [(f" ±{entry.spread}" * bool(entry.spread), "dim") for entry in row]
        styled = [(entry.text, ("", "bold", "underline")[entry.place]) for entry in row]
        table.add_row(*(Text.assemble(*parts) for parts in zip(styled, spreads, strict=True)))
    console = Console(force_jupyter=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)
