"""The tables for a paper, laid out as Shao et al. (2023) lay out theirs."""

import math
from collections.abc import Iterator, Sequence

from ..common.escaping import latex, slug
from ..comparison.comparison import Comparison, by_costs
from ..comparison.result import BASELINE, ENSEMBLE, Result
from .formats import LEGEND
from .grids import LABELS, Entry, Grid, metric_column, rank_grids
from .significance import Significance

# More columns of figures than this go on in a further block of rows.
_WIDEST = 8
_GROUPS = {
    "Log-loss": ("ce", "bce", "logistic", "scorecard"),
    "AUC": ("exauc", "sqauc", "pauc-poly", "pauc-exp", "pauci", "aucm", "pga", "ppd-sg", "ppd-adagrad"),
    "One-pass AUC": ("pdsg", "pdsg-l1", "fsauc", "opauc"),
    "Cost-sensitive": ("cs-hinge", "adacos", "ecl", "tailored"),
    "WAUC": ("nwauc", "wauc-gau", "wauc-log"),
    "Trees": ("gbdt", "gbdt-tailored", "catboost", "forest"),
    "Other": (),
    "Ensemble": (ENSEMBLE,),
    "Present": (BASELINE,),
}


def latex_tables(comparisons: list[Comparison], tests: list[Significance]) -> str:
    """A table for each cost specification, and then the ranks."""
    study, parts = comparisons[0].params.study.name, ["% Needs the packages booktabs and graphicx.\n"]
    parts += [_results(sharing, study) for sharing in by_costs(comparisons).values()]
    summaries = " ".join(test.summary for test in tests if test.pairs)
    return "\n".join(parts + [_plain(grid, study, summaries) for grid in rank_grids(comparisons)])


def _results(sharing: list[Comparison], study: str) -> str:
    settings = sharing[0].params.report
    metrics: list[str] = list(settings.metrics)
    if "metrics" not in settings.model_fields_set and any("profit" in it.row for it in sharing[0].measured):
        metrics += ["profit", "utility"]
    side_by_side = min(max(_WIDEST // len(metrics), 1), len(sharing))
    blocks = math.ceil(len(sharing) / side_by_side)
    side_by_side = math.ceil(len(sharing) / blocks)
    lines: list[str] = []
    for start in range(0, len(sharing), side_by_side):
        lines += [r"\midrule"] * bool(start) + list(_block(sharing[start : start + side_by_side], metrics))
    title = sharing[0].title if len(sharing) == 1 else f"Costs {sharing[0].costs.spec}"
    partial = " The sweep had not ended, so these are partial results." if sharing[0].partial else ""
    caption = f"{LEGEND} The best of each column is bold, and the second best underlined.{partial}"
    return _table(title, study, caption, "ll" + "r" * (side_by_side * len(metrics)), lines)


def _block(comparisons: list[Comparison], metrics: Sequence[str]) -> Iterator[str]:
    width = len(metrics)
    yield _line(["", "", *(rf"\multicolumn{{{width}}}{{c}}{{{latex(own.label)}}}" for own in comparisons)])
    yield " ".join(rf"\cmidrule(lr){{{3 + at * width}-{2 + (at + 1) * width}}}" for at in range(len(comparisons)))
    headers = [latex(LABELS.get(it, it)) + (r" $\downarrow$" if it == "cost" else r" $\uparrow$") for it in metrics]
    yield _line(["type", "method", *headers * len(comparisons)])
    columns = [metric_column(own, metric, for_paper=True) for own in comparisons for metric in metrics]
    results = {result.name: result for own in reversed(comparisons) for result in own.results}
    names = dict.fromkeys(name for column in columns for name in column)
    for group in _GROUPS:
        members = [name for name in names if _group(results.get(name)) == group]
        yield from [r"\midrule"] * bool(members)
        for name in members:
            start = [group if name == members[0] else "", latex(results[name].label if name in results else name)]
            yield _line(start + [_cell(column.get(name, Entry(""))) for column in columns])


def _group(result: Result | None) -> str:
    return next((group for group, methods in _GROUPS.items() if result and result.method in methods), "Other")


def _plain(grid: Grid, study: str, caption: str) -> str:
    lines = [_line(list(map(latex, grid.header))), r"\midrule", *(_line(list(map(_cell, row))) for row in grid.rows)]
    return _table(grid.title, study, caption, "l" + "r" * (len(grid.header) - 1), lines)


def _table(title: str, study: str, caption: str, alignment: str, lines: list[str]) -> str:
    """Its label differs between tables, and between studies."""
    caption = latex(f"{title}. {caption}".strip()).replace("χ²", r"$\chi^2$")
    start = [
        r"\begin{table}\centering",
        rf"\caption{{{caption}}}",
        rf"\label{{tab:{slug(f'{study} {title}')}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
    ]
    return "\n".join([*start, *lines, r"\bottomrule", r"\end{tabular}}", "\\end{table}\n"])


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(entry: Entry) -> str:
    text = ("%s", r"\textbf{%s}", r"\underline{%s}")[entry.place] % latex(entry.text)
    return rf"{text} {{\scriptsize $\pm$ {latex(entry.spread)}}}" if entry.spread else text
