"""Later rows with their labels, as `monitor` and `recalibrate` read them."""

from dataclasses import dataclass

import numpy as np

from ..data.assignment import read_weights
from ..data.counts import is_table_of_counts
from ..data.table.labels import read_later_classes, read_later_labels
from ..data.table.sheet import Sheet
from ..decisions.costs import Costs
from ..decisions.pricing import PricedRows
from ..errors import InputError
from .model import Model
from .scoring import Predicted, Scoring


@dataclass(frozen=True)
class LaterRows:
    # All the rows. One that is not `labelled` has the label 0.
    rows: PricedRows
    labelled: np.ndarray
    predicted: Predicted
    scores: np.ndarray
    doubts: list[str]

    @classmethod
    def read(cls, scoring: Scoring, sheet: Sheet, label: str | None) -> "LaterRows":
        model = scoring.model
        label = label or model.roles.label
        if model.promise is None or model.schema is None or not label:
            raise InputError("this needs the model of a table of yours, as this version exports it. Run `dvc repro`")
        labelled, labels, doubts = read_later_labels(sheet, label, model.roles.positive, model.roles.classes)
        if model.classes > 2:
            labels = read_later_classes(sheet, label, model.roles.outcomes)
        scores, predicted = scoring.add_with_scores(sheet)
        weights = (
            read_weights(sheet, model.roles.weight) if model.roles.weight in sheet.headers else np.ones(len(sheet))
        )
        row_costs = scoring.row_costs(model.schema.as_spelt_in(sheet), sheet)
        costs = Costs(model.costs, model.promise.cost_set, scoring.per_row(sheet), scoring.limits, model.table)
        are_counts = model.roles.weight in sheet.headers and is_table_of_counts(
            model.schema.identities(scoring.as_given(sheet))[labelled], labels[labelled], weights[labelled]
        )
        rows = PricedRows(costs, labels, row_costs, weights, queues=scoring.queues(), are_counts=are_counts)
        return cls(rows, labelled, predicted, scores, doubts)


def row_times(model: Model, sheet: Sheet) -> np.ndarray | None:
    """Each row's tick, if the model was trained in time."""
    if (delay := model.roles.label_delay) is None:
        return None
    ticks = delay.clock.ticks(sheet)
    sheet.require(delay.clock.name, ~np.isnan(ticks), "{} is no time. Fill it in, or remove the row")
    return ticks
