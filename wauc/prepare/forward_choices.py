"""Lets the forward folds decide what may not last: raw ids, columns that grow with time, and old rows.

The probe is fitted with and without each, on a sample of every fold's rows. No test row has a say.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..data.columns import Clock, Typed
from ..data.splitting.folds import FoldRows, trains
from .probe import VALIDATION_ROWS, Probe
from .timeline import Timeline

# A column grows with time if the ranks of the two correlate by more than this.
_GROWS = 0.5
# Beyond so many doubtful columns, the rest are tried together.
_MOST_TRIED = 8
# Time itself, and thinning, must win clearly: by this share of the loss, and in this share of the folds.
_CLEAR_GAIN, _CLEAR_FOLDS = 0.01, 0.8
# The half-lives that are tried for old rows, as shares of the time before the test rows.
_HALF_LIVES = (1 / 4, 1 / 16)


@dataclass(frozen=True)
class ForwardFolds:
    """The probe's loss in each of a table's forward folds."""

    probe: Probe
    folds: FoldRows

    def within(self, trains_in: np.ndarray) -> "ForwardFolds":
        """The folds that train only on the rows that have them in their span."""
        training = [rows & trains(trains_in, fold) for fold, rows in enumerate(self.folds.training)]
        return replace(self, folds=replace(self.folds, training=training))

    @property
    def can_learn(self) -> bool:
        return all(map(self.probe.can_learn_from, self.folds.training))

    def losses(self, typed: dict[str, Typed]) -> np.ndarray:
        """The log-loss in each fold."""
        columns, losses = list(typed.values()), []
        for fold, validation in enumerate(self.folds.validation):
            losses.append(self.probe.predict(columns, self.folds.training[fold], validation, fold).log_loss())
        return np.array(losses)


def _is_clearly_lower(losses: np.ndarray, others: np.ndarray) -> bool:
    return bool(np.mean(losses < others) >= _CLEAR_FOLDS and losses.sum() < (1 - _CLEAR_GAIN) * others.sum())


def choose_forward(
    typed: list[Typed],
    entities: list[str],
    timeline: Timeline,
    parts: np.ndarray,
    trains_in: np.ndarray,
    forward: ForwardFolds,
) -> tuple[list[Typed], np.ndarray, list[str]]:
    """The columns to use, the span of folds that each row trains, and notes on both.

    Old rows are tried first. Where they mislead, a trend would help too, but it cannot be followed into the future.
    """
    kept, doubts = _doubts(typed, entities, timeline.ticks, np.flatnonzero(~forward.folds.test))
    best, notes = forward.losses(kept), []
    for share in _HALF_LIVES:
        half_life = share * float(np.ptp(timeline.ticks[~forward.folds.test]))
        spans = np.column_stack([trains_in[:, 0], timeline.last_folds(parts, half_life)]).astype(np.int8)
        fewer = forward.within(spans)
        if not fewer.can_learn or not _is_clearly_lower(losses := fewer.losses(kept), best):
            break
        forward, best, trains_in, age = fewer, losses, spans, timeline.clock.spoken(half_life)
        notes = [f"Recent rows count more, as that helped in the forward folds: each {age} of age halves the older."]

    whole, names, used = {column.name: (column, values) for column, values in typed}, list(doubts), list[str]()
    for tried in filter(None, [*([name] for name in names[:_MOST_TRIED]), names[_MOST_TRIED:]]):
        more = kept | {name: whole[name] for name in tried}
        losses = forward.losses(more)
        is_lower = losses.sum() < best.sum() and np.mean(losses < best) > 0.5
        if _is_clearly_lower(losses, best) if tried == [timeline.clock.name] else is_lower:
            kept, best, used = more, losses, used + tried
    if not kept:
        return typed, trains_in, notes
    verdicts = {"Used, as it helped in the forward folds": used}
    verdicts["Not used, as it did not help in the forward folds"] = [name for name in names if name not in used]
    notes += [f"{verdict}: {'; '.join(doubts[name] for name in own)}." for verdict, own in verdicts.items() if own]
    return [kept[name] for name in whole if name in kept], trains_in, notes


def _doubts(
    typed: list[Typed], entities: list[str], ticks: np.ndarray, usable: np.ndarray
) -> tuple[dict[str, Typed], dict[str, str]]:
    """By name: what of the columns is beyond doubt, and in words what is not. The time comes first among those."""
    some, kept, doubts = usable[:: len(usable) // VALIDATION_ROWS + 1], {}, {}
    for column, values in sorted(typed, key=lambda own: not isinstance(own[0], Clock)):
        name, steady = column.name, column.without_trend()
        if name in entities or column.looks_like_an_entity(values[usable]):
            steady, doubts[name] = None, f"the raw ids of {name}"
        elif steady != column and _grows(column.measure(values[some]), ticks[some]):
            doubts[name] = f"the trend of {name}" if steady else f"{name}, which moves with time"
        else:
            steady = column
        if steady:
            kept[name] = steady, values
    return kept, doubts


def _grows(values: np.ndarray, ticks: np.ndarray) -> bool:
    # Every stage imports this module, and scipy.stats would add half a second to each.
    from scipy.stats import rankdata

    present = ~np.isnan(values)
    if len(np.unique(values[present])) < 2 or not np.ptp(ticks[present]):
        return False
    return bool(abs(np.corrcoef(rankdata(values[present]), rankdata(ticks[present]))[0, 1]) > _GROWS)
