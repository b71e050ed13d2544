"""What a report is for, and so which figure it leads with."""

from enum import Enum

from ..comparison.comparison import Comparison
from ..comparison.intervals import Interval
from ..comparison.result import BASELINE, Result
from ..decisions.metrics import Metric


class Purpose(Enum):
    """The question that a report answers."""

    # Whether to use one model. Its saving is that of `predict`: the first seed, deciding at the mean cost.
    DECISION = "decision"
    # How methods compare. Their savings are means over the seeds, with a threshold for each cost.
    METHODS = "methods"


def purpose_of(comparisons: list[Comparison]) -> Purpose:
    """A study's purpose: a decision if it has one dataset, which is not of trades, and its first costs are money."""
    first = comparisons[0]
    has_one_dataset = all(comparison.dataset == first.dataset for comparison in comparisons)
    if has_one_dataset and first.costs.in_money and not first.has_trades:
        return Purpose.DECISION
    return Purpose.METHODS


def saving(result: Result, purpose: Purpose) -> Interval:
    """The share of the best constant decision's loss that a result saves. A report gives no other figure for this."""
    return result.intervals["deployed_saved" if purpose is Purpose.DECISION else "share_saved"]


def ranking_metric(comparison: Comparison) -> str:
    """The column of the results by which methods are ranked: `profit`, `loss`, or that of the `leading_metric`."""
    if comparison.has_trades:
        return "profit"
    metric = leading_metric(comparison)
    return metric.name if metric else "loss"


def leading_metric(comparison: Comparison) -> Metric | None:
    """The criterion, if that ranks the methods in place of what their decisions lose or earn. AUC is one such."""
    if comparison.select_by.ranks_methods and not comparison.has_trades:
        return comparison.select_by
    return None


def differs_by_cost(comparison: Comparison) -> bool:
    """Whether the intervals between a comparison's methods are of costs, though another figure ranks the methods."""
    return ranking_metric(comparison) != "loss" and not comparison.costs.for_profit


def by_methods(comparisons: list[Comparison]) -> list[list[Comparison]]:
    """The comparisons in sets that ran the same methods and rank them alike. Ranks mean nothing across such sets."""
    sets: dict[tuple[str, frozenset[str]], list[Comparison]] = {}
    for comparison in comparisons:
        methods = frozenset(result.name for result in comparison.results if result.method != BASELINE)
        sets.setdefault((ranking_metric(comparison), methods), []).append(comparison)
    return list(sets.values())


def dataset_labels(comparisons: list[Comparison]) -> str:
    """The datasets of these comparisons, each once, as a list in words."""
    return ", ".join(dict.fromkeys(comparison.label for comparison in comparisons))
