"""What became of one candidate in one comparison."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ..decisions.costs import Costs
from ..decisions.rule import DecisionRule
from .intervals import Interval

# The values of `Result.method` that the report treats apart.
ENSEMBLE = "ensemble"
SCORECARD = "scorecard"
# A user's present score or rule.
BASELINE = "baseline"

# A model's scores, under `val` and `test`.
Scores = dict[str, np.ndarray]


@dataclass(kw_only=True, eq=False)
class Result:
    """A candidate's trials and what validation chose among them; and, once it is measured, its test figures."""

    # The same for as long as the data, the costs, the options and the revision are.
    key: str
    dataset: str
    # The specification of the costs.
    costs: str
    # The candidate's name, which no other result of the comparison has.
    name: str
    method: str
    model: str
    pretrained: bool = False
    # The kind of decision rule to fit, as in `study.thresholds`; or `given`, for scores that are decisions already.
    thresholds: str
    # The entry of `study.methods` that the candidate comes from: a method or a recipe.
    family: str
    # The settings by which it differs from the other candidates of its recipe.
    varied: dict[str, Any] = field(default_factory=dict)
    # The searched settings: low, high and log for a range, or the choices.
    space: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The ids of its search's trials. The first has the default settings.
    searched: list[str] = field(default_factory=list)
    # In a race: its trials on the first folds.
    heats: list[str] = field(default_factory=list)
    # Whether it lost the race on the first folds. Its only final is then a heat.
    beaten: bool = False
    # For each seed, the trials whose scores make the result: the best one, or an ensemble's members.
    finals: list[list[str]] = field(default_factory=list)
    # The weights of an ensemble's members. Without them, all members count alike.
    weights: list[float] = field(default_factory=list)
    # The winner's members again, trained on all rows.
    refits: list[str] = field(default_factory=list)
    # Whether the time budget left it no trial.
    out_of_time: bool = False
    # The mean objective over the seeds.
    validation: float | None = None
    # Whether that objective is the least of its comparison.
    winner: bool = False

    # The fields below are set by `measure`. They are not stored, and a copy starts without them.
    # Its row of results.csv. With no good trial, the row has only names and counts.
    row: dict[str, Any] = field(default_factory=dict, init=False)
    # The test metrics of each seed that finished.
    by_seed: list[dict[str, float]] = field(default_factory=list, init=False)
    # By name: see `savings.py`, `profit.py` and `champion.py`.
    intervals: dict[str, Interval] = field(default_factory=dict, init=False)
    # The first seed's rule and scores.
    rule: DecisionRule = field(init=False, repr=False)
    scores: Scores = field(default_factory=dict, init=False)
    # The share of all gains and losses that the few largest rows carry, or 0 if that share is small.
    carried: float = field(default=0.0, init=False)

    @classmethod
    def unsearched(cls, kind: str, key: str, dataset: str, costs: Costs, thresholds: str) -> "Result":
        """The result of an `ENSEMBLE` or a `BASELINE`, which have no search of their own."""
        return cls(
            key=key,
            dataset=dataset,
            costs=costs.spec,
            name=kind,
            method=kind,
            model=kind,
            thresholds=thresholds,
            family=kind,
        )

    def to_json(self) -> dict[str, Any]:
        """The fields that are stored, which are the constructor's arguments."""
        return {stored.name: getattr(self, stored.name) for stored in fields(self) if stored.init}

    @property
    def failed(self) -> bool:
        """Whether it had trials, and none was good."""
        return not self.finals and not self.out_of_time and self.method != BASELINE

    @property
    def why_unmeasured(self) -> str:
        """What stands in place of its test figures, if it has none."""
        return "out of time" if self.out_of_time else "no good trial"

    @property
    def best_trial(self) -> str:
        """The trial with the chosen settings and the first seed. Of an ensemble, the first member."""
        first_seed = self.finals[0]
        return first_seed[0]

    @property
    def trials(self) -> list[str]:
        """All its trials, each once."""
        finals = [trial for members in self.finals for trial in members]
        return list(dict.fromkeys([*self.heats, *self.searched, *finals, *self.refits]))
