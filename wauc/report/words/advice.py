"""What to do. The page's first screen and the verdict both say it, so it is decided once."""

from typing import NamedTuple

from ...comparison.comparison import Comparison
from ...comparison.intervals import Interval
from ...comparison.result import Result

# A sentence names at most this many actions.
_MOST_ACTIONS = 6


class Rival(NamedTuple):
    """What the user does without the model, and what the model saves over that."""

    # As a sentence would name it, such as "the champion".
    name: str
    saved_per_row: Interval
    share_saved: Interval


class ActionShare(NamedTuple):
    """An action, and the share of the test rows that gets it."""

    action: str
    share: float


def has_champion(winner: Result) -> bool:
    """Whether the winner was measured against a model in use."""
    return "champion_gain" in winner.intervals


def rival_of(comparison: Comparison, winner: Result) -> Rival:
    """The champion if there is one, or else the user's best baseline, or else the best constant decision."""
    if has_champion(winner):
        return Rival("the champion", winner.intervals["champion_gain"], winner.intervals["champion_share"])
    if comparison.baselines:
        baseline = comparison.baselines[0]
        return Rival(f"your {baseline.name}", baseline.intervals["switch_saves"], baseline.intervals["winner_saves"])
    return Rival(constant_decision(comparison), winner.intervals["deployed_gain"], winner.intervals["deployed_saved"])


def beats_rival(comparison: Comparison, winner: Result) -> bool:
    """Whether the winner saves over the rival, beyond chance. In time that is on average: one period may still lose."""
    if has_champion(winner):
        return winner.row["beats_champion"]
    if comparison.baselines:
        return comparison.baselines[0].intervals["average_gain"].low > 0
    return winner.intervals["average_gain"].low > 0


def predict_beats_no_model(result: Result) -> bool:
    """Whether `predict` loses less than the best rule with no model, beyond chance."""
    return result.intervals["vs_no_model"].high < 0


def beats_no_model(comparison: Comparison, result: Result) -> bool:
    """Whether a saving is beyond chance and, where rows bring their amounts, beyond what the amounts alone save."""
    if predict_beats_no_model(result):
        return True
    return not comparison.costs.known_by_row and result.intervals["share_saved"].low > 0


def instead_of_model(comparison: Comparison, winner: Result) -> str | None:
    """What to do in place of using the winner, or None if the winner beats both the rival and having no model."""
    costs = comparison.costs
    if not beats_rival(comparison, winner):
        return f"keep {rival_of(comparison, winner).name} for now"
    if predict_beats_no_model(winner):
        return None
    if costs.known_by_row:
        return "flag by the amounts" if costs.is_binary else "decide by the amounts"
    return costs.actions.give_all(comparison.test.best_constant())


def constant_decision(comparison: Comparison) -> str:
    """The best constant decision in words, such as "flagging nothing"."""
    return comparison.costs.actions.giving_all(comparison.test.best_constant())


def commonest_actions(comparison: Comparison, winner: Result) -> list[ActionShare]:
    """The share of the test rows that gets each action that the user named. Of many actions, the rarest are summed."""
    shares = [ActionShare(action, winner.row[f"action_{action}"]) for action in comparison.costs.actions.reported]
    if len(shares) <= _MOST_ACTIONS:
        return shares
    shares.sort(key=lambda given: -given.share)
    named = shares[: _MOST_ACTIONS - 1]
    others = shares[_MOST_ACTIONS - 1 :]
    return [*named, ActionShare("another", sum(given.share for given in others))]
