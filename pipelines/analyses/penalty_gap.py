"""Table 7 of Shao et al. (2023): how far the penalty problem's optimum lies from the exact least cost.

As there, costs are uniform, the positive share is set to a half, and kappa equals M.
"""

import math
from dataclasses import asdict, dataclass

import numpy as np
import torch
from matplotlib.figure import Figure

from wauc.comparison.comparison import Comparison, under_first_costs
from wauc.comparison.result import Result
from wauc.costs import cost_set
from wauc.decisions.ranking import Ranking, losses_at
from wauc.methods.wauc_terms import PenaltyInner
from wauc.report.plots.style import new_figure
from wauc.report.tables.grids import PUBLISHED, Entry, Grid
from wauc.report.words.labels import short_label
from wauc.training.batches import Classes

from .finding import Finding

_M_VALUES = (64, 128, 256, 512, 1024, 2048)
# The published gaps by M', with one for each of `_M_VALUES`.
_PUBLISHED_GAPS = {
    32: (0.058, 0.050, 0.048, 0.045, 0.042, 0.041),
    64: (0.049, 0.042, 0.039, 0.036, 0.034, 0.032),
    128: (0.038, 0.036, 0.032, 0.029, 0.027, 0.025),
    256: (0.025, 0.023, 0.020, 0.018, 0.016, 0.015),
    512: (0.018, 0.015, 0.013, 0.011, 0.009, 0.008),
    1024: (0.012, 0.010, 0.008, 0.007, 0.007, 0.005),
}
_M_PRIME_VALUES = tuple(_PUBLISHED_GAPS)
_POSITIVE_SHARE = 0.5
_COST_COUNT = 20
# The thresholds that are tried: so many evenly spaced, and as many quantiles of the scores.
_THRESHOLD_COUNT = 101
# Each row meets every threshold and cost, so the rows are thinned to at most this many of a class.
_MOST_ROWS_A_CLASS = 300


@dataclass(frozen=True)
class _Cell:
    """The penalty problem at one M and M'. The fields are the columns of results.csv."""

    M: int
    kappa: int
    M_prime: int
    # (penalty_optimum - exact_cost) ** 2
    gap: float
    published_gap: float
    penalty_optimum: float
    exact_cost: float
    cost_at_its_thresholds: float


def penalty_gap(comparisons: list[Comparison]) -> Finding:
    """The table for each dataset, on one method's validation scores."""
    finding = Finding()
    for comparison in under_first_costs(comparisons):
        result = _result_to_study(comparison)
        if result is None:
            continue
        ranking = Ranking(comparison.data.array("val", "y"), comparison.scores(result)["val"])
        cells = _cells(ranking)
        finding.rows += [{"dataset": comparison.label, "scores_of": result.name} | asdict(cell) for cell in cells]
        title = f"{comparison.label}, validation scores of {short_label(comparison, result)}"
        finding.tables.append(_table(cells, title))
        finding.plots[comparison.dataset] = _heat_map(cells, title)
    return finding


def _result_to_study(comparison: Comparison) -> Result | None:
    """The result of `wauc-gau` if it was trained to the end, and otherwise the first that was."""
    finished = [result for result in comparison.results if result.finals and not result.beaten]
    for result in finished:
        if result.method == "wauc-gau":
            return result
    return finished[0] if finished else None


