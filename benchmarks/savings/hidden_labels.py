"""Retraining on taiwan_credit when declines hide labels, with and without exploring. See docs/results.md."""

import argparse
import io
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import wauc
from wauc.deploy.model import Model
from wauc.errors import InputWarning

TABLE, LABEL, AMOUNT = "taiwan_credit", "default_payment_next_month", "LIMIT_BAL"
# As shares of the limit: what an approved default costs, and what a declined good customer would have earned.
MISS, FALSE_ALARM = 0.75, 0.15
ROUNDS, ROWS_A_ROUND = 3, 5000
# Each team's share of exploring. The last is told every label, which no team can be.
TEAMS = {"no exploring": None, "explores 5%": "5%", "all labels": None}
LEARNS_FROM = ("the last round", "all rounds")
OPTIONS: dict[str, Any] = {"methods": ["gbdt", "logistic"], "trials": 1, "seeds": 1, "folds": 3, "id": "ID"}


def train(rows: pd.DataFrame) -> Model:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return wauc.compare(rows, LABEL, f"fn={MISS}*{AMOUNT}, fp={FALSE_ALARM}*{AMOUNT}", **OPTIONS).model


def loss(rows: pd.DataFrame, declined: Any) -> float:
    """Per applicant, by the true labels."""
    return float(np.mean(rows[AMOUNT] * np.where(declined, FALSE_ALARM * (1 - rows[LABEL]), MISS * rows[LABEL])))


def decide(model: Model, applicants: pd.DataFrame, team: str) -> tuple[pd.DataFrame, float]:
    """The log that the team has of these applicants; and what its exploring cost for each of them."""
    if team == "all labels":
        return applicants, 0.0
    decided = model.predict(applicants.drop(columns=LABEL), explore=TEAMS[team])
    if TEAMS[team] is None:
        return applicants[decided.decision == 0], 0.0
    log = applicants.join(decided).assign(**{LABEL: applicants[LABEL].mask(decided.decision == 1)})
    return log, loss(applicants, decided.decision == 1) - loss(applicants, decided.label_weight != 1)


def delivery(model: Model, untouched: pd.DataFrame, first_declined: np.ndarray) -> dict[str, float]:
    """The promise and what came of it, over the same constant decision."""
    assert model.promise is not None
    decided = model.predict(untouched.drop(columns=LABEL))
    promised, low, high = model.promise.share_saved
    lost = loss(untouched, decided.decision == 1)
    delivered = 1 - lost / loss(untouched, model.promise.constant)
    return {
        "promised": promised,
        "low": low,
        "high": high,
        "delivered": delivered,
        "covered": low <= delivered <= high,
        "chance": decided.chance[first_declined].mean(),
        "truth": untouched[LABEL][first_declined].mean(),
        "loss": lost,
    }


def run(table: pd.DataFrame, seed: int) -> Iterator[dict[str, Any]]:
    """All teams start from one model, and meet the same applicants."""
    shuffled = table.iloc[np.random.default_rng(seed).permutation(len(table))]
    first, *rounds = (shuffled[at * ROWS_A_ROUND : (at + 1) * ROWS_A_ROUND] for at in range(ROUNDS + 1))
    untouched, first_model = shuffled[(ROUNDS + 1) * ROWS_A_ROUND :], train(first)
    declined = first_model.predict(untouched.drop(columns=LABEL)).decision.to_numpy() == 1
    start = {"learns from": "the first rows", "team": "the first model", "round": 0, "seed": seed, "exploring": 0.0}
    yield start | delivery(first_model, untouched, declined)
    for learns_from in LEARNS_FROM:
        for team in TEAMS:
            model, logs = first_model, [first]
            for number, applicants in enumerate(rounds, 1):
                log, cost = decide(model, applicants, team)
                logs.append(log)
                model = train(pd.concat(logs) if learns_from == "all rounds" else log)
                where = {"learns from": learns_from, "team": team, "round": number, "seed": seed, "exploring": cost}
                yield where | delivery(model, untouched, declined)


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """The means over the seeds. `net` is what a team gains over the one that does not explore, after paying for it."""
    plain = runs[runs.team == "no exploring"][["learns from", "round", "seed", "loss"]]
    runs = runs.merge(plain, "left", ["learns from", "round", "seed"], suffixes=("", " without"))
    runs["net"] = runs["loss without"] - runs.loss - runs.exploring
    by_round = runs.drop(columns=["seed", "loss without"]).groupby(["learns from", "team", "round"], sort=False)
    return by_round.mean().assign(covered=by_round.covered.sum(), net_error=by_round.net.sem())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help=f"A folder that holds {TABLE}.csv, which may be compressed.")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("build/hidden-labels.csv"), help="Gets every seed's figures.")
    arguments = parser.parse_args()
    table = pd.read_csv(min(arguments.tables.glob(f"{TABLE}.csv*"), default=arguments.tables / f"{TABLE}.csv"))
    # A model of the approved rows alone finds that all applicants have drifted.
    warnings.simplefilter("ignore", InputWarning)
    runs = pd.DataFrame([row for seed in range(arguments.seeds) for row in run(table, seed)])
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    runs.to_csv(arguments.out, index=False)
    print(summary(runs).round(3).to_string())


if __name__ == "__main__":
    main()
