"""The report's tables for a paper."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...common.escaping import latex, slug
from .grids import BEST, PUBLISHED, SECOND_BEST, Entry, Grid

# A table is a float, which cannot run over a page. A longer one is set in parts.
_MOST_ROWS = 40
# LaTeX holds only so many floats that wait for a page.
_MOST_WAITING = 12
# More columns than this stand closer together.
_MOST_COLUMNS_SPACED = 7
# The signs that the tables use and plain LaTeX cannot read.
_SIGNS = {
    "χ²": r"$\chi^2$",
    "β": r"$\beta$",
    "κ": r"$\kappa$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
}


def latex_tables(study: str, grids: list[Grid]) -> str:
    """The text of tables.tex. The study's name goes into each label, so that one paper can hold several studies."""
    parts = ["% Needs the packages booktabs and graphicx.\n"]
    pages = [page for grid in grids for page in _pages(grid)]
    for number, page in enumerate(pages, 1):
        parts.append(_table(study, page))
        if number % _MOST_WAITING == 0:
            parts.append("\\clearpage\n")
    return "\n".join(parts)


def _pages(grid: Grid) -> Iterator[Grid]:
    """The grid in parts that each fit a page. Only the first has the note."""
    yield replace(grid, rows=grid.rows[:_MOST_ROWS])
    for page, start in enumerate(range(_MOST_ROWS, len(grid.rows), _MOST_ROWS), 2):
        yield replace(grid, title=f"{grid.title}, part {page}", rows=grid.rows[start : start + _MOST_ROWS], note="")


def _table(study: str, grid: Grid) -> str:
    """One floating table. If it is wider than the text, it shrinks to fit."""
    padding = 3 if len(grid.header) > _MOST_COLUMNS_SPACED else 5
    caption = _text(f"{grid.title}. {grid.note}".strip())
    label = slug(f"{study} {grid.title}")
    lines = [
        r"\begin{table}[!htbp]\centering\small",
        _command("setlength", r"\tabcolsep", f"{padding}pt") + r"\setlength{\belowcaptionskip}{4pt}",
        _command("caption", caption),
        _command("label", f"tab:{label}"),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        _command("begin", "tabular", _alignment(grid)),
        r"\toprule",
        *_spans(grid),
        _line([_text(name) for name in grid.header]),
    ]
    for index, row in enumerate(grid.rows):
        starts_group = grid.is_grouped and row[0].text
        if index == 0 or starts_group:
            lines.append(r"\midrule")
        lines.append(_line([_cell(entry) for entry in row]))
    lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _alignment(grid: Grid) -> str:
    """A letter for each column: labels stand on the left, and as a rule figures on the right."""
    has_published = any(row[0].is_published for row in grid.rows)
    # A published figure has no spread, so only on the left does it stand under ours.
    of_figures = "l" if has_published and grid.has_spreads else "r"
    figure_columns = len(grid.header) - grid.label_columns
    return "l" * grid.label_columns + of_figures * figure_columns


def _spans(grid: Grid) -> list[str]:
    """The line above the header, and the rules under its texts. Nothing if the grid has no spans."""
    if not grid.spans:
        return []
    cells = []
    rules = []
    start = 1
    for text, width in grid.spans:
        cells.append(_command("multicolumn", str(width), "c", _text(text)))
        if text:
            rules.append(_command("cmidrule(lr)", f"{start}-{start + width - 1}"))
        start += width
    return [_line(cells), " ".join(rules)]


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(entry: Entry) -> str:
    text = _text(entry.text)
    if entry.is_published and text:
        indent = r"\quad" if entry.text == PUBLISHED else ""
        return indent + _command("textit", text)
    if entry.place == BEST:
        text = _command("textbf", text)
    elif entry.place == SECOND_BEST:
        text = _command("underline", text)
    if entry.mark:
        text = _command("llap", _text(entry.mark)) + text
    if entry.spread:
        # Without its leading zero, as nine columns leave little space.
        spread = re.sub(r"^0\.", ".", entry.spread)
        text += r"{\tiny$\pm$" + latex(spread) + "}"
    return text


def _command(name: str, *arguments: str) -> str:
    """A LaTeX command, with each argument in braces."""
    return "\\" + name + "".join("{" + argument + "}" for argument in arguments)


def _text(text: str) -> str:
    """Text, escaped for LaTeX."""
    text = latex(text)
    for sign, command in _SIGNS.items():
        text = text.replace(sign, command)
    return text
