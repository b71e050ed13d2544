"""Whether the saving that wauc promises is the one that `predict` delivers, on simulated studies.

The studies hold every possible pair of levels of the options. docs/results.md gives the protocol.
"""

import argparse
import contextlib
import io
import itertools
import sys
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import wauc

from .simulated import FEATURES, LEVELS, Case, Study, draw_study

LEAST_COVERED = 0.9
# A promise may lie above what is delivered by at most this many widths of its interval.
MOST_WIDTHS = 2
# A model saves far less than the script if it is behind by this share of the cost.
FAR_LESS = 0.05
# LightGBM's defaults, which heavy weights can wreck, and small trees. The better counts, which favours the script.
_SCRIPTS: list[dict[str, Any]] = [{}, {"num_leaves": 8, "learning_rate": 0.05, "reg_lambda": 10}]
_METHODS = "gbdt,logistic,ensemble"


@dataclass(frozen=True)
class Outcome:
    """Shares of the cost saved: as promised, with its interval; as delivered; and by the plain script."""

    case: Case
    promised: float
    low: float
    high: float
    delivered: float
    script: float

    @property
    def is_covered(self) -> bool:
        return self.low <= self.delivered <= self.high

    @property
    def faults(self) -> list[str]:
        """What may happen in no study."""
        faults = []
        if self.promised - self.delivered > MOST_WIDTHS * (self.high - self.low):
            faults.append("overstated")
        if self.delivered < self.script - FAR_LESS:
            faults.append("far behind the script")
        return faults

    def __str__(self) -> str:
        promise = f"promised {self.promised:6.1%} ({self.low:6.1%} to {self.high:6.1%})"
        remarks = self.faults if self.is_covered else ["not covered", *self.faults]
        line = f"{promise}, delivered {self.delivered:6.1%}, script {self.script:6.1%}: {self.case}"
        return f"{line} [{', '.join(remarks)}]" if remarks else line


def pairs_of(case: Case) -> set[tuple[object, ...]]:
    return set(itertools.combinations(((name, getattr(case, name)) for name in LEVELS), 2))


def covering_cases(seed: int) -> list[Case]:
    """A few cases that hold every possible pair of levels. Each in turn is one that adds the most pairs."""
    every = (Case(**dict(zip(LEVELS, levels, strict=True))) for levels in itertools.product(*LEVELS.values()))
    possible = [case for case in every if case.is_possible]
    pairs = {possible[at]: pairs_of(possible[at]) for at in np.random.default_rng(seed).permutation(len(possible))}
    lacking, chosen = set().union(*pairs.values()), list[Case]()
    while lacking:
        best = max(pairs, key=lambda case: len(pairs[case] & lacking))
        lacking -= pairs[best]
        chosen.append(replace(best, seed=100 * seed + len(chosen)))
    return chosen


def run_case(case: Case, methods: str = _METHODS) -> Outcome:
    study = draw_study(case)
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        report = wauc.compare(study.given, "y", case.cost_option, methods=methods, trials=1, **study.options)
        history = study.log if case.history else None
        decisions = report.model.predict(study.later.drop(columns="y"), history=history).decision
    actions = decisions.map(case.actions.index) if case.table else decisions
    winner = report.results[report.results.winner].iloc[0]
    promise = winner.deployed_saved, winner.deployed_saved_low, winner.deployed_saved_high
    delivered = share_saved(case, study.later, actions.to_numpy())
    script = max(share_saved(case, study.later, script_actions(case, study, settings)) for settings in _SCRIPTS)
    return Outcome(case, *map(float, promise), delivered, script)


def share_saved(case: Case, rows: pd.DataFrame, actions: np.ndarray) -> float:
    """Of the cost of the best constant action that no capacity limits. It uses nothing of wauc's."""
    queues, room = case.room(rows)
    if pd.Series(actions == 1).groupby(queues).sum().max() > room:
        raise AssertionError(f"{case}: the decisions exceed the capacity")
    by_action = case.costs(rows)[np.arange(len(rows)), rows.y]
    constants = np.delete(by_action.sum(axis=0), [1] if case.capacity else [])
    return float(1 - by_action[np.arange(len(rows)), actions].sum() / constants.min())


def script_actions(case: Case, study: Study, settings: dict[str, Any]) -> np.ndarray:
    """LightGBM with the rows' weights, the cheapest action, and any room to the rows that gain most."""
    from lightgbm import LGBMClassifier

    given, later = (rows.filter(FEATURES).assign(channel=rows.channel == "web") for rows in (study.given, study.later))
    model = LGBMClassifier(verbosity=-1, random_state=0, **settings)
    model.fit(given, study.given.y, sample_weight=study.weights)
    expected = np.einsum("ro,roa->ra", model.predict_proba(later), case.costs(study.later))
    others = np.where(np.arange(len(case.actions)) == 1, np.inf, expected)
    gains = others.min(axis=1) - expected[:, 1]
    queues, room = case.room(study.later)
    ranks = pd.Series(gains).groupby(queues).rank(method="first", ascending=False)
    return np.where((gains > 0) & (ranks <= room), 1, others.argmin(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4, help="How many times every pair is covered.")
    parser.add_argument("--first-round", type=int, default=0, help="The seed of the first round.")
    parser.add_argument("--methods", default=_METHODS)
    arguments = parser.parse_args()
    outcomes = []
    for seed in range(arguments.first_round, arguments.first_round + arguments.rounds):
        for case in covering_cases(seed):
            outcomes.append(run_case(case, arguments.methods))
            print(outcomes[-1], flush=True)
    covered, faulty = sum(outcome.is_covered for outcome in outcomes), sum(bool(outcome.faults) for outcome in outcomes)
    means = pd.DataFrame(outcomes)[["promised", "delivered", "script"]].mean()
    print(f"\n{covered} of {len(outcomes)} intervals cover what was delivered, and {faulty} studies have a fault.")
    print("On average: " + ", ".join(f"{name} {mean:.1%}" for name, mean in means.items()))
    sys.exit(bool(faulty or covered < LEAST_COVERED * len(outcomes)))


if __name__ == "__main__":
    main()
