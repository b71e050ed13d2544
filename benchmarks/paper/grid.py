"""Sums up a study of several datasets and costs, such as `cifar-frozen`, as docs/paper.md shows it."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from wauc.report.tables.published import paper_costs, published_figures


def by_method(results: pd.DataFrame) -> pd.DataFrame:
    """The intervals are over datasets, as the cells of one dataset share its test rows."""
    cells = results.set_index(["dataset", "costs"])
    cells["rank"] = cells.groupby(["dataset", "costs"]).cost.rank()
    cells["vs_ce"] = 100 * (cells.cost / cells[cells.method == "ce"].cost[cells.index] - 1)
    means = cells.groupby(["method", "dataset"])[["rank", "vs_ce", "auc", "wauc"]].mean().groupby("method")
    margins = means.sem() * stats.t.ppf(0.975, max(results.dataset.nunique() - 1, 1))
    table = means.mean().join(margins[["rank", "vs_ce"]].add_suffix("_margin"))
    table["collapsed"] = cells.groupby("method")["flags"].agg(
        lambda flags: flags.astype(str).str.contains("collapsed").sum()
    )
    return table.sort_values("rank")


def winners(results: pd.DataFrame) -> pd.DataFrame:
    """Each comparison's winner, beside the paper's best figures for a dataset and costs of the same names."""
    table = results[results.winner][["dataset", "costs", "method", "auc", "cost", "loss_low", "loss_high"]]
    best_aucs, least_costs = [], []
    for dataset, spec in zip(table.dataset, table.costs, strict=True):
        of_dataset = {costs: rows for (name, costs), rows in published_figures().items() if name == dataset}
        aucs = [row["auc"] for rows in of_dataset.values() for row in rows.values()]
        costs = [row["cost"] for row in of_dataset.get(paper_costs(spec) or "", {}).values()]
        best_aucs.append(max(aucs, default=np.nan))
        least_costs.append(min(costs, default=np.nan))
    return table.assign(best_published_auc=best_aucs, least_published_cost=least_costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    arguments = parser.parse_args()
    results = pd.read_csv(arguments.study / "reports" / "results.csv")
    print(by_method(results).round(3).to_string(), end="\n\n")
    print(winners(results).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
