"""The answer in words: what to use, what it saves, and how sure that is."""

import math
from collections.abc import Iterator

import numpy as np

from ...common.messages import counted, first_few
from ...comparison.comparison import Comparison, monotone_note
from ...comparison.diagnostics import FEW_ROWS
from ...comparison.intervals import LEVEL, Interval, amount
from ...comparison.resampler import resampled_groups
from ...comparison.result import BASELINE, ENSEMBLE, SCORECARD, Result
from ...data.explored import explored_rows, telling_rows
from ...decisions.actions import FLAG
from ..purpose import Purpose, differs_by_cost, judged_by, saving
from ..tables.metric_columns import formats
from .advice import beats_rival, commonest_actions, constant_decision, instead_of_model
from .labels import short_label
from .numbers import percent, with_range

_NAMED = 6
_NOTICEABLE = 0.001
# With fewer rows than this behind its variance, a figure is rough.
_FEW_TELLING = 30
_CRITERIA = {"cost": "realised cost", "wauc": "WAUC", "auc": "AUC"}
_CRITERIA["weighted-log-loss"] = "log-loss weighted toward your costs"


def verdict(comparison: Comparison, purpose: Purpose) -> str:
    return f"{headline(comparison, purpose)} {grounds(comparison, purpose)}".strip()


def headline(comparison: Comparison, purpose: Purpose) -> str:
    return " ".join(_headline(comparison, purpose))


def grounds(comparison: Comparison, purpose: Purpose) -> str:
    """The sentences that follow the headline."""
    winner = comparison.winner
    if winner is None:
        return ""
    parts = [_switching, _conditions, _known_cost, _few_rows, _exploring, _against_reference, _against_others]
    parts += [_for_a_review, _basis, _refit, _race, _time_spent]
    if purpose is Purpose.METHODS:
        parts.remove(_known_cost)
    sentences = [sentence for part in parts for sentence in part(comparison, winner)]
    return " ".join([*sentences, comparison.note]).strip()


def leading_sentences(comparison: Comparison, purpose: Purpose) -> list[str]:
    """The headline, and then how the winner stands against each rival."""
    sentences, winner = _headline(comparison, purpose), comparison.winner
    for part in (_switching, _against_reference, _against_others):
        sentences += part(comparison, winner) if winner else []
    return sentences


def cautions(comparison: Comparison, purpose: Purpose) -> list[str]:
    """The sentences of the grounds that a short verdict must not leave unsaid, as they make its result unsafe."""
    winner = comparison.winner
    if winner is None:
        return []
    sentences = list(_few_rows(comparison, winner))
    if (comparison.baselines or "champion_gain" in winner.intervals) and not beats_rival(comparison, winner):
        sentences += _switching(comparison, winner)
    if _has_few_explored_rows(comparison):
        sentences += _exploring(comparison, winner)
    if not comparison.refits(winner):
        sentences += _refit(comparison, winner)
    is_users_data = "path" in (comparison.params.datasets.get(comparison.dataset) or {})
    if is_users_data and comparison.reference and winner.intervals["vs_ce"].low > 0:
        sentences += _against_reference(comparison, winner)
    if is_users_data and purpose is Purpose.METHODS and comparison.constant_loss > 0:
        # Such a study's verdict gives no advice, though its model is exported too.
        if instead := instead_of_model(comparison, winner):
            sentences.append(f"As `wauc predict` would decide, the model is not shown to help, so {instead}.")
    return sentences


def beats_no_model(comparison: Comparison, result: Result) -> bool:
    """Whether its saving is beyond chance and, where rows bring their amounts, beyond what those alone would save."""
    if comparison.costs.known_by_row:
        return result.intervals["vs_no_model"].high < 0
    return result.intervals["share_saved"].low > 0 or result.intervals["vs_no_model"].high < 0


def _headline(comparison: Comparison, purpose: Purpose) -> list[str]:
    winner, start = comparison.winner, f"On {comparison.title},"
    if winner is None:
        return [f"{start} no method had a good trial."]
    if comparison.constant_loss <= 0:
        return [f"{start} a constant decision loses nothing, so no model is needed."]
    if purpose is Purpose.DECISION:
        first, *others = _advice(comparison, winner)
        return [f"{start} {first}", *others]
    found = {"profit": _profit, "auc": _auc, "loss": _saving}[judged_by(comparison)]
    first, *others = found(comparison, winner)
    return [f"{start} validation chooses {short_label(comparison, winner)}, which {first}", *others]