def _cells(full_ranking: Ranking) -> list[_Cell]:
    """The table's cells, by M' and then by M.

    The penalty problem is not convex in the threshold, so its minimum is found on a grid.
    """
    positives = _thinned(full_ranking.positives)
    negatives = _thinned(full_ranking.negatives)
    scores = np.concatenate([positives, negatives])
    labels = np.repeat([1.0, 0.0], [len(positives), len(negatives)])
    ranking = Ranking(labels, scores)
    costs = cost_set("uniform(0,1)", _COST_COUNT).values

    every_threshold = np.append(-np.inf, scores)
    losses = losses_at(costs[:, None], _POSITIVE_SHARE, *ranking.rates(every_threshold))  # (costs, thresholds)
    exact_cost = float(losses.min(axis=1).mean())

    levels = np.linspace(0, 1, _THRESHOLD_COUNT)
    grid = np.union1d(levels, np.quantile(scores, levels))
    grid_by_cost = torch.tensor(grid)[:, None].expand(-1, _COST_COUNT)  # (thresholds, costs)
    classes = Classes(torch.tensor(labels))
    cells = []
    for m_prime, published_gaps in _PUBLISHED_GAPS.items():
        for m, published_gap in zip(_M_VALUES, published_gaps, strict=True):
            inner = PenaltyInner(torch.tensor(costs), _POSITIVE_SHARE, classes, kappa=m, m=m, m_prime=m_prime)
            # `PenaltyInner` divides the paper's objective by M'.
            least = (m_prime * inner.objective(torch.tensor(scores), grid_by_cost)).min(dim=0)
            optimum = float(least.values.mean())
            its_thresholds = grid[least.indices.numpy()]
            real_losses = losses_at(costs, _POSITIVE_SHARE, *ranking.rates(its_thresholds))
            cell = _Cell(
                M=m,
                kappa=m,
                M_prime=m_prime,
                gap=(optimum - exact_cost) ** 2,
                published_gap=published_gap,
                penalty_optimum=optimum,
                exact_cost=exact_cost,
                cost_at_its_thresholds=float(real_losses.mean()),
            )
            cells.append(cell)
    return cells


def _thinned(sorted_scores: np.ndarray) -> np.ndarray:
    stride = math.ceil(len(sorted_scores) / _MOST_ROWS_A_CLASS)
    return sorted_scores[::stride]


def _table(cells: list[_Cell], title: str) -> Grid:
    """Our gaps, each above the published one."""
    rows = []
    for m_prime, published_gaps in _PUBLISHED_GAPS.items():
        ours = [f"{cell.gap:,.3f}" for cell in cells if cell.M_prime == m_prime]
        published = [f"{gap:.3f}" for gap in published_gaps]
        rows.append([Entry(text) for text in (f"M' = {m_prime}", *ours)])
        rows.append([Entry(text, is_published=True) for text in (PUBLISHED, *published)])
    real_costs = [cell.cost_at_its_thresholds for cell in cells]
    note = (
        "The squared gap between the penalty problem's optimum and the least cost, under uniform costs and equal "
        f"classes. The penalty problem's thresholds cost {min(real_costs):.3f} to {max(real_costs):.3f}, and the best "
        f"ones {cells[0].exact_cost:.3f}. Published: Table 7 of Shao et al. (2023), which is not like for like: "
        "it is of their scores on the training rows of CIFAR-10-LT."
    )
    return Grid(f"The penalty gap on {title}", ["M = κ", *map(str, _M_VALUES)], rows, note)


def _heat_map(cells: list[_Cell], title: str) -> Figure:
    figure = new_figure(6.4, 3.9)
    figure.suptitle(title)
    axes = figure.subplots()
    costs = np.reshape([cell.cost_at_its_thresholds for cell in cells], (len(_M_PRIME_VALUES), len(_M_VALUES)))
    # The darkest shades would hide the text.
    darkest = costs.max() + 0.8 * np.ptp(costs) + 1e-9
    axes.imshow(costs, cmap="Blues", vmax=darkest, aspect="auto")
    for (row, column), cost in np.ndenumerate(costs):
        axes.text(column, row, f"{cost:.3f}", ha="center", va="center", fontsize=8)
    axes.set_xticks(range(len(_M_VALUES)), map(str, _M_VALUES))
    axes.set_yticks(range(len(_M_PRIME_VALUES)), map(str, _M_PRIME_VALUES))
    heading = f"Real cost at the penalty problem's thresholds (least: {cells[0].exact_cost:.3f})"
    axes.set(title=heading, xlabel="M = κ", ylabel="M'")
    return figure
