"""The results as CSV, and grids as Markdown and on a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from ...common.escaping import csv_text, markdown
from ...comparison.comparison import Comparison
from ..purpose import by_methods
from .grids import Entry, Grid
from .metric_columns import LESS, MORE
from .ranks import mean_ranks


def results_csv(comparisons: list[Comparison]) -> str:
    ranks: dict[Comparison, dict[str, float]] = {}
    for same_methods in by_methods(comparisons):
        ranks |= dict.fromkeys(same_methods, mean_ranks(same_methods))
    rows = []
    for comparison in comparisons:
        trades = _trades(comparison)
        rows += [result.row | {"mean_rank": ranks[comparison][result.name]} | trades for result in comparison.results]
    return csv_text(rows)


def _trades(comparison: Comparison) -> dict[str, float]:
    constants = comparison.constant_trades
    return {f"{metric}_{name.replace(' ', '_')}": it for name in constants for metric, it in constants[name].items()}


def as_markdown(grid: Grid) -> str:
    def cell(entry: Entry) -> str:
        if entry.is_published and entry.text:
            return f"*{markdown(entry.text)}*"
        text = entry.mark + ("{}", "**{}**", "<u>{}</u>")[entry.place].format(markdown(entry.text))
        return f"{text} ± {entry.spread}" if entry.spread else text

    header = list(map(markdown, grid.joined_header(" ")))
    lines = [header, ["---"] * len(header), *(list(map(cell, row)) for row in grid.rows)]
    note = f"\n{markdown(grid.note)}\n" if grid.note else ""
    return f"## {markdown(grid.title)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) + note


def print_grid(grid: Grid) -> None:
    printed = TerminalTable(
        title=Text(grid.title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )
    for index, name in enumerate(grid.joined_header("\n")):
        # Some consoles have no arrows.
        plain = Text(name.removesuffix(MORE).removesuffix(LESS), "not bold")
        printed.add_column(plain, justify="right" if index >= grid.label_columns else "left", overflow="fold")
    for row in grid.rows:
        printed.add_row(*map(_styled, row))
    console = Console(force_jupyter=False)
    if not console.is_terminal:
        console.width = 200
    console.print(printed)


def _styled(entry: Entry) -> Text:
    style = "italic" if entry.is_published else ("", "bold", "underline")[entry.place]
    return Text.assemble(entry.mark, (entry.text, style), (f" ±{entry.spread}" if entry.spread else "", "dim"))
