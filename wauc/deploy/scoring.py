"""One request to a model. Its rows may come in batches, and share the costs, the capacity and the warnings."""

from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..common.files import is_file
from ..common.messages import counted
from ..data.columns import Number
from ..data.columns.base import NEW_BLANK, UNREADABLE, Problems
from ..data.cost_tables import as_spec, table_for
from ..data.costs import read_cost_set
from ..data.log import Log
from ..data.roles import LABEL_WEIGHT
from ..data.schema import Schema
from ..data.table.queues import queue_keys
from ..data.table.sheet import Sheet
from ..data.typed import join_columns, split_columns
from ..decisions.actions import FLAG, cheapest
from ..decisions.allotment import allot
from ..decisions.cost_matrix import CostMatrix
from ..decisions.cost_sets import as_cost_set
from ..decisions.cost_table import CostTable
from ..decisions.costs import odd_amounts, per_row_costs, same_costs
from ..decisions.naming import actions_of
from ..decisions.queues import Queues
from ..errors import InputError
from .draws import require_distinct_cells, row_draws
from .exploring import Exploration, parse_share
from .reasons import effects, reasons
from .tally import Tally

if TYPE_CHECKING:
    from .model import Model

_MOST_REASONS = 100
Predicted = dict[str, np.ndarray]


