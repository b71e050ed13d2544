"""The final decisions of a request. They wait for its last batch, as all its rows share the capacity."""

from dataclasses import dataclass

import numpy as np

from ...data.roles import LABEL_WEIGHT
from ...decisions.actions import cheapest
from ...decisions.allotment import allot
from ...decisions.capacity import Limit
from ...decisions.queues import Queues
from .exploring import Exploration
from .reasons import REASON, with_first_reasons
from .small_calls import CallSize
from .tally import Tally
from .terms import Terms

# Each price counts for this share more, as in `priced_actions`.
_PRICE_MARGIN = 1e-9


@dataclass(frozen=True)
class Settlement:
    """The final decisions on all rows of a request."""

    terms: Terms
    # Each row's action with no capacity.
    wanted: np.ndarray
    # Each row's action within the capacity, before any exploring.
    allotted: np.ndarray
    # The limits that the call is too small to share out.
    too_small_for: tuple[Limit, ...]
    # Whether the live cut took the place of those limits.
    went_live: bool
    exploration: Exploration | None

    @classmethod
    def of(
        cls, terms: Terms, tally: Tally, queues: tuple[Queues, ...], may_go_live: bool, explore: float | None
    ) -> "Settlement":
        """Decides the tallied rows together. `queues` is by limit, and `explore` is the share to explore."""
        preferences = np.concatenate(tally.preferences)
        weights = tally.all_weights()
        too_small_for = _too_small_for(terms, tally, queues) if may_go_live else ()
        went_live = bool(too_small_for) and not terms.why_not_live()
        if terms.live_limits:
            actions = terms.rule.one_at_a_time(preferences)
        elif went_live:
            actions = _partly_live(terms, preferences, queues, weights, too_small_for)
        else:
            actions = allot(preferences, queues, weights).whole()
        exploration = None
        if explore:
            draws = np.concatenate(tally.draws)
            expected_costs = np.concatenate(tally.expected_costs)
            exploration = Exploration.of(explore, draws, actions, terms.passing, expected_costs, weights)
        return cls(terms, cheapest(preferences), actions, too_small_for, went_live, exploration)

    def decisions(self, rows: slice = slice(None)) -> np.ndarray:
        """The column `decision`, of all rows or of some."""
        actions = self.allotted[rows]
        if self.exploration:
            actions = np.where(self.exploration.explored[rows], self.terms.passing, actions)
        return self.terms.actions.written(actions)

    def revised(self, predicted: dict[str, np.ndarray], rows: slice = slice(None)) -> dict[str, np.ndarray]:
        """The predicted columns of these rows, with their final decisions and reasons, and any label weights."""
        revised = predicted | {"decision": self.decisions(rows)}
        reasons = {name: texts for name, texts in predicted.items() if name.startswith(REASON)}
        if reasons:
            revised |= with_first_reasons(reasons, self._first_reasons(rows))
        if self.exploration:
            revised[LABEL_WEIGHT] = self.exploration.label_weights(rows)
        return revised

    def _first_reasons(self, rows: slice) -> np.ndarray:
        """A text for each row that a capacity stopped in another way than it called for, or that was explored."""
        names = self.terms.actions.names
        wanted = self.wanted[rows]
        allotted = self.allotted[rows]
        firsts = np.full(len(wanted), "", object)
        was_diverted = (allotted != wanted) & (allotted != self.terms.passing)
        for row in np.flatnonzero(was_diverted).tolist():
            firsts[row] = f"no room for “{names[wanted[row]]}”, and “{names[allotted[row]]}” is the next cheapest"
        if self.exploration:
            for row in np.flatnonzero(self.exploration.explored[rows]).tolist():
                firsts[row] = f"let through at random to explore, in place of “{names[allotted[row]]}”"
        return firsts


def _too_small_for(terms: Terms, tally: Tally, queues: tuple[Queues, ...]) -> tuple[Limit, ...]:
    """The limits that the tallied rows are too few to share out."""
    weights = tally.all_weights()
    call = CallSize(
        rows=tally.rows,
        fullest_day=_day_sizes(terms, tally, queues).max(initial=0),
        span=tally.span(),
        usual_day=terms.model.usual_day,
    )
    return tuple(
        limit
        for limit, limit_queues in zip(terms.limits, queues, strict=True)
        if call.is_too_small(limit, limit_queues.sizes(weights), is_daily=limit.per in tally.daily_groupings)
    )


def _day_sizes(terms: Terms, tally: Tally, queues: tuple[Queues, ...]) -> np.ndarray:
    """How many real rows each day has: by the first limit that goes by day, or else by the model's column of days."""
    for limit, limit_queues in zip(terms.limits, queues, strict=True):
        if limit.per in tally.daily_groupings:
            return limit_queues.sizes(tally.all_weights())
    return tally.day_sizes()


def _partly_live(
    terms: Terms,
    preferences: np.ndarray,
    queues: tuple[Queues, ...],
    weights: np.ndarray | None,
    live_limits: tuple[Limit, ...],
) -> np.ndarray:
    """Each row's action, where the live cut stands in for `live_limits`, and the other limits hold as usual.

    Even so, one call never gets more than a whole day's number.
    """
    live_prices = terms.model.rule.action_prices
    assert live_prices is not None
    prices = np.zeros(preferences.shape[1])
    enforced = []
    for limit, limit_queues in zip(terms.limits, queues, strict=True):
        if limit in live_limits:
            prices[limit_queues.action] = live_prices[limit_queues.action] * (1 + _PRICE_MARGIN)
        if limit not in live_limits or not limit.is_share:
            enforced.append(limit_queues)
    return allot(preferences + prices, enforced, weights).whole()
