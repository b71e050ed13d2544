"""Sentences on how the winner was found: the criterion, the race, the time budget and the refit."""

from collections.abc import Iterator

import numpy as np

from ...common.messages import counted
from ...comparison.comparison import Comparison, monotone_note
from ...comparison.resampler import resampled_groups
from ...comparison.result import BASELINE, ENSEMBLE, Result
from .labels import short_label


def directions(comparison: Comparison) -> Iterator[str]:
    """The directions that the score keeps to. Not for a partial sweep, whose missing methods may be yet to come."""
    if comparison.partial:
        return
    compared = {result.family for result in comparison.results}
    if note := monotone_note(comparison.params, comparison.data, compared):
        yield note


def choice_and_intervals(comparison: Comparison, winner: Result) -> Iterator[str]:
    """What chose the winner, and what the intervals allow for."""
    data = comparison.data
    criterion = comparison.select_by.phrase or comparison.select_by.heading
    chosen_on = f"out-of-fold scores ({data.folds} folds)" if data.folds > 1 else "validation rows"
    seeds = winner.row["seeds"]
    if seeds > 1:
        luck = f"and, between methods, {seeds} seeds"
    else:
        luck = "alone: one seed says nothing of the luck of training"
    yield f"It was chosen by {criterion} on {chosen_on}; the intervals are over {_resampled_units(comparison)} {luck}."
    if "periods" in data.arrays:
        yield "The saving's interval is for one period to come, and allows for as much change as past periods show."


def _resampled_units(comparison: Comparison) -> str:
    rows = len(comparison.test)
    groups = resampled_groups(comparison.data, "test")
    units = rows if groups is None else len(np.unique(groups))
    return f"{units:,} test rows" if units == rows else f"{units:,} groups of test rows"


def refit(comparison: Comparison, winner: Result) -> Iterator[str]:
    """Whether the deployed model was trained again, and on which rows. Nothing if no refit was asked for."""
    wanted = len(winner.refits)
    usable = len(comparison.refits(winner))
    if usable:
        which = "the deployed model" if usable == wanted else f"{usable} of the deployed model's {wanted} members"
        yield f"After these figures were fixed, {which} learnt from {_refit_rows(comparison, winner)}."
    elif wanted:
        yield "The refit on all rows did not finish, or left its calibration, so the model that was tested is deployed."


def _refit_rows(comparison: Comparison, winner: Result) -> str:
    data = comparison.data
    if data.roles.test == "file":
        return "all rows but the test file's"
    all_rows = f"all {data.rows:,} rows, the test rows included"
    samples = [comparison.records[trial].sample for trial in winner.refits]
    if all(samples):
        return "samples of all rows, the test rows included"
    if any(samples):
        return f"{all_rows}, or a sample"
    kept = len(data.everything("y"))
    if kept < data.rows:
        return f"{kept:,} rows, the test rows included and old ones thinned out"
    return all_rows


def race(comparison: Comparison) -> Iterator[str]:
    """The methods that a race stopped after their first folds."""
    beaten = [result for result in comparison.results if result.beaten]
    if not beaten:
        return
    heat = comparison.records[beaten[0].heats[0]]
    folds = f"the first {heat.folds} of {comparison.data.folds} folds"
    names = ", ".join(short_label(comparison, result) for result in beaten)
    reason = "Beaten, or not worth their time," if heat.sample else "Clearly beaten"
    yield f"The methods raced. {reason} on {folds}, and trained no further: {names}."


def sampling(comparison: Comparison) -> Iterator[str]:
    """The sizes of the samples that the search used, if the table was large."""
    samples = [comparison.records[trial].sample for result in comparison.results for trial in result.searched]
    sizes = [size for size in samples if size]
    if not sizes:
        return
    if None in samples:
        grown = ", and the best got up to all"
    elif max(sizes) > min(sizes):
        grown = f", and the best got up to {max(sizes):,}"
    else:
        grown = ""
    rows = sum(comparison.data.classes_before_test)
    yield f"The search used a sample of {min(sizes):,} of {rows:,} rows{grown}."


def time_budget(comparison: Comparison) -> Iterator[str]:
    """Each method's trials and seconds, if the sweep had a time budget."""
    budget = comparison.params.sweep.time_budget
    if budget is None:
        return
    shares = []
    for result in comparison.results:
        if result.method not in (ENSEMBLE, BASELINE):
            trials = counted(result.row["trials"], "trial")
            shares.append(f"{short_label(comparison, result)} {trials} in {comparison.seconds(result):.0f} s")
    yield f"Under the time budget of {budget:g} s, the methods got: {', '.join(shares)}."
