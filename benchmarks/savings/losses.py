"""Where learning for the costs beats cross-entropy, over the arena's tables. docs/results.md gives the protocol."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import stats

from wauc.comparison.measuring import measure
from wauc.costs import CostSet
from wauc.decisions.costs import Costs
from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.local import run_in_turn
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.records.store import FileStore
from wauc_pipelines.study.study import Study
from wauc_pipelines.sweep.stage import plan_study

from .tables import Contest, contests

WIDE = ["beta(2,4)", "uniform(0.5,1)"]
FEW = ["ce", "wauc-gau", "tailored"]
# The literal method has the range of the paper's presets, which reaches down to thresholds that hardly move.
LITERAL = {"anchor": 0, "inner_rate": {"low": 2e-5, "high": 1, "log": True, "default": 2e-5}}
ANCHORS = {"wauc-gau-literal": LITERAL, "wauc-gau-tenth": {"anchor": 0.1}, "wauc-gau-quarter": {"anchor": 0.25}}
ALL = [*FEW, "wauc-log", *ANCHORS, "bce", "exauc", "sqauc", "nwauc", "pauc-poly", "pauc-exp", "pauci"]
ALL += ["cs-hinge", "adacos", "ecl"]
SHIFTS = {"a third of the positives": 1 / 3, "three times the positives": 3}


def results(out: Path, contest: Contest) -> list[dict[str, Any]]:
    (folder := out / contest.name).mkdir(parents=True, exist_ok=True)
    parts = (contest.given, contest.given_labels), (contest.fresh, contest.fresh_labels)
    pd.concat(rows.assign(label=labels) for rows, labels in parts).to_csv(folder / "table.csv", index=False)
    narrow, rows = [str(contest.costs[-1])], []
    for model, methods, costs in (("mlp", ALL, WIDE), ("mlp", FEW, narrow), ("linear", FEW, WIDE + narrow)):
        settings = {
            "study": {"datasets": ["table"], "methods": methods, "costs": costs, "seeds": 1},
            "train": {"model": model, "features": "typed", "epochs": 15},
            "sweep": {"trials": 4},
            "datasets": {"table": {"path": "table.csv", "label": "label", "split": [0.5, 0.2, 0.3]}},
            "recipes": {name: {"method": "wauc-gau", "space": space} for name, space in ANCHORS.items()},
        }
        settings["study"] |= {"select_by": "weighted-log-loss", "thresholds": "calibrated"}
        if model == "linear":
            settings["sweep"]["space"] = {"all": {"lr": {"low": 0.003, "high": 0.1, "default": 0.02}}}
        study = Study.from_settings(folder, settings)
        prepare(study, "table")
        run_in_turn(Dispatcher(plan := plan_study(study, FileStore(study.storage))))
        for table in plan.comparisons():
            name = f"{model}, {'one cost' if table.costs.spec in narrow else table.costs.spec}"
            tables = {name: table}
            for shift, factor in SHIFTS.items() if methods == ALL else ():
                # More positives weigh on a decision just as dearer misses do.
                misses = factor * table.costs.values
                shifted = Costs(shift, CostSet(misses / (misses + 1 - table.costs.values), shift))
                few = [result for result in table.results if result.name in FEW]
                tables[f"{name}, {shift}"] = replace(table, costs=shifted, results=few)
            for case, shown in tables.items():
                rows += [result.row | {"table": contest.name, "case": case} for result in measure(shown).results]
    return rows


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """The interval is over the tables, of the difference from ce on each."""
    baseline = rows[rows.method == "ce"].set_index(["case", "table"])
    rows = rows.set_index(["case", "table"])
    rows = rows.assign(gain=rows.savings - baseline.savings[rows.index], gap=rows.auc - baseline.auc[rows.index])
    return rows.groupby(["case", "method"], sort=False).agg(
        savings=("savings", "mean"),
        vs_ce=("gain", "mean"),
        interval=("gain", lambda gains: stats.t.ppf(0.975, len(gains) - 1) * gains.sem()),
        auc=("auc", "mean"),
        worst_auc_vs_ce=("gap", "min"),
        wauc=("wauc", "mean"),
        collapsed=("flags", lambda flags: flags.str.contains("collapsed").sum()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="As for the arena.")
    parser.add_argument("--out", type=Path, default=Path("build/losses"), help="Trials finished here are not redone.")
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        tables = pool.map(partial(results, arguments.out), contests(arguments.tables))
        rows = pd.DataFrame([row for table in tables for row in table])
    rows.to_csv(arguments.out / "losses.csv", index=False)
    print(summary(rows).round(3).to_string())


if __name__ == "__main__":
    main()
