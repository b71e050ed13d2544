"""What `monitor` found, in words."""

import math
from dataclasses import dataclass

import numpy as np

from ...common.messages import counted
from ...comparison.intervals import UNKNOWN, Interval, amount
from ...decisions.naming import Actions
from ..promise import Promise
from .labelled import LaterRows
from .later_labels import EXPLORE
from .performance import Performance, is_below

# So that a sentence stays readable: the most actions whose share of the rows is given...
_MOST_ACTION_SHARES = 6
# ...and the most whose share of labelled rows is.
_MOST_LABEL_SHARES = 10


@dataclass(frozen=True)
class Verdict:
    """Puts a model's performance on later rows into sentences."""

    actions: Actions
    later: LaterRows
    performance: Performance
    promise: Promise
    # The promise under the capacity that the later rows had, if the model holds that figure.
    comparable: Promise | None
    # Whether the labels give the saving without assuming that labelled rows are typical of the others.
    is_saving_known: bool

    def text(self) -> str:
        """The whole verdict, as one paragraph."""
        notes = list(self.later.notes)
        gaps = self.later.gaps
        if gaps.are_unexplained or gaps.blind:
            sentences = self._saving_under_uneven_labels()
        elif gaps.fills_gaps:
            sentences = [self._saving_from_explored_rows()]
        else:
            sentences = [f"On {counted(self.performance.rows, 'labelled row')} the model saved {self._saving()}."]
            unlabelled = int((self.later.ripe & ~self.later.labelled).sum())
            if unlabelled:
                notes.append(f"Left out {counted(unlabelled, 'row')} with no label yet.")
        if self.performance.explored:
            sentences.append(self._cost_of_exploring())
        sentences.append(self._what_was_promised())
        sentences += self._whether_promise_was_kept()
        sentences += self._what_the_rows_got()
        return " ".join(sentences + notes)

    @property
    def _has_share_saved(self) -> bool:
        return not math.isnan(self.performance.share_saved.value)

    def _in_words(self, saved: Interval, share: Interval) -> str:
        """A saving with its interval: in money if the costs are, and else as a share of the cost, if that is known."""
        if self.promise.in_money:
            return saved.per_thousand()
        if math.isnan(share.value):
            return f"{saved.value:.3g} a row (95% interval {saved.low:.3g} to {saved.high:.3g})"
        return f"{share.value:.1%} of the cost (95% interval {share.low:.1%} to {share.high:.1%})"

    def _saving(self) -> str:
        """The end of the sentence "The model saved ..."."""
        saving = self._in_words(self.performance.saved, self.performance.share_saved)
        if self.promise.in_money:
            saving += f", or {amount(self.performance.total_saved)} in all,"
        return f"{saving} over {self.actions.giving_all(self.promise.constant)}"

    def _saving_from_explored_rows(self) -> str:
        basis = f"Going by the {self.performance.rows:,} labels that were not hidden"
        rows = counted(int(self.later.ripe.sum()), "row")
        return f"{basis}, on {rows} the model's own decisions saved {self._saving()}."

    def _saving_under_uneven_labels(self) -> list[str]:
        """What can be said of the saving, where the rows of some actions have labels more often than others."""
        constant = self.promise.constant
        row_actions = self.later.actions[self.later.ripe]
        # The constant action comes last.
        taken = sorted(np.unique(row_actions).tolist(), key=lambda action: action == constant)[:_MOST_LABEL_SHARES]
        opening = f"Labels depend on the decision: {self._shares_labelled(taken)}."
        deciding_rows = " and ".join(self.actions.rows_that_got(action) for action in taken if action != constant)
        if math.isnan(self.performance.saved.value):
            unknown = f"The saving comes from {deciding_rows}, so it cannot be known until some of them have labels."
            return [opening, unknown, f"{EXPLORE}."]

        saved = f"on all {counted(len(row_actions), 'row')} the model saved {self._saving()}."
        if not self.is_saving_known:
            return [opening, f"If the labelled rows are typical of {deciding_rows}, then {saved}"]

        other_rows = self.actions.rows_that_got(constant)
        if self._has_share_saved:
            caveat = f"take the labelled rows as typical of {other_rows}"
        else:
            caveat = f"cannot be known without labels on {other_rows}"
        return [
            opening,
            f"All of {deciding_rows} have their labels, and only those change the loss, so {saved}",
            f"The share of the cost saved, and the recall, {caveat}.",
        ]

    def _shares_labelled(self, taken: list[int]) -> str:
        """For each of these actions, the share of its ripe rows that have a label."""
        is_labelled = self.later.labelled[self.later.ripe]
        row_actions = self.later.actions[self.later.ripe]
        groups = [self.actions.rows_that_got(action) for action in taken]
        if len(groups) == 2:
            groups[-1] = "the rest"
        first, *others = (
            f"{is_labelled[row_actions == action].mean():.0%} of {group}"
            for action, group in zip(taken, groups, strict=True)
        )
        return ", and ".join([f"{first} have one", *others])

    def _cost_of_exploring(self) -> str:
        performance = self.performance
        if not self.promise.in_money and performance.total_saved > 0:
            cost = f"{performance.exploring_cost / performance.total_saved:.1%} of that saving"
        else:
            cost = amount(performance.exploring_cost)
        return f"Apart from that, exploring {counted(performance.explored, 'row')} cost {cost}."

    def _what_was_promised(self) -> str:
        # The promise is given in the same unit as the saving.
        share = self.performance.promised_share if self._has_share_saved else UNKNOWN
        promised = self._in_words(self.performance.promised, share)
        if self.comparable is None or self.comparable is self.promise:
            return f"The report promised {promised}."
        capacity = f"With room for {self.comparable.capacity_share:.2%} of the rows, as here"
        return f"{capacity}, the test rows promised {promised}."

    def _whether_promise_was_kept(self) -> list[str]:
        performance = self.performance
        if self.comparable is None:
            return ["The model holds no figure for as much room as these rows had, so the two are not compared."]
        if not self.is_saving_known or math.isnan(performance.saved.value):
            return ["Whether the promise was kept cannot be told until the other labels are in."]

        only_money = self.later.gaps.are_unexplained or not self._has_share_saved
        if only_money:
            sentences = []
            is_better = is_below(performance.promised, performance.saved)
        else:
            sentences = self._share_and_loss()
            is_better = is_below(performance.promised_share, performance.share_saved)
        shortfalls = performance.shortfalls(only_money)
        if shortfalls:
            sentences.append(f"That falls short of the promise, beyond chance, in {' and '.join(shortfalls)}.")
        elif is_better:
            sentences.append("That is better than promised, beyond chance.")
        else:
            sentences.append("That is in line with the promise.")
        return sentences

    def _share_and_loss(self) -> list[str]:
        """The two figures that the promise is tested by, where the sentences before have not given them."""
        performance = self.performance
        sentences = []
        if self.promise.in_money:
            share = performance.share_saved.value
            tested_share = performance.promised_share.value
            sentences.append(f"It saved {share:.1%} of the cost, against {tested_share:.1%} in the test.")
        if not math.isnan(performance.promised_loss.value):
            loss = amount(1000 * performance.loss.value)
            tested_loss = amount(1000 * performance.promised_loss.value)
            sentences.append(f"It still lost {loss} per 1,000 rows, against {tested_loss} in the test.")
        return sentences

    def _what_the_rows_got(self) -> list[str]:
        sentences = []
        if self.actions.is_binary:
            flagged = self.performance.flagged
            tested = (self.comparable or self.promise).flagged
            sentences.append(f"It flagged {flagged:.1%} of the rows, against {tested:.1%} in the test.")
        shares = self.performance.actions
        if shares:
            commonest = sorted(shares, key=lambda name: shares[name], reverse=True)[:_MOST_ACTION_SHARES]
            listed = ", ".join(f"{shares[name]:.1%} got {name}" for name in commonest)
            sentences.append(f"Of the rows, {listed}.")
        return sentences
