"""One request to a model. Its rows may come in batches, and share the costs, the capacity and the warnings."""

from functools import cache, partial
from typing import Any

import numpy as np

from ...common.messages import counted
from ...data.columns import Date, Number
from ...data.columns.base import NEW_BLANK, Problems
from ...data.history.log import Log
from ...data.schema import Schema
from ...data.table.categories import read_categories
from ...data.table.queues import queue_keys
from ...data.table.sheet import Sheet
from ...data.typed import join_columns, split_columns
from ...decisions.actions import cheapest
from ...decisions.allotment import allot
from ...decisions.costs import odd_amounts
from ...decisions.queues import Queues
from ...errors import InputError
from ..parts import ModelParts
from .draws import require_distinct_cells, row_draws
from .explaining import Explaining
from .exploring import parse_share
from .looking_back import IndexedLog, look_back
from .settling import Settlement
from .small_calls import holds_days
from .tally import Tally
from .terms import Terms

_MOST_REASONS = 100
_NO_ENTITY = "with a blank, and so with no history"
Predicted = dict[str, np.ndarray]


class Scoring(Terms):
    def __init__(
        self,
        model: ModelParts,
        costs: Any = None,
        capacity: Any = None,
        explain: int = 0,
        log: Log | IndexedLog | None = None,
        live: bool | None = None,
        explore: Any = None,
        id: str | None = None,
    ) -> None:
        """None keeps the model's own costs, capacity and log. A model with a history must get its rows in one batch."""
        super().__init__(model, costs, capacity, live)
        self.log, self.tally, self.explain = log, Tally(), explain
        self.explore, self.id = parse_share(explore), id or model.roles.id
        self.settlement: Settlement | None = None
        # Whether `settle` takes the live cut for a call that is too small to share out the capacity.
        self._may_go_live = live is None and any(limit.is_rate for limit in self.limits)
        self._pers = [limit.per for limit in self.limits if limit.per]
        if model.schema is None and (self.rule.by_row or explain or self._pers):
            raise InputError("per-row costs, reasons and a capacity for each group need a table, and images have none")
        if not isinstance(explain, int | np.integer) or not 0 <= explain <= _MOST_REASONS:
            raise InputError(f"explain takes a number of reasons, up to {_MOST_REASONS}; got {explain!r}")
        if self.explore and model.schema is None:
            raise InputError("exploring needs a table, and images have none")
        if self.explore and not self.id:
            require_distinct_cells(model)

    def __str__(self) -> str:
        if self.settlement and self.settlement.went_live:
            why = "These rows are too few to share out the capacity, unless you give --no-live"
            return f"{why}. {self.describe(self.settlement.too_small_for)}"
        return self.describe(self.on_average)

    @property
    def needs_settling(self) -> bool:
        return bool(self.limits or self.explore or (self.on_average and self.explain))

    def add(self, sheet: Sheet) -> Predicted:
        """Scores a batch. Until `settle`, `decision` knows nothing of a capacity that rows share, or of exploring."""
        return self.add_with_scores(sheet)[1]

    def add_with_scores(self, sheet: Sheet) -> tuple[np.ndarray, Predicted]:
        model, schema = self.model, self._ready(sheet)
        rows, weights = self._read(schema, sheet), self.weights(sheet)
        amounts = cache(partial(self._amount, schema, sheet))
        matrix = self.per_row(sheet) if self.rule.by_row else None
        row_costs = matrix.of(amounts, len(sheet)) if matrix else None
        if self._pers:
            self.tally.queues.append(np.column_stack([self._queue_numbers(sheet, per) for per in self._pers]))
        if self._may_go_live and (roles := model.roles).day in sheet.headers:
            self.tally.add_times(Date(roles.day, roles.day_first, roles.zones).read(sheet)[0], weights)
        if self.explore:
            self.tally.draws.append(row_draws(model, schema, sheet, self.id))
        if self.needs_settling and weights is not None:
            # As in the report, a row takes up as much room as it weighs.
            self.tally.weights.append(weights)
        predicted = self.add_scores(scores := model.scores(rows), row_costs, weights)
        if self.explain:
            predicted |= Explaining(self, schema, sheet, rows, scores, row_costs, amounts).reasons(self.explain)
        return scores, predicted

    def weights(self, sheet: Sheet) -> np.ndarray | None:
        """How many real rows each stands for, if the sheet has the model's column of weights. A blank counts as 1."""
        name = self.model.roles.weight
        if not name or name not in sheet.headers:
            return None
        weights = Number(name).read(sheet)[0]
        return np.where(weights >= 0, weights, 1)

    def read(self, sheet: Sheet) -> np.ndarray:
        """The typed rows that the model scores."""
        return self._read(self._ready(sheet), sheet)

    def as_given(self, sheet: Sheet) -> np.ndarray:
        """Typed rows whose blanks are still blank."""
        return join_columns([column.read(sheet)[0] for column in self._ready(sheet).columns])

    def _ready(self, sheet: Sheet) -> Schema:
        """Gives the sheet what its columns are read with, and returns the schema that reads it."""
        assert self.model.schema is not None
        schema = self.model.schema.as_spelt_in(sheet)
        sheet.encoder = self.model.backbone.encode if self.model.backbone else None
        # A sheet may be read several times, as by `monitor`, and its history is slow to work out.
        if schema.history and not sheet.recent:
            sheet.recent = self.look_back(sheet)
        return schema

    def add_scores(
        self, scores: np.ndarray, row_costs: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> Predicted:
        preferences = self.rule.preferences(scores, row_costs)
        actions = cheapest(preferences)
        if usual := self.model.usual_scores:
            self.tally.score_counts += usual.count(scores, actions != self.model.unflagged, weights)
        if self.on_average:
            actions = self.rule.one_at_a_time(preferences)
        decisions = self.actions.written(actions)
        if self.explore:
            self.tally.expected_costs.append(self.expected_costs(scores, row_costs))
        if self.needs_settling:
            self.tally.preferences.append(preferences)
        chances = self.rule.chances(scores)
        if scores.ndim == 1:
            return {"score": scores, "decision": decisions, "chance": chances}
        by_class = {f"chance_{name}": own for name, own in zip(self.model.roles.outcomes, chances.T, strict=True)}
        return {"score": scores.max(axis=1), "decision": decisions} | by_class

    def within_capacity(self) -> np.ndarray:
        """The decisions on all rows so far, as one whole batch. A row has one action, so a heavy one must fit whole."""
        decisions = allot(np.concatenate(self.tally.preferences), self.queues(), self.tally.all_weights())
        return self.actions.written(decisions.whole())

    def settle(self) -> Settlement | None:
        """The final decisions, after the last batch. None if those of the batches stand."""
        if self.needs_settling:
            self.settlement = Settlement.of(self, self.tally, self.queues(), self._may_go_live, self.explore)
        return self.settlement

    def queues(self) -> tuple[Queues, ...]:
        """For each limit, the queues of the rows so far. Each day or group is taken to be whole."""
        found = []
        for limit in self.limits:
            of_row = self.tally.all_queues(self._pers.index(limit.per) if limit.per else None)
            found.append(Queues.of(limit, self.actions.limited_by(limit), of_row, self.tally.all_weights()))
        return tuple(found)

    def row_costs(self, schema: Schema, sheet: Sheet) -> np.ndarray | None:
        """Each row's costs, if they name a column."""
        matrix = self.per_row(sheet)
        return matrix.of(cache(partial(self._amount, schema, sheet)), len(sheet)) if matrix else None

    def warnings(self) -> list[str]:
        doubts = [
            f"{header}: {counted(count, 'row')} {what}{self.tally.examples[header, what]}"
            for (header, what), count in self.tally.doubts.items()
        ]
        return ["; ".join(doubts), *self.shared_warnings()] if doubts else self.shared_warnings()

    def shared_warnings(self) -> list[str]:
        """The warnings that are not of single cells."""
        model, told = self.model, list(self.tally.of_history)
        changes = column_changes(model, self.tally.drift_counts)
        if model.usual_scores and np.ndim(self.tally.score_counts):
            changes |= model.usual_scores.changes(self.tally.score_counts, self.has_own_costs)
        if changes:
            listed = "; ".join(f"{name}: {change}" for name, change in changes.items())
            told.append(f"drift in the data, so the scores may be off. {listed}")
        told += self._capacity_warnings()
        if self.settlement and self.settlement.exploration and self.settlement.exploration.warning:
            told.append(self.settlement.exploration.warning)
        return told

    def _capacity_warnings(self) -> list[str]:
        told, settled = [], self.settlement
        for limit, queues in zip(self.limits, self.queues(), strict=True):
            is_live = settled and settled.went_live and limit in settled.too_small_for
            if not is_live and (warning := limit.warning(queues.sizes(self.tally.all_weights()))):
                told.append(warning)
        if settled and settled.too_small_for and not settled.went_live:
            room = " and ".join(map(str, settled.too_small_for))
            problem = f"these rows are too few to share out {room}, so many such calls will not add up to it"
            told.append(f"{problem}; and {self.why_not_live()}")
        return told

    def _queue_numbers(self, sheet: Sheet, per: str) -> np.ndarray:
        roles = self.model.roles
        queue = roles.queue_column(per, sheet.headers)
        keys = queue_keys(sheet, queue, roles.day_first, roles.zones if queue == roles.day else None)
        if self.model.schema and holds_days(queue, roles, self.model.schema):
            self.tally.daily.add(per)
        return self.tally.numbered(keys)

    def look_back(
        self, sheet: Sheet, labels: np.ndarray | None = None, scored: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """The history's columns, of all rows or of the mask `scored`.

        The rows also see the earlier ones of their own sheet; and those rows' `labels` only if these are given.
        """
        if not (self.model.schema and self.model.schema.history):
            return {}
        columns, self.tally.of_history = look_back(self.model, self.log, sheet, labels, scored)
        return columns

    def _read(self, schema: Schema, sheet: Sheet) -> np.ndarray:
        """Typed rows. Where training had no blank in a column, a blank takes that column's typical value."""
        by_column, problems = zip(*(column.read(sheet) for column in schema.columns), strict=True)
        rows, profile = join_columns(by_column), self.model.profile
        if profile:
            self.tally.drift_counts += profile.count(schema, rows, self.weights(sheet))
            had_blanks = profile.had_blanks(schema)
            for at, (column, values) in enumerate(zip(schema.columns, split_columns(rows), strict=True)):
                if at not in had_blanks and (blank := column.blanks(sheet, values)).any():
                    values[blank] = profile.typical[at]
                    # A cell that could not be read is counted as such.
                    problems[at].setdefault(NEW_BLANK, blank & ~np.any(list(problems[at].values()), axis=0))
        for column, own in zip(schema.columns, problems, strict=True):
            self._note(sheet, column.name, own)
        for entity in schema.history.always_named if schema.history else ():
            self._note(sheet, entity, {_NO_ENTITY: read_categories(sheet, entity).among([""])})
        return rows

    def _amount(self, schema: Schema, sheet: Sheet, name: str) -> np.ndarray:
        """A column of money, with the training median for a blank."""
        column, median = schema.find(name), self.model.medians.get(name, np.nan)
        values = (column if isinstance(column, Number) else Number(name)).read(sheet)[0]
        if np.isnan(median):
            sheet.require(name, ~np.isnan(values), "{} is no amount, and training gave no median for this column")
        self._note(sheet, name, odd_amounts(values, median))
        return np.where(np.isnan(values), median, values)

    def _note(self, sheet: Sheet, name: str, problems: Problems) -> None:
        for what, cells in problems.items():
            if cells.any():
                key = sheet.headers.get(name, name), what
                self.tally.doubts[key] += int(cells.sum())
                self.tally.doubtful_rows[key] = np.flatnonzero(cells)
                first = str((name in sheet.headers and sheet.column(name)[int(cells.argmax())].as_py()) or "")[:40]
                self.tally.examples.setdefault(key, f", such as {first!r}" if first else "")


def column_changes(model: ModelParts, counts: np.ndarray) -> dict[str, str]:
    """By header, how each drifted column has changed."""
    if not (model.profile and model.schema):
        return {}
    return {
        model.schema.headers.get(name, name): it for name, it in model.profile.changes(model.schema, counts).items()
    }
