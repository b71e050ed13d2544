"""What a deployed model really saved, once its rows have their labels, beside what the report promised."""

import math
from dataclasses import replace

import numpy as np

from ...comparison.bootstrap import Losses, independent_rows
from ...comparison.intervals import UNKNOWN, interval, share_saved
from ...comparison.label_gaps import estimated_losses
from ...decisions.actions import Decisions
from ..arguments import CapacityLike
from ..breakdown import Decided, as_columns
from ..parts import ModelParts
from ..promise import Promise
from .breakdowns import by_period, by_segment
from .labelled import LaterRows, LaterTable, read_later_rows
from .performance import Performance
from .verdict import Verdict

# Two capacities are alike if, as shares of the rows, they differ by less than this part.
_ALIKE = 0.02


def monitor_table(
    model: ModelParts, table: LaterTable, capacity: CapacityLike | None = None, period: str | None = None
) -> Performance:
    """The model's performance on a table of later rows. `period` names the column to break the figures down by."""
    later = read_later_rows(model, table, model.live, capacity)
    promise = model.promise
    assert promise is not None
    comparable = _comparable_promise(model, promise, later)
    labelled = later.labelled
    decided = Decided(
        later.labelled_rows, later.decisions[labelled], later.chances[labelled], promise.constant, model.roles
    )
    segments, segment_warnings = by_segment(decided, later.sheet, labelled)
    measured = _measure(later, promise.constant).beside(comparable or promise)

    is_saving_known = _is_saving_known(later, promise.constant)
    falls_short = False
    if is_saving_known:
        shortfalls = measured.shortfalls(only_money=later.gaps.are_unexplained) if comparable else []
        falls_short = bool(shortfalls) or measured.saved.high < 0
    performance = replace(
        measured,
        actions=later.rows.action_shares(later.decisions) or None,
        warnings=(*later.warnings, *later.scoring.warnings(), *segment_warnings),
        has_drift=bool(later.scoring.drift()),
        falls_short=falls_short,
        periods=by_period(decided, later, period),
        segments=segments,
        overall=as_columns(decided.figures(np.ones(len(decided.rows), bool))),
    )
    verdict = Verdict(model.actions, later, performance, promise, comparable, is_saving_known)
    return replace(performance, verdict=verdict.text())


def _is_saving_known(later: LaterRows, constant: int) -> bool:
    """Whether the labels give the saving without assuming that labelled rows are typical of the others."""
    if not later.gaps.are_unexplained:
        return True
    # Only a row that was not given the constant decision can gain or lose against that decision.
    can_change_saving = later.ripe & (later.actions != constant)
    return bool(later.labelled[can_change_saving].all())


def _measure(later: LaterRows, constant: int) -> Performance:
    """The figures of the labelled rows or, if those rows stand for others, of all ripe rows."""
    gaps = later.gaps
    counted = np.flatnonzero(later.ripe if gaps.fills_gaps else later.labelled)
    rows = later.rows.among(counted)
    decisions = later.decisions[counted]
    bootstrap = independent_rows(len(rows), rows.weights, rows.are_counts)

    def losses_of(taken: Decisions) -> Losses:
        chances = later.chances[counted]
        return estimated_losses(bootstrap, rows, taken, chances, gaps.stands_for[counted], gaps.in_draw[counted])

    without_model = losses_of(Decisions(np.full(len(rows), constant)))
    with_model = losses_of(decisions)
    workload = later.labelled_rows.workload(later.decisions[later.labelled], constant)
    performance = Performance(
        rows=int(later.labelled.sum()),
        saved=interval(without_model, with_model),
        share_saved=share_saved(with_model, without_model),
        loss=interval(with_model),
        total_saved=(without_model.mean - with_model.mean) * rows.total(np.ones(len(rows))),
        flagged=rows.mean(rows.flagged(decisions, constant)),
        precision=workload["precision"],
        recall=workload["recall"],
        explored=int(later.explored.sum()),
        exploring_cost=_exploring_cost(later),
    )
    # The loss needs labels among the rows of every action, and the saving among those of all but the constant one.
    if gaps.blind:
        performance = replace(performance, share_saved=UNKNOWN, loss=UNKNOWN, recall=math.nan)
    if gaps.blind - {constant}:
        performance = replace(performance, saved=UNKNOWN, total_saved=math.nan)
    return performance


def _exploring_cost(later: LaterRows) -> float:
    """What the explored rows lost by being let through, beyond what the model's own decisions would have."""
    extra_losses = later.rows.losses_always(later.scoring.model.passing) - later.rows.losses(later.decisions)
    return float(extra_losses @ later.real_rows(later.explored))


def _comparable_promise(model: ModelParts, promise: Promise, later: LaterRows) -> Promise | None:
    """The promise under the capacity that these rows had, as a share of them. None if the model lacks that figure."""
    if later.scoring.live_limits:
        return promise
    tested_limits = model.actions.limits(model.capacity)
    limits = later.scoring.limits
    is_same_capacity = limits == tested_limits
    if len(tested_limits) != 1:
        # A number of rows for the whole file is another share of that file than it was of the test rows.
        return promise if is_same_capacity and all(limit.is_rate for limit in limits) else None

    (tested,) = tested_limits
    if limits and [(limit.action, limit.per) for limit in limits] != [(tested.action, tested.per)]:
        return None
    share = _capacity_share(later) if limits else 1.0
    if is_same_capacity and tested.is_share and share <= tested.size * (1 + _ALIKE):
        return promise
    if promise.capacity_share is None:
        # Earlier releases kept one figure. That figure holds for days or groups, which stay about the same size.
        return promise if is_same_capacity and tested.per else None
    if math.isclose(share, promise.capacity_share, rel_tol=_ALIKE):
        return promise
    return promise.at_capacity(share)


def _capacity_share(later: LaterRows) -> float:
    """The share of the rows that their one limit admitted."""
    rows = later.rows
    (queues,) = rows.queues
    # Stored decisions may have been made in several calls, each with a capacity of its own, and so may have used more.
    used = rows.mean(later.decisions.part(queues.action))
    return max(queues.quota_share(rows.weights), used)
