"""One request to a model. Its rows may come in batches, and share the costs, the capacity and the warnings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..capacity import Capacity
from ..cost_matrix import CostMatrix
from ..data.costs import odd_amounts, per_row_costs, read_cost_set
from ..data.schema import Doubts
from ..data.table.numbers import decimal_mark, parse_numbers
from ..data.table.queues import queue_keys
from ..data.table.sheet import Sheet
from ..errors import InputError
from .reasons import effects, reasons

if TYPE_CHECKING:
    from .model import Model

_MOST_REASONS = 100
Predicted = dict[str, np.ndarray]


class Scoring:
    def __init__(self, model: "Model", costs: Any = None, capacity: Any = None, explain: int = 0) -> None:
        """None keeps the model's own costs and capacity."""
        self.model, self.explain, self.doubts = model, explain, Doubts()
        self.spec, self.rule = model.costs if costs is None else str(costs), model.rule
        self.capacity = Capacity.parse(model.capacity if capacity is None else capacity)
        self.matrix: CostMatrix | None = None
        self.stated = f"Flagging scores above {self.rule.threshold or 0:.6g}, for the costs: {self.spec}"
        if self.spec != model.costs or self.rule.threshold is None:
            self._take_costs()
        if model.schema is None and (self.matrix or explain or (self.capacity and self.capacity.per)):
            raise InputError("per-row costs, reasons and a capacity for each group need a table, and images have none")
        if not isinstance(explain, int | np.integer) or not 0 <= explain <= _MOST_REASONS:
            raise InputError(f"explain takes a number of reasons, up to {_MOST_REASONS}; got {explain!r}")
        self.stated += f". At most {self.capacity}" * bool(self.capacity)
        self._counts: np.ndarray | None = None
        self._priorities: list[np.ndarray] = []
        self._queues: list[np.ndarray] = []
        self._queue_numbers: dict[str, int] = {}

    def _take_costs(self) -> None:
        if matrix := per_row_costs(self.spec):
            if not matrix.known:
                raise InputError(
                    "amounts that are known only afterwards cannot decide a row; add those costs to the study"
                )
            self.rule, self.matrix, self.stated = self.rule.by_row(), matrix, f"Deciding row by row: {matrix}"
        else:
            other = read_cost_set(self.spec, Path(self.spec))
            self.rule = self.rule.at_cost(other.mean)
            self.stated = f"Flagging scores above {self.rule.threshold:.6g}, for the costs: {other.description}"

    def add(self, sheet: Sheet) -> Predicted:
        """Under a capacity, `decision` says only that a row is worth flagging. `within_capacity` has the last word."""
        model, schema, amounts = self.model, self.model.schema, None
        assert schema is not None
        rows = schema.read(sheet, self.doubts)
        if self.matrix and (matrix := per_row_costs(self.spec, sheet.headers)):
            columns = {name: self.amount(sheet, name) for name in matrix.columns}
            fn, fp, tp, tn = matrix.of(columns.__getitem__, len(sheet))
            amounts = fn - tp, fp - tn
        if self.capacity and self.capacity.per:
            self._queues.append(self._queues_of(sheet, self.capacity.per))
        if model.profile:
            self._counts = model.profile.count(rows) + (0 if self._counts is None else self._counts)
        predicted = self.add_scores(model.scores(rows), amounts)
        if self.explain:
            # A model with no profile takes a blank for the mean.
            typical = np.array(model.profile.typical) if model.profile else np.full(rows.shape[1], np.nan)
            names, found = [it.name for it in schema.columns], effects(model.scores, rows, typical)
            predicted |= reasons(sheet, names, found, predicted["decision"] == 1, self.explain)
        return predicted

    def add_scores(self, scores: np.ndarray, amounts: tuple[np.ndarray, np.ndarray] | None = None) -> Predicted:
        priorities = self.rule.priorities(scores, amounts)
        if self.capacity:
            self._priorities.append(priorities)
        return {"score": scores, "decision": (priorities > -np.inf).astype(np.int8)}

    def within_capacity(self) -> np.ndarray:
        """The decisions on all rows so far."""
        assert self.capacity is not None
        priorities, queues = np.concatenate(self._priorities), np.concatenate(self._queues) if self._queues else None
        return self.capacity.limit(len(priorities), queues).admit(priorities).astype(np.int8)

    def warnings(self) -> list[str]:
        model, told = self.model, [str(self.doubts)] * bool(self.doubts.counts)
        if model.profile and model.schema and self._counts is not None:
            if changes := model.profile.changes(self._counts, model.schema.columns):
                listed = "; ".join(f"{model.schema.headers.get(name, name)}: {it}" for name, it in changes.items())
                told.append(f"drift in the data, so the scores may be off. {listed}")
        if self.capacity and self.capacity.is_share and self.capacity.size * sum(map(len, self._priorities)) < 1 - 1e-9:
            told.append(f"{self.capacity} is less than one of these rows, so none is flagged. Give the capacity `none`")
        return told

    def amount(self, sheet: Sheet, name: str) -> np.ndarray:
        """A column of money, with the training median for a blank."""
        assert self.model.schema is not None
        mark = self.model.schema.marks(sheet).get(sheet.find(name)) or decimal_mark(sheet, name)
        values, median = parse_numbers(sheet, name, mark)[0], self.model.medians.get(name, np.nan)
        if np.isnan(median):
            sheet.require(name, ~np.isnan(values), "{} is no amount, and training gave no median for this column")
        for what, odd in odd_amounts(values, median).items():
            self.doubts.add(sheet, name, odd, what)
        return np.where(np.isnan(values), median, values)

    def _queues_of(self, sheet: Sheet, per: str) -> np.ndarray:
        roles, numbers = self.model.roles, self._queue_numbers
        name = roles.queue_column(per, sheet.headers)
        keys = queue_keys(sheet, name, roles.day_first)
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)
