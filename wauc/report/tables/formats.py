"""Grids as Markdown, and on a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from ...common.escaping import markdown
from ...common.messages import printable
from .grids import BEST, SECOND_BEST, Entry, Grid
from .metric_columns import LESS, MORE

# Output that goes to a file or a pipe has no width of its own, and should not be folded.
_WIDTH_WITHOUT_TERMINAL = 200


def as_markdown(grid: Grid) -> str:
    """A grid as a Markdown table, under its title and above its note."""
    header = [markdown(name) for name in grid.joined_header(" ")]
    lines = [f"## {markdown(grid.title)}", "", _markdown_row(header), _markdown_row(["---"] * len(header))]
    for row in grid.rows:
        lines.append(_markdown_row([_markdown_cell(entry) for entry in row]))
    if grid.note:
        lines += ["", markdown(grid.note)]
    return "\n".join(lines) + "\n"


def _markdown_row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _markdown_cell(entry: Entry) -> str:
    text = markdown(entry.text)
    if entry.is_published and text:
        return f"*{text}*"
    if entry.place == BEST:
        text = f"**{text}**"
    elif entry.place == SECOND_BEST:
        text = f"<u>{text}</u>"
    spread = f" ± {entry.spread}" if entry.spread else ""
    return entry.mark + text + spread


def print_grid(grid: Grid) -> None:
    """Prints a grid under its title, without its note."""
    title = Text(printable(grid.title))
    table = TerminalTable(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(grid.joined_header("\n")):
        # Some consoles have no arrows.
        heading = Text(printable(name.removesuffix(MORE).removesuffix(LESS)), "not bold")
        table.add_column(heading, justify="left" if index < grid.label_columns else "right", overflow="fold")
    for row in grid.rows:
        table.add_row(*[_terminal_cell(entry) for entry in row])
    console = Console(force_jupyter=False)
    if not console.is_terminal:
        console.width = _WIDTH_WITHOUT_TERMINAL
    console.print(table)


def _terminal_cell(entry: Entry) -> Text:
    if entry.is_published:
        style = "italic"
    elif entry.place == BEST:
        style = "bold"
    elif entry.place == SECOND_BEST:
        style = "underline"
    else:
        style = ""
    spread = f" ±{entry.spread}" if entry.spread else ""
    return Text.assemble(printable(entry.mark), (printable(entry.text), style), (printable(spread), "dim"))
