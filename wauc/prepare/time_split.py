"""Splits the rows of a table in time, so that each fold is validated on later rows than it trains on."""

from ..data.splitting.assignment import assign
from ..data.splitting.folds import TEST
from .challenger import challenger_splits
from .rows import Split, TrainingTable
from .timeline import Timeline


def split_in_time(table: TrainingTable, timeline: Timeline, fold_count: int, warnings: list[str]) -> Split:
    """The forward split of a table's rows. Whole days stay together, and the label delay and any groups are kept to."""
    settings = table.settings
    rows = table.rows
    days = timeline.days()
    groups = rows.keep_groups(settings.group)
    given_splits = table.given_splits()
    if rows.champion:
        timeline, given_splits = challenger_splits(table, timeline, given_splits, warnings)

    parts_by_time = assign(settings, fold_count, rows.labels, days, given_splits)
    parts, trains_in = timeline.kept_apart(parts_by_time, groups, settings.seed)
    rows.beside[timeline.clock.name] = timeline.times
    table.sheet.notes.extend(timeline.notes(parts, has_groups=groups is not None))
    return Split(
        parts,
        units=rows.identical(timeline.ticks),
        groups=days,
        trains_in=trains_in,
        periods=timeline.periods(parts, days),
        is_before_test=parts_by_time != TEST,
    )


def add_time_feature(table: TrainingTable, timeline: Timeline) -> None:
    """Adds the time itself to the features, unless the user has dropped it."""
    clock = timeline.clock
    dropped = [table.sheet.find(name) for name in table.settings.drop]
    if clock.name not in dropped:
        values, _ = clock.read(table.sheet)
        table.rows.typed.append((clock, values))
