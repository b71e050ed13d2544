"""The answer for a manager: what to do, what that saves, how much work it makes, and how sure it is."""

import math
from typing import NamedTuple

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ..tables.metric_columns import format_of
from .advice import Rival, beats_rival, commonest_actions, constant_decision, instead_of_model, rival_of
from .numbers import Show, percent


class Card(NamedTuple):
    """A box on a page's first screen."""

    title: str
    # It stands large before the sentence, and may be empty.
    figure: str
    sentence: str


class Summary(NamedTuple):
    """A page's first screen."""

    advice: str
    cards: list[Card]


def summary(comparison: Comparison) -> Summary:
    """The first screen of a comparison whose costs are money."""
    winner = comparison.winner
    if not winner:
        return Summary("No model could be trained. The causes are listed below.", [])
    if comparison.constant_loss <= 0:
        return Summary("No model is needed: deciding every row the same way loses nothing.", [])
    rival = rival_of(comparison, winner)
    show = format_of(comparison, "deployed_gain")
    cards = [
        _saving_card(comparison, winner, rival, show),
        _workload_card(winner) if comparison.costs.is_binary else _actions_card(comparison, winner),
        _certainty_card(comparison, winner, rival, show),
        _rule_card(comparison),
    ]
    return Summary(_advice(comparison, winner, rival, show), cards)


def _advice(comparison: Comparison, winner: Result, rival: Rival, show: Show) -> str:
    instead = instead_of_model(comparison, winner)
    if instead is None:
        saved = show(1000 * rival.saved_per_row.value)
        return f"Use the model: it saves about {saved} per 1,000 rows, compared with {rival.name}."
    if beats_rival(comparison, winner):
        why = f"beats {rival.name}, but adds nothing to this that can be shown"
    elif rival.saved_per_row.high < 0:
        why = "loses more"
    else:
        why = "cannot be shown to do better"
    # Not `capitalize`, which would put a column's name in lower case.
    return f"{instead[0].upper()}{instead[1:]}: the model {why}."


def _saving_card(comparison: Comparison, winner: Result, rival: Rival, show: Show) -> Card:
    sentences = [f"per 1,000 rows, compared with {rival.name}."]
    share = rival.share_saved.value
    if 0 < share <= 1:
        sentences.append(f"That is {percent(share)} of what is lost now.")
    if comparison.baselines:
        over_constant = show(1000 * winner.row["deployed_gain"])
        sentences.append(f"Compared with {constant_decision(comparison)}, it saves {over_constant}.")
    return Card("What it saves", show(1000 * rival.saved_per_row.value), " ".join(sentences))


def _workload_card(winner: Result) -> Card:
    row = winner.row
    title = "How many it flags"
    if not row["flagged"]:
        return Card(title, "None", "No row was worth flagging.")
    decimals = 1 if row["flagged"] < 0.01 else 0
    caught = f"{row['precision']:.0%} of those are real cases, which is {row['recall']:.0%} of all cases."
    return Card(title, f"{1000 * row['flagged']:,.{decimals}f}", f"of every 1,000 rows. {caught}")


def _actions_card(comparison: Comparison, winner: Result) -> Card:
    counts = ", ".join(f"{1000 * share:,.0f} get {action}" for action, share in commonest_actions(comparison, winner))
    return Card("What it does", "", f"Of every 1,000 rows, {counts}.")


def _certainty_card(comparison: Comparison, winner: Result, rival: Rival, show: Show) -> Card:
    saved = rival.saved_per_row.scaled(1000)
    if math.isfinite(saved.low) and saved.low < saved.high:
        figure = f"{show(saved.low)} to {show(saved.high)}"
        sentences = ["is the likely range (95%)."]
    else:
        figure = "Not sure"
        sentences = ["There are too few rows for a range."]
    rows = winner.row.get("champion_rows", len(comparison.test))
    sentences.append(f"Measured on {rows:,} rows that played no part in choosing it.")
    if winner.carried:
        sentences.append("A few large amounts carry the result.")
    is_advised = instead_of_model(comparison, winner) is None
    if is_advised and saved.low < 0:
        sentences.append("It saves on average, but a single period may lose.")
    return Card("How sure", figure, " ".join(sentences))


def _rule_card(comparison: Comparison) -> Card:
    costs = comparison.costs
    by_what = ", by its own amounts" if costs.known_by_row else ""
    sentences = [f"Each row gets the action that is expected to cost the least{by_what}."]
    on_average = " on average, as each row is decided alone" if costs.live else ""
    for limit in costs.limits:
        sentences.append(f"{costs.actions.at_most(limit)}{on_average}: those that gain the most.")
    return Card("How it decides", "", " ".join(sentences))
