"""The first sentences of a verdict: what to use, and what that saves."""

import math

from ...comparison.comparison import Comparison
from ...comparison.intervals import LEVEL, Interval, amount
from ...comparison.profit import TAKE_EVERY_TRADE
from ...comparison.result import Result
from ..purpose import Purpose, leading_metric, saving
from ..tables.metric_columns import format_of, formats
from .advice import beats_no_model, instead_of_model, predict_beats_no_model
from .labels import short_label
from .numbers import share_in_words, with_range

_ADDS_NOTHING = "the model adds nothing that the test rows can show"


def headline(comparison: Comparison, purpose: Purpose) -> str:
    """The headline as one text."""
    return " ".join(headline_sentences(comparison, purpose))


def headline_sentences(comparison: Comparison, purpose: Purpose) -> list[str]:
    """The headline's one or two sentences: advice for a decision, and else the winner with its leading figure."""
    opening = f"On {comparison.title},"
    winner = comparison.winner
    if winner is None:
        return [f"{opening} no method had a good trial."]
    if comparison.constant_loss <= 0:
        return [f"{opening} a constant decision loses nothing, so no model is needed."]
    if purpose is Purpose.DECISION:
        return _advice(comparison, winner, opening)

    opening += f" validation chooses {short_label(comparison, winner)}, which"
    if comparison.has_trades:
        return _profit(comparison, winner, opening)
    if figure := leading_figure(comparison, winner):
        return [f"{opening} has {figure}."]
    share = share_in_words(saving(winner, Purpose.METHODS))
    doubt = "" if beats_no_model(comparison, winner) else f", and {_ADDS_NOTHING}"
    return [f"{opening} saves {share} over the best constant decision{doubt}."]


def leading_figure(comparison: Comparison, winner: Result) -> str:
    """Words such as "a test AUC of 0.9120", if a metric other than the loss ranks the methods. Otherwise empty."""
    metric = leading_metric(comparison)
    if metric is None:
        return ""
    show = format_of(comparison, metric.name)
    return f"a test {metric.heading} of {show(winner.row[metric.name])}"


def _advice(comparison: Comparison, winner: Result, opening: str) -> list[str]:
    """What to do, and what `predict` saves on the test rows as it will be run."""
    name = short_label(comparison, winner)
    saves = f"saves {_deployed_saving(comparison, winner)} over the best constant decision"
    instead = instead_of_model(comparison, winner)
    advice = f"{opening} use {name}: it {saves}" if instead is None else f"{opening} {instead}: {name} {saves}"

    adds_something = predict_beats_no_model(winner)
    if not comparison.costs.known_by_row:
        return [f"{advice}."] if adds_something else [f"{advice}, and {_ADDS_NOTHING}."]
    added = _saving_beyond_amounts(winner)
    if adds_something:
        return [f"{advice}.", f"Beyond deciding by the amounts alone, the model saves {added}."]
    why = f"deciding by the amounts alone does as well, and beyond that the model saves {added}"
    return [f"{advice}, and {_ADDS_NOTHING}: {why}."]


def _deployed_saving(comparison: Comparison, winner: Result) -> str:
    """What `predict` saves, as a share and, if the costs are money, as an amount."""
    share = share_in_words(winner.intervals["deployed_saved"])
    if not comparison.costs.in_money:
        return share
    show = format_of(comparison, "deployed_gain")
    return f"{share}, or {show(1000 * winner.row['deployed_gain'])} per 1,000 rows,"


def _saving_beyond_amounts(winner: Result) -> str:
    # The interval is of the difference in loss, so a saving is its negative.
    saved = winner.intervals["vs_no_model"].scaled(-1000)
    return f"{amount(saved.value)} per 1,000 rows ({amount(saved.low)} to {amount(saved.high)})"


def _profit(comparison: Comparison, winner: Result, opening: str) -> list[str]:
    """The winner's profit and utility, and how the profit stands against taking every trade."""
    # The format that the table gives these three columns.
    show = formats((comparison, metric) for metric in ("profit", "profit_over_every", "utility"))["profit"]
    profit = winner.intervals["profit"]
    earned = f"{show(profit.value)} ({LEVEL:.0%} interval {show(profit.low)} to {show(profit.high)})"
    doubt = "" if profit.low > 0 else ", so it cannot be shown to beat taking no trade"
    sentences = [f"{opening} makes a test profit of {earned} and a utility of {show(winner.row['utility'])}{doubt}."]

    gain = winner.intervals["profit_over_every"]
    if math.isfinite(gain.value):
        every = show(comparison.constant_trades[TAKE_EVERY_TRADE]["profit"])
        difference = with_range(show, gain)
        sentences.append(
            f"Taking every trade makes {every}, and the model {_standing(gain)} that: the difference is {difference}."
        )
    return sentences


def _standing(gain: Interval) -> str:
    if gain.low > 0:
        return "beats"
    if gain.high < 0:
        return "loses to"
    return "cannot be told from"
