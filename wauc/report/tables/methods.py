"""The tables of methods by datasets, laid out as Tables 5 and 6 of Shao et al. (2023)."""

import math
import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from ...common.messages import counted
from ...comparison.comparison import Comparison, by_costs
from ...comparison.diagnostics import COLLAPSED_FLAG
from ...comparison.result import Result
from ...decisions.metrics import PAUC
from ..purpose import Purpose, by_methods
from ..words.labels import group_of, notes_on, place_in_group, place_of_group, short_label, with_notes
from ..words.numbers import Show
from .grids import PUBLISHED, Entry, Grid
from .metric_columns import VALIDATION, WITH_INTERVALS, Column, formats, heading, metric_column, metrics_of
from .published import Published, published_for

# The mark of the result that validation chose.
_CHOSEN = "†"
# The mark of a WAUC that collapsed scores have raised.
_COLLAPSED = "‡"
MARKS = f"The best of each column is bold, the second is underlined, and {_CHOSEN} marks the choice on validation rows."

# How many columns of figures fit on a page.
_MOST_COLUMNS = 9
# How many fit on a terminal.
_MOST_TERMINAL_COLUMNS = 6
# How many fit on a terminal with their standard deviations.
_MOST_TERMINAL_COLUMNS_WITH_SPREADS = 4

# One column's cells, by the names of the rows.
_Cells = dict[str, Entry]


class _RowHeading(NamedTuple):
    group: str
    label: str


class _Appearance(NamedTuple):
    """A candidate's result in one of a table's comparisons."""

    comparison: Comparison
    result: Result


def comparison_grids(comparisons: list[Comparison], purpose: Purpose) -> list[Grid]:
    """The tables for a page or a paper: for each cost specification, one for each few datasets that belong together."""
    grids = []
    for same_costs in by_costs(comparisons).values():
        blocks = _blocks(same_costs, purpose)
        for block in blocks:
            title = _title(block, has_all_datasets=len(blocks) == 1)
            grids.append(_block_grid(title, block, purpose))
    return grids