def _advice(comparison: Comparison, winner: Result) -> Iterator[str]:
    """What to do, and what `predict` saves on the test rows as it will be run."""
    share, name = _percent(winner.intervals["deployed_saved"]), short_label(comparison, winner)
    if comparison.costs.in_money:
        show = formats([(comparison, "deployed_gain")])["deployed_gain"]
        share += f", or {show(1000 * winner.row['deployed_gain'])} per 1,000 rows,"
    saves = f"saves {share} over the best constant decision"
    gain = winner.intervals["vs_no_model"].scaled(-1000)
    added = f"{amount(gain.value)} per 1,000 rows ({amount(gain.high)} to {amount(gain.low)})"
    by_amounts = comparison.costs.known_by_row
    instead = instead_of_model(comparison, winner)
    advice = f"use {name}: it {saves}" if instead is None else f"{instead}: {name} {saves}"
    if winner.intervals["vs_no_model"].high < 0:
        yield f"{advice}."
        if by_amounts:
            yield f"Beyond deciding by the amounts alone, the model saves {added}."
        return
    why = f": deciding by the amounts alone does as well, and beyond that the model saves {added}" if by_amounts else ""
    yield f"{advice}, and the model adds nothing that the test rows can show{why}."


def _saving(comparison: Comparison, winner: Result) -> Iterator[str]:
    doubt = "" if beats_no_model(comparison, winner) else ", and the model adds nothing that the test rows can show"
    yield f"saves {_percent(saving(winner, Purpose.METHODS))} over the best constant decision{doubt}."


def _auc(comparison: Comparison, winner: Result) -> Iterator[str]:
    show = formats([(comparison, "auc")])["auc"]
    yield f"has a test AUC of {show(winner.row['auc'])}."


def _profit(comparison: Comparison, winner: Result) -> Iterator[str]:
    columns = [(comparison, metric) for metric in ("profit", "profit_over_every", "utility")]
    show, profit, gain = formats(columns)["profit"], winner.intervals["profit"], winner.intervals["profit_over_every"]
    earned = f"{show(profit.value)} ({LEVEL:.0%} interval {show(profit.low)} to {show(profit.high)})"
    doubt = "" if profit.low > 0 else ", so it cannot be shown to beat taking no trade"
    yield f"makes a test profit of {earned} and a utility of {show(winner.row['utility'])}{doubt}."
    if math.isfinite(gain.value):
        every = show(comparison.constant_trades["take every trade"]["profit"])
        standing = "beats that" if gain.low > 0 else "loses to that" if gain.high < 0 else "cannot be told from that"
        difference = with_range(show, gain.value, gain.low, gain.high)
        yield f"Taking every trade makes {every}, and the model {standing}: the difference is {difference}."


def spread_of_methods(comparison: Comparison) -> str:
    """How far apart the methods are on the test rows. Nothing, if there is only one."""
    methods = [result for result in comparison.measured if result.finals]
    if len(methods) < 2 or not comparison.winner or comparison.constant_loss <= 0:
        return ""
    methods.sort(key=lambda result: result.row["deployed_saved"])
    least, most = (
        f"{percent(result.row['deployed_saved'])} ({short_label(comparison, result)})"
        for result in (methods[0], methods[-1])
    )
    behind = sum(result.intervals["vs_winner"].low > 0 for result in methods)
    return (
        f"The {len(methods)} methods save from {least} to {most} of the best constant decision's cost. "
        f"{behind or 'None'} of them {'lose' if behind > 1 else 'loses'} to the winner beyond chance."
    )


def _percent(share: Interval) -> str:
    if share.low == share.high:
        # With no error, or no flag, on any test row, resampling shows no spread.
        return f"{share.value:z.1%} (the test rows give no interval)"
    if not math.isfinite(share.low):
        return f"{share.value:z.1%} (too little data for an interval)"
    return f"{share.value:z.1%} ({LEVEL:.0%} interval {share.low:.1%} to {share.high:.1%})"


