"""Table 7 of Shao et al. (2023): how far the penalty problem's optimum lies from the exact least cost.

As there, costs are uniform, the positive share is set to a half, and kappa equals M.
"""

from itertools import product

import numpy as np
import torch
from matplotlib.figure import Figure

from wauc.comparison.comparison import Comparison, under_first_costs
from wauc.costs import cost_set
from wauc.decisions.ranking import Ranking, losses_at
from wauc.methods.wauc_terms import PenaltyInner
from wauc.report.plots.style import new_figure
from wauc.report.tables.grids import PUBLISHED, Entry, Grid
from wauc.report.words.labels import short_label
from wauc.training.batches import Classes

from .finding import Finding

_M, _M_PRIME = (64, 128, 256, 512, 1024, 2048), (32, 64, 128, 256, 512, 1024)
# Rows are M', and columns M.
_PUBLISHED = (
    (0.058, 0.050, 0.048, 0.045, 0.042, 0.041),
    (0.049, 0.042, 0.039, 0.036, 0.034, 0.032),
    (0.038, 0.036, 0.032, 0.029, 0.027, 0.025),
    (0.025, 0.023, 0.020, 0.018, 0.016, 0.015),
    (0.018, 0.015, 0.013, 0.011, 0.009, 0.008),
    (0.012, 0.010, 0.008, 0.007, 0.007, 0.005),
)
_SHARE, _COSTS, _CUTS, _ROWS_A_CLASS = 0.5, 20, 101, 300


def penalty_gap(comparisons: list[Comparison]) -> Finding:
    finding = Finding()
    for comparison in under_first_costs(comparisons):
        results = [result for result in comparison.results if result.finals and not result.beaten]
        if not results:
            continue
        result = next((result for result in results if result.method == "wauc-gau"), results[0])
        ranking = Ranking(comparison.data.array("val", "y"), comparison.scores(result)["val"])
        rows = _grid(ranking)
        finding.rows += [{"dataset": comparison.label, "scores_of": result.name} | row for row in rows]
        title = f"{comparison.label}, validation scores of {short_label(comparison, result)}"
        finding.tables.append(_table(rows, title))
        finding.plots[comparison.dataset] = _heat_map(rows, title)
    return finding


def _grid(full: Ranking) -> list[dict[str, float]]:
    """The penalty problem is not convex in the threshold, so its minimum is found on a grid."""
    classes = [it[:: -(-len(it) // _ROWS_A_CLASS)] for it in (full.positives, full.negatives)]
    scores, labels = np.concatenate(classes), np.repeat([1.0, 0.0], [len(it) for it in classes])
    ranking, costs = Ranking(labels, scores), cost_set("uniform(0,1)", _COSTS).values
    every_cut = np.append(-np.inf, scores)
    exact = float(losses_at(costs[:, None], _SHARE, *ranking.rates(every_cut)).min(axis=1).mean())
    cuts = np.union1d(np.linspace(0, 1, _CUTS), np.quantile(scores, np.linspace(0, 1, _CUTS)))
    thresholds = torch.tensor(cuts)[:, None].expand(-1, _COSTS)
    rows = []
    for (row, m_prime), (column, m) in product(enumerate(_M_PRIME), enumerate(_M)):
        inner = PenaltyInner(torch.tensor(costs), _SHARE, Classes(torch.tensor(labels)), m, m, m_prime)
        least = (m_prime * inner.objective(torch.tensor(scores), thresholds)).min(dim=0)
        optimum = float(least.values.mean())
        found = float(losses_at(costs, _SHARE, *ranking.rates(cuts[least.indices.numpy()])).mean())
        settings = {"M": m, "kappa": m, "M_prime": m_prime}
        gaps = {"gap": (optimum - exact) ** 2, "published_gap": _PUBLISHED[row][column]}
        losses = {"penalty_optimum": optimum, "exact_cost": exact, "cost_at_its_thresholds": found}
        rows.append(settings | gaps | losses)
    return rows


def _table(rows: list[dict[str, float]], title: str) -> Grid:
    """Our gaps, each above the published one."""
    lines = []
    for m_prime, published in zip(_M_PRIME, _PUBLISHED, strict=True):
        gaps = [row["gap"] for row in rows if row["M_prime"] == m_prime]
        lines.append([Entry(f"M' = {m_prime}"), *(Entry(f"{gap:,.3f}") for gap in gaps)])
        lines.append([Entry(text, is_published=True) for text in (PUBLISHED, *(f"{gap:.3f}" for gap in published))])
    found = [row["cost_at_its_thresholds"] for row in rows]
    note = (
        "The squared gap between the penalty problem's optimum and the least cost, under uniform costs and equal "
        f"classes. The penalty problem's thresholds cost {min(found):.3f} to {max(found):.3f}, and the best ones "
        f"{rows[0]['exact_cost']:.3f}. Published: Table 7 of Shao et al. (2023), which is not like for like: "
        "it is of their scores on the training rows of CIFAR-10-LT."
    )
    return Grid(f"The penalty gap on {title}", ["M = κ", *map(str, _M)], lines, note)


def _heat_map(rows: list[dict[str, float]], title: str) -> Figure:
    figure = new_figure(6.4, 3.9)
    figure.suptitle(title)
    axes = figure.subplots()
    costs = np.reshape([row["cost_at_its_thresholds"] for row in rows], (len(_M_PRIME), len(_M)))
    # The darkest shades would hide the text.
    axes.imshow(costs, cmap="Blues", vmax=costs.max() + 0.8 * np.ptp(costs) + 1e-9, aspect="auto")
    for (row, column), cost in np.ndenumerate(costs):
        axes.text(column, row, f"{cost:.3f}", ha="center", va="center", fontsize=8)
    axes.set_xticks(range(len(_M)), map(str, _M))
    axes.set_yticks(range(len(_M_PRIME)), map(str, _M_PRIME))
    heading = f"Real cost at the penalty problem's thresholds (least: {rows[0]['exact_cost']:.3f})"
    axes.set(title=heading, xlabel="M = κ", ylabel="M'")
    return figure