def terminal_grids(comparisons: list[Comparison], purpose: Purpose) -> list[Grid]:
    """The tables for a terminal: for each cost specification, one with as many metrics as fit.

    The columns that `report.metrics` asks for are all shown, in several tables if the datasets are many.
    """
    grids = []
    for same_costs in by_costs(comparisons).values():
        asked = len(same_costs[0].params.report.metrics or [])
        size = max(_MOST_TERMINAL_COLUMNS // asked, 1) if asked else len(same_costs)
        for start in range(0, len(same_costs), size):
            block = same_costs[start : start + size]
            title = _title(block, has_all_datasets=block == same_costs)
            grids.append(_terminal_grid(title, block, purpose))
    return grids


def _terminal_grid(title: str, block: list[Comparison], purpose: Purpose) -> Grid:
    width = max(_MOST_TERMINAL_COLUMNS // len(block), 1)
    columns = _columns({comparison: _leading_metrics(comparison, purpose, width) for comparison in block}, purpose)
    grid = _without_groups(_grid(title, columns, published={}))
    if len(columns) > _MOST_TERMINAL_COLUMNS_WITH_SPREADS:
        return _without_spreads(grid)
    return grid


def _leading_metrics(comparison: Comparison, purpose: Purpose, width: int) -> list[str]:
    """The comparison's first metrics, as many as fit in so many columns; or all, if the user chose them."""
    metrics = metrics_of(comparison, purpose)
    if comparison.params.report.metrics:
        return metrics
    if comparison.has_trades:
        # With its interval, a profit is as wide as two columns.
        return metrics[: max(width // 2, 1)]
    if width == 1 and metrics[:2] == ["wauc", "cost"]:
        # WAUC alone would mislead.
        return ["cost"]
    return metrics[:width]


def _blocks(same_costs: list[Comparison], purpose: Purpose) -> list[list[Comparison]]:
    """The comparisons in blocks, each of which stands side by side in one table."""
    blocks = []
    for same_methods in by_methods(same_costs):
        for related in _related(same_methods):
            width = max(len(metrics_of(comparison, purpose)) for comparison in related)
            most_in_block = 1 if related[0].has_trades else max(_MOST_COLUMNS // width, 1)
            tables = math.ceil(len(related) / most_in_block)
            size = math.ceil(len(related) / tables)
            blocks += [related[start : start + size] for start in range(0, len(related), size)]
    return blocks


def _related(comparisons: list[Comparison]) -> list[list[Comparison]]:
    """The comparisons in sets: one for the numbered subsets of each dataset, and one for all the others."""
    stems = [re.sub(r"-\d+$", "", comparison.dataset) for comparison in comparisons]
    sets: dict[str, list[Comparison]] = {}
    for comparison, stem in zip(comparisons, stems, strict=True):
        key = stem if stems.count(stem) > 1 else ""
        sets.setdefault(key, []).append(comparison)
    return list(sets.values())


def _title(block: list[Comparison], has_all_datasets: bool) -> str:
    first = block[0]
    if len(block) == 1:
        return first.title
    costs = f"{first.costs.spec} (partial)" if first.partial else first.costs.spec
    if has_all_datasets:
        return f"Costs {costs}"
    return f"{', '.join(comparison.label for comparison in block)}: costs {costs}"


def _block_grid(title: str, block: list[Comparison], purpose: Purpose) -> Grid:
    """One block's table, with its note and any published figures."""
    columns = _columns({comparison: metrics_of(comparison, purpose) for comparison in block}, purpose)
    published = {}
    for comparison in block:
        if in_paper := published_for(comparison):
            published[comparison] = in_paper
    grid = _grid(title, columns, published)
    grid = replace(grid, note=_note(block, columns, grid, purpose, list(published.values())))
    has_named_groups = any(recipe.group for recipe in block[0].params.recipes.values())
    if purpose is Purpose.METHODS or has_named_groups:
        return grid
    return _without_groups(grid)


def _columns(metrics: dict[Comparison, list[str]], purpose: Purpose) -> list[Column]:
    """A column for each metric of each comparison. A lone decision also shows the validation figure behind it."""
    columns = [Column(comparison, metric) for comparison in metrics for metric in metrics[comparison]]
    if purpose is Purpose.DECISION and len(metrics) == 1:
        (comparison,) = metrics
        columns.append(Column(comparison, VALIDATION))
    return columns


def _grid(title: str, columns: list[Column], published: dict[Comparison, Published]) -> Grid:
    """The grouped table, without its note. Under a row that the paper has too come the paper's figures."""
    widths = Counter(column.comparison for column in columns)
    shows = formats(columns, beside_published=bool(published))
    cells_by_column = _marked_cells(columns, shows)

    rows = []
    group_above = ""
    for name, (group, label) in _row_headings(list(widths), cells_by_column).items():
        figures = [cells.get(name, Entry("")) for cells in cells_by_column]
        rows.append([Entry("" if group == group_above else group), Entry(label), *figures])
        group_above = group
        quoted = [_quoted(published.get(comparison), name, metric, shows[metric]) for comparison, metric in columns]
        if any(quoted):
            rows.append([Entry(text, is_published=True) for text in ["", PUBLISHED, *quoted]])

    header = ["type", "method"] + [heading(comparison, metric) for comparison, metric in columns]
    spans = []
    if len(widths) > 1:
        spans = [("", 2)] + [(comparison.label, width) for comparison, width in widths.items()]
    return Grid(title, header, rows, spans=spans, is_grouped=True)


def _marked_cells(columns: list[Column], shows: dict[str, Show]) -> list[_Cells]:
    """Each column's cells. A comparison's winner is marked in its first column, and collapsed scores in its WAUC."""
    cells_by_column = []
    seen = set()
    for comparison, metric in columns:
        cells = metric_column(comparison, metric, shows[metric])
        for result in comparison.measured:
            mark = ""
            if result.winner and comparison not in seen:
                mark += _CHOSEN
            if metric == "wauc" and COLLAPSED_FLAG in result.row["flags"]:
                mark += _COLLAPSED
            cells[result.name] = replace(cells[result.name], mark=mark)
        seen.add(comparison)
        cells_by_column.append(cells)
    return cells_by_column


def _quoted(published: Published | None, name: str, metric: str, show: Show) -> str:
    """The paper's figure for a row, never with more decimals than the paper gives. Empty if it has none."""
    if published is None or metric not in published.figures.get(name, {}):
        return ""
    value = published.figures[name][metric]
    return min(show(value), f"{value:,.3f}", key=len)


def _row_headings(block: list[Comparison], cells_by_column: list[_Cells]) -> dict[str, _RowHeading]:
    """By name and in the table's order, each row's group and label. Any rows that need no model come first."""
    appearances: dict[str, list[_Appearance]] = {}
    for comparison in block:
        for result in comparison.results:
            appearances.setdefault(result.name, []).append(_Appearance(comparison, result))
    first_appearance = {name: found[0] for name, found in appearances.items()}
    groups = {name: group_of(comparison, result) for name, (comparison, result) in first_appearance.items()}
    groups_as_met = list(groups.values())

    def place(name: str) -> tuple[float, int, int]:
        group = groups[name]
        method = first_appearance[name].result.method
        return place_of_group(group), groups_as_met.index(group), place_in_group(group, method)

    headings: dict[str, _RowHeading] = {}
    for cells in cells_by_column:
        headings |= {name: _RowHeading("No model", name) for name in cells if name not in appearances}
    for name in sorted(appearances, key=place):
        headings[name] = _RowHeading(groups[name], _label(appearances[name]))
    return headings


def _label(appearances: list[_Appearance]) -> str:
    """A row's label over several datasets. A note that holds on only some of them says so."""
    results = [appearance.result for appearance in appearances]
    if any(result.by_seed for result in results):
        results = [result for result in results if result.by_seed]
    counts = Counter(note for result in results for note in notes_on(result))
    notes = [note if count == len(results) else f"some {note}" for note, count in counts.items()]
    first = appearances[0]
    return with_notes(short_label(first.comparison, first.result), notes)


def _without_groups(grid: Grid) -> Grid:
    """The grid without its first column."""
    spans = [("", 1), *grid.spans[1:]] if grid.spans else []
    return replace(grid, header=grid.header[1:], rows=[row[1:] for row in grid.rows], spans=spans, is_grouped=False)


def _without_spreads(grid: Grid) -> Grid:
    return replace(grid, rows=[[replace(entry, spread="") for entry in row] for row in grid.rows])


def _note(
    block: list[Comparison], columns: list[Column], grid: Grid, purpose: Purpose, published: list[Published]
) -> str:
    """The sentences under a table, which say how to read it."""
    metrics = {column.metric for column in columns}
    seeds = max(result.row["seeds"] for comparison in block for result in comparison.results)
    over = f"means over {counted(seeds, 'seed')}, ± their standard deviation" if seeds > 1 else "from one seed"
    sentences = [f"Test figures, {over}, with thresholds fitted on validation rows.", MARKS]
    if purpose is Purpose.DECISION and metrics & {"deployed_saved", "deployed_gain"}:
        sentences.append("What predict saves is over the best constant decision, with the first seed's model.")
    elif "savings" in metrics:
        sentences.append("Savings are over the best constant decision.")
    if "wauc" in metrics and "cost" in metrics:
        sentences.append("WAUC moves with the scale of the scores, so read it beside the cost.")
    if PAUC in metrics:
        bound = f"{block[0].params.study.max_fpr:g}"
        sentences.append(f"pAUC is the area under the ROC curve up to a false positive rate of {bound}, over {bound}.")
    if metrics.intersection(WITH_INTERVALS):
        sentences.append("In brackets are 95% intervals, over the test days and the seeds.")
    if any(_COLLAPSED in entry.mark for row in grid.rows for entry in row):
        sentences.append(f"{_COLLAPSED} The scores collapsed to a sliver, which raises WAUC and helps no decision.")
    sentences += _notes_on_published(published)
    if block[0].partial:
        sentences.append("The sweep had not ended, so these are partial results.")
    return " ".join(sentences)


def _notes_on_published(published: list[Published]) -> list[str]:
    """Where the published figures come from, and how our set-up differs, with nothing said twice."""
    sentences = list(dict.fromkeys(note for in_paper in published for note in in_paper.notes))
    differences = dict.fromkeys(difference for in_paper in published for difference in in_paper.differences)
    if differences:
        sentences.append(f"Not like for like: here we use {', '.join(differences)}.")
    return sentences
