"""Why a row gets its action. A stopped row's first reason is what stopped it: a column, its amount, or the costs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...data.columns import Number
from ...data.schema import Schema
from ...data.table.sheet import Sheet
from ...decisions.actions import cheapest
from .effects import effects
from .reasons import NOTICEABLE, merged_effects, reasons, with_first_reasons
from .terms import Terms


@dataclass(frozen=True)
class _Attribution:
    """What moved the scores of a batch."""

    # Each column's effect on the logit, as (rows, columns).
    effects: np.ndarray
    # A mask of the rows whose reasons start with what raised the score, even if the typical row scores higher.
    wants_raising: np.ndarray
    # For each row, in words: what the effects are on, and the chance that goes with that.
    subjects: list[str]
    chances: list[str]


@dataclass(frozen=True)
class Explaining:
    """Explains one batch, for the actions that its rows would get with no capacity."""

    terms: Terms
    schema: Schema
    sheet: Sheet
    typed: np.ndarray
    scores: np.ndarray
    # Each row's costs, if the costs name columns.
    row_costs: np.ndarray | None
    # Gives the values of a column that the costs name.
    amounts: Callable[[str], np.ndarray]

    def reasons(self, count: int) -> dict[str, np.ndarray]:
        """The columns `reason_1` to `reason_COUNT`."""
        columns = self.schema.columns
        wordings = self.terms.model.roles.wordings
        actions = self._actions_under(self.row_costs)
        attribution = self._of_one_score(actions) if self.scores.ndim == 1 else self._of_many_classes(actions)
        merged = merged_effects(columns, attribution.effects, wordings)
        listed = reasons(
            self.sheet, columns, self.typed, merged, attribution.wants_raising, count, attribution.subjects, wordings
        )
        return with_first_reasons(listed, self._first_reasons(actions, merged, attribution.chances))

    def _actions_under(self, row_costs: np.ndarray | None) -> np.ndarray:
        return cheapest(self.terms.rule.preferences(self.scores, row_costs))

    def _typical_row(self) -> np.ndarray:
        """The typical training row, typed. A model with no profile takes a blank for the mean."""
        profile = self.terms.model.profile
        values = profile.typical if profile else [np.nan] * len(self.schema.columns)
        return np.array([tuple(values)], self.typed.dtype)

    def _of_one_score(self, actions: np.ndarray) -> _Attribution:
        return _Attribution(
            effects=effects(self.terms.model.scores, self.typed, self._typical_row()),
            wants_raising=actions != self.terms.passing,
            subjects=["the score"] * len(actions),
            chances=[f"a chance of {_percent(chance)}" for chance in self.terms.rule.chances(self.scores)],
        )

    def _of_many_classes(self, actions: np.ndarray) -> _Attribution:
        """Each row is explained by what raised the score of its class at stake."""
        chances = self.terms.rule.chances(self.scores)
        labels = self._classes_at_stake(chances, actions)
        typical = self._typical_row()
        class_effects = np.empty((len(labels), len(self.schema.columns)))
        for label in np.unique(labels):
            rows = labels == label
            class_effects[rows] = effects(partial(self._score_of_class, label), self.typed[rows], typical)
        names = [self.terms.model.roles.outcomes[label] for label in labels]
        class_chances = chances[np.arange(len(labels)), labels]
        return _Attribution(
            effects=class_effects,
            wants_raising=np.ones(len(labels), bool),
            subjects=[f"the chance of {name}" for name in names],
            chances=[
                f"a {_percent(chance)} chance of {name}" for chance, name in zip(class_chances, names, strict=True)
            ],
        )

    def _score_of_class(self, label: int, typed: np.ndarray) -> np.ndarray:
        return self.terms.model.scores(typed)[:, label]

    def _classes_at_stake(self, chances: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """For a stopped row, the class on which its action is expected to save most. For any other, its likeliest."""
        passing = self.terms.passing
        costs = np.array(self.terms.rule.costs) if self.row_costs is None else self.row_costs
        # As (rows, classes, actions).
        costs = np.broadcast_to(costs, (len(actions), *costs.shape[-2:]))
        saved = chances * (costs[:, :, passing] - costs[np.arange(len(actions)), :, actions])
        return np.where(actions == passing, chances.argmax(axis=1), saved.argmax(axis=1))

    def _first_reasons(self, actions: np.ndarray, column_effects: np.ndarray, chances: list[str]) -> np.ndarray:
        """A text for each stopped row that its score's main reason does not explain, and else an empty one."""
        is_stopped = actions != self.terms.passing
        was_raised = column_effects.max(axis=1) > NOTICEABLE
        action_names = [f"“{name}”" for name in self.terms.actions.names]
        firsts = np.full(len(actions), "", object)
        for row in np.flatnonzero(is_stopped & ~was_raised).tolist():
            firsts[row] = f"under these costs, even {chances[row]} calls for {action_names[actions[row]]}"
        # An amount comes first if it moves the stakes further than the columns move the odds.
        strongest = np.where(was_raised, column_effects.sum(axis=1), -np.inf)
        for name, strengths in self._amount_strengths(actions).items():
            wording = self.terms.model.roles.wordings.get(name)
            for row in np.flatnonzero(is_stopped & (strengths > strongest)).tolist():
                amount = wording or Number(name).reason(self.sheet, row, None, True)
                firsts[row] = f"{amount} (calls for {action_names[actions[row]]} at {chances[row]})"
            strongest = np.maximum(strongest, strengths)
        return firsts

    def _amount_strengths(self, actions: np.ndarray) -> dict[str, np.ndarray]:
        """For each column that the costs name: how far each amount is from the median, as the log of their ratio.

        The strength is -inf for a row that would get the same action with the median amount.
        """
        costs = self.terms.per_row(self.sheet)
        if costs is None or self.row_costs is None:
            return {}
        strengths = {}
        for name in costs.columns:
            given = self.amounts(name)
            median = self.terms.model.medians.get(name, np.nan)
            # If training did not have this column, its amounts are compared with the least that can matter.
            usual = np.full(len(given), 1.0 if np.isnan(median) else median)
            usual_costs = costs.of(partial(self._amounts_with, name, usual), len(given))
            is_decisive = self._actions_under(usual_costs) != actions
            ratios = np.abs(given).clip(1e-9) / np.abs(usual).clip(1e-9)
            strengths[name] = np.where(is_decisive, np.abs(np.log(ratios)), -np.inf)
        return strengths

    def _amounts_with(self, replaced: str, values: np.ndarray, name: str) -> np.ndarray:
        """The amounts in the column `name`, if the column `replaced` had these `values`."""
        return values if name == replaced else self.amounts(name)


def _percent(chance: float) -> str:
    """A chance in whole percent or, below 10%, to two digits."""
    if chance >= 0.1:
        return f"{chance:.0%}"
    two_digits = float(f"{100 * chance:.2g}")
    return f"{two_digits:g}%"
