"""Why a row gets its action. A stopped row's first reason is what stopped it: a column, its amount, or the costs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...data.columns import Number
from ...data.schema import Schema
from ...data.table.sheet import Sheet
from ...decisions.actions import cheapest
from .reasons import NOTICEABLE, effects, merged_effects, reasons, with_first_reasons
from .terms import Terms


@dataclass(frozen=True)
class Explaining:
    """The reasons of one batch, for the actions that its rows would get with no capacity."""

    terms: Terms
    schema: Schema
    sheet: Sheet
    typed: np.ndarray
    scores: np.ndarray
    # Set if the costs name columns. `amounts` gives the values of such a column.
    row_costs: np.ndarray | None
    amounts: Callable[[str], np.ndarray]

    def reasons(self, count: int) -> dict[str, np.ndarray]:
        model, columns = self.terms.model, self.schema.columns
        actions = cheapest(self.terms.rule.preferences(self.scores, self.row_costs))
        stopped, chances = actions != self.terms.passing, self.terms.rule.chances(self.scores)
        # A model with no profile takes a blank for the mean.
        typical = np.array(
            [tuple(model.profile.typical if model.profile else [np.nan] * len(columns))], self.typed.dtype
        )
        if self.scores.ndim == 1:
            found, subjects = effects(model.scores, self.typed, typical), ["the score"] * len(actions)
            said_chances, raising = [f"a chance of {_percent(chance)}" for chance in chances], stopped
        else:
            labels, found = self._classes_at_stake(chances, actions), np.empty((len(actions), len(columns)))
            for label in np.unique(labels):
                found[labels == label] = effects(partial(self._score_of, label), self.typed[labels == label], typical)
            names, raising = [model.roles.outcomes[label] for label in labels], np.ones(len(actions), bool)
            subjects = [f"the chance of {name}" for name in names]
            of_labels = zip(chances[np.arange(len(labels)), labels], names, strict=True)
            said_chances = [f"a {_percent(chance)} chance of {name}" for chance, name in of_labels]
        found = merged_effects(columns, found, model.roles.wordings)
        listed = reasons(self.sheet, columns, self.typed, found, raising, count, subjects, model.roles.wordings)
        return with_first_reasons(listed, self._first_reasons(actions, stopped, found, said_chances))

    def _score_of(self, label: int, typed: np.ndarray) -> np.ndarray:
        return self.terms.model.scores(typed)[:, label]

    def _classes_at_stake(self, chances: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """For a stopped row, the class on which its action is expected to save most. Else its likeliest class."""
        costs = np.array(self.terms.rule.costs) if self.row_costs is None else self.row_costs
        costs, passing = np.broadcast_to(costs, (len(actions), *costs.shape[-2:])), self.terms.passing
        saved = chances * (costs[:, :, passing] - costs[np.arange(len(actions)), :, actions])
        return np.where(actions == passing, chances.argmax(axis=1), saved.argmax(axis=1))

    def _first_reasons(
        self, actions: np.ndarray, stopped: np.ndarray, found: np.ndarray, said_chances: list[str]
    ) -> np.ndarray:
        """A text for each stopped row that its score's main reason does not explain, and else an empty one."""
        firsts, raised = np.full(len(actions), "", object), found.max(axis=1) > NOTICEABLE
        names = [f"“{name}”" for name in self.terms.actions.names]
        for row in np.flatnonzero(stopped & ~raised).tolist():
            firsts[row] = f"under these costs, even {said_chances[row]} calls for {names[actions[row]]}"
        # An amount comes first if it moves the stakes further than the columns move the odds.
        strongest = np.where(raised, found.sum(axis=1), -np.inf)
        for name, strengths in self._decisive_amounts(actions).items():
            for row in np.flatnonzero(stopped & (strengths > strongest)).tolist():
                wording = self.terms.model.roles.wordings.get(name)
                amount = wording or Number(name).reason(self.sheet, row, None, True)
                firsts[row] = f"{amount} (calls for {names[actions[row]]} at {said_chances[row]})"
            strongest = np.maximum(strongest, strengths)
        return firsts

    def _decisive_amounts(self, actions: np.ndarray) -> dict[str, np.ndarray]:
        """By column of the costs: the log of how far from its median each amount is; or -inf if that is not why."""
        matrix, medians = self.terms.per_row(self.sheet), self.terms.model.medians
        if matrix is None or self.row_costs is None:
            return {}
        found = {}
        for name in matrix.columns:
            given = self.amounts(name)
            usual = np.full(len(given), medians.get(name, np.nan))
            if np.isnan(usual).any():
                # Training did not have this column, so its amounts are compared with the least that can matter.
                usual[:] = 1
            costs = matrix.of(partial(self._amounts_with, name, usual), len(given))
            differs = cheapest(self.terms.rule.preferences(self.scores, costs)) != actions
            sizes = np.abs([given, usual]).clip(1e-9)
            found[name] = np.where(differs, np.abs(np.log(sizes[0] / sizes[1])), -np.inf)
        return found

    def _amounts_with(self, replaced: str, values: np.ndarray, name: str) -> np.ndarray:
        return values if name == replaced else self.amounts(name)


def _percent(chance: float) -> str:
    return f"{chance:.0%}" if chance >= 0.1 else f"{float(f'{100 * chance:.2g}'):g}%"
