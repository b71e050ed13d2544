"""Whether the saving that wauc promises is the one that `predict` delivers, on simulated studies.

The studies hold every possible pair of levels of the options. Then come the second months.
docs/results.md gives the protocol.
"""

import argparse
import contextlib
import io
import itertools
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import wauc

from .second_month import MonthOutcome, months, run_month
from .simulated import FEATURES, LEVELS, Case, Study, draw_study, share_saved

LEAST_COVERED = 0.9
MOST_FALSE_ALARMS = 0.05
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


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def run_case(case: Case, methods: str = _METHODS) -> Outcome:
    study = draw_study(case)
    with quietly():
        report = wauc.compare(study.given, "y", case.cost_option, methods=methods, trials=1, **study.options)
        history = study.log if case.history else None
        decisions = report.model.predict(study.later.drop(columns="y"), history=history).decision
    actions = decisions.map(case.actions.index) if case.table else decisions
    winner = report.results[report.results.winner].iloc[0]
    promise = winner.deployed_saved, winner.deployed_saved_low, winner.deployed_saved_high
    delivered = share_saved(case, study.later, actions.to_numpy())
    script = max(share_saved(case, study.later, script_actions(case, study, settings)) for settings in _SCRIPTS)
    return Outcome(case, *map(float, promise), delivered, script)


def script_actions(case: Case, study: Study, settings: dict[str, Any]) -> np.ndarray:
    """LightGBM with the rows' weights, the cheapest action, and any capacity to the rows that gain most."""
    from lightgbm import LGBMClassifier

    given, later = (rows.filter(FEATURES).assign(channel=rows.channel == "web") for rows in (study.given, study.later))
    model = LGBMClassifier(verbosity=-1, random_state=0, **settings)
    model.fit(given, study.given.y, sample_weight=study.weights)
    expected = np.einsum("ro,roa->ra", model.predict_proba(later), case.costs(study.later))
    others = np.where(np.arange(len(case.actions)) == 1, np.inf, expected)
    gains = others.min(axis=1) - expected[:, 1]
    queues, places = case.queues(study.later)
    ranks = pd.Series(gains).groupby(queues).rank(method="first", ascending=False)
    return np.where((gains > 0) & (ranks <= places), 1, others.argmin(axis=1))


def check_first_models(seeds: range, methods: str) -> bool:
    """Prints each study and a summary, and says whether all is well."""
    outcomes = []
    for seed in seeds:
        for case in covering_cases(seed):
            outcomes.append(run_case(case, methods))
            print(outcomes[-1], flush=True)
    covered, faulty = sum(outcome.is_covered for outcome in outcomes), sum(bool(outcome.faults) for outcome in outcomes)
    means = pd.DataFrame(outcomes)[["promised", "delivered", "script"]].mean()
    print(f"\n{covered} of {len(outcomes)} intervals cover what was delivered, and {faulty} studies have a fault.")
    print("On average: " + ", ".join(f"{name} {mean:.1%}" for name, mean in means.items()), end="\n\n")
    return not faulty and covered >= LEAST_COVERED * len(outcomes)


def check_second_months(seed: int, methods: str) -> bool:
    """Prints each month and a summary, and says whether all is well."""
    outcomes: list[MonthOutcome] = []
    for month in months(seed):
        with quietly():
            outcomes.append(run_month(month, methods))
        print(outcomes[-1], flush=True)
    covered, faulty = sum(outcome.is_covered for outcome in outcomes), sum(bool(outcome.faults) for outcome in outcomes)
    false_alarms = [alarm for outcome in outcomes for alarm in outcome.false_alarms]
    print(f"\n{covered} of {len(outcomes)} of monitor's intervals cover what was saved, and {faulty} have a fault.")
    print(f"Where nothing has changed, monitor fails {sum(false_alarms)} of {len(false_alarms)} stretches.")
    figures = ["saved", "monitored", "falls_short"]
    figures += ["delivered", "delivered_recalibrated", "switches", "delivered_by_challenger"]
    changes = [outcome.month.change or "none" for outcome in outcomes]
    frame = pd.DataFrame(outcomes).assign(switches=[outcome.switches for outcome in outcomes])
    print(frame[figures].groupby(np.array(changes)).mean().to_string(float_format="{:.1%}".format))
    is_quiet = sum(false_alarms) < MOST_FALSE_ALARMS * len(false_alarms)
    return not faulty and covered >= LEAST_COVERED * len(outcomes) and is_quiet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4, help="How many times every pair is covered.")
    parser.add_argument("--first-round", type=int, default=0, help="The seed of the first round.")
    parser.add_argument("--methods", default=_METHODS)
    parser.add_argument("--only", choices=["first-model", "second-month"])
    arguments = parser.parse_args()
    seeds, passed = range(arguments.first_round, arguments.first_round + arguments.rounds), []
    if arguments.only != "second-month":
        passed.append(check_first_models(seeds, arguments.methods))
    if arguments.only != "first-model":
        passed.append(check_second_months(arguments.first_round, arguments.methods))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
