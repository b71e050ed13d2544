"""What a deployed model really saved, once its rows have their labels, beside what the report promised."""

import math
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np

from ..common.messages import counted
from ..comparison.intervals import UNKNOWN, Interval, amount, independent_rows, interval, share_saved
from ..data.cost_tables import action_numbers
from ..data.log import Log
from ..data.table.categories import NO, YES, read_categories
from ..data.table.sheet import Sheet
from ..decisions.actions import FLAG, PASS, Decisions
from ..decisions.naming import Actions
from ..decisions.pricing import PricedRows
from .breakdown import Decided, as_columns
from .labelled import LaterRows
from .model import Model
from .monitoring_breakdowns import by_period, by_segment
from .promise import Promise
from .scoring import Scoring

# Labels depend on the decision if chance would so rarely give flagged and passed rows such different shares of them.
_BY_CHANCE = 0.01
# Two capacities are alike if their rooms, as shares of the rows, differ by less than this part.
_ALIKE = 0.02


@dataclass(frozen=True, repr=False)
class Performance:
    """A model's figures on later rows. What cannot be known is NaN."""

    rows: int
    # Per row, over the constant decision that the report compared with.
    saved: Interval
    promised: Interval
    share_saved: Interval
    total_saved: float
    flagged: float
    precision: float
    recall: float
    verdict: str = ""
    warnings: tuple[str, ...] = ()
    # Under a cost table, the share of the rows that got each action.
    actions: dict[str, float] | None = None
    # Whether it saved less than was promised, or less than nothing, beyond chance.
    falls_short: bool = False
    # Of the labelled rows: the columns of segments.csv for all of them, for each period, and for each segment's groups.
    overall: dict[str, float] = field(default_factory=dict)
    periods: list[dict[str, Any]] = field(default_factory=list)
    segments: list[dict[str, Any]] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.verdict


def monitor_sheet(
    model: Model,
    sheet: Sheet,
    label: str | None = None,
    capacity: Any = None,
    log: Log | None = None,
    period: str | None = None,
) -> Performance:
    scoring = Scoring(model, capacity=capacity, log=log)
    later = LaterRows.read(scoring, sheet, label)
    label, promise, rows, labelled = label or model.roles.label, model.promise, later.rows, later.labelled
    assert promise is not None
    written = scoring.within_capacity() if scoring.limits else later.predicted["decision"]
    actions = _as_actions(model.actions, written)
    # Unlike `predict`, the figures give a heavy row the part of the room that its real rows would get.
    decisions = scoring.rule.decide(rows, later.scores) if scoring.limits else Decisions(actions)
    warnings, notes = (*later.doubts, *scoring.warnings()), []
    if stored := _stored_decisions(model, sheet, label):
        notes.append(f"The decisions are those in the column {stored!r}.")
        if not np.array_equal(taken := _read_decisions(model.actions, sheet, stored), actions):
            actions, decisions = taken, Decisions(taken)
    constant, judged = promise.constant, rows.among(np.flatnonzero(labelled))
    comparable = _comparable(model, promise, scoring, rows, decisions)
    rival = model.actions.giving_all(constant)

    if _labels_follow_decisions(labelled, actions):
        found = _measure_by_decision(rows, labelled, actions, constant)
        # Only a row that was not given the constant decision can gain or lose against it.
        is_exact = bool(labelled[actions != constant].all())
        saving = _saving(found, promise, rival)
        sentences = _about_uneven_labels(model.actions, found, constant, labelled, actions, is_exact, saving)
    else:
        found, is_exact = _measure(judged, decisions[labelled], constant), True
        sentences = [f"On {counted(found.rows, 'labelled row')} the model saved {_saving(found, promise, rival)}."]
        if not labelled.all():
            notes.append(f"Left out {counted(int((~labelled).sum()), 'row')} with no label yet.")
    sentences += _against_promise(found, promise, comparable, is_exact)
    if model.actions.is_binary:
        tested = (comparable or promise).flagged
        sentences.append(f"It flagged {found.flagged:.1%} of the rows, against {tested:.1%} in the test.")
    if shares := rows.action_shares(decisions):
        found = replace(found, actions=shares)
        commonest = sorted(shares, key=shares.__getitem__, reverse=True)[:6]
        sentences.append(f"Of the rows, {', '.join(f'{shares[name]:.1%} got {name}' for name in commonest)}.")
    promised = Interval(*(comparable or promise).saved)
    chances = model.rule.chances(later.scores[labelled])
    decided = Decided(judged, decisions[labelled], chances, constant, model.roles)
    segments, lacking = by_segment(decided, sheet, labelled)
    return replace(
        found,
        promised=promised,
        verdict=" ".join(sentences + notes),
        warnings=(*warnings, *lacking),
        falls_short=is_exact and (found.saved.high < 0 or bool(comparable and _falls_short(found.saved, promised))),
        periods=by_period(decided, scoring, sheet, later, period),
        segments=segments,
        overall=as_columns(decided.figures(np.ones(len(chances), bool))),
    )


