"""Simulated payments with a known truth, as a user would bring them under any combination of options."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

START = pd.Timestamp("2024-01-01")
_GIVEN_DAYS, _LEAST_LATER_DAYS, _LATER_ROWS = 200, 100, 100_000
_ROWS_A_DAY = {"whole": 100, "thinned": 600, "large": 1400}
_ROWS_A_CUSTOMER, _TERMINALS, _SPELL_DAYS, DELAY_DAYS = 6, 200, 25, 5
_KEPT_NEGATIVES, _KEPT_OF_A_STRATUM = 0.05, 0.2
# The share of the rows that a capacity has room for.
_CAPACITY_SHARE = 0.02
FEATURES = ["a", "b", "c", "channel", "age", "amount"]
# Each option's levels. The first is the plain one.
LEVELS: dict[str, list[Any]] = {
    # `strata`: only a part of the shop's rows is given, with weights. `counts`: equal rows are given once.
    "weights": [None, "strata", "counts"],
    # `thinned`: only a part of the negatives is given. `large`: so many rows that wauc takes a sample.
    "sampling": ["whole", "thinned", "large"],
    "groups": [False, True],
    "time": [False, True],
    "delay": [False, True],
    "history": [False, True],
    "capacity": [None, "share", "per day"],
    "amounts": [False, True],
    "table": [False, True],
    "classes": [2, 3],
}


@dataclass(frozen=True)
class Case:
    """One study: a level of each option, and a seed."""

    weights: str | None = None
    sampling: str = "whole"
    groups: bool = False
    time: bool = False
    delay: bool = False
    history: bool = False
    capacity: str | None = None
    amounts: bool = False
    table: bool = False
    classes: int = 2
    seed: int = 0

    @property
    def is_possible(self) -> bool:
        """Whether the options can go together. A history of a thinned log is refused, and counts have no details."""
        if (self.delay or self.history) and not self.time:
            return False
        if (self.history and self.sampling == "thinned") or (self.classes > 2 and not self.table):
            return False
        has_details = self.groups or self.time or self.amounts or self.capacity == "per day"
        return self.weights != "counts" or (not has_details and self.sampling != "thinned")

    @property
    def actions(self) -> list[str]:
        """The second is the one that a capacity limits."""
        return ["approve", "review", "decline"] if self.table else ["pass", "flag"]

    @property
    def capacity_a_day(self) -> int:
        return round(_CAPACITY_SHARE * _ROWS_A_DAY[self.sampling])

    def queues(self, rows: pd.DataFrame) -> tuple[np.ndarray, float]:
        """Each row's queue, and how many rows of a queue may get the limited action."""
        if self.capacity == "per day":
            return rows["when"].dt.floor("D").to_numpy(), self.capacity_a_day
        return np.zeros(len(rows)), _CAPACITY_SHARE * len(rows) if self.capacity else np.inf

    def costs(self, rows: pd.DataFrame) -> np.ndarray:
        """What each action costs, as (rows, outcomes, actions). `cost_option` says the same to wauc."""
        loss, ones = rows.amount.to_numpy() if self.amounts else np.full(len(rows), 100.0), np.ones(len(rows))
        by_outcome = [[0 * ones, 10 * ones], [loss, 0 * ones]]
        if self.table:
            by_outcome = [
                [0 * ones, 6 * ones, 30 * ones],
                [loss, 6 * ones, 0 * ones],
                [0.5 * loss, 6 * ones, 12 * ones],
            ]
        return np.array(by_outcome[: self.classes]).transpose(2, 0, 1)

    @property
    def cost_option(self) -> Any:
        loss = "amount" if self.amounts else "100"
        if not self.table:
            return f"miss={loss},alarm=10"
        by_outcome = [[0, 6, 30], [loss, 6, 0], [f"0.5*{loss}", 6, 12]][: self.classes]
        return {str(label): dict(zip(self.actions, costs, strict=True)) for label, costs in enumerate(by_outcome)}

    def __str__(self) -> str:
        levels = {name: getattr(self, name) for name in LEVELS if getattr(self, name) != LEVELS[name][0]}
        named = [name if level is True else f"{name}={level}" for name, level in levels.items()]
        return ", ".join([*named, f"seed {self.seed}"])


@dataclass(frozen=True)
class Study:
    """The rows that a user gives, with their options; and the later rows, which are all there and rightly labelled."""

    given: pd.DataFrame
    # How many real rows each given row stands for.
    weights: np.ndarray
    options: dict[str, Any]
    later: pd.DataFrame
    # All rows, given and later.
    log: pd.DataFrame


