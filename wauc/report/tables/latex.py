"""The report's tables for a paper."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...common.escaping import latex, slug
from .grids import PUBLISHED, Entry, Grid

# A table is a float, which cannot run over a page.
_LONGEST = 40
# LaTeX holds only so many floats that wait for a page.
_MOST_WAITING = 12
# More columns than this stand closer together.
_ROOMY = 7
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
    parts = ["% Needs the packages booktabs and graphicx.\n"]
    pages = [page for grid in grids for page in _pages(grid)]
    for number, page in enumerate(pages, 1):
        parts.append(_table(study, page))
        if number % _MOST_WAITING == 0:
            parts.append("\\clearpage\n")
    return "\n".join(parts)


def _pages(grid: Grid) -> Iterator[Grid]:
    yield replace(grid, rows=grid.rows[:_LONGEST])
    for page, start in enumerate(range(_LONGEST, len(grid.rows), _LONGEST), 2):
        yield replace(grid, title=f"{grid.title}, part {page}", rows=grid.rows[start : start + _LONGEST], note="")


def _table(study: str, grid: Grid) -> str:
    """Its label differs between tables, and between studies. One that is wider than the text shrinks to fit."""
    alignment = "l" * grid.label_columns + _figure_alignment(grid) * (len(grid.header) - grid.label_columns)
    lines = [
        r"\begin{table}[!htbp]\centering\small",
        rf"\setlength{{\tabcolsep}}{{{3 if len(grid.header) > _ROOMY else 5}pt}}\setlength{{\belowcaptionskip}}{{4pt}}",
        rf"\caption{{{_text(f'{grid.title}. {grid.note}'.strip())}}}",
        rf"\label{{tab:{slug(f'{study} {grid.title}')}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *_spans(grid),
        _line([_text(name) for name in grid.header]),
    ]
    for index, row in enumerate(grid.rows):
        if index == 0 or (grid.is_grouped and row[0].text):
            lines.append(r"\midrule")
        lines.append(_line([_cell(entry) for entry in row]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", "\\end{table}\n"])


def _figure_alignment(grid: Grid) -> str:
    """A published figure has no spread, so only on the left does it stand under ours."""
    return "l" if any(row[0].is_published for row in grid.rows) and grid.has_spreads else "r"


def _spans(grid: Grid) -> list[str]:
    if not grid.spans:
        return []
    cells, rules, start = [], [], 1
    for text, width in grid.spans:
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{_text(text)}}}")
        if text:
            rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    return [_line(cells), " ".join(rules)]


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(entry: Entry) -> str:
    if entry.is_published and entry.text:
        indent = r"\quad" if entry.text == PUBLISHED else ""
        return rf"{indent}\textit{{{_text(entry.text)}}}"
    text = ("%s", r"\textbf{%s}", r"\underline{%s}")[entry.place] % _text(entry.text)
    if entry.mark:
        text = rf"\llap{{{_text(entry.mark)}}}{text}"
    if not entry.spread:
        return text
    # Without its leading zero, as nine columns leave little room.
    spread = re.sub(r"^0\.", ".", entry.spread)
    return rf"{text}{{\tiny$\pm${latex(spread)}}}"


def _text(text: str) -> str:
    text = latex(text)
    for sign, command in _SIGNS.items():
        text = text.replace(sign, command)
    return text
