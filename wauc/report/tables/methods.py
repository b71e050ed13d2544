"""The tables of methods by datasets, laid out as Tables 5 and 6 of Shao et al. (2023)."""

import math
import re
from collections import Counter
from dataclasses import replace

from ...common.messages import counted
from ...comparison.comparison import Comparison, by_costs
from ...comparison.result import Result
from ..purpose import Purpose, by_methods
from ..words.labels import group_of, notes_on, place_in_table, short_label, with_notes
from ..words.numbers import Show
from .grids import PUBLISHED, Entry, Grid
from .metric_columns import VALIDATION, WITH_INTERVALS, formats, heading, metric_column, metrics_of
from .published import Published, published_for

CHOSEN, COLLAPSED = "†", "‡"
MARKS = f"The best of each column is bold, the second is underlined, and {CHOSEN} marks the choice on validation rows."
_WIDEST, _WIDEST_ON_TERMINAL, _MOST_WITH_SPREADS_ON_TERMINAL = 9, 6, 4
# A comparison, and one of its metrics.
Column = tuple[Comparison, str]


def comparison_grids(comparisons: list[Comparison], purpose: Purpose) -> list[Grid]:
    """For each cost specification, a table for each few datasets that belong together."""
    grids = []
    for sharing in by_costs(comparisons).values():
        blocks = _blocks(sharing, purpose)
        for block in blocks:
            columns = [(comparison, metric) for comparison in block for metric in metrics_of(comparison, purpose)]
            if purpose is Purpose.DECISION and len(block) == 1:
                columns.append((block[0], VALIDATION))
            published = {comparison: published_for(comparison) for comparison in block}
            grid = _grid(columns, {comparison: found for comparison, found in published.items() if found})
            is_grouped = purpose is Purpose.METHODS or any(recipe.group for recipe in block[0].params.recipes.values())
            note = _note(block, columns, grid, purpose, list(filter(None, published.values())))
            grid = replace(grid, title=_title(block, is_whole=len(blocks) == 1), note=note)
            grids.append(grid if is_grouped else _without_groups(grid))
    return grids


