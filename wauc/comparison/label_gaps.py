"""What the labelled rows stand for, where decisions have hidden the labels of others."""

from dataclasses import dataclass, replace

import numpy as np

from ..decisions.actions import Decisions
from ..decisions.pricing import PricedRows
from .bootstrap import Bootstrap, Deviations, Losses

# Labels depend on the decision if chance would so rarely give the rows of two actions such different shares of them.
_BY_CHANCE = 0.01


@dataclass(frozen=True)
class LabelGaps:
    """Which rows lack a label because of the action that they got, and how the labelled rows make up for them."""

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
        """The gaps in the labels of decided rows.

        The weights of each action's labelled rows are scaled, so that they stand for all the ripe rows that got it.

        Args:
            rows: The rows, labelled or not.
            actions: The action that each row got.
            ripe: A mask of the rows that are old enough to have a label.
            labelled: A mask of the rows that have one.
            label_weights: 0 for a row that was stopped, above 1 for one that was explored, and else 1.
        """
        hidden = ripe & (label_weights == 0)
        expects_label = ripe & (label_weights > 0)
        are_unexplained = _gaps_follow_decisions(labelled[expects_label], actions[expects_label])
        has_explored_labels = (label_weights[labelled] > 1).any()
        if hidden.any() and not has_explored_labels:
            are_unexplained = True
        if not (hidden.any() or are_unexplained):
            return cls(stands_for=labelled.astype(float), in_draw=hidden)

        stands_for = labelled * label_weights
        blind = set()
        for action in np.unique(actions[ripe]).tolist():
            got_action = ripe & (actions == action)
            size = rows.total(got_action.astype(float))
            labelled_size = rows.total(got_action * stands_for)
            if labelled_size:
                stands_for[got_action] *= size / labelled_size
            elif size:
                blind.add(action)
        in_draw = ripe & (label_weights != 1)
        return cls(stands_for, in_draw, fills_gaps=True, are_unexplained=are_unexplained, blind=frozenset(blind))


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
    losses = rows.losses(decisions)
    shares = rows.shares()
    explored = in_draw & (stands_for > 0)
    if not (shares * explored).any():
        return bootstrap.resample([(0, losses * stands_for)])

    # How many rows were stopped is known, so only the explored rows' differences from their mean are luck.
    explored_mean = np.average(losses[explored], weights=(shares * stands_for)[explored])
    luck = np.where(in_draw, losses - explored_mean, losses) * stands_for
    resampled = bootstrap.resample([(0, luck + explored_mean * in_draw)])

    # The arrays named for outcomes, and the expected luck, are (outcomes, rows).
    outcome_chances = chances.T if chances.ndim == 2 else np.array([1 - chances, chances])
    outcome_losses = np.array([_losses_if_all(label, rows, decisions) for label in range(len(outcome_chances))])
    expected_losses = (outcome_chances * outcome_losses).sum(axis=0)
    expected_mean = np.average(expected_losses[in_draw], weights=shares[in_draw])
    expected_luck = (outcome_losses - expected_mean) * np.sqrt(outcome_chances * stands_for[explored].mean())

    deviations = Deviations(measured=(shares * luck)[explored], similar=(shares * expected_luck)[:, in_draw].ravel())
    return replace(resampled, deviations=deviations)


def _losses_if_all(label: int, rows: PricedRows, decisions: Decisions) -> np.ndarray:
    """Each row's loss, were this its label."""
    return replace(rows, labels=np.full(len(rows), label)).losses(decisions)


def _gaps_follow_decisions(labelled: np.ndarray, actions: np.ndarray) -> bool:
    """Whether the rows of some action have labels more or less often than the other rows, beyond chance."""
    if labelled.all():
        return False
    from scipy.stats import fisher_exact

    taken = np.unique(actions)
    level = _BY_CHANCE / max(len(taken) - 1, 1)
    for action in taken:
        got_action = actions == action
        # An action with no label at all says nothing about its rows, however few they are.
        if not (got_action & labelled).any():
            return True
        contingency = np.bincount(2 * got_action + labelled, minlength=4).reshape(2, 2)
        if fisher_exact(contingency).pvalue < level:
            return True
    return False
