"""Reads what a table holds apart from its features: the times, labels and weights, and the amounts that costs name."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..data.history.ripeness import READ_LATER, ripe_rows
from ..data.roles import LABEL_WEIGHT
from ..data.splitting.assignment import row_weights
from ..data.table.numbers import read_numbers
from ..data.table.reader import with_test_rows
from ..data.table.sheet import Sheet
from ..decisions.cost_table import CostTable
from ..decisions.costs import amount_columns
from ..errors import InputError
from ..settings.datasets import TableSettings
from .hidden_labels import read_known_labels
from .predicted_columns import PredictedColumns
from .rows import ColumnNames, Rows, TrainingTable
from .timeline import Timeline


def read_table(
    settings: TableSettings, sheet: Sheet, test: Sheet | None, costs: Iterable[str], cost_tables: Collection[CostTable]
) -> TrainingTable:
    """The table of a sheet's rows and of any test file's, as yet with no features."""
    whole = _with_test_file(sheet, test, settings) if test else sheet
    timeline = Timeline.read(whole, settings) if settings.time else None

    # Rows that await their labels are only history.
    is_ripe = np.ones(len(whole), bool)
    if timeline:
        is_ripe = ripe_rows(timeline.delay, timeline.ticks, settings.as_of, settings, whole.notes)
        timeline = timeline.of_rows(is_ripe)
    places = np.flatnonzero(is_ripe)
    from_test_file = places >= len(sheet)
    if test and not from_test_file.any():
        raise InputError(f"every test row is younger than the label delay. {READ_LATER}")
    ripe = whole if is_ripe.all() else whole.filter(is_ripe)

    names = _column_names(ripe, settings, amount_columns(costs, ripe.headers, cost_tables))
    predicted = PredictedColumns.of(ripe, names.label)
    priced = [label for table in cost_tables for label in table.labels]
    classes, label_weights = read_known_labels(ripe, settings, priced, predicted)
    names = _without_predicted(names, predicted, ripe, settings)

    labels = classes.codes
    weights = row_weights(settings, ripe, labels, from_test_file, label_weights.weights if label_weights else None)
    if weights is not None and labels.dtype == bool:
        positive_share = np.average(labels, weights=weights)
        ripe.notes.append(f"With their weights, {positive_share:.3%} of the rows are positive.")
    amounts = {ripe.find(name): read_numbers(ripe, name) for name in names.in_costs}
    rows = Rows(ripe, labels, places, from_test_file, weights, beside=amounts, label_weights=label_weights)
    return TrainingTable(settings, whole, is_ripe, names, classes, rows, timeline)


def _with_test_file(sheet: Sheet, test: Sheet, settings: TableSettings) -> Sheet:
    """A table's rows and then its test file's. Either may be an explored log, whose columns the other lacks."""
    if LABEL_WEIGHT in test.headers and LABEL_WEIGHT not in sheet.headers:
        sheet = replace(sheet, table=sheet.table.append_column(LABEL_WEIGHT, pa.nulls(len(sheet))))
    predicted = PredictedColumns.of(sheet, sheet.find(settings.label))
    needed = {sheet.key(name) for name in (*settings.baselines, *_named_features(settings))}
    may_lack = [*settings.drop, *(set(predicted.names) - needed), LABEL_WEIGHT]
    return replace(with_test_rows(sheet, test, may_lack), encoder=sheet.encoder)


def _named_features(settings: TableSettings) -> list[str]:
    """The columns that the user has vouched for, by naming them as features."""
    return [*settings.keep, *settings.categories, *settings.text, *settings.entity]


def _column_names(sheet: Sheet, settings: TableSettings, in_costs: dict[str, bool]) -> ColumnNames:
    """The columns that the settings give a role. `in_costs` says whether each amount is known when a row is decided."""
    ambiguous = sheet.twins & in_costs.keys()
    if ambiguous:
        name = min(ambiguous)
        raise InputError(f"the costs name {name!r}, and two columns differ from it only in letter case. Rename one")
    label = sheet.find(settings.label)

    single_roles = [name for name in (settings.id, settings.group, settings.time, settings.weight) if name]
    known_too_late = [name for name, is_known in in_costs.items() if not is_known]
    not_features = [*single_roles, *settings.baselines, *settings.protected, *settings.drop, *known_too_late]
    withheld = [sheet.find(name) for name in not_features]
    vouched_for = {sheet.find(name) for name in _named_features(settings)}

    with_a_role = {label, *withheld, *vouched_for, *in_costs}
    index = [name for name in sheet.index if name not in with_a_role]
    return ColumnNames(label, list(in_costs), vouched_for, withheld, index)


def _without_predicted(
    names: ColumnNames, predicted: PredictedColumns, sheet: Sheet, settings: TableSettings
) -> ColumnNames:
    """The names, with what `predict` wrote withheld from the features, unless the user has named it."""
    named_numbers = [sheet.find(name) for name in (*settings.amounts, *settings.directions)]
    named = {*names.vouched_for, *names.withheld, *named_numbers}
    left_out = [name for name in predicted.names if name not in named]
    if left_out:
        listed = ", ".join(sheet.headers[name] for name in left_out)
        sheet.notes.append(f"Left out, as `predict` wrote them and the next model will not have them: {listed}.")
    if LABEL_WEIGHT in sheet.headers:
        left_out.append(LABEL_WEIGHT)
    return replace(names, withheld=names.withheld + left_out)
