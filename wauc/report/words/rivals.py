"""Sentences on how the winner stands against its rivals: what is in use today, and the other methods."""

from collections.abc import Iterator

from ...common.messages import counted, first_few
from ...comparison.comparison import Comparison
from ...comparison.intervals import Interval
from ...comparison.result import SCORECARD, Result
from ..purpose import differs_by_cost, leading_metric
from ..tables.metric_columns import format_of
from .advice import has_champion
from .labels import short_label
from .numbers import percent, share_in_words

# A sentence names at most this many methods.
_MOST_NAMED = 6


def against_present_practice(comparison: Comparison, winner: Result) -> Iterator[str]:
    """What switching saves, from the champion and from each baseline."""
    if has_champion(winner):
        gain = winner.intervals["champion_gain"]
        saved = _money_or_share(comparison, gain, winner.intervals["champion_share"])
        advice = "switch" if gain.low > 0 else "keep the champion"
        rows = f"{winner.row['champion_rows']:,} test rows that neither has learnt from"
        yield f"On {rows}, switching from the champion saves {saved}, so {advice}."
    for baseline in comparison.baselines:
        gain = baseline.intervals["switch_saves"]
        saved = _money_or_share(comparison, gain, baseline.intervals["winner_saves"])
        doubt = ", which cannot be told from nothing" if gain.low <= 0 <= gain.high else ""
        yield f"Switching from {baseline.name} saves {saved}{doubt}."


def against_reference(comparison: Comparison, winner: Result) -> Iterator[str]:
    """How the winner stands against cross-entropy, if that ran and did not win."""
    reference = comparison.reference
    if reference is None or reference is winner:
        return
    name = short_label(comparison, reference)
    rival = f"{name} with a tuned threshold"
    extra_loss = winner.intervals["vs_ce"]
    by_cost = " by cost" if differs_by_cost(comparison) else ""
    if metric := leading_metric(comparison):
        show = format_of(comparison, metric.name)
        yield f"The test {metric.heading} of {name} is {show(reference.row[metric.name])}."
    elif extra_loss.low > 0:
        yield f"On the test rows it does worse{by_cost} than {rival}."
    elif extra_loss.high >= 0:
        yield f"It cannot be told{by_cost} from {rival}."
    elif comparison.has_trades:
        yield f"It does better{by_cost} than {rival}, beyond chance."
    else:
        yield f"Against {rival} it saves {share_in_words(reference.intervals['winner_saves'])}."


def against_other_methods(comparison: Comparison, winner: Result) -> Iterator[str]:
    """Which methods beat the winner on the test rows, and which tie with it."""
    if differs_by_cost(comparison):
        return
    others = [result for result in comparison.measured if result.finals and result is not winner]
    others.sort(key=lambda result: result.row["loss"])
    better = [short_label(comparison, result) for result in others if result.intervals["vs_winner"].high < 0]
    tied = [short_label(comparison, result) for result in others if result.row["tied_with_winner"]]
    if better:
        yield f"{counted(len(better), 'method')} did better on the test rows ({first_few(better, _MOST_NAMED)})."
    if tied:
        yield f"{counted(len(tied), 'method')} cannot be told from it ({first_few(tied, _MOST_NAMED)})."
    if others and not better and not tied:
        yield "Every other method lost more, beyond the noise."


def against_scorecards(comparison: Comparison, winner: Result) -> Iterator[str]:
    """What it costs to use a scorecard, which a reviewer can read, in place of the winner."""
    if comparison.constant_loss <= 0:
        # No model is needed, and there is no cost to take a share of.
        return
    for result in comparison.measured:
        if result.method != SCORECARD or result is winner:
            continue
        extra_loss = result.intervals["vs_winner"]
        if comparison.costs.in_money:
            price = extra_loss.per_thousand()
        else:
            share = extra_loss.scaled(1 / comparison.constant_loss)
            price = f"{share_in_words(share)} of the constant decision's cost"
        yield f"Choosing {short_label(comparison, result)} in its place costs {price}."


def spread_of_methods(comparison: Comparison) -> str:
    """Sentences on how far apart the methods are on the test rows. Empty if there is only one method."""
    methods = [result for result in comparison.measured if result.finals]
    if len(methods) < 2 or not comparison.winner or comparison.constant_loss <= 0:
        return ""
    methods.sort(key=lambda result: result.row["deployed_saved"])
    least = _saving_and_label(comparison, methods[0])
    most = _saving_and_label(comparison, methods[-1])
    behind = sum(result.intervals["vs_winner"].low > 0 for result in methods)
    verb = "lose" if behind > 1 else "loses"
    return (
        f"The {len(methods)} methods save from {least} to {most} of the best constant decision's cost. "
        f"{behind or 'None'} of them {verb} to the winner beyond chance."
    )


def _saving_and_label(comparison: Comparison, result: Result) -> str:
    return f"{percent(result.row['deployed_saved'])} ({short_label(comparison, result)})"


def _money_or_share(comparison: Comparison, per_row: Interval, share: Interval) -> str:
    return per_row.per_thousand() if comparison.costs.in_money else share_in_words(share)
