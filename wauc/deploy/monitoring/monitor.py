"""What a deployed model really saved, once its rows have their labels, beside what the report promised."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...comparison.intervals import UNKNOWN, Losses, independent_rows, interval, share_saved
from ...comparison.label_gaps import estimated_losses
from ...decisions.actions import Decisions
from ...decisions.pricing import PricedRows
from ..breakdown import Decided, as_columns
from ..model import Model
from ..promise import Promise
from ..scoring.request import Scoring
from .breakdowns import by_period, by_segment
from .labelled import LaterRows, LaterTable, read_later_rows
from .performance import Performance
from .verdict import verdict

# Two capacities are alike if their rooms, as shares of the rows, differ by less than this part.
_ALIKE = 0.02


def monitor_table(model: Model, table: LaterTable, capacity: Any = None, period: str | None = None) -> Performance:
    later, promise = read_later_rows(model, table, model.live, capacity), model.promise
    assert promise is not None
    constant, labelled = promise.constant, later.labelled
    comparable = _comparable(model, promise, later.scoring, later.rows, later.decisions)
    decided = Decided(later.judged, later.decisions[labelled], later.chances[labelled], constant, model.roles)
    segments, lacking = by_segment(decided, later.sheet, labelled)
    found = _measure(later, constant).beside(comparable or promise)
    # Only a row that was not given the constant decision can gain or lose against it.
    is_exact = not later.gaps.are_unexplained or bool(labelled[later.ripe & (later.actions != constant)].all())
    shortfalls = found.shortfalls(only_money=later.gaps.are_unexplained) if comparable and is_exact else []
    found = replace(
        found,
        actions=later.rows.action_shares(later.decisions) or None,
        warnings=(*later.warnings, *later.scoring.warnings(), *lacking),
        falls_short=bool(shortfalls) or (is_exact and found.saved.high < 0),
        periods=by_period(decided, later, period),
        segments=segments,
        overall=as_columns(decided.figures(np.ones(len(decided.rows), bool))),
    )
    return replace(found, verdict=verdict(model, later, found, comparable, is_exact))


def _measure(later: LaterRows, constant: int) -> Performance:
    """The figures of the labelled rows or, if those stand for others, of all ripe rows."""
    gaps = later.gaps
    counted = np.flatnonzero(later.ripe if gaps.fills_gaps else later.labelled)
    rows, decisions = later.rows.among(counted), later.decisions[counted]
    chances, stands_for, in_draw = later.chances[counted], gaps.stands_for[counted], gaps.in_draw[counted]
    bootstrap = independent_rows(len(rows), rows.weights, rows.are_counts)

    def resampled(taken: Decisions) -> Losses:
        return estimated_losses(bootstrap, rows, taken, chances, stands_for, in_draw)

    without, lost = resampled(Decisions(np.full(len(rows), constant))), resampled(decisions)
    load = later.judged.workload(later.decisions[later.labelled], constant)
    passing = later.rows.losses_always(later.scoring.model.passing)
    found = Performance(
        rows=int(later.labelled.sum()),
        saved=interval(without, lost),
        share_saved=share_saved(lost, without),
        loss=interval(lost),
        total_saved=(without.mean - lost.mean) * rows.total(np.ones(len(rows))),
        flagged=rows.mean(rows.flagged(decisions, constant)),
        precision=load["precision"],
        recall=load["recall"],
        explored=int(later.explored.sum()),
        exploring_cost=float((passing - later.rows.losses(later.decisions)) @ later.real_rows(later.explored)),
    )
    if gaps.blind:
        found = replace(found, share_saved=UNKNOWN, loss=UNKNOWN, recall=math.nan)
    return replace(found, saved=UNKNOWN, total_saved=math.nan) if gaps.blind - {constant} else found


def _comparable(
    model: Model, promise: Promise, scoring: Scoring, rows: PricedRows, decisions: Decisions
) -> Promise | None:
    """The promise for as much room, as a share of the rows, as these had. None if the model holds no such figure."""
    if scoring.on_average:
        return promise
    tested, now = model.actions.limits(model.capacity), scoring.limits
    if len(tested) != 1:
        # A number of rows for the whole file is another share of it than it was of the test rows.
        return promise if now == tested and all(limit.is_rate for limit in now) else None
    (limit,), room = tested, 1.0
    if now:
        if [(other.action, other.per) for other in now] != [(limit.action, limit.per)]:
            return None
        # Decisions that were stored may have been made in several calls, each with a capacity of its own.
        (queues,) = rows.queues
        room = max(queues.room_share(rows.weights), rows.mean(decisions.part(queues.action)))
    if now == tested and limit.is_share and room <= limit.size * (1 + _ALIKE):
        return promise
    if promise.room is None:
        # Earlier releases kept one figure. It holds for days or groups, which stay about the same size.
        return promise if now == tested and limit.per else None
    if math.isclose(room, promise.room, rel_tol=_ALIKE):
        return promise
    return promise.with_room(room)
