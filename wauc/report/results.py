"""The test results of one table."""

import math
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from ..comparison.comparison import Scores, Table
from ..comparison.manifest import Cell
from ..decisions.priced import Priced
from ..decisions.rule import DecisionRule
from ..model.model import Promise
from .baselines import PRESENT
from .intervals import Interval, Losses

BASELINE = "ce"
METRICS = ("wauc", "cost", "auc", "savings")


@dataclass
class Result:
    cell: Cell
    # A row of results.csv. A cell with no good trial has only its names and counts.
    row: dict[str, Any]
    by_seed: list[dict[str, float]] = field(default_factory=list)
    # When each cost is known, over all seeds; and as `predict` decides, with the first seed.
    losses: Losses | None = None
    deployed: Losses | None = None
    # The share of the saving that the few largest rows make, if it is large.
    carried: float = 0.0
    seconds: float = 0.0
    # How many of its members were trained again on all rows.
    refits: int = 0
    # The first seed's.
    rule: DecisionRule | None = None
    scores: Scores | None = None
    intervals: dict[str, Interval] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """Its name, with what the name leaves unsaid."""
        cell = self.cell
        notes = [self.row["form"], "pretrained" * cell.pretrained, "linear" * (cell.model == "linear")]
        notes.append("yours" * (cell.model == PRESENT))
        unsaid = ", ".join(note for note in notes if note not in cell.name)
        return f"{cell.name} ({unsaid})" if unsaid else cell.name


@dataclass(frozen=True)
class ScoredTable(Table):
    results: list[Result]
    test: Priced
    # Per test row, and in money if the costs are: with a constant decision for each cost, and with one for all.
    constant_loss: float
    one_constant_loss: float
    resampled: str
    # What makes validation objectives comparable between tables.
    validation_scale: float
    select_by: str
    time_budget: float | None
    # A last sentence for the verdict.
    note: str = ""

    @property
    def good(self) -> list[Result]:
        return [result for result in self.results if result.by_seed]

    @property
    def winner(self) -> Result | None:
        return next((result for result in self.results if result.cell.winner), None)

    @property
    def baseline(self) -> Result | None:
        return next((result for result in self.good if result.cell.name == BASELINE), None)

    @property
    def present(self) -> list[Result]:
        """The user's own scores and rules. The one that loses least on validation comes first."""
        return sorted((it for it in self.good if it.cell.method == PRESENT), key=lambda it: it.row["val_loss"])

    @property
    def promise(self) -> Promise | None:
        if not (winner := self.winner):
            return None
        spans = [list(astuple(winner.intervals[name])) for name in ("deployed_gain", "deployed_saved")]
        miss, alarm = self.test.stakes.mean() * np.array([self.costs.mean, 1 - self.costs.mean])
        tp, tn = self.costs.cost_set.correct
        prices = [float(miss + tp), float(alarm + tn), tp, tn]
        return Promise(
            self.test.best_constant(), spans[0], spans[1], winner.row["flagged"], prices, self.costs.in_money
        )

    @property
    def title(self) -> str:
        return f"{self.label}, costs {self.costs.spec}"


def workload(rows: Priced, flagged: np.ndarray) -> dict[str, float]:
    """The share of the rows that is flagged, and how well."""
    count, caught = rows.total(flagged + 0.0), rows.total(flagged * (rows.labels + 0.0))
    positives = rows.total(rows.labels + 0.0)
    return {
        "flagged": rows.mean(flagged),
        "precision": caught / count if count else math.nan,
        "recall": caught / positives if positives else math.nan,
    }
