"""The test results of one table: the first place where test labels meet scores."""

import json
import math
from collections import Counter
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from ..comparison.comparison import Comparison, Scores, Table
from ..comparison.judge import Judge
from ..comparison.manifest import Cell
from ..data.costs import RETURN
from ..decisions.priced import Priced, saving
from ..decisions.rule import DecisionRule
from ..metrics import Ranking
from .diagnostics import edge_flags, has_collapsed, largest_rows_share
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
    intervals: dict[str, Interval] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """Its name, with what the name leaves unsaid."""
        cell = self.cell
        notes = [self.row["form"], "pretrained" * cell.pretrained, "linear" * (cell.model == "linear")]
        unsaid = ", ".join(note for note in notes if note not in cell.name)
        return f"{cell.name} ({unsaid})" if unsaid else cell.name


@dataclass(frozen=True)
class ScoredTable(Table):
    results: list[Result]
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
    def title(self) -> str:
        return f"{self.label}, costs {self.costs.spec}"


def tabulate(comparison: Comparison, given: Table) -> ScoredTable:
    tester = _Tester(comparison, given)
    bootstrap, test, validation = tester.bootstrap, tester.test, tester.validation
    flags_all, blind = test.best_constant(), DecisionRule.without_model(validation)
    both = (validation, test)
    constant = tester.resample(
        {0: [rows.constant_losses() if rows.amounts is None else rows.losses_always(flags_all) for rows in both]}
    )
    # `predict` makes one decision whatever the cost turns out to be, so its rival is one constant decision.
    one_constant = tester.resample({0: [rows.losses_always(flags_all) for rows in both]})
    no_model = tester.resample({0: [blind.losses(rows, np.zeros(len(rows.labels))) for rows in both]})
    select_by = comparison.manifest.select_by
    scale = (
        1.0
        if select_by in ("auc", "wauc")
        else Judge(validation, select_by)(np.full(len(validation.labels), 0.5))["objective"]
    )
    table = ScoredTable(
        **{it.name: getattr(given, it.name) for it in fields(Table)},
        results=list(map(tester.result, given.cells)),
        constant_loss=constant.mean,
        one_constant_loss=one_constant.mean,
        resampled=f"{bootstrap.units:,} {'test rows' if bootstrap.units == bootstrap.rows else 'groups of test rows'}",
        validation_scale=scale or 1.0,
        select_by=select_by,
        time_budget=comparison.manifest.time_budget,
    )
    for result in table.good:
        assert result.losses is not None
        assert result.deployed is not None
        result.intervals = {"loss": interval(result.losses), "share_saved": share_saved(result.losses, constant)}
        for name, other in (("vs_ce", table.baseline), ("vs_winner", table.winner)):
            if other is not None:
                result.intervals[name] = interval(result.losses, other.losses)
        result.intervals["deployed_saved"] = share_saved(result.deployed, one_constant)
        result.intervals["vs_no_model"] = interval(result.deployed, no_model)
        for name, span in result.intervals.items():
            result.row |= {name: span.value, f"{name}_low": span.low, f"{name}_high": span.high}
        if difference := result.intervals.get("vs_winner"):
            result.row["tied_with_winner"] = difference.low <= 0 <= difference.high
        if table.costs.in_money:
            result.row["money_saved"] = (constant.mean - result.losses.mean) * bootstrap.rows
    return table


def _form(cell: Cell, settings: dict[str, Any]) -> str:
    """Trials from before there was an anchor are of the paper's literal method."""
    if cell.method not in ("wauc-gau", "wauc-log") or not settings:
        return ""
    return "anchored" if settings.get("anchor") else "literal"


