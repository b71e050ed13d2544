"""Lets the forward folds decide what may not last: raw ids, columns that grow with time, and old rows.

A small boosted model is fitted with and without each, on a sample of every fold's rows. No test row has a say.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from ..data.columns import Clock, Typed
from ..data.encoding import Step
from ..data.folds import FoldRows, balanced_sample, trains
from .timeline import Timeline

_TRAINING_ROWS, _VALIDATION_ROWS = 20_000, 30_000
_BOOSTING = {"objective": "binary", "learning_rate": 0.15, "num_leaves": 12, "min_data_in_leaf": 20, "lambda_l2": 5.0}
_BOOSTING |= {"max_bin": 63, "deterministic": True, "force_col_wise": True, "num_threads": 1, "verbosity": -1}
_TREES = 40
# A column grows with time if the ranks of the two correlate by more than this.
_GROWS = 0.5
# Beyond so many doubtful columns, the rest are tried together.
_MOST_TRIED = 8
# Time itself, and thinning, must win clearly: by this share of the loss, and in this share of the folds.
_CLEAR_GAIN, _CLEAR_FOLDS = 0.01, 0.8
# The half-lives that are tried for old rows, as shares of the time before the test rows.
_HALF_LIVES = (1 / 4, 1 / 16)


@dataclass(frozen=True)
class Probe:
    """The forward folds' loss under some columns."""

    labels: np.ndarray
    folds: FoldRows

    def within(self, trains_in: np.ndarray) -> "Probe":
        """The probe whose folds train only on the rows that have them in their span."""
        training = [rows & trains(trains_in, fold) for fold, rows in enumerate(self.folds.training)]
        return replace(self, folds=replace(self.folds, training=training))

    def losses(self, typed: dict[str, Typed]) -> np.ndarray:
        """The log-loss in each fold."""
        return np.array([self._loss(list(typed.values()), fold) for fold in range(len(self.folds.validation))])

    def _loss(self, typed: list[Typed], fold: int) -> float:
        import lightgbm

        train, train_weights = self._sample(self.folds.training[fold], _TRAINING_ROWS)
        held, held_weights = self._sample(self.folds.validation[fold], _VALIDATION_ROWS)
        labels, steps = self.labels[train], list[tuple[Step, np.ndarray]]()
        for column, values in typed:
            own = column.in_fold(fold).steps(0, values[train], labels, "rates", len(typed))
            steps += [(step, values) for step in own]
        features = [np.zeros((len(train), 1)), *(step.training_features(own[train], labels) for step, own in steps)]
        later = [np.zeros((len(held), 1)), *(step(own[held]) for step, own in steps)]
        booster = lightgbm.train(_BOOSTING, lightgbm.Dataset(np.hstack(features, dtype=np.float32), labels), _TREES)
        logits = booster.predict(np.hstack(later, dtype=np.float32), raw_score=True, num_threads=1)
        # The sample's odds of a positive are not the table's.
        logits += np.log(train_weights[labels].mean() / train_weights[~labels].mean())
        return float(np.average(np.logaddexp(0, np.where(self.labels[held], -logits, logits)), weights=held_weights))

    def _sample(self, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        return balanced_sample(self.labels, rows, size, np.random.default_rng(0))


def _is_clearly_lower(losses: np.ndarray, others: np.ndarray) -> bool:
    return bool(np.mean(losses < others) >= _CLEAR_FOLDS and losses.sum() < (1 - _CLEAR_GAIN) * others.sum())


def choose_forward(
    typed: list[Typed], entities: list[str], timeline: Timeline, parts: np.ndarray, trains_in: np.ndarray, probe: Probe
) -> tuple[list[Typed], np.ndarray, list[str]]:
    """The columns to use, the span of folds that each row trains, and notes on both.

    Old rows are tried first. Where they mislead, a trend would help too, but it cannot be followed into the future.
    """
    kept, doubts = _doubts(typed, entities, timeline.ticks, np.flatnonzero(~probe.folds.test))
    best, notes = probe.losses(kept), []
    for share in _HALF_LIVES:
        half_life = share * float(np.ptp(timeline.ticks[~probe.folds.test]))
        spans = np.column_stack([trains_in[:, 0], timeline.last_folds(parts, half_life)]).astype(np.int8)
        fewer = probe.within(spans)
        if not fewer.folds.have_both_classes(probe.labels) or not _is_clearly_lower(losses := fewer.losses(kept), best):
            break
        probe, best, trains_in, age = fewer, losses, spans, timeline.clock.spoken(half_life)
        notes = [f"Recent rows count more, as that helped in the forward folds: each {age} of age halves the older."]

    whole, names, used = {column.name: (column, values) for column, values in typed}, list(doubts), list[str]()
    for tried in filter(None, [*([name] for name in names[:_MOST_TRIED]), names[_MOST_TRIED:]]):
        more = kept | {name: whole[name] for name in tried}
        losses = probe.losses(more)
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
    some, kept, doubts = usable[:: len(usable) // _VALIDATION_ROWS + 1], {}, {}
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
    present = ~np.isnan(values)
    if len(np.unique(values[present])) < 2 or not np.ptp(ticks[present]):
        return False
    return bool(abs(np.corrcoef(rankdata(values[present]), rankdata(ticks[present]))[0, 1]) > _GROWS)
