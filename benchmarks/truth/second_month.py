"""Whether `monitor`, `recalibrate` and a challenger tell the truth, on simulated logs with late and hidden labels.

A first model decides a stretch of new days. Each command then gets the whole log, as a warehouse would hold it.
`monitor` is checked against those days' true labels, and the new models on the days after.
docs/results.md gives the protocol.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import wauc
from wauc.deploy.model import Model
from wauc.errors import InputError

from .simulated import DELAY_DAYS, Case, draw_log, options_of, share_saved

_ROWS_A_DAY = 200
# The days of the first model's log, of the month that it decides, and of the truth.
_FIRST_DAYS, _MONTH_DAYS, _LATER_DAYS = 120, 45, 300
_EXPLORED = "10%"
# A recalibrated model, or a challenger that is advised, may save this share of the cost less than the first model.
MOST_HARM = 0.03
# After recalibrating, the mean chance may be off by this share of the truth.
MOST_OFF = 0.25
# With all labels, `monitor` may be off by this share of the cost, as it may cut a day's queue elsewhere.
MOST_MISCOUNTED = 0.005


@dataclass(frozen=True)
class Month:
    """A study's options, and what happens once its model is in use."""

    case: Case
    # Whether a stopped row never shows its label, so that the model explores.
    hidden: bool = False
    # `commoner`: there are twice as many positives. `attack`: a new kind of positive comes on top of the old.
    change: str | None = None
    has_ids: bool = False

    def __str__(self) -> str:
        named = {"hidden": self.hidden, self.change: self.change, "ids": self.has_ids}
        return ", ".join([*(str(name) for name, is_on in named.items() if is_on), str(self.case)])


_LATE = Case(time=True, delay=True)
# Each is run with all labels and with hidden ones, under each change.
_CASES = [
    (Case(amounts=True), False),
    (replace(_LATE, history=True), False),
    (Case(table=True, capacity="share"), True),
    (replace(_LATE, amounts=True, table=True, capacity="per day"), True),
]


def months(seed: int) -> list[Month]:
    found = []
    for case, has_ids in _CASES:
        for hidden in (False, True):
            for change in (None, "commoner", "attack"):
                found.append(Month(replace(case, seed=100 * seed + len(found)), hidden, change, has_ids))
    return found


@dataclass(frozen=True)
class MonthOutcome:
    """Shares of the cost saved. Those that are `delivered` are counted on the later days, with all their labels."""

    month: Month
    # What `monitor` found, with its interval.
    monitored: float
    low: float
    high: float
    falls_short: bool
    # What the model's own decisions saved on the same rows, by their true labels.
    saved: float
    delivered: float
    delivered_recalibrated: float
    # The recalibrated model's mean chance, over the share of positives.
    calibration: float
    # `switch` or `keep`; or `refused`, where too few rows were explored to compare, and the champion stays.
    advice: str
    delivered_by_challenger: float
    # Where nothing changes: whether `monitor` fails this month, and each later one.
    false_alarms: tuple[bool, ...]

    @property
    def switches(self) -> bool:
        return self.advice == "switch"

    @property
    def is_covered(self) -> bool:
        return self.low <= self.saved <= self.high

    @property
    def faults(self) -> list[str]:
        """What may happen in no month."""
        faults = []
        if not self.month.hidden and abs(self.monitored - self.saved) > MOST_MISCOUNTED:
            faults.append("monitor miscounted")
        if self.month.change == "attack" and not self.falls_short:
            faults.append("monitor missed the attack")
        if self.month.change == "attack" and not self.switches:
            faults.append("kept the champion under attack")
        if self.switches and self.delivered_by_challenger < self.delivered - MOST_HARM:
            faults.append("switched to a worse model")
        if self.delivered_recalibrated < self.delivered - MOST_HARM:
            faults.append("recalibrating did harm")
        if not math.isclose(self.calibration, 1, abs_tol=MOST_OFF):
            faults.append("the new chances are off")
        return faults

    def __str__(self) -> str:
        monitored = f"monitored {self.monitored:6.1%} ({self.low:6.1%} to {self.high:6.1%})"
        recalibrated = f"recalibrated {self.delivered_recalibrated:6.1%} (chances x{self.calibration:.2f})"
        challenger = f"challenger {self.delivered_by_challenger:6.1%} ({self.advice})"
        status = "fails" if self.falls_short else "holds"
        later = f"later {self.delivered:6.1%}, {recalibrated}, {challenger}"
        line = f"{monitored} {status}, saved {self.saved:6.1%}; {later}: {self.month}"
        remarks = self.faults if self.is_covered else ["not covered", *self.faults]
        return f"{line} [{', '.join(remarks)}]" if remarks else line