class _Tester:
    def __init__(self, comparison: Comparison, table: Table) -> None:
        self.comparison, self.data = comparison, table.data
        self.validation, self.test = (Priced.of(self.data, split, table.costs) for split in ("val", "test"))
        self.constant_losses = self.test.constant_losses()
        groups = [self.data.array(it, "groups") if "groups" in self.data.arrays else None for it in ("val", "test")]
        self.bootstrap = Bootstrap(len(self.test.labels), groups[1])
        self._validation_blocks = Bootstrap(len(self.validation.labels), groups[0], resamples=0)

    def resample(self, by_seed: dict[int, list[np.ndarray]]) -> Losses:
        """From each seed's losses on the validation rows and on the test rows."""
        losses = self.bootstrap.resample((seed, test) for seed, (_, test) in by_seed.items())
        if self.test.amounts is None:
            return losses
        validation, test = (np.mean(split, axis=0) for split in zip(*by_seed.values(), strict=True))
        deviations = (
            self.bootstrap.deviations(test, len(test)),
            self._validation_blocks.deviations(validation, len(test)),
        )
        return replace(losses, deviations=deviations)

    def result(self, cell: Cell) -> Result:
        records, finals = self.comparison.records, self.comparison.good_finals(cell)
        row: dict[str, Any] = {"dataset": cell.dataset, "costs": cell.costs, "method": cell.name, "seeds": len(finals)}
        result = Result(cell, row | dict.fromkeys(METRICS, math.nan))
        result.seconds, result.refits = (
            sum(records[it].seconds for it in cell.trials),
            len(self.comparison.refits(self.data, cell)),
        )
        settings: dict[str, Any] = {}
        flags, kinds, informed = [] if finals else [cell.lacking], set(), {}
        for seed in finals:
            scores = self.comparison.scores(self.data, cell, seed)
            rule = DecisionRule.fit(self.validation, scores.validation, cell.thresholds)
            splits = (self.validation, scores.validation), (self.test, scores.test)
            informed[seed] = [rule.informed_losses(*split) for split in splits]
            result.by_seed.append(self._metrics(scores, rule))
            kinds.add(rule.kind)
            flags += ["collapsed scores"] * has_collapsed(scores.validation)
            if result.rule is None:
                result.rule, deployed = rule, [rule.losses(*split) for split in splits]
                result.deployed = self.resample({seed: deployed})
                if self.test.amounts is not None:
                    result.carried = largest_rows_share(self.constant_losses - deployed[1])
        if finals:
            result.losses = self.resample(informed)
            values = {name: np.array([seed[name] for seed in result.by_seed]) for name in result.by_seed[0]}
            result.row |= {name: float(it.mean()) for name, it in values.items()}
            result.row |= {
                f"{name}_sd": float(it.std(ddof=1)) if len(it) > 1 else math.nan for name, it in values.items()
            }
            result.row |= self._default(cell) | {"first_seed_cost": result.by_seed[0]["cost"]}
            settings = records[cell.finals[0][0]].settings if cell.searched else self._members(cell)
            flags += edge_flags(cell, settings) + ["not every seed finished"] * (len(finals) < len(cell.finals))
            flags += ["cut short by the time budget"] * any(records[it].cut_short_by for it in cell.finals[0])
            flags += ["a few rows carry the saving"] * bool(result.carried)
        statuses = Counter(records[trial].status for trial in cell.trials)
        result.row |= {
            "winner": cell.winner,
            "val_objective": math.nan if cell.validation is None else cell.validation,
            "trials": sum(records[trial].status != "unfinished" for trial in cell.searched),
            **{status: statuses[status] for status in ("pruned", "diverged", "failed")},
            "model": cell.model,
            "form": _form(cell, settings),
            "pretrained": cell.pretrained,
            "synthetic": self.data.synthetic,
            "thresholds": "/".join(sorted(kinds)),
            "settings": json.dumps(settings),
            "flags": "; ".join(dict.fromkeys(flags)),
        }
        return result

    def _members(self, ensemble: Cell) -> dict[str, Any]:
        cells = self.comparison.manifest.cells
        names = [next(cell.name for cell in cells if trial in cell.searched) for trial in ensemble.finals[0]]
        weights = [round(weight, 3) for weight in ensemble.weights]
        return {"members": names} | ({"weights": weights} if self.data.folds > 1 or len(set(weights)) > 1 else {})

    def _metrics(self, scores: Scores, rule: DecisionRule) -> dict[str, float]:
        test, values = self.test, self.test.costs.values
        metrics = asdict(Ranking(test.labels, scores.test).evaluate(values, rule.thresholds(values)))
        if test.costs.in_money:
            metrics["savings"] = saving(rule.informed_losses(test, scores.test), self.constant_losses)
        return metrics | (trade(self.data, scores) if RETURN in self.data.amounts else {})

    def _default(self, cell: Cell) -> dict[str, float]:
        if not cell.searched or self.comparison.records[cell.searched[0]].status != "completed":
            return {}
        scores = self.comparison.scores(self.data, replace(cell, finals=[cell.searched[:1]]))
        metrics = self._metrics(scores, DecisionRule.fit(self.validation, scores.validation, cell.thresholds))
        return {f"default_{name}": metrics[name] for name in ("cost", "auc")}
