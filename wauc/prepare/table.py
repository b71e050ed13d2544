"""The steps that turn a user's table into a Dataset."""

from collections.abc import Collection
from dataclasses import replace

from ..data.champion import Champion
from ..data.table.sheet import Sheet
from ..data.writer import DatasetWriter
from ..decisions.cost_table import CostTable
from ..settings.datasets import TableSettings
from ..settings.schema import StudySection
from .audit import audit
from .challenger import score_champion
from .column_reading import read_features
from .column_roles import keep_queues, keep_segments, table_roles
from .date_gaps import GapSettings, add_date_gaps
from .fitting import fit_columns
from .forward_choices import keep_what_lasts
from .history_choices import add_history
from .learnt import IdCollector, note_learnt_rows
from .number_dates import read_serial_dates
from .random_split import split_at_random
from .reading import read_table
from .time_split import add_time_feature, split_in_time
from .writing import write_table


def prepare_table(
    settings: TableSettings,
    sheet: Sheet,
    study: StudySection,
    writer: DatasetWriter,
    test: Sheet | None = None,
    tables: Collection[CostTable] = (),
    champion: Champion | None = None,
    ids: IdCollector | None = None,
) -> None:
    """Writes a table's typed rows, folds and schema.

    Args:
        settings: What the user said of the table's columns and of its split.
        sheet: The rows. Give the sheet its `encoder`, if the settings have a backbone.
        study: It gives the costs, any capacity, and the number of folds.
        writer: Takes the arrays, the notes and the warnings. The caller finishes it.
        test: The rows of a test file.
        tables: The study's cost tables.
        champion: Scores the rows with the model in use, for the new model to be compared with.
        ids: The collector that watched the rows being read.
    """
    gap_settings, settings = GapSettings.taken_from(settings, sheet)
    table = read_table(settings, sheet, test, study.costs, tables)
    read_features(table, writer.warnings)
    read_serial_dates(table)
    if champion:
        score_champion(table, champion, writer.warnings)

    if table.timeline:
        split = split_in_time(table, table.timeline, study.folds, writer.warnings)
        if settings.entity:
            add_history(table, table.timeline, split)
        add_time_feature(table, table.timeline)
    else:
        table.rows, split = split_at_random(table.rows, settings, study.folds)
    add_date_gaps(table, split, gap_settings, writer.warnings)

    possible_ids = fit_columns(table, split, study.folds)
    audit(table, split, possible_ids)
    if table.timeline:
        keep_what_lasts(table, table.timeline, split, writer.warnings)

    roles = table_roles(table)
    writer.roles = replace(roles, wordings=roles.wordings | gap_settings.wordings)
    keep_queues(table, writer.roles, study)
    note_learnt_rows(table, split, ids or IdCollector(settings), writer)
    keep_segments(table, writer)
    write_table(table, split, study, writer)