class Scoring:
    def __init__(
        self,
        model: "Model",
        costs: Any = None,
        capacity: Any = None,
        explain: int = 0,
        log: Log | None = None,
        live: bool | None = None,
        explore: Any = None,
        id: str | None = None,
    ) -> None:
        """None keeps the model's own costs, capacity and log. A model with a history must get its rows in one batch."""
        self.log, self.tally = log, Tally()
        self.model, self.explain, self.rule = model, explain, model.rule
        costs, capacity = as_spec(costs), model.capacity if capacity is None else capacity
        self.spec = self.described = model.costs if costs is None else str(costs)
        self.table = None if np.ndim(costs) else self._table(is_given=costs is not None)
        if self.table:
            self.rule, self.described = self.rule.under(None if self.table.columns else self.table), str(self.table)
        elif model.classes > 2:
            raise InputError(f"the model has {model.classes} classes, so give a cost table, `errors` or `balanced`")
        elif np.ndim(costs):
            given = as_cost_set(costs)
            self.rule, self.spec, self.described = self.rule.under(given), "", given.description
        elif self.rule.by_row or not same_costs(self.spec, model.costs):
            self._take_costs()
        self.actions = actions_of(self.table)
        self.limits = self.actions.limits(capacity)
        self._has_own_costs = costs is None or (same_costs(self.spec, model.costs) and not is_file(Path(self.spec)))
        # The capacity that is kept to only on average, if rows are decided one at a time.
        self.on_average = self.limits if (model.live if live is None else live) else ()
        if self.on_average:
            self._decide_live()
        self._pers = [limit.per for limit in self.limits if limit.per]
        if model.schema is None and (self.rule.by_row or explain or self._pers):
            raise InputError("per-row costs, reasons and a capacity for each group need a table, and images have none")
        if not isinstance(explain, int | np.integer) or not 0 <= explain <= _MOST_REASONS:
            raise InputError(f"explain takes a number of reasons, up to {_MOST_REASONS}; got {explain!r}")
        self.explore, self.id = parse_share(explore), id or model.roles.id
        self.exploration: Exploration | None = None
        if self.explore and model.schema is None:
            raise InputError("exploring needs a table, and images have none")
        if self.explore and not self.id:
            require_distinct_cells(model)

    def _decide_live(self) -> None:
        model = self.model
        if not self._has_own_costs or self.limits != model.actions.limits(model.capacity):
            fix = "Set them in the study, where a capacity trains nothing; or give --no-live"
            raise InputError(f"the cut for live decisions holds only for the model's own costs and capacity. {fix}")
        if not all(limit.is_rate for limit in self.limits):
            raise InputError(
                "a number of rows in all cannot be filled one at a time. Give a share, or a number per day"
            )
        if model.rule.action_prices is None:
            raise InputError(
                "this model is of an earlier release, and has no cut for live decisions. Run `dvc repro -f`"
            )
        self.rule, self.limits = model.rule, ()

    def _table(self, is_given: bool) -> CostTable | None:
        """A file that is named again is read again, as it may have been edited."""
        model, path = self.model, Path(self.spec)
        if not is_given or (same_costs(self.spec, model.costs) and not is_file(path)):
            return model.table

        def shares() -> np.ndarray:
            if model.class_shares is None:
                raise InputError("this model did not keep the shares of its classes. Export it again: `dvc repro -f`")
            return np.array(model.class_shares)

        table = table_for(self.spec, path, model.roles, shares)
        return table and table.with_flag_last(lambda name: model.medians.get(name, 1.0))

    def _take_costs(self) -> None:
        matrix = per_row_costs(self.spec)
        if matrix and not matrix.known:
            raise InputError("amounts that are known only afterwards cannot decide a row; add those costs to the study")
        if matrix:
            self.rule, self.described = self.rule.under(None), str(matrix)
        else:
            other = read_cost_set(self.spec, Path(self.spec))
            self.rule, self.described = self.rule.under(other), other.description

    def __str__(self) -> str:
        if self.on_average:
            room = " and ".join(f"{limit} for {limit.action}" for limit in self.on_average)
            return f"Deciding each row alone, to fill {room} on average: {self.described}"
        how = "Deciding row by row" if self.rule.by_row else "Choosing the cheapest action"
        if self.rule.has_cut:
            how = f"Flagging scores above {self.rule.cut:.6g}, for the costs"
        return ". ".join([f"{how}: {self.described}", *map(self.actions.at_most, self.limits)])

    def add(self, sheet: Sheet) -> Predicted:
        """Scores a batch. Under a capacity, `decision` is the action that a row would get without one."""
        return self.add_with_scores(sheet)[1]

    def add_with_scores(self, sheet: Sheet) -> tuple[np.ndarray, Predicted]:
        model, schema = self.model, self._ready(sheet)
        rows, weights = self._read(schema, sheet), self.weights(sheet)
        row_costs = self.row_costs(schema, sheet) if self.rule.by_row else None
        if self._pers:
            self.tally.queues.append(np.column_stack([self._queue_numbers(sheet, per) for per in self._pers]))
        if self.explore:
            self.tally.draws.append(row_draws(model, schema, sheet, self.id))
        if (self.limits or self.explore) and weights is not None:
            # As in the report, a row takes up as much room as it weighs.
            self.tally.weights.append(weights)
        predicted = self.add_scores(scores := model.scores(rows), row_costs, weights)
        if self.explain:
            predicted |= self._reasons(schema, sheet, rows, scores, predicted["decision"])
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
            self.tally.actions.append(actions)
            self.tally.expected_costs.append(self._expected_costs(scores, row_costs))
        if self.limits:
            self.tally.preferences.append(preferences)
        chances = self.rule.chances(scores)
        if scores.ndim == 1:
            return {"score": scores, "decision": decisions, "chance": chances}
        by_class = {f"chance_{name}": own for name, own in zip(self.model.roles.outcomes, chances.T, strict=True)}
        return {"score": scores.max(axis=1), "decision": decisions} | by_class

    def within_capacity(self) -> np.ndarray:
        """The final decisions on all rows so far. A row has one action, so a heavy one must fit whole."""
        return self.actions.written(self._allotted())

    def _allotted(self) -> np.ndarray:
        return allot(np.concatenate(self.tally.preferences), self.queues(), self.tally.all_weights()).whole()

    def settle(self) -> Predicted:
        """The columns that wait for the last batch: `decision` under a capacity, and what exploring changes."""
        if not self.explore:
            return {"decision": self.within_capacity()} if self.limits else {}
        tally, passing = self.tally, self.model.passing
        actions = self._allotted() if self.limits else np.concatenate(tally.actions)
        draws, costs = np.concatenate(tally.draws), np.concatenate(tally.expected_costs)
        self.exploration = Exploration.of(self.explore, draws, actions, passing, costs, tally.all_weights())
        decisions = self.actions.written(np.where(self.exploration.explored, passing, actions))
        return {"decision": decisions, LABEL_WEIGHT: self.exploration.label_weights}

    def _expected_costs(self, scores: np.ndarray, row_costs: np.ndarray | None) -> np.ndarray:
        """As (rows, actions). NaN where amounts are known only afterwards."""
        if self.rule.threshold is None:
            return self.rule.expected_costs(scores, row_costs)
        if self.model.promise is None or per_row_costs(self.spec):
            return np.full((len(scores), 2), np.nan)
        return self.rule.under(self.model.promise.cost_set).expected_costs(scores)

    def queues(self) -> tuple[Queues, ...]:
        """For each limit, the queues of the rows so far. Each day or group is taken to be whole."""
        found = []
        for limit in self.limits:
            of_row = self.tally.all_queues(self._pers.index(limit.per) if limit.per else None)
            found.append(Queues.of(limit, self.actions.limited_by(limit), of_row, self.tally.all_weights()))
        return tuple(found)

    def per_row(self, sheet: Sheet) -> CostMatrix | CostTable | None:
        """The costs as they read beside this sheet's headers, if they name a column."""
        if self.table:
            return self.table.with_headers(sheet.headers) if self.table.columns else None
        return per_row_costs(self.spec) and per_row_costs(self.spec, sheet.headers)

    def row_costs(self, schema: Schema, sheet: Sheet) -> np.ndarray | None:
        """Each row's costs, if they name a column."""
        matrix = self.per_row(sheet)
        return matrix.of(cache(partial(self._amount, schema, sheet)), len(sheet)) if matrix else None

    def warnings(self) -> list[str]:
        model, told = self.model, [self.tally.staleness] if self.tally.staleness else []
        doubts = [
            f"{header}: {counted(count, 'row')} {what}{self.tally.examples[header, what]}"
            for (header, what), count in self.tally.doubts.items()
        ]
        if doubts:
            told.append("; ".join(doubts))
        changes = column_changes(model, self.tally.drift_counts)
        if model.usual_scores and np.ndim(self.tally.score_counts):
            changes |= model.usual_scores.changes(self.tally.score_counts, self._has_own_costs)
        if changes:
            listed = "; ".join(f"{name}: {change}" for name, change in changes.items())
            told.append(f"drift in the data, so the scores may be off. {listed}")
        for limit, queues in zip(self.limits, self.queues(), strict=True):
            if warning := limit.warning(queues.sizes(self.tally.all_weights())):
                told.append(warning)
        if self.exploration and self.exploration.warning:
            told.append(self.exploration.warning)
        return told

    def _queue_numbers(self, sheet: Sheet, per: str) -> np.ndarray:
        roles = self.model.roles
        queue = roles.queue_column(per, sheet.headers)
        return self.tally.numbered(
            queue_keys(sheet, queue, roles.day_first, roles.zones if queue == roles.day else None)
        )

    def _reasons(
        self, schema: Schema, sheet: Sheet, rows: np.ndarray, scores: np.ndarray, decisions: np.ndarray
    ) -> Predicted:
        model = self.model
        # A model with no profile takes a blank for the mean.
        typical = np.array(
            [tuple(model.profile.typical if model.profile else [np.nan] * len(schema.columns))], rows.dtype
        )
        if scores.ndim == 1:
            found = effects(model.scores, rows, typical)
            flagged = self.actions.is_binary & (decisions == self.actions.written(np.array([FLAG])))
            return reasons(
                sheet,
                schema.columns,
                rows,
                found,
                flagged,
                self.explain,
                ["the score"] * len(rows),
                model.roles.wordings,
            )
        likeliest, found = self.rule.chances(scores).argmax(axis=1), np.empty((len(rows), len(schema.columns)))
        for label in np.unique(likeliest):
            own = likeliest == label
            found[own] = effects(partial(_score_of, model, label), rows[own], typical)
        subjects = [f"the chance of {model.roles.outcomes[label]}" for label in likeliest]
        return reasons(
            sheet, schema.columns, rows, found, np.ones(len(rows), bool), self.explain, subjects, model.roles.wordings
        )

    def look_back(
        self, sheet: Sheet, labels: np.ndarray | None = None, scored: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """The history's columns, of all rows or of the mask `scored`.

        The rows also see the earlier ones of their own sheet; and those rows' `labels` only if these are given.
        """
        assert self.model.schema is not None
        history = self.model.schema.history
        if history is None:
            return {}
        log = self.log or history.log
        rows = log.recode(history.read_log(sheet, labels))
        self.tally.staleness = history.staleness(log, rows, is_whole=self.log is not None)
        log, rows = log.with_rows(rows), rows if scored is None else rows[scored]
        return {column.name: values for column, values in history.columns(log, rows)}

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
                for row in np.flatnonzero(cells).tolist() if what.startswith(UNREADABLE) else ():
                    self.tally.unreadable.setdefault(row, []).append(key[0])
                first = str((name in sheet.headers and sheet.column(name)[int(cells.argmax())].as_py()) or "")[:40]
                self.tally.examples.setdefault(key, f", such as {first!r}" if first else "")


def column_changes(model: "Model", counts: np.ndarray) -> dict[str, str]:
    """By header, how each drifted column has changed."""
    if not (model.profile and model.schema):
        return {}
    return {
        model.schema.headers.get(name, name): it for name, it in model.profile.changes(model.schema, counts).items()
    }


def _score_of(model: "Model", label: int, rows: np.ndarray) -> np.ndarray:
    return model.scores(rows)[:, label]
