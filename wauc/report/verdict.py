"""The answer in words: what to use, what it saves, and how sure that is."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from ..common.messages import counted, first_few
from ..comparison.comparison import REFERENCE, Comparison, monotone_note
from ..comparison.intervals import LEVEL, Interval, amount, resampled_groups
from ..comparison.result import BASELINE, ENSEMBLE, SCORECARD, Result
from ..data.explored import explored_rows, telling_rows
from ..decisions.actions import FLAG
from .advice import commonest_actions, constant_decision, instead_of_model
from .diagnostics import FEW_ROWS

_NAMED = 6
_NOTICEABLE = 0.001
# With fewer rows than this behind its variance, a figure is rough.
_FEW_TELLING = 30
_CRITERIA = {"cost": "realised cost", "wauc": "WAUC", "auc": "AUC"}
_CRITERIA["weighted-log-loss"] = "log-loss weighted toward your costs"


def verdict(comparison: Comparison) -> str:
    return f"{headline(comparison)} {grounds(comparison)}"


def headline(comparison: Comparison) -> str:
    """The advice, and what `predict` saves on the test rows as it will be run."""
    winner, start = comparison.winner, f"On {comparison.title},"
    if winner is None:
        return f"{start} no method had a good trial."
    if comparison.constant_loss <= 0:
        return f"{start} a constant decision loses nothing, so no model is needed."
    share = _percent(winner.intervals["deployed_saved"])
    if comparison.costs.in_money:
        share += f", or {amount(1000 * winner.row['deployed_gain'])} per 1,000 rows,"
    saves = f"saves {share} over the best constant decision"
    gain = winner.intervals["vs_no_model"].scaled(-1000)
    added = f"{amount(gain.value)} per 1,000 rows ({amount(gain.high)} to {amount(gain.low)})"
    by_amounts = comparison.costs.known_by_row
    instead = instead_of_model(comparison, winner)
    advice = f"use {winner.name}: it {saves}" if instead is None else f"{instead}: {winner.name} {saves}"
    if winner.intervals["vs_no_model"].high < 0:
        beyond = f" Beyond deciding by the amounts alone, the model saves {added}." if by_amounts else ""
        return f"{start} {advice}.{beyond}"
    why = f": deciding by the amounts alone does as well, and beyond that the model saves {added}" if by_amounts else ""
    return f"{start} {advice}, and the model adds nothing that the test rows can show{why}."


def grounds(comparison: Comparison) -> str:
    """The sentences that follow the headline."""
    winner = comparison.winner
    if winner is None:
        return ""
    parts = (
        _switching,
        _conditions,
        _exploring,
        _against_reference,
        _against_others,
        _for_a_review,
        _basis,
        _refit,
        _race,
        _time_spent,
    )
    sentences = [sentence for part in parts for sentence in part(comparison, winner)]
    return " ".join([*sentences, comparison.note]).strip()


def overall_headline(comparisons: list[Comparison]) -> str:
    """For several comparisons: the method to use if there can be only one, chosen on validation."""
    judged = [comparison for comparison in comparisons if comparison.winner and comparison.constant_loss > 0]
    by_name: dict[str, list[Result]] = {}
    objectives: dict[str, float] = {}
    for comparison in judged:
        # Not by ranks, in which a hair's breadth on one dataset would outweigh a gulf on another.
        scale = comparison.criterion.scale
        for result in comparison.measured:
            if result.finals and not result.beaten:
                by_name.setdefault(result.name, []).append(result)
                objectives[result.name] = objectives.get(result.name, 0) + result.row["val_objective"] / scale
    everywhere = [name for name, results in by_name.items() if len(results) == len(judged)]
    if len(judged) < 2 or not everywhere:
        return headline((judged or comparisons)[0])
    name = min(everywhere, key=objectives.__getitem__)
    shares = [result.row["deployed_saved"] for result in by_name[name]]
    sure = sum(result.intervals["vs_no_model"].high < 0 for result in by_name[name])
    level = sum(result.intervals["vs_winner"].low <= 0 for result in by_name[name])
    advised = sum(instead_of_model(own, own.winner) is None for own in judged if own.winner)
    start = f"For one method throughout, use {name}: it"
    if advised < len(judged):
        start = f"A model is worth using in {advised} of {len(judged)} comparisons. The best single method, {name},"
    return (
        f"{start} saves {min(shares):z.0%} to {max(shares):z.0%} over the best "
        f"constant decision, beats having no model in {sure} of {len(judged)} comparisons, "
        f"and is level with the best choice in {level}."
    )


def spread_of_methods(comparison: Comparison) -> str:
    """How far apart the methods are on the test rows. Nothing, if there is only one."""
    methods = [result for result in comparison.measured if result.finals]
    if len(methods) < 2 or not comparison.winner or comparison.constant_loss <= 0:
        return ""
    methods.sort(key=lambda result: result.row["deployed_saved"])
    least, most = (f"{result.row['deployed_saved']:z.0%} ({result.name})" for result in (methods[0], methods[-1]))
    behind = sum(result.intervals["vs_winner"].low > 0 for result in methods)
    return (
        f"The {len(methods)} methods save from {least} to {most} of the best constant decision's cost. "
        f"{behind or 'None'} of them {'lose' if behind > 1 else 'loses'} to the winner beyond chance."
    )


def mean_ranks(comparisons: list[Comparison]) -> dict[str, float]:
    """Each candidate's mean rank by test loss, best first. One with no good trial ranks last."""
    ranks: dict[str, list[float]] = {}
    for comparison in comparisons:
        losses = [round(result.row.get("loss", math.inf), 12) for result in comparison.results]
        for result, rank in zip(comparison.results, rankdata(losses), strict=True):
            ranks.setdefault(result.name, []).append(rank)
    return dict(sorted(((name, float(np.mean(own))) for name, own in ranks.items()), key=lambda pair: pair[1]))


