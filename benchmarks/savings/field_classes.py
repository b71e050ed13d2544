"""The field's tasks of several classes: wauc, and CatBoost under the same cost table."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from ..commands import WAUC, measure
from .tables import Contest


def saving(contest: Contest, costs: pd.DataFrame, actions: np.ndarray) -> float:
    """The share of the best constant action's cost that these actions save on the fresh rows."""
    by_action = costs.loc[contest.fresh_labels]
    lost = by_action.to_numpy()[np.arange(len(actions)), costs.columns.get_indexer(actions)]
    return float(1 - lost.sum() / by_action.sum().min())


def run_wauc(contest: Contest, costs: Path, folder: Path, options: list[str]) -> dict[str, float]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    given, fresh, scored = (folder / f"{name}.parquet" for name in ("given", "fresh", "scored"))
    contest.given.assign(y=contest.given_labels).to_parquet(given, index=False)
    contest.fresh.to_parquet(fresh, index=False)
    usage = measure(WAUC, "compare", given, "--label", "y", "--costs", costs, "--out", folder / "study", *options)
    measure(WAUC, "predict", folder / "study", fresh, "--out", scored)
    actions = pd.read_parquet(scored).decision.to_numpy()
    return {"wauc": saving(contest, pd.read_csv(costs, index_col=0), actions), "seconds": usage.seconds}


def catboost_saving(contest: Contest, path: Path) -> float:
    """500 iterations of its defaults. Each row gets the action of least expected cost."""
    from catboost import CatBoostClassifier

    costs, words = pd.read_csv(path, index_col=0), list(contest.given.select_dtypes(exclude="number"))
    given, fresh = (frame.astype(dict.fromkeys(words, str)) for frame in (contest.given, contest.fresh))
    model = CatBoostClassifier(iterations=500, verbose=False, allow_writing_files=False, random_seed=0)
    model.fit(given, list(contest.given_labels), cat_features=words)
    expected = model.predict_proba(fresh) @ costs.loc[model.classes_].to_numpy()
    return saving(contest, costs, costs.columns[expected.argmin(axis=1)].to_numpy())
