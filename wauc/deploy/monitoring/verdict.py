"""What `monitor` found, in words."""

import math
from dataclasses import astuple

import numpy as np

from ...common.messages import counted
from ...comparison.intervals import UNKNOWN, Interval, amount
from ...decisions.naming import Actions
from ..model import Model
from ..promise import Promise
from .labelled import EXPLORE, LaterRows
from .performance import Performance, is_below

_NAMED_ACTIONS = 6


def verdict(model: Model, later: LaterRows, found: Performance, comparable: Promise | None, is_exact: bool) -> str:
    """`comparable` is the promise for as much room as the rows had. `is_exact` says whether the saving is known."""
    promise, gaps, notes = model.promise, later.gaps, list(later.notes)
    assert promise is not None
    saving = _saving(found, promise, model.actions.giving_all(promise.constant))
    if gaps.are_unexplained or gaps.blind:
        sentences = _about_uneven_labels(model, later, found, is_exact, saving)
    elif gaps.fills_gaps:
        basis = f"Going by the {found.rows:,} labels that were not hidden"
        sentences = [f"{basis}, on {counted(int(later.ripe.sum()), 'row')} the model's own decisions saved {saving}."]
    else:
        sentences = [f"On {counted(found.rows, 'labelled row')} the model saved {saving}."]
        if waiting := int((later.ripe & ~later.labelled).sum()):
            notes.append(f"Left out {counted(waiting, 'row')} with no label yet.")
    if found.explored:
        sentences.append(_exploring(found, promise))
    sentences += _against_promise(found, promise, comparable, is_exact, gaps.are_unexplained)
    if model.actions.is_binary:
        tested = (comparable or promise).flagged
        sentences.append(f"It flagged {found.flagged:.1%} of the rows, against {tested:.1%} in the test.")
    if shares := found.actions:
        commonest = sorted(shares, key=shares.__getitem__, reverse=True)[:_NAMED_ACTIONS]
        sentences.append(f"Of the rows, {', '.join(f'{shares[name]:.1%} got {name}' for name in commonest)}.")
    return " ".join(sentences + notes)


def _spoken(saved: Interval, share: Interval, in_money: bool) -> str:
    if in_money:
        return saved.per_thousand()
    if math.isnan(share.value):
        return "{:.3g} a row (95% interval {:.3g} to {:.3g})".format(*astuple(saved))
    return "{:.1%} of the cost (95% interval {:.1%} to {:.1%})".format(*astuple(share))


def _saving(found: Performance, promise: Promise, rival: str) -> str:
    total = f", or {amount(found.total_saved)} in all," if promise.in_money else ""
    return f"{_spoken(found.saved, found.share_saved, promise.in_money)}{total} over {rival}"


def _exploring(found: Performance, promise: Promise) -> str:
    cost = amount(found.exploring_cost)
    if not promise.in_money and found.total_saved > 0:
        cost = f"{found.exploring_cost / found.total_saved:.1%} of that saving"
    return f"Apart from that, exploring {counted(found.explored, 'row')} cost {cost}."


def _about_uneven_labels(model: Model, later: LaterRows, found: Performance, is_exact: bool, saving: str) -> list[str]:
    assert model.promise is not None
    names, constant = model.actions, model.promise.constant
    labelled, actions = later.labelled[later.ripe], later.actions[later.ripe]
    taken = sorted(np.unique(actions).tolist(), key=lambda action: action == constant)[:10]
    start = f"Labels depend on the decision: {_shares_labelled(names, taken, labelled, actions)}."
    needed = " and ".join(names.rows_that_got(action) for action in taken if action != constant)
    others, on_all = names.rows_that_got(constant), f"on all {counted(len(actions), 'row')} the model saved {saving}."
    if math.isnan(found.saved.value):
        unknown = f"The saving comes from {needed}, so it cannot be known until some of them have labels."
        return [start, unknown, f"{EXPLORE}."]
    if not is_exact:
        return [start, f"If the labelled rows are typical of {needed}, then {on_all}"]
    rest = f"take the labelled rows as typical of {others}"
    if math.isnan(found.share_saved.value):
        rest = f"cannot be known without labels on {others}"
    known = f"All of {needed} have their labels, and only those change the loss, so {on_all}"
    return [start, known, f"The share of the cost saved, and the recall, {rest}."]


def _shares_labelled(names: Actions, taken: list[int], labelled: np.ndarray, actions: np.ndarray) -> str:
    groups = list(map(names.rows_that_got, taken))
    if len(groups) == 2:
        groups[1] = "the rest"
    shares = [f"{labelled[actions == action].mean():.0%} of {rows}" for action, rows in zip(taken, groups, strict=True)]
    return ", and ".join([f"{shares[0]} have one", *shares[1:]])


def _against_promise(
    found: Performance, promise: Promise, comparable: Promise | None, is_exact: bool, only_money: bool
) -> list[str]:
    only_money = only_money or math.isnan(found.share_saved.value)
    # The two figures are given in the same unit.
    share = UNKNOWN if math.isnan(found.share_saved.value) else found.promised_share
    promised = _spoken(found.promised, share, promise.in_money)
    sentences = [f"The report promised {promised}."]
    if comparable and comparable is not promise:
        sentences = [f"With room for {comparable.room:.2%} of the rows, as here, the test rows promised {promised}."]
    if comparable is None:
        lacking = "The model holds no figure for as much room as these rows had"
        return [*sentences, f"{lacking}, so the two are not compared."]
    if not is_exact or math.isnan(found.saved.value):
        return [*sentences, "Whether the promise was kept cannot be told until the other labels are in."]
    if not only_money:
        sentences += _share_and_loss(found, promise.in_money)
    now, then = (found.saved, found.promised) if only_money else (found.share_saved, found.promised_share)
    if shortfalls := found.shortfalls(only_money):
        return [*sentences, f"That falls short of the promise, beyond chance, in {' and '.join(shortfalls)}."]
    if is_below(then, now):
        return [*sentences, "That is better than promised, beyond chance."]
    return [*sentences, "That is in line with the promise."]


def _share_and_loss(found: Performance, in_money: bool) -> list[str]:
    sentences = []
    if in_money:
        share, promised = found.share_saved.value, found.promised_share.value
        sentences.append(f"It saved {share:.1%} of the cost, against {promised:.1%} in the test.")
    if not math.isnan(found.promised_loss.value):
        now, then = (amount(1000 * loss.value) for loss in (found.loss, found.promised_loss))
        sentences.append(f"It still lost {now} per 1,000 rows, against {then} in the test.")
    return sentences
