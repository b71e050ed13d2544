"""What a deployed model really saved, once its rows have their labels, beside what the report promised."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from ..common.messages import counted
from ..costs import CostSet
from ..data.assignment import read_weights
from ..data.costs import Costs, per_row_costs
from ..data.table.categories import NO, YES, normal_value, read_categories
from ..data.table.sheet import Sheet
from ..decisions.priced import Priced
from ..errors import InputError
from ..model.model import Model, Promise
from ..model.scoring import Scoring
from .intervals import Bootstrap, Interval, interval, share_saved
from .results import workload
from .verdict import amount


@dataclass(frozen=True, repr=False)
class Outcome:
    """`saved` and `promised` are per row, over the constant decision that the report compared with."""

    rows: int
    saved: Interval
    promised: Interval
    share_saved: Interval
    total_saved: float
    flagged: float
    precision: float
    recall: float
    verdict: str = ""
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return self.verdict


def monitor_sheet(model: Model, sheet: Sheet, label: str | None = None, capacity: str | int | None = None) -> Outcome:
    if (promise := model.promise) is None or model.schema is None or not (label := label or model.roles.label):
        raise InputError("this needs the model of a table of yours, as this version exports it. Run `dvc repro`")
    labelled, labels = _labels(sheet, label, model.roles.positive)
    scoring = Scoring(model, capacity=capacity)
    flagged, notes = scoring.add(sheet)["decision"] == 1, []
    flagged = scoring.within_capacity() == 1 if scoring.capacity else flagged
    told = scoring.warnings()
    if stored := [it for it in ("wauc_decision", "decision") if it in sheet.headers and it not in model.schema.headers]:
        decisions = read_categories(sheet, stored[0])
        sheet.require(stored[0], decisions.among([*YES, *NO]), "{} is no decision of 1 or 0")
        flagged, notes = decisions.among(list(YES)), [f"The decisions are those in the column {stored[0]!r}."]
    if not labelled.all():
        notes.append(f"Left out {counted(int((~labelled).sum()), 'row')} with no label yet.")
    weights = read_weights(sheet, model.roles.weight) if model.roles.weight in sheet.headers else np.ones(len(sheet))
    rows = Priced.with_columns(
        _costs(model, promise, sheet),
        labels[labelled],
        lambda it: scoring.amount(sheet, it)[labelled],
        weights[labelled],
    )
    row_losses = rows.losses_always(promise.flags_all), rows.losses_of(flagged[labelled])
    bootstrap = Bootstrap(len(rows.labels), weights=rows.weights)
    constant, lost = (bootstrap.resample([(0, it)]) for it in row_losses)
    outcome = Outcome(
        rows=len(rows.labels),
        saved=interval(constant, lost),
        promised=Interval(*promise.saved),
        share_saved=share_saved(lost, constant),
        total_saved=rows.total(row_losses[0] - row_losses[1]),
        **workload(rows, flagged[labelled]),  # type: ignore[arg-type]
    )
    return replace(outcome, verdict=" ".join([_verdict(outcome, promise), *notes]), warnings=tuple(told))


def _labels(sheet: Sheet, name: str, given: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have one, and which are positive. Later rows may well be all of one class."""
    classes, positive = read_categories(sheet, name), {*map(normal_value, given)} or YES
    blank = classes.among(["", "na"])
    if blank.all():
        raise InputError(f"{sheet.path}: no row has a label in the column {name!r}")
    if words := next(
        (it for it in (YES, NO) if positive <= it and (not given or {*classes.names} <= YES | NO | {"", "na"})), None
    ):
        sheet.require(name, blank | classes.among([*YES, *NO]), "{} is neither yes nor no")
        positive = words
    return ~blank, classes.among(list(positive)).astype(np.int8)


def _costs(model: Model, promise: Promise, sheet: Sheet) -> Costs:
    fn, fp, tp, tn = promise.prices
    stake = fn - tp + fp - tn
    mean = CostSet(np.array([(fn - tp) / stake]), "", np.array([stake]), (tp, tn))
    return Costs(model.costs, mean, per_row_costs(model.costs, sheet.headers))


def _verdict(outcome: Outcome, promise: Promise) -> str:
    def spoken(saved: Interval, share: Interval) -> str:
        if promise.in_money:
            return "{} per 1,000 rows (95% interval {} to {})".format(*map(amount, astuple(saved.scaled(1000))))
        return "{:.1%} of the cost (95% interval {:.1%} to {:.1%})".format(*astuple(share))

    now, then = outcome.saved, outcome.promised
    # Both figures are uncertain, so the margins that face each other add up as variances do.
    if then.value - now.value > np.hypot(now.high - now.value, then.value - then.low):
        standing = "That falls short of the promise, beyond chance."
    elif now.value - then.value > np.hypot(now.value - now.low, then.high - then.value):
        standing = "That is better than promised, beyond chance."
    else:
        standing = "That is in line with the promise."
    total = f", or {amount(outcome.total_saved)} in all," * promise.in_money
    return (
        f"On {counted(outcome.rows, 'labelled row')} the model saved {spoken(now, outcome.share_saved)}{total} over "
        f"flagging {'every row' if promise.flags_all else 'nothing'}. The report promised "
        f"{spoken(then, Interval(*promise.share_saved))}. {standing} It flagged {outcome.flagged:.1%} of the rows, "
        f"against {promise.flagged:.1%} in the test."
    )