def _switching(comparison: Comparison, winner: Result) -> Iterator[str]:
    if gain := winner.intervals.get("champion_gain"):
        worth = gain.per_thousand() if comparison.costs.in_money else _percent(winner.intervals["champion_share"])
        advice = "switch" if gain.low > 0 else "keep the champion"
        rows = f"{winner.row['champion_rows']:,} test rows that neither has learnt from"
        yield f"On {rows}, switching from the champion saves {worth}, so {advice}."
    for baseline in comparison.baselines:
        gain = baseline.intervals["switch_saves"]
        worth = gain.per_thousand() if comparison.costs.in_money else _percent(baseline.intervals["winner_saves"])
        doubt = ", which cannot be told from nothing" if gain.low <= 0 <= gain.high else ""
        yield f"Switching from {baseline.name} saves {worth}{doubt}."


def _conditions(comparison: Comparison, winner: Result) -> Iterator[str]:
    """The actions and the capacity behind the headline's figure."""
    test = comparison.test
    costs, given = comparison.costs, commonest_actions(comparison, winner)
    if given:
        yield f"Of the {len(test):,} test rows, {', '.join(f'{share:.1%} get {action}' for action, share in given)}."
    if costs.limited == [FLAG] and costs.is_binary:
        room = f"{costs.limits[0]} on average, one row at a time," if costs.live else costs.limits[0]
        yield f"With room for {room} it flags {winner.row['flagged']:.1%} of the {len(test):,} test rows."
    if given or costs.limits:
        yield f"The best constant decision is {constant_decision(comparison)}."


def _known_cost(comparison: Comparison, winner: Result) -> Iterator[str]:
    test, scores = comparison.test, winner.scores["test"]
    informed, blind = test.mean(winner.rule.informed_losses(test, scores)), test.mean(winner.rule.losses(test, scores))
    if np.ptp(comparison.costs.values) > 0 and informed < (1 - _NOTICEABLE) * blind:
        yield (
            "That is at the mean cost: if you know the cost when you decide, give it with `wauc predict --costs`, "
            f"which loses {1 - informed / blind:.1%} less."
        )


def _few_rows(comparison: Comparison, winner: Result) -> Iterator[str]:
    if winner.carried:
        share = f"{winner.carried:.0%} of all that is won or lost"
        yield f"A few rows carry this result: the {FEW_ROWS} largest test rows make {share}."


def _has_few_explored_rows(comparison: Comparison) -> bool:
    return bool(explored_rows(comparison.data, "test")) and telling_rows(comparison.data, ["test"]) < _FEW_TELLING


def _exploring(comparison: Comparison, winner: Result) -> Iterator[str]:
    if explored := explored_rows(comparison.data, "test"):
        rows = counted(explored, "explored row")
        if not _has_few_explored_rows(comparison):
            yield f"Among the test rows, {rows} stand for those whose labels were hidden."
        else:
            yield (
                f"What is known of the stopped test rows rests on only {rows}, so the figures are rough. "
                "Explore a larger share, or for longer."
            )


def _against_reference(comparison: Comparison, winner: Result) -> Iterator[str]:
    reference = comparison.reference
    if reference is None or reference is winner:
        return
    name = short_label(comparison, reference)
    rival, difference = f"{name} with a tuned threshold", winner.intervals["vs_ce"]
    by_cost = " by cost" if differs_by_cost(comparison) else ""
    if judged_by(comparison) == "auc":
        show = formats([(comparison, "auc")])["auc"]
        yield f"The test AUC of {name} is {show(reference.row['auc'])}."
    elif difference.low > 0:
        yield f"On the test rows it does worse{by_cost} than {rival}."
    elif difference.high >= 0:
        yield f"It cannot be told{by_cost} from {rival}."
    elif judged_by(comparison) == "profit":
        yield f"It does better{by_cost} than {rival}, beyond chance."
    else:
        yield f"Against {rival} it saves {_percent(reference.intervals['winner_saves'])}."


def _against_others(comparison: Comparison, winner: Result) -> Iterator[str]:
    if differs_by_cost(comparison):
        return
    others = [result for result in comparison.measured if result.finals and result is not winner]
    others.sort(key=lambda result: result.row["loss"])
    tied = [short_label(comparison, result) for result in others if result.row["tied_with_winner"]]
    better = [short_label(comparison, result) for result in others if result.intervals["vs_winner"].high < 0]
    for names, standing in ((better, "did better on the test rows"), (tied, "cannot be told from it")):
        if names:
            yield f"{counted(len(names), 'method')} {standing} ({first_few(names, _NAMED)})."
    if others and not tied and not better:
        yield "Every other method lost more, beyond the noise."


