"""What a deployed model really saved, once its rows have their labels, beside what the report promised."""

import math
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np

from ..common.messages import counted
from ..comparison.intervals import UNKNOWN, Bootstrap, Interval, amount, interval, share_saved
from ..data.cost_tables import action_numbers
from ..data.log import Log
from ..data.table.categories import NO, YES, read_categories
from ..data.table.sheet import Sheet
from ..decisions.actions import FLAG, PASS
from ..decisions.capacity import Capacity
from ..decisions.cost_table import CostTable
from ..decisions.costs import table_limits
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
_FLAG_RIVALS = {PASS: "flagging nothing", FLAG: "flagging every row"}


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
    decisions = scoring.within_capacity() if scoring.limits else later.predicted["decision"]
    flagged = np.array(action_numbers(decisions, model.table)) if model.table else decisions == 1
    warnings, notes = (*later.doubts, *scoring.warnings()), []
    if stored := _stored_decisions(model, sheet, label):
        flagged = _read_decisions(model, sheet, stored)
        notes.append(f"The decisions are those in the column {stored!r}.")
    constant = int(promise.flags_all) if promise.constant is None else promise.constant
    comparable = _comparable(model, promise, scoring, rows.mean(flagged))
    rival = f"giving every row “{model.table.actions[constant]}”" if model.table else _FLAG_RIVALS[constant]

    if _labels_follow_decisions(labelled, flagged):
        found = _measure_by_decision(rows, labelled, flagged, constant)
        # Only a row that was not given the constant decision can gain or lose against it.
        is_exact = bool(labelled[flagged != constant].all())
        saving = _saving(found, promise, rival)
        if model.table:
            sentences = _about_uneven_actions(model.table, found, labelled, flagged, saving)
        else:
            sentences = _about_uneven_labels(found, promise, labelled, flagged, is_exact, saving)
    else:
        found, is_exact = _measure(rows.among(np.flatnonzero(labelled)), flagged[labelled], constant), True
        sentences = [f"On {counted(found.rows, 'labelled row')} the model saved {_saving(found, promise, rival)}."]
        if not labelled.all():
            notes.append(f"Left out {counted(int((~labelled).sum()), 'row')} with no label yet.")
    sentences += _against_promise(found, promise, comparable, is_exact)
    if model.table:
        shares = rows.action_shares(flagged)
        found = replace(found, actions=shares)
        commonest = sorted(shares, key=shares.__getitem__, reverse=True)[:6]
        sentences.append(f"Of the rows, {', '.join(f'{shares[it]:.1%} got {it}' for it in commonest)}.")
    else:
        tested = (comparable or promise).flagged
        sentences.append(f"It flagged {found.flagged:.1%} of the rows, against {tested:.1%} in the test.")
    promised = Interval(*(comparable or promise).saved)
    chances = model.rule.chances(later.scores[labelled])
    decided = Decided(rows.among(np.flatnonzero(labelled)), flagged[labelled], chances, constant, model.roles)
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


def _read_decisions(model: Model, sheet: Sheet, column: str) -> np.ndarray:
    decisions = read_categories(sheet, column)
    if not model.table:
        sheet.require(column, decisions.among([*YES, *NO]), "{} is no decision of 1 or 0")
        return decisions.among(list(YES))
    numbers = np.array(action_numbers(decisions.names, model.table), float)[decisions.codes]
    sheet.require(column, ~np.isnan(numbers), f"{{}} is none of the actions {', '.join(model.table.actions[:30])}")
    return numbers.astype(np.intp)


def _labels_follow_decisions(labelled: np.ndarray, flagged: np.ndarray) -> bool:
    if labelled.all():
        return False
    from scipy.stats import fisher_exact

    for action in (actions := np.unique(flagged)):
        counts = np.bincount(2 * (flagged == action) + labelled, minlength=4).reshape(2, 2)
        # A decision with no label at all says nothing about its rows, however few they are.
        if not counts[1, 1] or fisher_exact(counts).pvalue < _BY_CHANCE / max(len(actions) - 1, 1):
            return True
    return False


