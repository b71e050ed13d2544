"""What to do. The page's first screen and the verdict both say it, so it is decided once."""

from ...comparison.comparison import Comparison
from ...comparison.intervals import Interval
from ...comparison.result import Result


def rival(comparison: Comparison, winner: Result) -> tuple[str, Interval, Interval]:
    """What the user does without the model, and what the model saves over that: per row, and as a share."""
    if "champion_gain" in winner.intervals:
        return "the champion", winner.intervals["champion_gain"], winner.intervals["champion_share"]
    if comparison.baselines:
        today = comparison.baselines[0]
        return f"your {today.name}", today.intervals["switch_saves"], today.intervals["winner_saves"]
    return constant_decision(comparison), winner.intervals["deployed_gain"], winner.intervals["deployed_saved"]


def beats_rival(comparison: Comparison, winner: Result) -> bool:
    """Whether the winner saves over the rival, beyond chance. In time that is on average: one period may still lose."""
    if "champion_gain" in winner.intervals:
        return winner.row["beats_champion"]
    return (comparison.baselines or [winner])[0].intervals["average_gain"].low > 0


def instead_of_model(comparison: Comparison, winner: Result) -> str | None:
    """What to do in place of using the winner, or None if it beats both the rival and having no model."""
    if not beats_rival(comparison, winner):
        return f"keep {rival(comparison, winner)[0]} for now"
    if winner.intervals["vs_no_model"].high < 0:
        return None
    if comparison.costs.known_by_row:
        return f"{'flag' if comparison.costs.is_binary else 'decide'} by the amounts"
    return comparison.costs.actions.give_all(comparison.test.best_constant())


def constant_decision(comparison: Comparison) -> str:
    return comparison.costs.actions.giving_all(comparison.test.best_constant())


def commonest_actions(comparison: Comparison, winner: Result, most: int = 6) -> list[tuple[str, float]]:
    """The share of the test rows that gets each action that the user named. Of many, the rest are summed."""
    shares = [(action, winner.row[f"action_{action}"]) for action in comparison.costs.actions.reported]
    if len(shares) <= most:
        return shares
    shares.sort(key=lambda pair: -pair[1])
    return [*shares[: most - 1], ("another", sum(share for _, share in shares[most - 1 :]))]
