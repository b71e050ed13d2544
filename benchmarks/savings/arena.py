"""What the exported model saves on fresh rows, beside CatBoost and LightGBM. docs/results.md gives the protocol."""

import argparse
import json
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd

from wauc_pipelines.records.manifest import read_comparisons
from wauc_pipelines.study.study import Study

from ..commands import WAUC, measure
from .tables import Contest, contests


def training_seconds(study: Path) -> float:
    """Of all its trials and refits, on one core. A heat that went on to all folds is part of that trial."""
    (comparison,) = read_comparisons(Study.open(study))
    stopped = {heat for result in comparison.results for heat in comparison.stopped_heats(result)}
    records = [record for record in comparison.records.values() if not record.folds or record.id in stopped]
    return sum(record.seconds * record.place.get("threads", 1) for record in records)


def wauc_decisions(contest: Contest, folder: Path, options: list[str]) -> tuple[list[np.ndarray], float]:
    """At each cost, through the commands; and the seconds that `wauc compare` took."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    given, fresh, costs, study, scored = (
        folder / name for name in ("given.csv", "fresh.csv", "c.csv", "study", "out.csv")
    )
    contest.given.assign(**{contest.label: contest.given_labels}).to_csv(given, index=False)
    contest.fresh.to_csv(fresh, index=False)
    pd.DataFrame({"c": contest.costs}).to_csv(costs, index=False)
    usage = measure(
        WAUC, "compare", given, "--label", contest.label, "--costs", costs, "--seeds", 1, "--out", study, *options
    )
    decisions = []
    for cost in contest.costs:
        measure(WAUC, "predict", study, fresh, "--costs", cost, "--out", scored)
        decisions.append(pd.read_csv(scored).decision.to_numpy() == 1)
    return decisions, usage.seconds


def catboost_decisions(contest: Contest) -> list[np.ndarray]:
    return timed_catboost(contest)[0]


def timed_catboost(contest: Contest) -> tuple[list[np.ndarray], float]:
    """The decisions of 500 iterations of its defaults, cut at 1 - c; and the seconds of the fit alone."""
    from catboost import CatBoostClassifier

    words = list(contest.given.select_dtypes(exclude="number"))
    given, fresh = (
        frame.astype(dict.fromkeys(words, str)).fillna(dict.fromkeys(words, ""))
        for frame in (contest.given, contest.fresh)
    )
    model = CatBoostClassifier(iterations=500, verbose=False, allow_writing_files=False, random_seed=0)
    began = time.perf_counter()
    model.fit(given, contest.given_labels, cat_features=words)
    seconds, chances = time.perf_counter() - began, model.predict_proba(fresh)[:, 1]
    return [chances > 1 - cost for cost in contest.costs], seconds


def lightgbm_decisions(contest: Contest) -> list[np.ndarray]:
    """Its defaults, at the thresholds that lose least in shuffled 5-fold cross-validation."""
    from lightgbm import LGBMClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    from wauc.metrics import optimal_thresholds

    both = pd.concat([contest.given, contest.fresh])
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    both.columns = [f"x{at}" for at in range(both.shape[1])]
    given, fresh, labels = both[: len(contest.given)], both[len(contest.given) :], contest.given_labels
    model, folds = LGBMClassifier(verbosity=-1, random_state=0), StratifiedKFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(model, given, labels, cv=folds, method="predict_proba")[:, 1]
    chances = np.asarray(model.fit(given, labels).predict_proba(fresh))[:, 1]
    return [chances > cut for cut in optimal_thresholds(labels, held_out, contest.costs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `wauc compare`.")
    parser.add_argument("tables", type=Path, help="A folder with index.csv and the tables that it lists.")
    parser.add_argument("--out", type=Path, default=Path("build/arena"), help="Tables finished here are not redone.")
    parser.add_argument(
        "--develop", type=int, metavar="N", help="Use the given rows alone, and hold out their Nth third."
    )
    parser.add_argument("--budgets", type=Path, metavar="FILE", help="A CSV of name and seconds, for --time-budget.")
    arguments, options = parser.parse_known_args()
    budgets = pd.read_csv(arguments.budgets, index_col="name").seconds if arguments.budgets else None
    rows = {}
    for contest in contests(arguments.tables, arguments.develop):
        table_options = options if budgets is None else [*options, "--time-budget", str(budgets[contest.name])]
        asked, path = [arguments.develop, table_options], arguments.out / f"{contest.name}.json"
        if not path.exists() or json.loads(path.read_text())["asked"] != asked:
            decisions, seconds = wauc_decisions(contest, arguments.out / contest.name, table_options)
            systems = {
                "wauc": decisions,
                "catboost": catboost_decisions(contest),
                "lightgbm": lightgbm_decisions(contest),
            }
            row = {name: contest.saving(decisions) for name, decisions in systems.items()} | {"wauc_seconds": seconds}
            row["training_seconds"] = training_seconds(arguments.out / contest.name / "study")
            path.write_text(json.dumps({"asked": asked, "row": row}))
        rows[contest.name] = json.loads(path.read_text())["row"]
        print(contest.name, *(f"{name} {value:.3f}" for name, value in rows[contest.name].items()), flush=True)
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    table.to_csv(arguments.out / "arena.csv", index_label="name")
    print(f"\n{table.round(3).to_string()}")


if __name__ == "__main__":
    main()
