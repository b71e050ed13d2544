"""The answer of a study with several comparisons, in at most three sentences."""

from ...common.messages import counted
from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ..purpose import Purpose, by_methods, dataset_labels, leading_metric, ranking_metric, saving
from ..tables.metric_columns import formats
from ..tables.ranks import is_no_worse_than_winner
from .advice import beats_no_model
from .headline import headline
from .labels import short_label
from .numbers import Show, percent

# The verdict opens the page and ends the terminal's output, so it is short.
_MOST_SENTENCES = 3

# One method's result in each of some comparisons.
_Results = dict[Comparison, Result]


def study_verdict(comparisons: list[Comparison], purpose: Purpose = Purpose.METHODS) -> list[str]:
    """Sentences on the method to use if there can be only one, as validation chooses it, and on its test figures."""
    needing_model = [comparison for comparison in comparisons if comparison.winner and comparison.constant_loss > 0]
    if not needing_model:
        return [headline(comparisons[0], purpose)]
    sets = by_methods(needing_model)
    if len(needing_model) == 1:
        sentences = []
    elif len(sets) == 1:
        sentences = _over_all(needing_model, purpose)
    else:
        sentences = _set_by_set(sets, purpose)
    return sentences or [headline(needing_model[0], purpose)]


def _over_all(comparisons: list[Comparison], purpose: Purpose) -> list[str]:
    """The verdict on comparisons that all ran the same methods."""
    sentences = []
    if best := _best_throughout(comparisons):
        sentences.append(f"Over the {len(comparisons)} comparisons, {_test_figures(best, purpose)}.")
        sentences.append(_standing(best))
    if on_paper_method := _paper_method(comparisons):
        sentences.append(on_paper_method)
    return sentences


def _set_by_set(sets: list[list[Comparison]], purpose: Purpose) -> list[str]:
    """A sentence for each of the largest sets of comparisons that ran the same methods."""
    sentences = []
    for same_methods in sorted(sets, key=len, reverse=True)[:_MOST_SENTENCES]:
        if best := _best_throughout(same_methods):
            sentences.append(f"On {dataset_labels(same_methods)}, {_test_figures(best, purpose)}.")
    return sentences


def _best_throughout(comparisons: list[Comparison]) -> _Results:
    """The results of the method with the least summed objective. Empty if none was trained to the end everywhere."""
    by_name: dict[str, _Results] = {}
    objectives: dict[str, float] = {}
    for comparison in comparisons:
        # Not by ranks, in which a hair's breadth on one dataset would outweigh a gulf on another.
        scale = comparison.criterion.scale
        for result in comparison.measured:
            if result.finals and not result.beaten:
                by_name.setdefault(result.name, {})[comparison] = result
                objectives[result.name] = objectives.get(result.name, 0) + result.row["val_objective"] / scale
    everywhere = [name for name, results in by_name.items() if len(results) == len(comparisons)]
    if not everywhere:
        return {}
    return by_name[min(everywhere, key=lambda name: objectives[name])]


def _test_figures(best: _Results, purpose: Purpose) -> str:
    """A clause that names the method, and gives the range of its leading test figure."""
    first = next(iter(best))
    metric = ranking_metric(first)
    if metric == "loss":
        shares = [saving(result, purpose).value for result in best.values()]
        found = f"saves {_range(percent, shares)} over the best constant decision"
    else:
        values = [result.row[metric] for result in best.values()]
        show = formats((comparison, metric) for comparison in best)[metric]
        heading = first.metrics[metric].heading
        article = "an" if heading[0].lower() in "aeiou" else "a"
        found = f"has {article} {heading} of {_range(show, values)}"
    return f"{short_label(first, best[first])} has the best mean on validation, and on the test rows it {found}"


def _range(show: Show, values: list[float]) -> str:
    ascending = sorted(values)
    low = show(ascending[0])
    high = show(ascending[-1])
    return low if low == high else f"{low} to {high}"


def _standing(best: _Results) -> str:
    """A sentence on how many of the comparisons bear out the method."""
    first = next(iter(best))
    results = best.values()
    if leading_metric(first):
        return f"Taken one by one, {sum(result.winner for result in results)} of the {len(best)} choose it."
    if first.has_trades:
        rival = "taking every trade"
        beaten = sum(result.row["profit_over_every_low"] > 0 for result in results)
    else:
        rival = "having no model"
        beaten = sum(beats_no_model(comparison, result) for comparison, result in best.items())
    no_worse = sum(is_no_worse_than_winner(result) for result in results)
    return f"It beats {rival} beyond chance in {beaten} of them, and in {no_worse} it is the winner or no worse."


def _paper_method(comparisons: list[Comparison]) -> str:
    """A sentence on how the WAUC paper's own method fares against cross-entropy, whichever wins, if both ran."""
    extra_losses = [
        result.intervals["vs_ce"]
        for comparison in comparisons
        for result in comparison.measured
        if result.row["form"] == "literal" and not result.varied and "vs_ce" in result.intervals
    ]
    if not extra_losses or leading_metric(comparisons[0]):
        return ""
    better = sum(extra_loss.high < 0 for extra_loss in extra_losses)
    worse = sum(extra_loss.low > 0 for extra_loss in extra_losses)
    results = counted(len(extra_losses), "result")
    return f"Of the {results} of the paper's literal WAUC method, {better} beat CE beyond chance, and {worse} lose."
