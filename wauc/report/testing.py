"""Measures one table on its test rows: the first place where test labels meet scores."""

import json
import math
from collections import Counter
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from ..common.files import digest
from ..comparison.comparison import Comparison, Scores, Table
from ..comparison.judge import Judge
from ..comparison.manifest import Cell
from ..data.costs import RETURN
from ..decisions.priced import Priced
from ..decisions.rule import DecisionRule
from .baselines import PRESENT, baseline_scores
from .diagnostics import edge_flags, has_collapsed, largest_rows_share
from .intervals import Bootstrap, Losses, interval, share_saved
from .results import METRICS, Result, ScoredTable, workload
from .trading import trade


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
        else Judge.of(given.data, given.costs, select_by)(np.full(len(validation.labels), 0.5))["objective"]
    )
    table = ScoredTable(
        **{it.name: getattr(given, it.name) for it in fields(Table)},
        results=[*map(tester.result, given.cells), *map(tester.present, given.data.roles.baselines)],
        test=test,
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
        result.intervals["deployed_gain"] = interval(one_constant, result.deployed)
        if result.cell.method == PRESENT and table.winner:
            result.intervals["switch_saves"] = interval(result.deployed, table.winner.deployed)
        for name, span in result.intervals.items():
            result.row |= {name: span.value, f"{name}_low": span.low, f"{name}_high": span.high}
        if difference := result.intervals.get("vs_winner"):
            result.row["tied_with_winner"] = difference.low <= 0 <= difference.high
        if table.costs.in_money:
            result.row["money_saved"] = (constant.mean - result.losses.mean) * test.total(np.ones(bootstrap.rows))
    return table


def _form(cell: Cell, settings: dict[str, Any]) -> str:
    """Trials from before there was an anchor are of the paper's literal method."""
    if cell.method not in ("wauc-gau", "wauc-log") or not settings:
        return ""
    return "anchored" if settings.get("anchor") else "literal"


class _Tester:
    def __init__(self, comparison: Comparison, table: Table) -> None:
        self.comparison, self.data, self.table = comparison, table.data, table
        self.validation, self.test = (Priced.of(self.data, split, table.costs) for split in ("val", "test"))
        self.constant_losses = self.test.constant_losses()
        groups = [self.data.array(it, "groups") if "groups" in self.data.arrays else None for it in ("val", "test")]
        self.bootstrap = Bootstrap(len(self.test.labels), groups[1], weights=self.test.weights)
        self._validation_blocks = Bootstrap(len(self.validation.labels), groups[0], 0, self.validation.weights)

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
        result = self._measured(cell, {seed: self.comparison.scores(self.data, cell, seed) for seed in finals})
        result.seconds = sum(records[it].seconds for it in cell.trials)
        result.refits = len(self.comparison.refits(self.data, cell))
        if not finals:
            return self._described(result, {}, [cell.lacking])
        result.row |= self._default(cell)
        settings = records[cell.finals[0][0]].settings if cell.searched else self._members(cell)
        flags = edge_flags(cell, settings) + ["not every seed finished"] * (len(finals) < len(cell.finals))
        flags += ["cut short by the time budget"] * any(records[it].cut_short_by for it in cell.finals[0])
        return self._described(result, settings, flags)

    def present(self, column: str) -> Result:
        """A score gets the decision rule that a method would. A rule decides for itself."""
        assert self.data.schema is not None
        scores, is_rule, flags = baseline_scores(self.data, column, self.validation)
        table, judge = self.table, Judge.of(self.data, self.table.costs, self.comparison.manifest.select_by)
        cell = Cell(
            key=digest(self.data.fingerprint, table.dataset, table.costs.spec, column),
            dataset=table.dataset,
            costs=table.costs.spec,
            name=self.data.schema.headers[column],
            **dict.fromkeys(("method", "model", "family"), PRESENT),  # type: ignore[arg-type]
            thresholds="given" if is_rule else "auto",
            validation=judge(scores.validation)["objective"],
        )
        result = self._measured(cell, {0: scores})
        result.row["flags"] = ""
        return self._described(result, {}, flags)

    def _measured(self, cell: Cell, by_seed: dict[int, Scores]) -> Result:
        row: dict[str, Any] = {"dataset": cell.dataset, "costs": cell.costs, "method": cell.name, "seeds": len(by_seed)}
        result, kinds, informed = Result(cell, row | dict.fromkeys(METRICS, math.nan)), set(), {}
        for seed, scores in by_seed.items():
            rule = DecisionRule.fit(self.validation, scores.validation, cell.thresholds)
            splits = (self.validation, scores.validation), (self.test, scores.test)
            informed[seed] = [rule.informed_losses(*split) for split in splits]
            result.by_seed.append(self._metrics(scores, rule))
            kinds.add(rule.kind)
            if result.rule is None:
                result.rule, result.scores, deployed = rule, scores, [rule.losses(*split) for split in splits]
                result.deployed = self.resample({seed: deployed})
                own = workload(self.test, rule.flags(*splits[1])) | {"val_loss": self.validation.mean(deployed[0])}
                if self.test.amounts is not None:
                    weights = 1 if self.test.weights is None else self.test.weights
                    result.carried = largest_rows_share(weights * (self.constant_losses - deployed[1]))
        if by_seed:
            result.losses = self.resample(informed)
            values = {name: np.array([seed[name] for seed in result.by_seed]) for name in result.by_seed[0]}
            result.row |= {name: float(it.mean()) for name, it in values.items()}
            result.row |= {
                f"{name}_sd": float(it.std(ddof=1)) if len(it) > 1 else math.nan for name, it in values.items()
            }
            result.row |= {"first_seed_cost": result.by_seed[0]["cost"]} | own
        collapsed = any(has_collapsed(it.validation) for it in by_seed.values())
        result.row |= {"thresholds": "/".join(sorted(kinds)), "flags": "collapsed scores" * collapsed}
        return result

    def _described(self, result: Result, settings: dict[str, Any], flags: list[str]) -> Result:
        cell, records = result.cell, self.comparison.records
        statuses = Counter(records[trial].status for trial in cell.trials)
        flags = [result.row.pop("flags"), *flags, "a few rows carry the saving" * bool(result.carried)]
        result.row |= {
            "winner": cell.winner,
            "val_objective": math.nan if cell.validation is None else cell.validation,
            "trials": sum(records[trial].status != "unfinished" for trial in cell.searched),
            **{status: statuses[status] for status in ("pruned", "diverged", "failed")},
            "model": cell.model,
            "form": _form(cell, settings),
            "pretrained": cell.pretrained,
            "synthetic": self.data.synthetic,
            "settings": json.dumps(settings),
            "flags": "; ".join(filter(None, flags)),
        }
        return result

    def _members(self, ensemble: Cell) -> dict[str, Any]:
        cells = self.comparison.manifest.cells
        names = [next(cell.name for cell in cells if trial in cell.searched) for trial in ensemble.finals[0]]
        weights = [round(weight, 3) for weight in ensemble.weights]
        return {"members": names} | ({"weights": weights} if self.data.folds > 1 or len(set(weights)) > 1 else {})

    def _metrics(self, scores: Scores, rule: DecisionRule) -> dict[str, float]:
        test, values = self.test, self.test.costs.values
        metrics = asdict(test.ranking(scores.test).evaluate(values, rule.thresholds(values)))
        if test.costs.in_money or test.limit:
            metrics["savings"] = test.saving(losses := rule.informed_losses(test, scores.test))
            if not test.costs.in_money:
                metrics["cost"] = test.mean(losses)
        return metrics | (trade(self.data, scores) if RETURN in self.data.amounts else {})

    def _default(self, cell: Cell) -> dict[str, float]:
        if not cell.searched or self.comparison.records[cell.searched[0]].status != "completed":
            return {}
        scores = self.comparison.scores(self.data, replace(cell, finals=[cell.searched[:1]]))
        metrics = self._metrics(scores, DecisionRule.fit(self.validation, scores.validation, cell.thresholds))
        return {f"default_{name}": metrics[name] for name in ("cost", "auc")}