def _stored_decisions(model: Model, sheet: Sheet, label: str) -> str | None:
    """The column that `predict` wrote, if there is one. It puts wauc_ before a name that is taken."""
    assert model.schema is not None
    users_own = {*model.schema.headers, model.roles.label, sheet.find(label)}
    written = [name for name in sheet.headers if name.replace("wauc_", "") == "decision" and name not in users_own]
    return max(written, key=len, default=None)


def _as_actions(actions: Actions, written: np.ndarray) -> np.ndarray:
    """The numbers of the actions that `predict` wrote."""
    return (written[:, None] == actions.written(np.arange(len(actions.names)))).argmax(axis=1)


def _read_decisions(actions: Actions, sheet: Sheet, column: str) -> np.ndarray:
    """A cell names an action. Under binary costs, it may also say yes or no to the flag."""
    cells = read_categories(sheet, column)
    numbers = np.array(action_numbers(cells.names, actions), float)[cells.codes]
    if actions.is_binary:
        numbers = np.select(
            [~np.isnan(numbers), cells.among(list(YES)), cells.among(list(NO))], [numbers, FLAG, PASS], np.nan
        )
    listed = ", ".join(map(str, actions.written(np.arange(len(actions.names)))[:30]))
    sheet.require(column, ~np.isnan(numbers), f"{{}} is none of the decisions {listed}")
    return numbers.astype(np.intp)


def _labels_follow_decisions(labelled: np.ndarray, actions: np.ndarray) -> bool:
    if labelled.all():
        return False
    from scipy.stats import fisher_exact

    for action in (taken := np.unique(actions)):
        counts = np.bincount(2 * (actions == action) + labelled, minlength=4).reshape(2, 2)
        # A decision with no label at all says nothing about its rows, however few they are.
        if not counts[1, 1] or fisher_exact(counts).pvalue < _BY_CHANCE / max(len(taken) - 1, 1):
            return True
    return False


def _measure(
    rows: PricedRows, decisions: Decisions, constant: int, stands_for: np.ndarray | float = 1.0
) -> Performance:
    """The figures of rows whose losses each count `stands_for` times."""
    row_losses = rows.losses_always(constant) * stands_for, rows.losses(decisions) * stands_for
    bootstrap = independent_rows(len(rows), rows.weights, rows.are_counts)
    without, lost = (bootstrap.resample([(0, losses)]) for losses in row_losses)
    total, load = rows.total(row_losses[0] - row_losses[1]), rows.workload(decisions, constant)
    savings = interval(without, lost), UNKNOWN, share_saved(lost, without), total
    return Performance(len(rows), *savings, load["flagged"], load["precision"], load["recall"])