def run_month(month: Month, methods: str) -> MonthOutcome:
    case, (log, days) = month.case, _draw(month)
    random, end = np.random.default_rng([case.seed, 3]), _FIRST_DAYS + _MONTH_DAYS
    options: dict[str, Any] = options_of(case) | {"methods": methods, "trials": 1}
    if month.has_ids:
        options["id"] = "id"
    # A positive that is not yet known stands as a negative.
    known_on = days + random.uniform(0, DELAY_DAYS * case.delay, len(days))
    first = log.assign(y=log.y * (known_on < _FIRST_DAYS))[days < _FIRST_DAYS]
    champion = wauc.compare(first, "y", case.cost_option, **options).model

    warehouse = _decided(month, champion, log.assign(y=log.y * (known_on < end))[days < end], days[days < end])
    found, recalibrated = wauc.monitor(champion, warehouse), wauc.recalibrate(champion, warehouse)
    challenger, advice = _challenge(champion, warehouse, case, options)

    later = log[days >= end]

    def predicted(model: Model) -> pd.DataFrame:
        # The later days are decided with the labels that the models were made for: as hidden as the month's.
        history = _decided(month, model, log, days) if case.history else None
        return model.predict(later.drop(columns="y"), history=history)

    def delivered(decided: pd.DataFrame) -> float:
        actions = decided.decision.map(case.actions.index) if case.table else decided.decision
        assert champion.promise is not None
        return share_saved(case, log.loc[decided.index], actions.to_numpy(), champion.promise.constant)

    # The rows that were too young for the first model are new to it, and the month's last rows are still too young.
    delay = DELAY_DAYS * case.delay
    is_new, is_ripe = days > days[days < _FIRST_DAYS].max() - delay, days <= days[days < end].max() - delay
    month_history = warehouse if case.history else None
    unexplored = champion.predict(log[is_new & (days < end)].drop(columns="y"), history=month_history)
    anew, share = predicted(recalibrated), found.share_saved
    return MonthOutcome(
        month,
        *(share.value, share.low, share.high),
        found.falls_short,
        delivered(unexplored[is_ripe[unexplored.index]]),
        delivered(predicted(champion)),
        delivered(anew),
        float(anew.chance.mean() / later.y.mean()),
        advice,
        delivered(predicted(challenger)),
        () if month.change else (found.falls_short, *_later_alarms(month, champion, log, days)),
    )


def _later_alarms(month: Month, model: Model, log: pd.DataFrame, days: np.ndarray) -> Iterator[bool]:
    """Whether `monitor` fails each 20 of the later days."""
    decided = _decided(month, model, log, days)
    for start in range(_FIRST_DAYS + _MONTH_DAYS, math.ceil(days.max()), 20):
        rows = decided[(days >= start) & (days < start + 20)]
        yield wauc.monitor(model, rows, history=decided if month.case.history else None).falls_short


def _challenge(champion: Model, log: pd.DataFrame, case: Case, options: dict[str, Any]) -> tuple[Model, str]:
    """The challenger, and the report's advice."""
    try:
        report = wauc.compare(log, "y", case.cost_option, champion=champion, **options)
    except InputError as error:
        if "no explored one" not in str(error):
            raise
        return champion, "refused"
    return report.model, "switch" if report.results[report.results.winner].beats_champion.iloc[0] else "keep"


def _draw(month: Month) -> tuple[pd.DataFrame, np.ndarray]:
    """All the days' rows with their true labels, and the day of each."""
    random = np.random.default_rng([month.case.seed, 2])
    log, days = draw_log(month.case, random, _ROWS_A_DAY, _FIRST_DAYS + _MONTH_DAYS + _LATER_DAYS)
    is_deployed, draws = days >= _FIRST_DAYS, random.random(len(log))
    if month.change == "commoner":
        log["y"] *= is_deployed | (draws < 0.5)
    if month.change == "attack":
        log.loc[is_deployed & (log.c > 1.5) & (draws < 0.8), "y"] = 1
    if month.has_ids:
        log["id"] = [f"P{number:06}" for number in random.permutation(len(log))]
    return log, days


def _decided(month: Month, model: Model, log: pd.DataFrame, days: np.ndarray) -> pd.DataFrame:
    """The log with what `predict` wrote on the days of its use. A stopped row that hides its label stands as 0."""
    log, written = log.copy(), []
    # A history's labels depend on earlier decisions, so those days are decided one label delay at a time.
    step = DELAY_DAYS if month.case.history and month.hidden else math.ceil(days.max())
    for start in range(_FIRST_DAYS, math.ceil(days.max()), step):
        now = (days >= start) & (days < start + step)
        history = log[(days < start + step) & (days >= start - _FIRST_DAYS)] if month.case.history else None
        explore = _EXPLORED if month.hidden else None
        written.append(model.predict(log[now].drop(columns="y"), history=history, explore=explore))
        if month.hidden:
            log.loc[now, "y"] *= written[-1].label_weight > 0
            log.loc[now, "label_weight"] = written[-1].label_weight
    return log.join(pd.concat(written).drop(columns="label_weight", errors="ignore"))
