"""The answer of a study with several comparisons, in at most three sentences."""

from collections.abc import Iterator

from ...common.messages import counted
from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ..purpose import Purpose, by_methods, judged_by, saving
from ..tables.metric_columns import formats
from ..tables.ranks import is_no_worse_than_winner
from .labels import short_label
from .numbers import percent
from .verdict import beats_no_model, headline

_MOST_SENTENCES = 3
# One method's result in each of some comparisons.
Results = dict[Comparison, Result]


def study_verdict(comparisons: list[Comparison], purpose: Purpose = Purpose.METHODS) -> list[str]:
    """The method to use if there can be only one, chosen on validation, and how it did on the test rows."""
    judged = [comparison for comparison in comparisons if comparison.winner and comparison.constant_loss > 0]
    if len(judged) < 2:
        return [headline((judged or comparisons)[0], purpose)]
    sets = by_methods(judged)
    if len(sets) == 1:
        best = _best_throughout(judged)
        sentences = [_figures(best, f"Over the {len(judged)} comparisons", purpose), *_standing(best)] if best else []
        return [*sentences, *_paper_method(judged)] or [headline(judged[0], purpose)]
    sentences = []
    for same_methods in sorted(sets, key=len, reverse=True)[:_MOST_SENTENCES]:
        datasets = ", ".join(dict.fromkeys(comparison.label for comparison in same_methods))
        if best := _best_throughout(same_methods):
            sentences.append(_figures(best, f"On {datasets}", purpose))
    return sentences or [headline(judged[0], purpose)]


def _best_throughout(comparisons: list[Comparison]) -> Results:
    """Empty if no method was trained to the end in all of them."""
    by_name: dict[str, Results] = {}
    objectives: dict[str, float] = {}
    for comparison in comparisons:
        # Not by ranks, in which a hair's breadth on one dataset would outweigh a gulf on another.
        scale = comparison.criterion.scale
        for result in comparison.measured:
            if result.finals and not result.beaten:
                by_name.setdefault(result.name, {})[comparison] = result
                objectives[result.name] = objectives.get(result.name, 0) + result.row["val_objective"] / scale
    everywhere = [name for name, results in by_name.items() if len(results) == len(comparisons)]
    return by_name[min(everywhere, key=objectives.__getitem__)] if everywhere else {}


def _figures(best: Results, start: str, purpose: Purpose) -> str:
    first = next(iter(best))
    metric = judged_by(first)
    if metric == "loss":
        shares = sorted(saving(result, purpose).value for result in best.values())
        found = f"saves {_range(percent(shares[0]), percent(shares[-1]))} over the best constant decision"
    else:
        values = sorted(result.row[metric] for result in best.values())
        show = formats((comparison, metric) for comparison in best)[metric]
        found = f"has {'an AUC' if metric == 'auc' else 'a profit'} of {_range(show(values[0]), show(values[-1]))}"
    return f"{start}, {short_label(first, best[first])} does best on validation, and on the test rows it {found}."


def _range(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _standing(best: Results) -> Iterator[str]:
    metric, results = judged_by(next(iter(best))), best.values()
    if metric == "auc":
        yield f"Taken one by one, {sum(result.winner for result in results)} of the {len(best)} choose it."
        return
    if metric == "profit":
        rival, sure = "taking every trade", sum(result.row["profit_over_every_low"] > 0 for result in results)
    else:
        rival, sure = "having no model", sum(beats_no_model(comparison, result) for comparison, result in best.items())
    level = sum(map(is_no_worse_than_winner, results))
    yield f"It beats {rival} beyond chance in {sure} of them, and in {level} it is the winner or no worse."


def _paper_method(comparisons: list[Comparison]) -> Iterator[str]:
    """How the WAUC paper's own method fares against cross-entropy, whichever wins."""
    literal = [
        result
        for comparison in comparisons
        for result in comparison.measured
        if result.row["form"] == "literal" and not result.varied and "vs_ce" in result.intervals
    ]
    if literal and judged_by(comparisons[0]) != "auc":
        better = sum(result.intervals["vs_ce"].high < 0 for result in literal)
        worse = sum(result.intervals["vs_ce"].low > 0 for result in literal)
        results = counted(len(literal), "result")
        yield f"Of the {results} of the paper's literal WAUC method, {better} beat CE beyond chance, and {worse} lose."