def draw_study(case: Case) -> Study:
    random, rows_a_day = np.random.default_rng([case.seed, 1]), _ROWS_A_DAY[case.sampling]
    log, days = draw_log(case, random, rows_a_day, _GIVEN_DAYS + max(_LATER_ROWS // rows_a_day, _LEAST_LATER_DAYS))
    is_given, options = days < _GIVEN_DAYS, options_of(case)
    given = log[is_given]
    if case.delay:
        # A positive that is not yet known stands as a negative.
        is_known = days[is_given] + random.uniform(0, DELAY_DAYS, len(given)) < _GIVEN_DAYS
        given = given.assign(y=given.y * is_known)
    chances = np.ones(len(given))
    if case.weights == "strata" and case.history:
        # Only a sample of whole terminals keeps their histories.
        numbers = given.terminal.str[1:].astype(int)
        chances = np.where(numbers % 2, 1, _KEPT_OF_A_STRATUM)
        is_kept = (numbers % 2 == 1) | (numbers % round(2 / _KEPT_OF_A_STRATUM) == 0)
    else:
        if case.weights == "strata":
            chances *= np.where((given.channel == "shop") & (given.y == 0), _KEPT_OF_A_STRATUM, 1)
        if case.sampling == "thinned":
            chances *= np.where(given.y == 0, _KEPT_NEGATIVES, 1)
        is_kept = random.random(len(given)) < chances
    if case.sampling == "thinned" and not case.weights and case.classes == 2:
        options["true_share"] = float(given.y.mean())
    elif case.sampling == "thinned" or case.weights:
        options["weight"] = "w"
    given, weights = given[is_kept], 1 / chances[is_kept]
    if case.weights == "counts":
        counts = given.groupby(list(given.columns)).size()
        given, weights = counts.index.to_frame(index=False), counts.to_numpy()
    given = given.assign(w=weights) if "weight" in options else given
    return Study(given, weights, options, log[~is_given], log)


def share_saved(case: Case, rows: pd.DataFrame, actions: np.ndarray, constant: int | None = None) -> float:
    """Of the cost of the `constant` action, or of the best that no capacity limits. It uses nothing of wauc's."""
    queues, places = case.queues(rows)
    if pd.Series(actions == 1).groupby(queues).sum().max() > places:
        raise AssertionError(f"{case}: the decisions exceed the capacity")
    by_action = case.costs(rows)[np.arange(len(rows)), rows.y]
    constants = np.delete(by_action.sum(axis=0), [1] if case.capacity else [])
    without = constants.min() if constant is None else by_action[:, constant].sum()
    return float(1 - by_action[np.arange(len(rows)), actions].sum() / without)


def draw_log(case: Case, random: np.random.Generator, rows_a_day: int, length: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows of so many days, and the day of each."""
    size = rows_a_day * length
    days = np.repeat(np.arange(length), rows_a_day) + random.uniform(0, 0.99, size)
    log = pd.DataFrame(random.normal(size=(size, 3)), columns=["a", "b", "c"])
    if case.weights == "counts":
        log = log.round().clip(-2, 2)
    log["channel"] = random.choice(["web", "shop"], size, p=[0.2, 0.8])
    is_web = (log.channel == "web").to_numpy()
    risk = -4.4 + 1.1 * log.a.to_numpy() + is_web * (1.4 + 0.8 * log.b.to_numpy())
    if case.groups:
        # Later rows are of other customers. An age tells a customer apart, and says nothing of the risk.
        count = rows_a_day * _GIVEN_DAYS // _ROWS_A_CUSTOMER
        customers = random.integers(count, size=size) + count * (days // _GIVEN_DAYS).astype(int)
        risks, ages = random.normal(size=(2, customers.max() + 1))
        log["customer"], log["age"] = customers, 45 + 10 * ages[customers]
        risk += 1.2 * risks[customers] - 0.5
    if case.history:
        terminals = random.integers(_TERMINALS, size=size)
        spells = (days / _SPELL_DAYS + terminals / _TERMINALS).astype(int)
        log["terminal"] = [f"T{number}" for number in terminals]
        risk += 2.5 * (random.random((_TERMINALS, spells.max() + 1)) < 0.1)[terminals, spells] - 0.4
    if case.time or case.capacity == "per day":
        log["when"] = START + pd.to_timedelta(days, "D").round("s")
    if case.amounts:
        log["amount"] = random.lognormal(4.3, 0.8, size).round(2)
    logits = np.column_stack([np.zeros(size), risk, -4.6 + 1.3 * log.c][: case.classes])
    log["y"] = (random.random((size, 1)) > softmax(logits, axis=1).cumsum(axis=1)[:, :-1]).sum(axis=1)
    return log, days


def options_of(case: Case) -> dict[str, Any]:
    """The keywords of `wauc.compare`, apart from those of weights."""
    options: dict[str, Any] = {}
    if case.sampling == "large":
        options["set"] = {"study.sample_cells": 1}
    if case.groups:
        options["group"] = "customer"
    if case.time:
        options["time"] = "when"
    if case.delay:
        options["label_delay"] = f"{DELAY_DAYS}d"
    if case.history:
        options["entity"] = "terminal"
    if case.capacity:
        size = f"{case.capacity_a_day} per day" if case.capacity == "per day" else f"{_CAPACITY_SHARE:.0%}"
        options["capacity"] = f"review={size}" if case.table else size
    return options