def terminal_grids(comparisons: list[Comparison], purpose: Purpose) -> list[Grid]:
    """One table for each cost specification, with as many metrics as a terminal has room for."""
    grids = []
    for sharing in by_costs(comparisons).values():
        room = max(_WIDEST_ON_TERMINAL // len(sharing), 1)
        columns = [(comparison, metric) for comparison in sharing for metric in _foremost(comparison, purpose, room)]
        if purpose is Purpose.DECISION and len(sharing) == 1:
            columns.append((sharing[0], VALIDATION))
        grid = _without_groups(_grid(columns, {}))
        if len(columns) > _MOST_WITH_SPREADS_ON_TERMINAL:
            grid = replace(grid, rows=[[replace(entry, spread="") for entry in row] for row in grid.rows])
        grids.append(replace(grid, title=_title(sharing, is_whole=True)))
    return grids


def _foremost(comparison: Comparison, purpose: Purpose, room: int) -> list[str]:
    metrics = metrics_of(comparison, purpose)
    if comparison.has_trades:
        # Their intervals are wide.
        return metrics[: max(room // 2, 1)]
    if room == 1 and metrics[:2] == ["wauc", "cost"]:
        # WAUC alone would mislead.
        return ["cost"]
    return metrics[:room]


def _blocks(sharing: list[Comparison], purpose: Purpose) -> list[list[Comparison]]:
    """The comparisons that stand side by side: numbered subsets of one dataset, or else others of the same methods."""
    blocks = []
    for same_methods in by_methods(sharing):
        sizes = Counter(map(_family, same_methods))
        families: dict[str, list[Comparison]] = {}
        for comparison in same_methods:
            family = _family(comparison)
            families.setdefault(family if sizes[family] > 1 else "", []).append(comparison)
        for members in families.values():
            width = max(len(metrics_of(comparison, purpose)) for comparison in members)
            most = 1 if members[0].has_trades else max(_WIDEST // width, 1)
            size = math.ceil(len(members) / math.ceil(len(members) / most))
            blocks += [members[start : start + size] for start in range(0, len(members), size)]
    return blocks


def _family(comparison: Comparison) -> str:
    return re.sub(r"-\d+$", "", comparison.dataset)


def _title(block: list[Comparison], is_whole: bool) -> str:
    if len(block) == 1:
        return block[0].title
    costs = block[0].costs.spec + (" (partial)" if block[0].partial else "")
    return f"Costs {costs}" if is_whole else f"{', '.join(comparison.label for comparison in block)}: costs {costs}"


def _grid(columns: list[Column], published: dict[Comparison, Published]) -> Grid:
    """The table without its title and note. Under a row that the paper has too come the paper's figures."""
    widths = Counter(comparison for comparison, _ in columns)
    shows = formats(columns, beside_published=bool(published))
    entries = [metric_column(comparison, metric, shows[metric]) for comparison, metric in columns]
    _add_marks(columns, entries)
    rows, last_group = [], ""
    for name, (group, label) in _row_headings(list(widths), entries).items():
        cells = [column.get(name, Entry("")) for column in entries]
        rows.append([Entry(group if group != last_group else ""), Entry(label), *cells])
        last_group = group
        quoted = [_quoted(published.get(comparison), name, metric, shows[metric]) for comparison, metric in columns]
        if any(quoted):
            rows.append([Entry(text, is_published=True) for text in ("", PUBLISHED, *quoted)])
    header = ["type", "method", *(heading(comparison, metric) for comparison, metric in columns)]
    spans = [("", 2), *((comparison.label, width) for comparison, width in widths.items())] if len(widths) > 1 else []
    return Grid("", header, rows, spans=spans, is_grouped=True)


def _quoted(published: Published | None, name: str, metric: str, show: Show) -> str:
    value = published.figures.get(name, {}).get(metric) if published else None
    if value is None:
        return ""
    # Never with more decimals than the paper gives.
    return min(show(value), f"{value:,.3f}", key=len)


def _add_marks(columns: list[Column], entries: list[dict[str, Entry]]) -> None:
    """Marks each comparison's winner in the first of its columns, and any WAUC that collapsed scores have raised."""
    seen = set()
    for (comparison, metric), column in zip(columns, entries, strict=True):
        for result in comparison.measured:
            mark = CHOSEN if result.winner and comparison not in seen else ""
            if metric == "wauc" and "collapsed scores" in result.row["flags"]:
                mark += COLLAPSED
            column[result.name] = replace(column[result.name], mark=mark)
        seen.add(comparison)


def _row_headings(block: list[Comparison], entries: list[dict[str, Entry]]) -> dict[str, tuple[str, str]]:
    """By name and in the table's order, each row's group and label."""
    results: dict[str, list[tuple[Comparison, Result]]] = {}
    for comparison in block:
        for result in comparison.results:
            results.setdefault(result.name, []).append((comparison, result))
    groups = {name: group_of(*found[0]) for name, found in results.items()}
    first_seen = list(groups.values())

    def order(name: str) -> tuple[int, int, int]:
        of_group, within_group = place_in_table(groups[name], results[name][0][1])
        return of_group, first_seen.index(groups[name]), within_group

    headings = {name: (groups[name], _label(results[name])) for name in sorted(results, key=order)}
    constants = {name: ("No model", name) for column in entries for name in column if name not in results}
    return constants | headings


def _label(found: list[tuple[Comparison, Result]]) -> str:
    """A row's label over several datasets. A note that holds on only some of them says so."""
    results = [result for _, result in found if result.by_seed] or [result for _, result in found]
    counts = Counter(note for result in results for note in notes_on(result))
    notes = [note if count == len(results) else f"some {note}" for note, count in counts.items()]
    return with_notes(short_label(*found[0]), notes)


def _without_groups(grid: Grid) -> Grid:
    spans = [("", 1), *grid.spans[1:]] if grid.spans else []
    return replace(grid, header=grid.header[1:], rows=[row[1:] for row in grid.rows], spans=spans, is_grouped=False)


def _note(
    block: list[Comparison], columns: list[Column], grid: Grid, purpose: Purpose, published: list[Published]
) -> str:
    metrics = {metric for _, metric in columns}
    seeds = max(result.row["seeds"] for comparison in block for result in comparison.results)
    over = f"means over {counted(seeds, 'seed')}, ± their standard deviation" if seeds > 1 else "from one seed"
    sentences = [f"Test figures, {over}, with thresholds fitted on validation rows.", MARKS]
    if purpose is Purpose.DECISION and metrics & {"deployed_saved", "deployed_gain"}:
        sentences.append("What predict saves is over the best constant decision, with the first seed's model.")
    elif "savings" in metrics:
        sentences.append("Savings are over the best constant decision.")
    if {"wauc", "cost"} <= metrics:
        sentences.append("WAUC moves with the scale of the scores, so read it beside the cost.")
    if metrics.intersection(WITH_INTERVALS):
        sentences.append("In brackets are 95% intervals, over the test days and the seeds.")
    if any(COLLAPSED in entry.mark for row in grid.rows for entry in row):
        sentences.append(f"{COLLAPSED} The scores collapsed to a sliver, which raises WAUC and helps no decision.")
    sentences += dict.fromkeys(note for found in published for note in found.notes)
    if differences := list(dict.fromkeys(difference for found in published for difference in found.differences)):
        sentences.append(f"Not like for like: here we use {', '.join(differences)}.")
    if block[0].partial:
        sentences.append("The sweep had not ended, so these are partial results.")
    return " ".join(sentences)
