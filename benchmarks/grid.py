"""Sums up a study of several datasets and costs, such as `cifar-frozen`, as docs/results.md shows it."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats


def by_method(results: pd.DataFrame) -> pd.DataFrame:
    """The intervals are over datasets, as the cells of one dataset share its test rows."""
    cells = results.set_index(["dataset", "costs"])
    cells["rank"] = cells.groupby(["dataset", "costs"]).cost.rank()
    cells["vs_ce"] = 100 * (cells.cost / cells[cells.method == "ce"].cost[cells.index] - 1)
    means = cells.groupby(["method", "dataset"])[["rank", "vs_ce", "auc", "wauc"]].mean().groupby("method")
    margins = means.sem() * stats.t.ppf(0.975, max(results.dataset.nunique() - 1, 1))
    table = means.mean().join(margins[["rank", "vs_ce"]].add_suffix("_margin"))
    table["collapsed"] = cells.groupby("method")["flags"].agg(lambda it: it.astype(str).str.contains("collapsed").sum())
    return table.sort_values("rank")


def winners(results: pd.DataFrame, published: pd.DataFrame | None) -> pd.DataFrame:
    table = results[results.winner][["dataset", "costs", "method", "auc", "cost", "loss_low", "loss_high"]]
    if published is None:
        return table
    laws = table.costs.str.partition("(")[0]
    least = published.groupby(["dataset", "costs"]).cost.min().reindex(zip(table.dataset, laws, strict=True))
    best = published.groupby("dataset").auc.max().reindex(table.dataset)
    return table.assign(best_published_auc=np.array(best), least_published_cost=np.array(least))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--published", type=Path, help="A CSV of dataset, costs (such as normal), cost and auc.")
    arguments = parser.parse_args()
    results = pd.read_csv(arguments.study / "reports" / "results.csv")
    print(by_method(results).round(3).to_string(), end="\n\n")
    print(winners(results, arguments.published and pd.read_csv(arguments.published)).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
