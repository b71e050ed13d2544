"""Lets the forward folds decide what may not last: raw ids, columns that grow with time, and old rows.

The probe is fitted with and without each, on a sample of every fold's rows. No test row has a say.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from ..data.columns import Clock, Typed
from ..data.splitting.folds import FoldRows, as_binary, trains_fold
from .entities import unnamed_entities
from .probe import VALIDATION_ROWS, Probe
from .rows import Split, TrainingTable
from .timeline import Timeline

# A column grows with time if the ranks of the two correlate by more than this.
_GROWS = 0.5
# Beyond so many doubtful columns, the rest are tried together.
_MOST_TRIED = 8
# Time itself, and the thinning of old rows, must win clearly: by this share of the loss,
_CLEAR_GAIN = 0.01
# and in this share of the folds.
_CLEAR_FOLDS = 0.8
# The half-lives that are tried for old rows, as shares of the time before the test rows.
_HALF_LIVES = (1 / 4, 1 / 16)


@dataclass(frozen=True)
class _Choice:
    """The columns and the training rows to use, with the probe's log-loss in each forward fold."""

    # By name.
    columns: dict[str, Typed]
    folds: FoldRows
    losses: np.ndarray

    @classmethod
    def tried(cls, probe: Probe, columns: dict[str, Typed], folds: FoldRows) -> "_Choice":
        """The choice of these columns and rows, for which the probe is fitted in each fold, side by side."""

        def loss_in(fold: int) -> float:
            return probe.predict(list(columns.values()), folds.training[fold], folds.validation[fold], fold).log_loss()

        with ThreadPoolExecutor() as pool:
            losses = list(pool.map(loss_in, range(len(folds.validation))))
        return cls(columns, folds, np.array(losses))

    def beats(self, other: "_Choice") -> bool:
        """Whether it loses less in all, and in most folds."""
        return bool(self.losses.sum() < other.losses.sum() and np.mean(self.losses < other.losses) > 0.5)

    def clearly_beats(self, other: "_Choice") -> bool:
        """Whether it loses noticeably less in all, and less in nearly every fold."""
        wins_most_folds = np.mean(self.losses < other.losses) >= _CLEAR_FOLDS
        return bool(wins_most_folds and self.losses.sum() < (1 - _CLEAR_GAIN) * other.losses.sum())


def keep_what_lasts(table: TrainingTable, timeline: Timeline, split: Split, warnings: list[str]) -> None:
    """Leaves the table the columns that help in its forward folds, and thins out the split's old rows if that helps.

    Old rows are tried first. Where they mislead, a trend would help too, but it cannot be followed into the future.
    """
    rows = table.rows
    notes = table.sheet.notes
    entities = [table.sheet.find(name) for name in table.settings.entity]
    warnings.extend(unnamed_entities(rows.typed, [*entities, *table.names.in_costs]))

    probe = Probe(as_binary(rows.labels), rows.weights)
    steady, doubts = _steady_and_doubtful(rows.typed, entities, timeline.ticks, np.flatnonzero(~split.is_test))
    best = _Choice.tried(probe, steady, split.fold_rows(rows))
    best = _thin_out_old_rows(probe, best, timeline, split, notes)

    by_name = {column.name: (column, values) for column, values in rows.typed}
    used = []
    for names in _trials(list(doubts)):
        with_more = _Choice.tried(probe, best.columns | {name: by_name[name] for name in names}, best.folds)
        is_the_time = names == [timeline.clock.name]
        helps = with_more.clearly_beats(best) if is_the_time else with_more.beats(best)
        if helps:
            best = with_more
            used += names
    if not best.columns:
        # A model needs some column, so all stay.
        return
    rows.typed = [best.columns[name] for name in by_name if name in best.columns]
    unused = [name for name in doubts if name not in used]
    if used:
        notes.append(f"Used, as it helped in the forward folds: {'; '.join(doubts[name] for name in used)}.")
    if unused:
        notes.append(
            f"Not used, as it did not help in the forward folds: {'; '.join(doubts[name] for name in unused)}."
        )


def _thin_out_old_rows(probe: Probe, best: _Choice, timeline: Timeline, split: Split, notes: list[str]) -> _Choice:
    """The best choice after trying ever shorter half-lives for the rows. One that wins is put into the split."""
    assert split.trains_in is not None
    first_folds = split.trains_in[:, 0]
    time_before_test = float(np.ptp(timeline.ticks[~split.is_test]))
    best_half_life = None
    for share in _HALF_LIVES:
        half_life = share * time_before_test
        trains_in = np.column_stack([first_folds, timeline.last_folds(split.parts, half_life)]).astype(np.int8)
        training = [rows & trains_fold(trains_in, fold) for fold, rows in enumerate(best.folds.training)]
        if not all(probe.can_learn_from(rows) for rows in training):
            break
        thinned = _Choice.tried(probe, best.columns, replace(best.folds, training=training))
        if not thinned.clearly_beats(best):
            break
        best = thinned
        best_half_life = half_life
        split.trains_in = trains_in
    if best_half_life is not None:
        age = timeline.clock.spoken(best_half_life)
        notes.append(
            f"Recent rows count more, as that helped in the forward folds: each {age} of age halves the older."
        )
    return best


def _trials(doubtful: list[str]) -> list[list[str]]:
    """The sets of columns to try in turn: the first few alone, and then the rest together."""
    trials = [[name] for name in doubtful[:_MOST_TRIED]]
    if len(doubtful) > _MOST_TRIED:
        trials.append(doubtful[_MOST_TRIED:])
    return trials


def _steady_and_doubtful(
    typed: list[Typed], entities: list[str], ticks: np.ndarray, usable: np.ndarray
) -> tuple[dict[str, Typed], dict[str, str]]:
    """By name: what of the columns is beyond doubt, and in words what is not. The time comes first in both.

    `usable` has the numbers of the rows that may have a say.
    """
    sample = usable[:: len(usable) // VALIDATION_ROWS + 1]
    clocks = [(column, values) for column, values in typed if isinstance(column, Clock)]
    others = [(column, values) for column, values in typed if not isinstance(column, Clock)]
    steady: dict[str, Typed] = {}
    doubts = {}
    for column, values in [*clocks, *others]:
        name = column.name
        if name in entities or column.looks_like_an_entity(values[usable]):
            doubts[name] = f"the raw ids of {name}"
            continue
        without_trend = column.without_trend()
        if without_trend == column or not _grows(column.measure(values[sample]), ticks[sample]):
            steady[name] = column, values
        elif without_trend is None:
            doubts[name] = f"{name}, which moves with time"
        else:
            steady[name] = without_trend, values
            doubts[name] = f"the trend of {name}"
    return steady, doubts


def _grows(values: np.ndarray, ticks: np.ndarray) -> bool:
    """Whether the values rise or fall with time."""
    # Every stage imports this module, and scipy.stats would add half a second to each.
    from scipy.stats import rankdata

    is_present = ~np.isnan(values)
    values = values[is_present]
    ticks = ticks[is_present]
    if len(np.unique(values)) < 2 or not np.ptp(ticks):
        return False
    rank_correlation = np.corrcoef(rankdata(values), rankdata(ticks))[0, 1]
    return bool(abs(rank_correlation) > _GROWS)