def _measure(rows: PricedRows, flagged: np.ndarray, constant: int, stands_for: np.ndarray | float = 1.0) -> Performance:
    """The figures of rows whose losses each count `stands_for` times."""
    row_losses = rows.losses_always(constant) * stands_for, rows.losses(flagged) * stands_for
    bootstrap = Bootstrap(len(rows), weights=rows.weights)
    without, lost = (bootstrap.resample([(0, losses)]) for losses in row_losses)
    total, load = rows.total(row_losses[0] - row_losses[1]), rows.workload(flagged, constant)
    savings = interval(without, lost), UNKNOWN, share_saved(lost, without), total
    return Performance(len(rows), *savings, load["flagged"], load["precision"], load["recall"])


def _measure_by_decision(rows: PricedRows, labelled: np.ndarray, flagged: np.ndarray, constant: int) -> Performance:
    """The figures of all rows, where the labelled rows of each decision stand for all the rows that got it."""
    stands_for, unlabelled = np.zeros(len(rows)), set()
    for action in np.unique(flagged).astype(int).tolist():
        whole, known = (rows.total(own * 1.0) for own in (flagged == action, labelled & (flagged == action)))
        if known:
            stands_for[labelled & (flagged == action)] = whole / known
        elif whole:
            unlabelled.add(action)
    load = replace(rows, weights=stands_for if rows.weights is None else rows.weights * stands_for).workload(flagged)
    found = _measure(rows, flagged, constant, stands_for)
    found = replace(found, rows=int(labelled.sum()), precision=load["precision"], recall=load["recall"])
    if unlabelled:
        found = replace(found, share_saved=UNKNOWN, recall=math.nan)
    return replace(found, saved=UNKNOWN, total_saved=math.nan) if unlabelled - {constant} else found


def _comparable(model: Model, promise: Promise, scoring: Scoring, flagged: float) -> Promise | None:
    """The promise for as much room, as a share of the rows, as these had. None if the model holds no such figure."""
    if scoring.on_average:
        return promise
    if model.table:
        # A number of rows for the whole file is another share of it than it was of the test rows.
        is_alike = all(limit.is_rate for limit in scoring.limits)
        return promise if is_alike and tuple(scoring.limits) == table_limits(model.capacity, model.table) else None
    tested, now = Capacity.parse(model.capacity), scoring.capacity
    if tested is None:
        return promise if now is None else None
    if now and now.per != tested.per:
        return None
    # Decisions that were stored may have been made in several calls, each with a capacity of its own.
    room = max(scoring.room_share(), flagged)
    if now == tested and now.is_share and room <= now.size * (1 + _ALIKE):
        return promise
    if promise.room is None:
        # Earlier releases kept one figure. It holds for days or groups, which stay about the same size.
        return promise if now == tested and tested.per else None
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


def _about_uneven_actions(
    table: CostTable, found: Performance, labelled: np.ndarray, actions: np.ndarray, saving: str
) -> list[str]:
    shares = {table.actions[action]: labelled[actions == action].mean() for action in np.unique(actions)}
    listed = ", ".join(f"{share:.0%} of those that got {action}" for action, share in list(shares.items())[:10])
    start = f"Labels depend on the decision. The rows that have one are {listed}."
    if math.isnan(found.saved.value):
        return [start, "The saving cannot be known until some rows of each action have labels."]
    assumption = "If each action's labelled rows are typical of all that got it"
    return [start, f"{assumption}, then on all {counted(len(actions), 'row')} the model saved {saving}."]


def _about_uneven_labels(
    found: Performance, promise: Promise, labelled: np.ndarray, flagged: np.ndarray, is_exact: bool, saving: str
) -> list[str]:
    of_flagged, of_passed, rows = labelled[flagged].mean(), labelled[~flagged].mean(), counted(len(flagged), "row")
    shares = f"{of_flagged:.0%} of the flagged rows have one, and {of_passed:.0%} of the rest"
    start = f"Labels depend on the decision: {shares}."
    needed, others = ("passed", "flagged") if promise.flags_all else ("flagged", "passed")
    if math.isnan(found.saved.value):
        return [start, f"The saving comes from the {needed} rows, so it cannot be known until some have labels."]
    if not is_exact:
        assumption = f"If the {needed} rows that have labels are typical of all {needed} rows"
        return [start, f"{assumption}, then on all {rows} the model saved {saving}."]
    known = f"Every {needed} row has its label, and only those change the loss, so on all {rows} the model saved"
    rest = f"take the {others} rows that have labels as typical"
    if math.isnan(found.share_saved.value):
        rest = f"cannot be known without labels on {others} rows"
    return [start, f"{known} {saving}.", f"The share of the cost saved, and the recall, {rest}."]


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
