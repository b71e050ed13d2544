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
from wauc.report.plotting import new_figure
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
        finding.plots[comparison.dataset] = _heat_maps(rows, f"{comparison.label}, validation scores of {result.name}")
        gaps, found = ([row[name] for row in rows] for name in ("gap", "cost_at_its_thresholds"))
        finding.summary.append(
            f"{comparison.label}: the squared gap is {min(gaps):.3g} to {max(gaps):.3g} (published: 0.005 to "
            f"0.058). Its thresholds cost {min(found):.3f} to {max(found):.3f}, "
            f"and the best ones {rows[0]['exact_cost']:.3f}"
        )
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


def _heat_maps(rows: list[dict[str, float]], title: str) -> Figure:
    figure = new_figure(13, 3.9)
    figure.suptitle(title)
    panels = {
        "gap": "Squared gap, measured",
        "published_gap": "Squared gap, published (CIFAR-10-LT)",
        "cost_at_its_thresholds": f"Real cost at its thresholds (least: {rows[0]['exact_cost']:.3f})",
    }
    for axes, (name, heading) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        values = np.reshape([row[name] for row in rows], (len(_M_PRIME), len(_M)))
        shades = np.log(values + 1e-9)
        axes.imshow(shades, cmap="Blues", vmax=shades.max() + 0.8 * np.ptp(shades) + 1e-9, aspect="auto")
        for (row, column), value in np.ndenumerate(values):
            axes.text(column, row, f"{value:.3g}", ha="center", va="center", fontsize=8)
        axes.set_xticks(range(len(_M)), map(str, _M))
        axes.set_yticks(range(len(_M_PRIME)), map(str, _M_PRIME))
        axes.set(title=heading, xlabel="M = kappa", ylabel="M'")
    return figure
