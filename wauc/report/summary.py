"""The answer for a manager: what to do, what that saves, how much work it makes, and how sure it is."""

import math
from dataclasses import dataclass

from .intervals import share_saved
from .results import Result, ScoredTable
from .verdict import amount


@dataclass(frozen=True)
class Summary:
    headline: str
    # Each with a title, a figure and a sentence.
    cards: list[tuple[str, str, str]]


def summary(table: ScoredTable) -> Summary:
    if not (winner := table.winner) or not winner.deployed:
        return Summary("No model could be trained. The causes are listed below.", [])
    if table.one_constant_loss <= 0:
        return Summary("No model is needed: deciding every row the same way loses nothing.", [])
    rival = "flagging every row" if table.test.best_constant() else "flagging nothing"
    gain, share = winner.intervals["deployed_gain"], winner.intervals["deployed_saved"]
    if table.present and (today := table.present[0]).deployed:
        rival, gain = f"your {today.cell.name}", today.intervals["switch_saves"]
        share = share_saved(winner.deployed, today.deployed)
    span, unit = (gain.scaled(1000), "per 1,000 rows") if table.costs.in_money else (share, "of the cost")
    written = amount if table.costs.in_money else "{:z.0%}".format
    low, value, high = (written(it) for it in (span.low, span.value, span.high))
    by_amounts = not table.present and table.test.known_amounts and winner.intervals["vs_no_model"].high >= 0
    if gain.low > 0 and by_amounts:
        headline = f"Flag by the amounts: that beats {rival}, and the model adds nothing that can be shown."
    elif gain.low > 0:
        headline = f"Use the model: it saves about {value} {unit}, compared with {rival}."
    else:
        headline = (
            f"Keep {rival} for now: the model {'loses more' if gain.high < 0 else 'cannot be shown to do better'}."
        )
    percent = f" That is {share.value:.0%} of what is lost now." * (table.costs.in_money and 0 < share.value <= 1)
    tested = f"Measured on {len(table.test.labels):,} rows that played no part in choosing it."
    bounded = math.isfinite(span.low) and span.low < span.high
    return Summary(
        headline,
        [
            ("What it saves", value, f"{unit}, compared with {rival}.{percent}"),
            ("How many it flags", *_workload(winner)),
            ("How sure", f"{low} to {high}" if bounded else "Not sure", _certainty(bounded, tested, winner)),
            ("How it decides", "", _rule(table)),
        ],
    )


def _workload(winner: Result) -> tuple[str, str]:
    row = winner.row
    if not row["flagged"]:
        return "None", "No row was worth flagging."
    figure = f"{1000 * row['flagged']:,.{int(row['flagged'] < 0.01)}f}"
    caught = f"{row['precision']:.0%} of those are real cases, which is {row['recall']:.0%} of all cases."
    return figure, f"of every 1,000 rows. {caught}"


def _certainty(bounded: bool, tested: str, winner: Result) -> str:
    few = " A few large amounts carry the result." * bool(winner.carried)
    return f"{'is the likely range (95%).' if bounded else 'There are too few rows for a range.'} {tested}{few}"


def _rule(table: ScoredTable) -> str:
    by_amounts = table.test.known_amounts is not None
    if capacity := table.costs.capacity:
        first = "that are expected to save the most" if by_amounts else "that are the likeliest cases"
        return f"It flags the rows {first}: at most {capacity}, and none that is expected to lose."
    return f"It flags a row when that is expected to cost less than passing it{', by its own amounts' * by_amounts}."
