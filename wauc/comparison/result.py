"""What became of one candidate in one comparison."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ..decisions.costs import Costs
from ..decisions.rule import DecisionRule
from .intervals import Interval

ENSEMBLE = "ensemble"
SCORECARD = "scorecard"
# The `method` of a user's present score or rule.
BASELINE = "baseline"


@dataclass(kw_only=True, eq=False)
class Result:
    """A candidate's trials and what validation chose among them; and, once it is measured, its test figures."""

    # The same for as long as the data, the costs, the options and the revision are.
    key: str
    dataset: str
    costs: str
    name: str
    method: str
    model: str
    pretrained: bool = False
    thresholds: str
    family: str
    varied: dict[str, Any] = field(default_factory=dict)
    # The searched settings: low, high and log for a range, or the choices.
    space: dict[str, dict[str, Any]] = field(default_factory=dict)
    searched: list[str] = field(default_factory=list)
    # In a race: its trials on the first folds. One that was `beaten` there has its heat as its only final.
    heats: list[str] = field(default_factory=list)
    beaten: bool = False
    # For each seed, the trials whose scores make the result: the best one, or an ensemble's members.
    finals: list[list[str]] = field(default_factory=list)
    # Of an ensemble's members. Without them, all count alike.
    weights: list[float] = field(default_factory=list)
    # The winner's members again, trained on all rows.
    refits: list[str] = field(default_factory=list)
    # The time budget left it no trial.
    out_of_time: bool = False
    # The mean objective over the seeds, and whether it is the least of its comparison.
    validation: float | None = None
    winner: bool = False

    # The fields below are set by `measure`. They are not stored, and a copy starts without them.
    # Its row of results.csv. With no good trial, that has only names and counts.
    row: dict[str, Any] = field(default_factory=dict, init=False)
    by_seed: list[dict[str, float]] = field(default_factory=list, init=False)
    intervals: dict[str, Interval] = field(default_factory=dict, init=False)
    # The first seed's rule, and its scores under `val` and `test`.
    rule: DecisionRule = field(init=False, repr=False)
    scores: dict[str, np.ndarray] = field(default_factory=dict, init=False)
    # The share of all gains and losses that falls on the few largest rows, if it is large.
    carried: float = field(default=0.0, init=False)

    @classmethod
    def unsearched(cls, kind: str, key: str, dataset: str, costs: Costs, thresholds: str) -> "Result":
        """The result of an ensemble or a baseline, which have no search of their own."""
        kinds: dict[str, Any] = dict.fromkeys(("name", "method", "model", "family"), kind)
        return cls(key=key, dataset=dataset, costs=costs.spec, thresholds=thresholds, **kinds)

    def to_json(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self) if own.init}

    @property
    def failed(self) -> bool:
        return not self.finals and not self.out_of_time and self.method != BASELINE

    @property
    def lacking(self) -> str:
        """Why it has no figures, if it has none."""
        return "out of time" if self.out_of_time else "no good trial"

    @property
    def trials(self) -> list[str]:
        finals = (trial for members in self.finals for trial in members)
        return list(dict.fromkeys([*self.heats, *self.searched, *finals, *self.refits]))
