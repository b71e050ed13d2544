"""Money saved on fresh rows under three tables' own amounts, beside CatBoost. docs/results.md gives the protocol."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.model_selection import StratifiedKFold

import wauc
from wauc.comparison.bootstrap import Bootstrap
from wauc.comparison.intervals import interval

from .tables import Contest, contests

# Each table's column of amounts; and fn, fp and tp, as a share of that amount and a fee.
MATRICES = {
    "hmeq": ("LOAN", (0.75, 0), (0.15, 0), (0, 0)),
    "taiwan_credit": ("LIMIT_BAL", (0.75, 0), (0.15, 0), (0, 0)),
    "sales_fraud": ("Val", (1, 0), (0, 1000), (0, 1000)),
}
CAPACITY = 0.02


def catboost_chances(contest: Contest) -> tuple[np.ndarray, np.ndarray]:
    """Out of 5 folds for the given rows, and from all of those for the fresh ones. It is the arena's CatBoost."""
    words, labels = list(contest.given.select_dtypes(exclude="number")), contest.given_labels
    given, fresh = (
        frame.astype(dict.fromkeys(words, str)).fillna(dict.fromkeys(words, ""))
        for frame in (contest.given, contest.fresh)
    )
    model = CatBoostClassifier(
        iterations=500, verbose=False, allow_writing_files=False, random_seed=0, cat_features=words
    )
    held = np.empty(len(given))
    for train, rest in StratifiedKFold(5, shuffle=True, random_state=0).split(given, labels):
        held[rest] = model.fit(given.iloc[train], labels[train]).predict_proba(given.iloc[rest])[:, 1]
    return held, model.fit(given, labels).predict_proba(fresh)[:, 1]


def top(priorities: np.ndarray, wanted: np.ndarray, share: float) -> np.ndarray:
    best = np.argsort(-np.where(wanted, priorities, -np.inf), kind="stable")[: int(share * len(wanted))]
    return wanted & np.isin(np.arange(len(wanted)), best)


def savings(contest: Contest) -> list[dict[str, object]]:
    column, *terms = MATRICES[contest.name]
    spec = ", ".join(
        f"{name}={share}*{column}+{fee}" for name, (share, fee) in zip(("fn", "fp", "tp"), terms, strict=True)
    )
    model = wauc.compare(contest.given.assign(**{contest.label: contest.given_labels}), contest.label, spec).model

    def gains(rows: pd.DataFrame, chances: np.ndarray) -> np.ndarray:
        fn, fp, tp = (
            share * rows[column].fillna(contest.given[column].median()).to_numpy() + fee for share, fee in terms
        )
        return chances * (fn - tp) - (1 - chances) * fp

    (held, chances), real, rows = catboost_chances(contest), gains(contest.fresh, contest.fresh_labels), []
    order, expected = np.argsort(-held), gains(contest.fresh, chances)
    cut = held[order][np.cumsum(gains(contest.given, contest.given_labels)[order]).argmax()]
    for share in (1, CAPACITY):
        decisions = {
            "wauc": model.predict(contest.fresh, capacity=f"{share:.0%}").decision.to_numpy() == 1,
            "catboost, Bayes rule": top(expected, expected > 0, share),
            "catboost, one threshold": top(chances, chances >= cut, share),
        }
        bootstrap = Bootstrap(len(real))
        lead = interval(*(bootstrap.resample([(0, real * taken)]) for taken in list(decisions.values())[:2])).scaled(
            len(real)
        )
        rows.append(
            {"table": contest.name, "capacity": f"{share:.0%}"}
            | {name: round(real @ taken) for name, taken in decisions.items()}
        )
        rows[-1]["wauc's lead"] = f"{lead.value:,.0f} ({lead.low:,.0f} to {lead.high:,.0f})"
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="As for the arena.")
    with warnings.catch_warnings(action="ignore"):
        rows = [
            row
            for contest in contests(parser.parse_args().tables)
            if contest.name in MATRICES
            for row in savings(contest)
        ]
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
