"""One request to a model. Its rows may come in batches, and share the costs, the capacity and the warnings."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ...data.history.log import Log
from ...data.schema import Schema
from ...data.table.queues import queue_keys
from ...data.table.sheet import Sheet
from ...decisions.actions import cheapest
from ...decisions.allotment import allot
from ...decisions.queues import Queues
from ...errors import InputError
from ..arguments import CapacityLike, CostsLike
from ..parts import ModelParts
from .draws import require_distinct_cells, row_draws
from .explaining import Explaining
from .exploring import parse_share
from .looking_back import IndexedLog, look_back
from .new_cells import date_layout, read_amounts, read_as_given, read_days, read_features, read_row_weights
from .settling import Settlement
from .small_calls import holds_days
from .tally import Tally
from .terms import Terms

# Nobody reads more, and each reason is a column of text.
_MOST_REASONS = 100
# The columns that `predict` adds to some rows, by name.
Predicted = dict[str, np.ndarray]


class Scoring(Terms):
    """One request to a model: `add` each batch, `settle` the decisions, and then ask for the `warnings`.

    The options are those of `Model.predict`, and None keeps the model's own costs, capacity and log. A model with a
    history must get its rows in one batch.
    """

    def __init__(
        self,
        model: ModelParts,
        costs: CostsLike | None = None,
        capacity: CapacityLike | None = None,
        explain: int = 0,
        log: Log | IndexedLog | None = None,
        live: bool | None = None,
        explore: float | str | None = None,
        id: str | None = None,
    ) -> None:
        super().__init__(model, costs, capacity, live)
        self.explain = explain
        self.log = log
        self.explore = parse_share(explore)
        self.id = id or model.roles.id
        self.tally = Tally()
        self.settlement: Settlement | None = None
        # Whether `settle` takes the live cut for a call that is too small to share out the capacity.
        self._may_go_live = live is None and any(limit.is_rate for limit in self.limits)
        # What each limit that goes by day or group is per, such as "day".
        self._groupings = [limit.per for limit in self.limits if limit.per]
        self._check_options()

    def _check_options(self) -> None:
        takes_images = self.model.schema is None
        if takes_images and (self.rule.by_row or self.explain or self._groupings):
            raise InputError("per-row costs, reasons and a capacity for each group need a table, and images have none")
        if not isinstance(self.explain, int | np.integer) or not 0 <= self.explain <= _MOST_REASONS:
            raise InputError(f"explain takes a number of reasons, up to {_MOST_REASONS}; got {self.explain!r}")
        if takes_images and self.explore:
            raise InputError("exploring needs a table, and images have none")
        if self.explore and not self.id:
            require_distinct_cells(self.model)

    def __str__(self) -> str:
        if self.settlement and self.settlement.went_live:
            why = "These rows are too few to share out the capacity, unless you give --no-live"
            return f"{why}. {self.describe(self.settlement.too_small_for)}"
        return self.describe(self.live_limits)

    # Reading a batch

    def read(self, sheet: Sheet) -> np.ndarray:
        """The typed rows that the model scores."""
        return read_features(self.model, self._prepare(sheet), sheet, self.tally)

    def as_given(self, sheet: Sheet) -> np.ndarray:
        """Typed rows whose blanks are still blank."""
        return read_as_given(self._prepare(sheet), sheet)

    def row_costs(self, schema: Schema, sheet: Sheet) -> np.ndarray | None:
        """The costs of a batch that was added, as (rows, outcomes, actions), if the costs name a column."""
        # If the amounts decided the rows, `add` has counted their doubtful cells already.
        tally = Tally() if self.rule.by_row else self.tally
        return self._row_costs(sheet, self._amount_reader(schema, sheet, tally))

    def look_back(
        self, sheet: Sheet, labels: np.ndarray | None = None, scored: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """The history's columns, of all rows or of the mask `scored`.

        The rows also see the earlier ones of their own sheet; and those rows' `labels` only if these are given.
        """
        if not (self.model.schema and self.model.schema.history):
            return {}
        columns, warnings = look_back(self.model, self.log, sheet, labels, scored)
        self.tally.history_warnings = warnings
        return columns

    def _prepare(self, sheet: Sheet) -> Schema:
        """Gives the sheet what its columns are read with, and returns the schema that reads it."""
        assert self.model.schema is not None
        schema = self.model.schema.as_spelt_in(sheet)
        sheet.encoder = self.model.backbone.encode if self.model.backbone else None
        # A sheet may be read several times, as by `monitor`, and its history is slow to work out.
        if schema.history and not sheet.recent:
            sheet.recent = self.look_back(sheet)
        return schema

    def _amount_reader(self, schema: Schema, sheet: Sheet, tally: Tally) -> Callable[[str], np.ndarray]:
        """A function that gives a column of money by its name. It reads each once, so a doubtful cell counts once."""
        return cache(partial(read_amounts, self.model, schema, sheet, tally))

    def _row_costs(self, sheet: Sheet, amounts: Callable[[str], np.ndarray]) -> np.ndarray | None:
        costs = self.per_row(sheet)
        return costs.of(amounts, len(sheet)) if costs else None

    # Scoring a batch

    def add(self, sheet: Sheet) -> Predicted:
        """Scores a batch. Until `settle`, `decision` knows nothing of a capacity that rows share, or of exploring."""
        _, predicted = self.add_with_scores(sheet)
        return predicted

    def add_with_scores(self, sheet: Sheet) -> tuple[np.ndarray, Predicted]:
        """Does what `add` does, and first returns the model's scores, which for many classes are one for each."""
        schema = self._prepare(sheet)
        typed = read_features(self.model, schema, sheet, self.tally)
        weights = read_row_weights(self.model, sheet)
        amounts = self._amount_reader(schema, sheet, self.tally)
        row_costs = self._row_costs(sheet, amounts) if self.rule.by_row else None
        if self.needs_settling:
            self._keep_for_settling(schema, sheet, weights)
        scores = self.model.scores(typed)
        predicted = self.add_scores(scores, row_costs, weights)
        if self.explain:
            predicted |= Explaining(self, schema, sheet, typed, scores, row_costs, amounts).reasons(self.explain)
        return scores, predicted

    def add_scores(
        self, scores: np.ndarray, row_costs: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> Predicted:
        """Decides a batch that is scored already, as images are."""
        preferences = self.rule.preferences(scores, row_costs)
        actions = cheapest(preferences)
        if self.model.usual_scores:
            is_flagged = actions != self.model.unflagged
            self.tally.score_counts += self.model.usual_scores.count(scores, is_flagged, weights)
        if self.live_limits:
            actions = self.rule.one_at_a_time(preferences)
        if self.explore:
            self.tally.expected_costs.append(self.expected_costs(scores, row_costs))
        if self.needs_settling:
            self.tally.preferences.append(preferences)
        return self._columns(scores, actions)

    def _columns(self, scores: np.ndarray, actions: np.ndarray) -> Predicted:
        decisions = self.actions.written(actions)
        chances = self.rule.chances(scores)
        if scores.ndim == 1:
            return {"score": scores, "decision": decisions, "chance": chances}
        predicted = {"score": scores.max(axis=1), "decision": decisions}
        for name, class_chances in zip(self.model.roles.outcomes, chances.T, strict=True):
            predicted[f"chance_{name}"] = class_chances
        return predicted

    def _keep_for_settling(self, schema: Schema, sheet: Sheet, weights: np.ndarray | None) -> None:
        """Tallies what `settle` needs of a batch's cells: each row's queues, time, draw and weight."""
        if self._groupings:
            self.tally.queues.append(np.column_stack([self._queue_numbers(sheet, per) for per in self._groupings]))
        if self._may_go_live:
            days = read_days(self.model, sheet)
            if days is not None:
                self.tally.add_times(days, weights)
        if self.explore:
            self.tally.draws.append(row_draws(self.model, schema, sheet, self.id))
        if weights is not None:
            # As in the report, a row takes up as much of a capacity as it weighs.
            self.tally.weights.append(weights)

    def _queue_numbers(self, sheet: Sheet, per: str) -> np.ndarray:
        """The number of each row's queue, under a limit that is for each `per`."""
        roles = self.model.roles
        column = roles.queue_column(per, sheet.headers)
        zones = roles.zones if column == roles.day else None
        keys = queue_keys(sheet, column, roles.day_first, zones, date_layout(self.model, column))
        if self.model.schema and holds_days(column, roles, self.model.schema):
            self.tally.daily_groupings.add(per)
        return self.tally.numbered(keys)

    # After the last batch

    @property
    def needs_settling(self) -> bool:
        """Whether decisions or reasons may change once all batches are in."""
        return bool(self.limits or self.explore or (self.live_limits and self.explain))

    def settle(self) -> Settlement | None:
        """The final decisions, after the last batch. None if those of the batches stand."""
        if self.needs_settling:
            self.settlement = Settlement.of(self, self.tally, self.queues(), self._may_go_live, self.explore)
        return self.settlement

    def actions_within_capacity(self) -> np.ndarray:
        """The actions of all rows so far, as one whole batch. A row has one action, so a heavy one must fit whole."""
        return allot(np.concatenate(self.tally.preferences), self.queues(), self.tally.all_weights()).whole()

    def queues(self) -> tuple[Queues, ...]:
        """For each limit, the queues of the rows so far. Each day or group is taken to be whole."""
        weights = self.tally.all_weights()
        queues = []
        for limit in self.limits:
            grouping = self._groupings.index(limit.per) if limit.per else None
            queues.append(Queues.of(limit, self.actions.limited_by(limit), self.tally.all_queues(grouping), weights))
        return tuple(queues)

    def warnings(self) -> list[str]:
        """All of the request's warnings. The first is of the doubtful cells, if there were any."""
        about_cells = self.tally.doubts_in_words()
        return [about_cells, *self.shared_warnings()] if about_cells else self.shared_warnings()

    def shared_warnings(self) -> list[str]:
        """The warnings that are not of single cells: of the history, drift, the capacity and exploring."""
        warnings = [*self.tally.history_warnings, *self._drift_warnings(), *self._capacity_warnings()]
        exploration = self.settlement.exploration if self.settlement else None
        if exploration and exploration.warning:
            warnings.append(exploration.warning)
        return warnings

    def drift(self) -> dict[str, str]:
        """What has drifted among the rows so far: for each column, or the scores, the change in words."""
        model = self.model
        changes: dict[str, str] = {}
        if model.profile and model.schema:
            changes |= model.profile.changes(model.schema, self.tally.drift_counts)
        if model.usual_scores and self.tally.score_counts.rows:
            changes |= model.usual_scores.changes(self.tally.score_counts, with_flags=self.has_trained_costs)
        return changes

    def _drift_warnings(self) -> list[str]:
        changes = self.drift()
        if not changes:
            return []
        listed = "; ".join(f"{name}: {change}" for name, change in changes.items())
        return [f"drift in the data, so the scores may be off. {listed}"]

    def _capacity_warnings(self) -> list[str]:
        too_small_for = self.settlement.too_small_for if self.settlement else ()
        went_live = self.settlement is not None and self.settlement.went_live
        warnings = []
        for limit, queues in zip(self.limits, self.queues(), strict=True):
            if went_live and limit in too_small_for:
                continue
            warning = limit.warning(queues.sizes(self.tally.all_weights()))
            if warning:
                warnings.append(warning)
        if too_small_for and not went_live:
            capacity = " and ".join(map(str, too_small_for))
            problem = f"these rows are too few to share out {capacity}, so many such calls will not add up to it"
            warnings.append(f"{problem}; and {self.why_not_live()}")
        return warnings
