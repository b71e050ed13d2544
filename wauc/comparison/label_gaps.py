"""What the labelled rows stand for, where decisions have hidden the labels of others."""

from dataclasses import dataclass, replace

import numpy as np

from ..decisions.actions import Decisions
from ..decisions.pricing import PricedRows
from .intervals import Bootstrap, Losses

# Labels depend on the decision if chance would so rarely give the rows of two actions such different shares of them.
_BY_CHANCE = 0.01


@dataclass(frozen=True)
class LabelGaps:
    # How many rows each one's label stands for: 0 for a row that has none.
    stands_for: np.ndarray
    # A mask of the rows that were to be stopped, so that only a draw could give them a label.
    in_draw: np.ndarray
    # Whether the labels make up for the rows with no label, as they must if the gaps follow the decisions.
    fills_gaps: bool = False
    # Whether the gaps follow the decisions in a way that no draw explains, so that the labelled rows may be untypical.
    are_unexplained: bool = False
    # The actions of which no row has a label.
    blind: frozenset[int] = frozenset()

    @classmethod
    def of(
        cls, rows: PricedRows, actions: np.ndarray, ripe: np.ndarray, labelled: np.ndarray, label_weights: np.ndarray
    ) -> "LabelGaps":
        """Scales the weights of each action's labelled rows, so that they stand for all the `ripe` rows that got it."""
        hidden, expected = ripe & (label_weights == 0), ripe & (label_weights > 0)
        are_unexplained = _follow_decisions(labelled[expected], actions[expected])
        if hidden.any() and not (label_weights[labelled] > 1).any():
            are_unexplained = True
        if not (hidden.any() or are_unexplained):
            return cls(labelled * 1.0, hidden)
        stands_for, blind = labelled * label_weights, set()
        for action in np.unique(actions[ripe]).tolist():
            got_it = ripe & (actions == action)
            whole, known = rows.total(got_it * 1.0), rows.total(got_it * stands_for)
            if known:
                stands_for[got_it] *= whole / known
            elif whole:
                blind.add(action)
        return cls(stands_for, ripe & (label_weights != 1), True, are_unexplained, frozenset(blind))


def estimated_losses(
    bootstrap: Bootstrap,
    rows: PricedRows,
    decisions: Decisions,
    chances: np.ndarray,
    stands_for: np.ndarray,
    in_draw: np.ndarray,
) -> Losses:
    """What the decisions lose on all these rows, going by the labels that there are.

    A few explored rows that happen to lack the positives, or the large amounts, show too little spread. So they count
    as at least as uncertain as the chances of all the stopped rows expect.
    """
    losses, shares, explored = rows.losses(decisions), rows.shares(), in_draw & (stands_for > 0)
    if not (shares * explored).any():
        return bootstrap.resample([(0, losses * stands_for)])
    # How many rows were stopped is known, so only the explored rows' differences from their mean are luck.
    centre = np.average(losses[explored], weights=(shares * stands_for)[explored])
    luck = np.where(in_draw, losses - centre, losses) * stands_for

    by_outcome = chances.T if chances.ndim == 2 else np.array([1 - chances, chances])
    under_each_label = [replace(rows, labels=np.full(len(rows), label)) for label in range(len(by_outcome))]
    possible = np.array([imagined.losses(decisions) for imagined in under_each_label])
    expected_centre = np.average((by_outcome * possible).sum(axis=0)[in_draw], weights=shares[in_draw])
    expected_luck = (possible - expected_centre) * np.sqrt(by_outcome * stands_for[explored].mean())
    deviations = (shares * luck)[explored], (shares * expected_luck)[:, in_draw].ravel()
    return replace(bootstrap.resample([(0, luck + centre * in_draw)]), deviations=deviations)


def _follow_decisions(labelled: np.ndarray, actions: np.ndarray) -> bool:
    if labelled.all():
        return False
    from scipy.stats import fisher_exact

    for action in (taken := np.unique(actions)):
        counts = np.bincount(2 * (actions == action) + labelled, minlength=4).reshape(2, 2)
        # A decision with no label at all says nothing about its rows, however few they are.
        if not counts[1, 1] or fisher_exact(counts).pvalue < _BY_CHANCE / max(len(taken) - 1, 1):
            return True
    return False
