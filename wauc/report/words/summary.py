"""The answer for a manager: what to do, what that saves, how much work it makes, and how sure it is."""

import math

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ..tables.metric_columns import formats
from .advice import beats_rival, commonest_actions, constant_decision, instead_of_model, rival
from .numbers import percent

# A title, a figure and a sentence.
Card = tuple[str, str, str]


def summary(comparison: Comparison) -> tuple[str, list[Card]]:
    """The headline and the cards of the page's first screen, for costs in money."""
    winner = comparison.winner
    if not winner:
        return "No model could be trained. The causes are listed below.", []
    if comparison.constant_loss <= 0:
        return "No model is needed: deciding every row the same way loses nothing.", []
    today, gain, share = rival(comparison, winner)
    span, unit = gain.scaled(1000), "per 1,000 rows"
    show = formats([(comparison, "deployed_gain")])["deployed_gain"]
    low, value, high = map(show, (span.low, span.value, span.high))
    instead = instead_of_model(comparison, winner)
    if instead is None:
        headline = f"Use the model: it saves about {value} {unit}, compared with {today}."
    else:
        why = "loses more" if gain.high < 0 else "cannot be shown to do better"
        if beats_rival(comparison, winner):
            why = f"beats {today}, but adds nothing to this that can be shown"
        headline = f"{instead[0].upper()}{instead[1:]}: the model {why}."
    as_share = f" That is {percent(share.value)} of what is lost now." if 0 < share.value <= 1 else ""
    measured = winner.row.get("champion_rows", len(comparison.test))
    tested = f"Measured on {measured:,} rows that played no part in choosing it."
    if winner.carried:
        tested += " A few large amounts carry the result."
    if instead is None and span.low < 0:
        tested += " It saves on average, but a single period may lose."
    certainty = "How sure", "Not sure", f"There are too few rows for a range. {tested}"
    if math.isfinite(span.low) and span.low < span.high:
        certainty = "How sure", f"{low} to {high}", f"is the likely range (95%). {tested}"
    compared = f"{unit}, compared with {today}.{as_share}"
    if comparison.baselines:
        over_constant = show(1000 * winner.row["deployed_gain"])
        compared += f" Compared with {constant_decision(comparison)}, it saves {over_constant}."
    saving = "What it saves", value, compared
    work = _workload(winner) if comparison.costs.is_binary else _actions(comparison, winner)
    return headline, [saving, work, certainty, ("How it decides", "", _rule(comparison))]


def _actions(comparison: Comparison, winner: Result) -> Card:
    counts = ", ".join(f"{1000 * share:,.0f} get {action}" for action, share in commonest_actions(comparison, winner))
    return "What it does", "", f"Of every 1,000 rows, {counts}."


def _workload(winner: Result) -> Card:
    row = winner.row
    if not row["flagged"]:
        return "How many it flags", "None", "No row was worth flagging."
    decimals = 1 if row["flagged"] < 0.01 else 0
    caught = f"{row['precision']:.0%} of those are real cases, which is {row['recall']:.0%} of all cases."
    return "How many it flags", f"{1000 * row['flagged']:,.{decimals}f}", f"of every 1,000 rows. {caught}"


def _rule(comparison: Comparison) -> str:
    costs = comparison.costs
    by_what = ", by its own amounts" if costs.known_by_row else ""
    sentences = [f"Each row gets the action that is expected to cost the least{by_what}."]
    on_average = " on average, as each row is decided alone" if costs.live else ""
    sentences += [f"{costs.actions.at_most(limit)}{on_average}: those that gain the most." for limit in costs.limits]
    return " ".join(sentences)
