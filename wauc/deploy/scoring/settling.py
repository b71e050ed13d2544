"""The final decisions of a request. They wait for its last batch, as all its rows share the capacity."""

from dataclasses import dataclass

import numpy as np

from ...data.roles import LABEL_WEIGHT
from ...decisions.actions import cheapest
from ...decisions.allotment import allot
from ...decisions.capacity import Limit
from ...decisions.queues import Queues
from .exploring import Exploration
from .reasons import with_first_reasons
from .small_calls import CallSize
from .tally import Tally
from .terms import Terms


@dataclass(frozen=True)
class Settlement:
    terms: Terms
    # Each row's action with no capacity, and within it.
    wanted: np.ndarray
    allotted: np.ndarray
    # The limits that the call is too small to share out; and whether the live cut took their place.
    too_small_for: tuple[Limit, ...]
    went_live: bool
    exploration: Exploration | None

    @classmethod
    def of(
        cls, terms: Terms, tally: Tally, queues: tuple[Queues, ...], may_go_live: bool, explore: float | None
    ) -> "Settlement":
        preferences, weights = np.concatenate(tally.preferences), tally.all_weights()
        small = _too_small_for(terms, tally, queues) if may_go_live else ()
        went_live = bool(small) and not terms.why_not_live()
        if terms.on_average:
            actions = terms.rule.one_at_a_time(preferences)
        elif went_live:
            actions = _partly_live(terms, preferences, queues, weights, small)
        else:
            actions = allot(preferences, queues, weights).whole()
        exploration = None
        if explore:
            draws, costs = np.concatenate(tally.draws), np.concatenate(tally.expected_costs)
            exploration = Exploration.of(explore, draws, actions, terms.passing, costs, weights)
        return cls(terms, cheapest(preferences), actions, small, went_live, exploration)

    def decisions(self, rows: slice = slice(None)) -> np.ndarray:
        explored = self.exploration.explored[rows] if self.exploration else False
        return self.terms.actions.written(np.where(explored, self.terms.passing, self.allotted[rows]))

    def revised(self, predicted: dict[str, np.ndarray], rows: slice = slice(None)) -> dict[str, np.ndarray]:
        """The columns of some rows, with their final decisions."""
        predicted = predicted | {"decision": self.decisions(rows)}
        if reasons := {name: texts for name, texts in predicted.items() if name.startswith("reason_")}:
            predicted |= with_first_reasons(reasons, self._first_reasons(rows))
        if self.exploration:
            predicted[LABEL_WEIGHT] = self.exploration.label_weights(rows)
        return predicted

    def _first_reasons(self, rows: slice) -> np.ndarray:
        """A text for each row that a capacity stopped in another way than it called for, or that was explored."""
        wanted, allotted, names = self.wanted[rows], self.allotted[rows], self.terms.actions.names
        firsts = np.full(len(wanted), "", object)
        for row in np.flatnonzero((allotted != wanted) & (allotted != self.terms.passing)).tolist():
            firsts[row] = f"no room for “{names[wanted[row]]}”, and “{names[allotted[row]]}” is the next cheapest"
        for row in np.flatnonzero(self.exploration.explored[rows]).tolist() if self.exploration else ():
            firsts[row] = f"let through at random to explore, in place of “{names[allotted[row]]}”"
        return firsts


def _too_small_for(terms: Terms, tally: Tally, queues: tuple[Queues, ...]) -> tuple[Limit, ...]:
    weights, rows = tally.all_weights(), sum(map(len, tally.preferences))
    sizes = [queue.sizes(weights) for queue in queues]
    are_daily = [limit.per in tally.daily for limit in terms.limits]
    days = [by_queue for by_queue, is_daily in zip(sizes, are_daily, strict=True) if is_daily] or [tally.day_sizes()]
    call = CallSize(rows, days[0].max(initial=0), tally.span(), terms.model.usual_day)
    by_limit = zip(terms.limits, sizes, are_daily, strict=True)
    return tuple(limit for limit, by_queue, is_daily in by_limit if call.is_too_small(limit, by_queue, is_daily))


def _partly_live(
    terms: Terms,
    preferences: np.ndarray,
    queues: tuple[Queues, ...],
    weights: np.ndarray | None,
    live: tuple[Limit, ...],
) -> np.ndarray:
    """Rows must pass the live cut of these limits. Even so, one call never gets more than a whole day's number."""
    assert terms.model.rule.action_prices is not None
    prices, strict = np.zeros(preferences.shape[1]), []
    for limit, queue in zip(terms.limits, queues, strict=True):
        if limit in live:
            # A hair more, as in `priced_actions`.
            prices[queue.action] = terms.model.rule.action_prices[queue.action] * (1 + 1e-9)
        if limit not in live or not limit.is_share:
            strict.append(queue)
    return allot(preferences + prices, strict, weights).whole()
