"""More about a table's winner: under other capacities, by period, by column, and with fewer members."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..capacity import Capacity
from ..comparison.comparison import Comparison
from ..comparison.ensemble import blend, choose_members, member_calibrations
from ..comparison.judge import Judge
from ..comparison.manifest import ENSEMBLE
from ..decisions.priced import Priced
from ..decisions.rule import DecisionRule
from ..model.export import model_as_tested
from ..models.fitted import split_folds
from .results import Result, ScoredTable, workload

_SHARES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_MULTIPLES = (0.25, 0.5, 1, 1.5, 2, 4)
_MOST_PERIODS = 24
# Bounds on the work of shuffling columns.
_MOST_COLUMNS, _SCORED_ROWS, _REPEATS = 100, 60_000, 5
_POOL = 20
SHARE_COLUMNS = ("flagged", "precision", "recall", "share saved", "share lost")


@dataclass(frozen=True)
class Detail:
    name: str
    title: str
    frame: pd.DataFrame


def details(comparison: Comparison, table: ScoredTable) -> list[Detail]:
    if not (winner := table.winner) or table.one_constant_loss <= 0:
        return []
    found = [capacities(table, winner), *_periods(table, winner)]
    return found + ([*_columns(comparison, table, winner), *_sizes(comparison, table)] if table.data.is_typed else [])


def _worth(table: ScoredTable, per_row: float, verb: str = "saved") -> dict[str, float]:
    if table.costs.in_money:
        return {f"{verb} per 1,000 rows": 1000 * per_row}
    return {f"share {verb}": per_row / table.one_constant_loss}


def capacities(table: ScoredTable, winner: Result) -> Detail:
    assert winner.rule is not None
    assert winner.scores is not None
    own, rows, before = table.costs.capacity or Capacity(1, True), list[dict[str, object]](), (0.0, 0.0)
    sizes = sorted({*_SHARES, own.size} if own.is_share else {max(round(it * own.size), 1) for it in _MULTIPLES})
    for capacity in (replace(own, size=size) for size in sizes):
        test = Priced.of(table.data, "test", replace(table.costs, capacity=capacity))
        flagged = winner.rule.flags(test, winner.scores.test)
        saved, load = test.mean(test.losses_always(False) - test.losses_of(flagged)), workload(test, flagged)
        more = load["flagged"] - before[1]
        if more > 0 or not rows or capacity == table.costs.capacity:
            name = (f"{100 * capacity.size:g}%" if own.is_share else f"{capacity.size:,.0f}") + " (yours)" * (
                capacity == table.costs.capacity
            )
            worth = (
                {"saved per 1,000 rows": 1000 * saved}
                if table.costs.in_money
                else {"share saved": saved / (test.mean(test.losses_always(False)) or np.nan)}
            )
            rows.append({"capacity": name, **worth, **load})
            if table.costs.in_money:
                rows[-1]["each further review saves"] = (saved - before[0]) / more if more > 0 else np.nan
        before = saved, load["flagged"]
    per = f" per {own.per}" if own.per else ""
    return Detail("capacity", f"Saving over flagging nothing, by capacity{per}", pd.DataFrame(rows))


def _periods(table: ScoredTable, winner: Result) -> Iterator[Detail]:
    assert winner.rule is not None
    assert winner.scores is not None
    if not (roles := table.data.roles).time:
        return
    times, test = table.data.column("test", roles.time), table.test
    if roles.day == roles.time:
        dates = pd.to_datetime(np.floor(times), unit="D")
        unit = next((it for it in "DWMQ" if dates.to_period(it).nunique() <= _MOST_PERIODS), "Y")
        periods = dates.to_period(unit).start_time.strftime("%Y-%m-%d").to_numpy()
    else:
        starts = np.unique(times)
        starts = starts[:: -(-len(starts) // _MOST_PERIODS)]
        periods = starts[np.searchsorted(starts, times, "right") - 1]
    flagged = winner.rule.flags(test, winner.scores.test)
    constant, lost, rows = test.losses_always(test.best_constant()), test.losses_of(flagged), []
    for period in np.unique(periods):
        own = replace(test, weights=(periods == period) * (1.0 if test.weights is None else test.weights))
        if size := own.total(np.ones(len(times))):
            saved = own.total(constant - lost)
            worth = (
                {"saved": saved} if table.costs.in_money else {"share saved": saved / (own.total(constant) or np.nan)}
            )
            start = period if isinstance(period, str) else f"{period:.12g}"
            rows.append({"from": start, "rows": round(size)} | worth | workload(own, flagged))
    yield Detail("periods", "Saving by period", pd.DataFrame(rows))


def _columns(comparison: Comparison, table: ScoredTable, winner: Result) -> Iterator[Detail]:
    """With the last fold's models, which never saw a test row. The costs keep each row's true amounts."""
    model, schema, test = model_as_tested(comparison, table), table.data.schema, table.test
    assert model is not None
    assert schema is not None
    assert winner.scores is not None
    model = replace(model, members=[replace(it, arrays=split_folds(it.arrays)[-1]) for it in model.members])
    random, rows = np.random.default_rng(0), table.data.array("test", "x")
    columns = list(range(rows.shape[1]))
    if len(columns) > _MOST_COLUMNS:
        filled, centred = np.nan_to_num(rows), winner.scores.test - winner.scores.test.mean()
        columns = np.argsort(-np.abs(centred @ filled) / (filled.std(axis=0) + 1e-12))[:_MOST_COLUMNS].tolist()
    some, test = _sample(test, _SCORED_ROWS // len(columns), random)
    rows, repeats = rows[some], min(max(_SCORED_ROWS // (len(columns) * len(some)), 1), _REPEATS)
    whole, found = test.mean(model.rule.losses(test, model.scores(rows))), []
    for at in columns:
        shuffled = np.tile(rows, (repeats, 1))
        shuffled[:, at] = random.permutation(shuffled[:, at])
        lost = np.mean([test.mean(model.rule.losses(test, it)) for it in np.split(model.scores(shuffled), repeats)])
        name = schema.columns[at].name
        found.append({"column": schema.headers.get(name, name)} | _worth(table, float(lost - whole), "lost"))
    frame = pd.DataFrame(found)
    frame = frame.sort_values(frame.columns[1], ascending=False, kind="stable", ignore_index=True)
    yield Detail("columns", "What is lost without each column (its values shuffled)", frame)


def _sample(rows: Priced, size: int, random: np.random.Generator) -> tuple[np.ndarray, Priced]:
    """Up to half are positives. Their weights make them stand for all rows."""
    classes = [np.flatnonzero(rows.labels == label) for label in (1, 0)]
    positives = min(len(classes[0]), max(size // 2, size - len(classes[1])))
    some = np.sort(
        np.concatenate(
            [random.permutation(it)[:count] for it, count in zip(classes, (positives, size - positives), strict=True)]
        )
    )
    labels = rows.labels[some]
    weights = np.where(labels == 1, len(classes[0]) / positives, len(classes[1]) / (len(some) - positives))
    weights *= 1.0 if rows.weights is None else rows.weights[some]
    return some, replace(
        rows,
        labels=labels,
        weights=weights,
        amounts=rows.amounts and (rows.amounts[0][some], rows.amounts[1][some]),
        right_losses=None if rows.right_losses is None else rows.right_losses[some],
        limit=rows.limit and replace(rows.limit, queues=rows.limit.queues[some], weights=weights),
    )


def _sizes(comparison: Comparison, table: ScoredTable) -> Iterator[Detail]:
    """The ensemble, as validation would choose it under other caps."""
    if not (own := next((it for it in table.good if it.cell.method == ENSEMBLE), None)):
        return
    records, cap, test = comparison.records, comparison.params.study.ensemble_size, table.test
    ranked = [
        sorted((it for it in cell.searched if records[it].status == "completed"), key=lambda it: records[it].rank)
        for cell in table.cells
    ]
    best = sorted((it for trials in ranked for it in trials), key=lambda it: records[it].rank)[:_POOL]
    pool = {trial: comparison.store.logits(trial) for trial in dict.fromkeys([it[0] for it in ranked if it] + best)}
    judge, validation = Judge.of(table.data, table.costs, table.select_by), Priced.of(table.data, "val", table.costs)
    constant, rows = test.losses_always(test.best_constant()), []
    for size in sorted({1, min(3, cap), cap, max(len(pool), cap + 1)}):
        weights = dict(zip(own.cell.finals[0], own.cell.weights or [1.0] * len(own.cell.finals[0]), strict=True))
        if size != cap:
            weighted = judge.is_smooth or table.data.folds > 1
            weights = choose_members({trial: it["val"] for trial, it in pool.items()}, judge, size, weighted)
        logits = list(map(comparison.store.logits, weights))
        calibrations = member_calibrations(validation.labels, [it["val"] for it in logits], validation.weights)
        held, scores = (
            blend(calibrations, [it[split] for it in logits], list(weights.values())) for split in ("val", "test")
        )
        lost = DecisionRule.fit(validation, held, own.cell.thresholds).losses(test, scores)
        name = f"{size} (yours)" if size == cap else "none" if size > cap else str(size)
        rows.append({"cap": name, "members": len(weights)} | _worth(table, test.mean(constant - lost)))
    yield Detail("ensemble_size", "What capping the ensemble's size costs", pd.DataFrame(rows))