def _percent(share: Interval) -> str:
    if share.low == share.high:
        # With no error, or no flag, on any test row, resampling shows no spread.
        return f"{share.value:.1%} (the test rows give no interval)"
    if not math.isfinite(share.low):
        return f"{share.value:.1%} (too little data for an interval)"
    return f"{share.value:.1%} ({LEVEL:.0%} interval {share.low:.1%} to {share.high:.1%})"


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
    """What the headline's figure depends on: a capacity, not knowing the cost, and a few large rows."""
    test, scores = comparison.test, winner.scores["test"]
    costs, given = comparison.costs, commonest_actions(comparison, winner)
    if given:
        yield f"Of the {len(test):,} test rows, {', '.join(f'{share:.1%} get {action}' for action, share in given)}."
    if costs.limited == [FLAG] and costs.is_binary:
        room = f"{costs.limits[0]} on average, one row at a time," if costs.live else costs.limits[0]
        yield f"With room for {room} it flags {winner.row['flagged']:.1%} of the {len(test):,} test rows."
    if given or costs.limits:
        yield f"The best constant decision is {constant_decision(comparison)}."
    informed, blind = test.mean(winner.rule.informed_losses(test, scores)), test.mean(winner.rule.losses(test, scores))
    if np.ptp(comparison.costs.values) > 0 and informed < (1 - _NOTICEABLE) * blind:
        yield (
            "That is at the mean cost: if you know the cost when you decide, give it with `wauc predict --costs`, "
            f"which loses {1 - informed / blind:.1%} less and saves {_percent(winner.intervals['share_saved'])} over "
            "the best constant decision for each cost."
        )
    if winner.carried:
        share = f"{winner.carried:.0%} of all that is won or lost"
        yield f"A few rows carry this result: the {FEW_ROWS} largest test rows make {share}."


def _exploring(comparison: Comparison, winner: Result) -> Iterator[str]:
    if explored := explored_rows(comparison.data, "test"):
        rows = counted(explored, "explored row")
        if telling_rows(comparison.data, ["test"]) >= _FEW_TELLING:
            yield f"Among the test rows, {rows} stand for those whose labels were hidden."
        else:
            yield (
                f"What is known of the stopped test rows rests on only {rows}, so the figures are rough. "
                "Explore a larger share, or for longer."
            )


def _against_reference(comparison: Comparison, winner: Result) -> Iterator[str]:
    reference, rival = comparison.reference, f"{REFERENCE} with a tuned threshold"
    if reference is None or reference is winner:
        return
    if winner.intervals["vs_ce"].low > 0:
        yield f"On the test rows it loses more than {rival}."
    elif winner.intervals["vs_ce"].high < 0:
        yield f"Against {rival} it saves {_percent(reference.intervals['winner_saves'])}."
    else:
        yield f"It cannot be told from {rival}."


def _against_others(comparison: Comparison, winner: Result) -> Iterator[str]:
    others = [result for result in comparison.measured if result.finals and result is not winner]
    others.sort(key=lambda result: result.row["loss"])
    tied = [result.name for result in others if result.row["tied_with_winner"]]
    better = [result.name for result in others if result.intervals["vs_winner"].high < 0]
    for names, standing in ((tied, "cannot be told from it"), (better, "did better on the test rows")):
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
        yield f"Choosing {card.name} in its place costs {more}{of_what}."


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
        names = ", ".join(result.name for result in beaten)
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
            f"{result.name} {counted(result.row['trials'], 'trial')} in {comparison.seconds(result):.0f} s"
            for result in comparison.results
            if result.method not in (ENSEMBLE, BASELINE)
        )
        yield f"Under the time budget of {budget:g} s, the methods got: {', '.join(shares)}."