def _measure_by_decision(rows: PricedRows, labelled: np.ndarray, actions: np.ndarray, constant: int) -> Performance:
    """The figures of all rows, where the labelled rows of each action stand for all the rows that got it."""
    stands_for, unlabelled, decisions = np.zeros(len(rows)), set(), Decisions(actions)
    for action in np.unique(actions).tolist():
        got_it = actions == action
        whole, known = rows.total(got_it * 1.0), rows.total((labelled & got_it) * 1.0)
        if known:
            stands_for[labelled & got_it] = whole / known
        elif whole:
            unlabelled.add(action)
    weights = stands_for if rows.weights is None else rows.weights * stands_for
    load = replace(rows, weights=weights).workload(decisions, constant)
    found = _measure(rows, decisions, constant, stands_for)
    found = replace(found, rows=int(labelled.sum()), precision=load["precision"], recall=load["recall"])
    if unlabelled:
        found = replace(found, share_saved=UNKNOWN, recall=math.nan)
    return replace(found, saved=UNKNOWN, total_saved=math.nan) if unlabelled - {constant} else found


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


def _spoken(saved: Interval, share: Interval, in_money: bool) -> str:
    if in_money:
        return saved.per_thousand()
    if math.isnan(share.value):
        return "{:.3g} a row (95% interval {:.3g} to {:.3g})".format(*astuple(saved))
    return "{:.1%} of the cost (95% interval {:.1%} to {:.1%})".format(*astuple(share))


def _saving(found: Performance, promise: Promise, rival: str) -> str:
    total = f", or {amount(found.total_saved)} in all," if promise.in_money else ""
    return f"{_spoken(found.saved, found.share_saved, promise.in_money)}{total} over {rival}"


def _about_uneven_labels(
    names: Actions,
    found: Performance,
    constant: int,
    labelled: np.ndarray,
    actions: np.ndarray,
    is_exact: bool,
    saving: str,
) -> list[str]:
    taken = sorted(np.unique(actions).tolist(), key=lambda action: action == constant)
    groups = list(map(names.rows_that_got, taken[:10]))
    if len(groups) == 2:
        groups[1] = "the rest"
    shares = [
        f"{labelled[actions == action].mean():.0%} of {rows}" for action, rows in zip(taken, groups, strict=False)
    ]
    start = f"Labels depend on the decision: {', and '.join([f'{shares[0]} have one', *shares[1:]])}."
    needed = " and ".join(names.rows_that_got(action) for action in taken[:10] if action != constant)
    others, on_all = names.rows_that_got(constant), f"on all {counted(len(actions), 'row')} the model saved {saving}."
    if math.isnan(found.saved.value):
        return [start, f"The saving comes from {needed}, so it cannot be known until some of them have labels."]
    if not is_exact:
        return [start, f"If the labelled rows are typical of {needed}, then {on_all}"]
    rest = f"take the labelled rows as typical of {others}"
    if math.isnan(found.share_saved.value):
        rest = f"cannot be known without labels on {others}"
    known = f"All of {needed} have their labels, and only those change the loss, so {on_all}"
    return [start, known, f"The share of the cost saved, and the recall, {rest}."]


def _falls_short(saved: Interval, other: Interval) -> bool:
    return bool(other.minus(saved).low > 0)


def _against_promise(found: Performance, promise: Promise, comparable: Promise | None, is_exact: bool) -> list[str]:
    shown = comparable or promise
    now, then = found.saved, Interval(*shown.saved)
    # The two figures are given in the same unit.
    share = UNKNOWN if math.isnan(found.share_saved.value) else Interval(*shown.share_saved)
    promised = f"The report promised {_spoken(then, share, promise.in_money)}."
    if shown is not promise:
        promised = f"With room for {shown.room:.2%} of the rows, as here, the test rows promised"
        promised += f" {_spoken(then, share, promise.in_money)}."
    if comparable is None:
        standing = "The model holds no figure for as much room as these rows had, so the two are not compared."
    elif not is_exact:
        standing = "Whether the promise was kept cannot be told until the other labels are in."
    elif _falls_short(now, then):
        standing = "That falls short of the promise, beyond chance."
    elif _falls_short(then, now):
        standing = "That is better than promised, beyond chance."
    else:
        standing = "That is in line with the promise."
    return [promised, standing]
