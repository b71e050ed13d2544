"""The test results of one table: the first place where test labels meet scores."""

import json
import math
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..comparison.comparison import Comparison, Scores, Table
from ..comparison.manifest import Cell
from ..data.costs import RETURN
from ..decisions.priced import Priced
from ..decisions.rule import DecisionRule
from ..metrics import Ranking
from .diagnostics import edge_flags, has_collapsed
from .intervals import Bootstrap, Interval, Losses, interval, share_saved
from .trading import trade

BASELINE = "ce"
METRICS = ("wauc", "cost", "auc", "savings")


@dataclass
class Result:
    cell: Cell
    # A row of results.csv. A cell with no good trial has only its names and counts.
    row: dict[str, Any]
    by_seed: list[dict[str, float]] = field(default_factory=list)
    losses: Losses | None = None
    # The first seed's.
    rule: DecisionRule | None = None
    intervals: dict[str, Interval] = field(default_factory=dict)


@dataclass(frozen=True)
class ScoredTable(Table):
    results: list[Result]
    # Per test row, and in money if the costs are.
    constant_loss: float
    resampled: str
    # What makes validation objectives comparable between tables.
    validation_scale: float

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
    def title(self) -> str:
        return f"{self.label}, costs {self.costs.spec}"


def tabulate(comparison: Comparison, given: Table) -> ScoredTable:
    tester = _Tester(comparison, given)
    bootstrap = tester.bootstrap
    constant = bootstrap.resample([(0, tester.test.constant_losses())])
    resampled = f"{bootstrap.units:,} test {'rows' if bootstrap.units == bootstrap.rows else 'groups or days'}"
    scale = float(tester.validation.constant_losses().mean()) if comparison.manifest.select_by == "cost" else 1.0
    table = ScoredTable(
        given.dataset,
        given.data,
        given.costs,
        given.cells,
        list(map(tester.result, given.cells)),
        constant.mean,
        resampled,
        scale or 1.0,
    )
    for result in table.good:
        assert result.losses is not None
        result.intervals = {"loss": interval(result.losses), "share_saved": share_saved(result.losses, constant)}
        for name, other in (("vs_ce", table.baseline), ("vs_winner", table.winner)):
            if other is not None:
                result.intervals[name] = interval(result.losses, other.losses)
        for name, span in result.intervals.items():
            result.row |= {name: span.value, f"{name}_low": span.low, f"{name}_high": span.high}
        if difference := result.intervals.get("vs_winner"):
            result.row["tied_with_winner"] = difference.low <= 0 <= difference.high
        if table.costs.in_money:
            result.row["money_saved"] = (constant.mean - result.losses.mean) * bootstrap.rows
    return table


class _Tester:
    def __init__(self, comparison: Comparison, table: Table) -> None:
        self.comparison, self.data = comparison, table.data
        self.validation, self.test = (Priced.of(self.data, split, table.costs) for split in ("val", "test"))
        groups = self.data.array("test", "groups") if "groups" in self.data.arrays else None
        self.bootstrap = Bootstrap(len(self.test.labels), groups)

    def result(self, cell: Cell) -> Result:
        records, finals = self.comparison.records, self.comparison.good_finals(cell)
        row: dict[str, Any] = {"dataset": cell.dataset, "costs": cell.costs, "method": cell.name, "seeds": len(finals)}
        result = Result(cell, row | dict.fromkeys(METRICS, math.nan))
        settings: dict[str, Any] = {}
        flags, rules, row_losses = [] if finals else ["no good trial"], [], {}
        for seed, members in finals.items():
            scores = self.comparison.scores(self.data, members)
            rule = DecisionRule.fit(self.validation, scores.validation, cell.thresholds)
            result.by_seed.append(self._metrics(scores, rule))
            row_losses[seed] = rule.informed_losses(self.test, scores.test)
            rules.append(rule)
            flags += ["collapsed scores"] * has_collapsed(scores.validation)
        if finals:
            result.losses, result.rule = self.bootstrap.resample(row_losses.items()), rules[0]
            values = {name: np.array([seed[name] for seed in result.by_seed]) for name in result.by_seed[0]}
            result.row |= {name: float(it.mean()) for name, it in values.items()}
            result.row |= {
                f"{name}_sd": float(it.std(ddof=1)) if len(it) > 1 else math.nan for name, it in values.items()
            }
            result.row |= self._default(cell) | {"first_seed_cost": result.by_seed[0]["cost"]}
            chosen = cell.finals[0]
            settings = records[chosen[0]].settings if cell.searched else {"members": list(map(self._row_name, chosen))}
            flags += edge_flags(cell, settings) + ["not every seed finished"] * (len(finals) < len(cell.finals))
        statuses = Counter(records[trial].status for trial in cell.trials)
        result.row |= {
            "winner": cell.winner,
            "val_objective": math.nan if cell.validation is None else cell.validation,
            "trials": len(cell.searched),
            **{status: statuses[status] for status in ("pruned", "diverged", "failed")},
            "model": cell.model,
            "pretrained": cell.pretrained,
            "synthetic": self.data.synthetic,
            "thresholds": "/".join(sorted({rule.kind for rule in rules})),
            "settings": json.dumps(settings),
            "flags": "; ".join(dict.fromkeys(flags)),
        }
        return result

    def _row_name(self, trial: str) -> str:
        return next(cell.name for cell in self.comparison.manifest.cells if trial in cell.searched)

    def _metrics(self, scores: Scores, rule: DecisionRule) -> dict[str, float]:
        metrics = Ranking(self.test.labels, scores.test).evaluate(
            self.test.costs.values, rule.thresholds(self.test.costs.values)
        )
        return asdict(metrics) | (trade(self.data, scores) if RETURN in self.data.amounts else {})

    def _default(self, cell: Cell) -> dict[str, float]:
        if not cell.searched or self.comparison.records[cell.searched[0]].status != "completed":
            return {}
        scores = self.comparison.scores(self.data, cell.searched[:1])
        metrics = self._metrics(scores, DecisionRule.fit(self.validation, scores.validation, cell.thresholds))
        return {f"default_{name}": metrics[name] for name in ("cost", "auc")}
