"""Says what the columns that are no features are for, and stores those that the report needs beside the features."""

from dataclasses import asdict, replace

import numpy as np

from ..data.columns import Category, Date, Number
from ..data.roles import Roles
from ..data.segments import Segment, stand_ins
from ..data.splitting.folds import dense_ranks
from ..data.table.categories import NO, YES
from ..data.table.label_cells import label_categories
from ..data.table.labels import MOST_CLASSES
from ..data.table.numbers import looks_numeric, read_numbers
from ..data.table.queues import queue_keys
from ..data.table.sheet import Sheet
from ..data.table.spellings import are_personal
from ..data.writer import DatasetWriter
from ..decisions.capacity import parse_limits
from ..settings.schema import StudySection
from .governance import wordings
from .ids import are_codes
from .rows import TrainingTable


def table_roles(table: TrainingTable) -> Roles:
    """The roles of a table's columns, apart from its ids and segments. Stores the baselines' columns."""
    settings = table.settings
    sheet = table.sheet
    day = _day_column(table)
    reason_wordings = wordings(settings, sheet)
    baseline_kinds, baseline_words = _keep_baselines(table)
    return Roles(
        label=table.names.label,
        positive=table.classes.positive,
        outcomes=table.classes.outcomes,
        label_type=table.classes.label_type,
        blank_like_classes=table.classes.blank_like,
        classes=_seen_labels(table),
        has_label_weights=table.rows.label_weights is not None,
        weight=sheet.find(settings.weight) if settings.weight else "",
        time=table.timeline.clock.name if table.timeline else "",
        day=day.name,
        day_first=day.day_first,
        zones=day.zones,
        baselines=baseline_kinds,
        baseline_words=baseline_words,
        wordings=reason_wordings,
        test=_how_test_rows_were_chosen(table),
    )


def _day_column(table: TrainingTable) -> Date:
    """What "per day" goes by: the time column if it has dates, or else the only feature that does.

    If there is no such column, the one returned has no name.
    """
    if table.timeline and not table.timeline.clock.is_number:
        return table.timeline.clock
    dates = [column for column, _ in table.rows.typed if type(column) is Date]
    return dates[0] if len(dates) == 1 else Date("")


def _how_test_rows_were_chosen(table: TrainingTable) -> str:
    if table.rows.has_test_file:
        return "file"
    if table.timeline:
        return "time"
    if table.settings.group:
        return "groups"
    return "random"


def _seen_labels(table: TrainingTable) -> list[str]:
    """The values of the label column, apart from those that only rows with a hidden label hold."""
    found = label_categories(table.sheet, table.names.label, table.classes.blank_like)
    labelled = replace(found, codes=found.codes[table.rows.has_label])
    return [name for name, count in labelled.counts().items() if count]


def _keep_baselines(table: TrainingTable) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Stores the baselines' columns. Returns the kind of each, and the words of those that may name actions."""
    sheet = table.sheet
    beside = table.rows.beside
    kinds = {}
    words = {}
    for name in map(sheet.find, table.settings.baselines):
        if looks_numeric(sheet, name):
            kinds[name] = "number"
            beside[name] = read_numbers(sheet, name)
            continue
        found = label_categories(sheet, name, [*table.classes.blank_like, "na"])
        if set(found.names) <= YES | NO | {""}:
            kinds[name] = "number"
            beside[name] = found.among(list(YES)).astype(float)
            continue
        kinds[name] = "category"
        beside[name] = found.codes.astype(float)
        # The words matter only if they can be the names of actions, and many others may be people's.
        if len(found.names) <= MOST_CLASSES and not are_personal(found.names):
            words[name] = found.names
    return kinds, words


def keep_queues(table: TrainingTable, roles: Roles, study: StudySection) -> None:
    """Stores each column that a capacity is counted by, as in "20 per branch", unless the Dataset has its values."""
    rows = table.rows
    plain_features = {column.name for column, _ in rows.typed if isinstance(column, Number | Date | Category)}
    for limit in parse_limits(study.capacity):
        if not limit.per:
            continue
        name = roles.queue_column(limit.per, table.sheet.headers)
        if name not in rows.beside and name not in plain_features:
            rows.beside[name] = dense_ranks(queue_keys(table.sheet, name)).astype(float)


def keep_segments(table: TrainingTable, writer: DatasetWriter) -> None:
    """Stores each segment's groups, adds the segments to the writer's roles, and checks the protected ones."""
    sheet = table.sheet
    protected = [sheet.find(name) for name in table.settings.protected]
    unprotected = [sheet.find(name) for name in table.settings.segments]
    segments = []
    for name in dict.fromkeys(protected + unprotected):
        segment = Segment.learn(sheet, name, name in protected)
        if segment.protected and _names_people(segment, sheet):
            sheet.notes.append(f"{segment.header} holds ids, so it has no groups to give figures for.")
            continue
        segments.append(asdict(segment))
        groups = segment.read(sheet)
        table.rows.beside[segment.stored_as] = groups.astype(float)
        if segment.protected:
            _report_stand_ins(table, segment, groups, writer.warnings)
    writer.roles = replace(writer.roles, segments=segments)


def _names_people(segment: Segment, sheet: Sheet) -> bool:
    """Whether a segment's groups would put addresses or long codes into the model."""
    if segment.edges:
        return are_codes(segment.name, read_numbers(sheet, segment.name))
    return are_personal(segment.values)


def _report_stand_ins(table: TrainingTable, segment: Segment, groups: np.ndarray, warnings: list[str]) -> None:
    """Warns of the features that stand in for a protected column, or notes that none does."""
    strengths = stand_ins(groups, table.rows.typed)
    if not strengths:
        table.sheet.notes.append(f"No single feature stands in for {segment.header}.")
        return
    headers = table.sheet.headers
    listed = ", ".join(f"{headers.get(name, name)} ({strength:.2f})" for name, strength in strengths.items())
    warnings.append(
        f"{segment.header} is kept from the model, but these features stand in for it (by Cramér's V): {listed}"
    )
