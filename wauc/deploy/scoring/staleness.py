"""Whether a log holds the rows and labels that new rows should see. What empties a window is refused."""

from dataclasses import dataclass, replace

import numpy as np

from ...common.durations import DAY
from ...common.messages import counted
from ...data.history.coverage import Coverage, Spans
from ...data.history.features import History
from ...errors import InputError

_FIX = "Give the whole log, up to date, with --history, `history=` or, for a served model, WAUC_HISTORY"


@dataclass(frozen=True)
class Staleness:
    """The check of one call's rows."""

    history: History
    # Of the log, and of the call's rows. These vouch for their own gaps only if they bring labels, as a log does.
    log: Coverage
    call: Coverage
    is_carried: bool
    call_is_a_log: bool
    # The times of the rows that are scored, in order.
    ticks: np.ndarray

    def warnings(self) -> list[str]:
        """Raises an InputError where scores would be wrong, and not just a little off."""
        both, early = Coverage.union([self.log, self.call], self.history.usual_gap), self._early_rows()
        later, problems = replace(self, ticks=self.ticks[early:]), list[str | None]()
        if early:
            problems.append(f"the model's history is too recent for {counted(early, 'row')} from before its end")
        if len(later.ticks):
            problems += [later._gap(both.rows), later._label_lag(both)]
        return [f"{problem}, so the scores may be off. {_FIX}" for problem in problems if problem]

    def _early_rows(self) -> int:
        """How many of the rows look back beyond the start of the carried log."""
        if not self.is_carried or (self.call_is_a_log and self.call.rows.starts[0] <= self.log.rows.starts[0]):
            return 0
        return int(np.searchsorted(self.ticks, self.log.rows.ends[-1] - self._longest_allowed))

    @property
    def _longest_allowed(self) -> float:
        """A longer gap is unlike any of training, and leaves a window empty."""
        return max(self.history.usual_gap, min(windows[0] for windows in self.history.windows.values()))

    def _gap(self, spans: Spans) -> str | None:
        """The longest stretch without rows that a scored row looks back on."""
        history, ticks = self.history, self.ticks
        # The model's own rows show that there were some from then on, and training has met the gaps before that.
        known_since = history.log.ticks.min()
        starts, ends = np.append(known_since, spans.ends[:-1]), spans.starts
        next_scored = np.append(ticks, np.inf)[np.searchsorted(ticks, ends)]
        unseen = ends - np.maximum(starts, next_scored - history.reach)
        matters = (unseen > history.usual_gap) & (ends > known_since)
        if not matters.any():
            return None
        lengths, is_real = ends - starts, self.log.rows.last_until(ends) == ends
        if self.call_is_a_log:
            is_real |= ends > self.call.rows.starts[0]
        empties = matters & ~is_real & (lengths > self._longest_allowed) & (next_scored == ends)
        if empties.any():
            problem = f"the history is stale: it has no rows for {history.clock.spoken(lengths[empties].max())}"
            raise InputError(
                f"{problem} before some of these, which leaves a window empty. {_FIX}. If there really were no rows, "
                "as in a closure, let that log include the rows to be scored"
            )
        return f"the history has no rows for {history.clock.spoken(lengths[matters].max())} before some of these"

    def _label_lag(self, both: Coverage) -> str | None:
        """The longest stretch of rows without labels, up to the last label that a scored row should know."""
        history = self.history
        if not history.uses_labels:
            return None
        last_known = history.label_delay.before(self.ticks)
        lags = both.rows.time_until(last_known) - both.rows.time_until(both.labels.last_until(last_known))
        lag, longest_window = lags.max(), min(windows[-1] for windows in history.windows.values())
        # The labels of a daily batch are as of its start.
        usual = history.usual_gap + (DAY if history.clock.has_unit else 0)
        if lag <= min(usual, max(longest_window, history.usual_gap)):
            return None
        lacks = f"the last {history.clock.spoken(lag)} of labels that should be known by now"
        if not len(both.labels):
            lacks = f"every label, though those of {history.clock.spoken(lag)} of rows should be known by now"
        if lag > max(usual, longest_window):
            raise InputError(f"the history is stale: it lacks {lacks}, which leaves the label windows empty. {_FIX}")
        return f"the history is stale: it lacks {lacks}"