def _for_a_review(comparison: Comparison, winner: Result) -> Iterator[str]:
    if not comparison.partial:
        yield from filter(
            None, [monotone_note(comparison.params, comparison.data, {it.family for it in comparison.results})]
        )
    for card in (result for result in comparison.measured if result.method == SCORECARD and result is not winner):
        extra = card.intervals["vs_winner"]
        more = (
            extra.per_thousand() if comparison.costs.in_money else _percent(extra.scaled(1 / comparison.constant_loss))
        )
        of_what = "" if comparison.costs.in_money else " of the constant decision's cost"
        yield f"Choosing {short_label(comparison, card)} in its place costs {more}{of_what}."


def _basis(comparison: Comparison, winner: Result) -> Iterator[str]:
    data, seeds, select_by = comparison.data, winner.row["seeds"], comparison.params.study.select_by
    chosen_on = f"out-of-fold scores ({data.folds} folds)" if data.folds > 1 else "validation rows"
    groups = resampled_groups(data, "test")
    units = len(comparison.test) if groups is None else len(np.unique(groups))
    over = f"{units:,} test rows" if units == len(comparison.test) else f"{units:,} groups of test rows"
    luck = "alone: one seed says nothing of the luck of training"
    if seeds > 1:
        luck = f"and, between methods, {seeds} seeds"
    criterion = _CRITERIA.get(select_by, select_by)
    yield f"It was chosen by {criterion} on {chosen_on}; the intervals are over {over} {luck}."
    if "periods" in data.arrays:
        yield "The saving's interval is for one period to come, and allows for as much change as past periods show."


def _refit(comparison: Comparison, winner: Result) -> Iterator[str]:
    wanted, usable = len(winner.refits), len(comparison.refits(winner))
    if usable:
        which = "the deployed model" if usable == wanted else f"{usable} of the deployed model's {wanted} members"
        rows = f"all {comparison.data.rows:,} rows, the test rows included"
        if comparison.data.roles.test == "file":
            rows = "all rows but the test file's"
        elif samples := [it for trial in winner.refits if (it := comparison.records[trial].sample)]:
            rows = "samples of all rows, the test rows included" if len(samples) == wanted else f"{rows}, or a sample"
        elif (kept := len(comparison.data.everything("y"))) < comparison.data.rows:
            rows = f"{kept:,} rows, the test rows included and old ones thinned out"
        yield f"After these figures were fixed, {which} learnt from {rows}."
    elif wanted:
        yield "The refit on all rows did not finish, or left its calibration, so the model that was tested is deployed."


def _race(comparison: Comparison, winner: Result) -> Iterator[str]:
    if beaten := [result for result in comparison.results if result.beaten]:
        folds = f"the first {comparison.records[beaten[0].heats[0]].folds} of {comparison.data.folds} folds"
        names = ", ".join(short_label(comparison, result) for result in beaten)
        yield f"The methods raced. Clearly beaten on {folds}, and trained no further: {names}."
    samples = [comparison.records[trial].sample for result in comparison.results for trial in result.searched]
    if any(samples):
        sizes, rows = sorted(set(filter(None, samples))), sum(comparison.data.classes_before_test)
        most = "all" if None in samples else f"{sizes[-1]:,}"
        grown = f", and the best got up to {most}" if most != f"{sizes[0]:,}" else ""
        yield f"The search used a sample of {sizes[0]:,} of {rows:,} rows{grown}."


def _time_spent(comparison: Comparison, winner: Result) -> Iterator[str]:
    budget = comparison.params.sweep.time_budget
    if budget is not None:
        shares = (
            f"{short_label(comparison, result)} {counted(result.row['trials'], 'trial')} "
            f"in {comparison.seconds(result):.0f} s"
            for result in comparison.results
            if result.method not in (ENSEMBLE, BASELINE)
        )
        yield f"Under the time budget of {budget:g} s, the methods got: {', '.join(shares)}."
