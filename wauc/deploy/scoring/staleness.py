"""Checks that a log holds the rows and labels that new rows should see. A lack that empties a window is refused."""

from dataclasses import dataclass

import numpy as np

from ...common.durations import DAY
from ...common.messages import counted
from ...data.history.coverage import Coverage, Spans
from ...data.history.features import History
from ...errors import InputError

_FIX = "Give the whole log, up to date, with --history, `history=` or, for a served model, WAUC_HISTORY"


@dataclass(frozen=True)
class Staleness:
    """The check of one call's rows against the log that they look back on."""

    history: History
    # The times that the log covers, and those that the call's own rows do.
    log: Coverage
    call: Coverage
    # Whether the log is the one that the model carries, which has only its recent rows.
    is_carried: bool
    # Whether the call's rows bring labels, as a log does. Only then do they vouch that their own gaps are real.
    call_is_a_log: bool
    # The times of the rows that are scored, in order.
    ticks: np.ndarray

    def warnings(self) -> list[str]:
        """A warning for each lack that makes scores a little off. Raises an InputError where they would be wrong."""
        covered = Coverage.union([self.log, self.call], self.history.usual_gap)
        early_rows = self._early_rows()
        later_ticks = self.ticks[early_rows:]
        problems: list[str | None] = []
        if early_rows:
            problems.append(f"the model's history is too recent for {counted(early_rows, 'row')} from before its end")
        if len(later_ticks):
            problems.append(self._gap(covered.rows, later_ticks))
            problems.append(self._label_lag(covered, later_ticks))
        return [f"{problem}, so the scores may be off. {_FIX}" for problem in problems if problem]

    def _early_rows(self) -> int:
        """How many of the rows look back beyond the start of the carried log."""
        if not self.is_carried:
            return 0
        if self.call_is_a_log and self.call.rows.starts[0] <= self.log.rows.starts[0]:
            return 0
        return int(np.searchsorted(self.ticks, self.log.rows.ends[-1] - self._longest_allowed_gap))

    @property
    def _longest_allowed_gap(self) -> float:
        """A longer gap than this is unlike any of training, and leaves a window empty."""
        shortest_window = min(windows[0] for windows in self.history.windows.values())
        return max(self.history.usual_gap, shortest_window)

    def _gap(self, spans: Spans, ticks: np.ndarray) -> str | None:
        """In words, the longest stretch without rows that a row at one of these times looks back on, if any."""
        history = self.history
        # The model's own rows show that there were rows from then on, and training has met the gaps before that.
        known_since = history.log.ticks.min()
        # One gap lies before each span.
        gap_starts = np.append(known_since, spans.ends[:-1])
        gap_ends = spans.starts
        next_scored = np.append(ticks, np.inf)[np.searchsorted(ticks, gap_ends)]
        length_within_reach = gap_ends - np.maximum(gap_starts, next_scored - history.reach)
        matters = (length_within_reach > history.usual_gap) & (gap_ends > known_since)
        if not matters.any():
            return None

        lengths = gap_ends - gap_starts
        # A gap is real if a log has the row that ends it.
        is_real = self.log.rows.last_until(gap_ends) == gap_ends
        if self.call_is_a_log:
            is_real |= gap_ends > self.call.rows.starts[0]
        empties_a_window = matters & ~is_real & (lengths > self._longest_allowed_gap) & (next_scored == gap_ends)
        if empties_a_window.any():
            longest = history.clock.spoken(lengths[empties_a_window].max())
            raise InputError(
                f"the history is stale: it has no rows for {longest} before some of these, which leaves a window "
                f"empty. {_FIX}. If there really were no rows, as in a closure, let that log include the rows to be "
                "scored"
            )
        return f"the history has no rows for {history.clock.spoken(lengths[matters].max())} before some of these"

    def _label_lag(self, covered: Coverage, ticks: np.ndarray) -> str | None:
        """In words, the longest stretch of rows whose labels a row at one of these times should know, and cannot."""
        history = self.history
        if not history.uses_labels:
            return None
        last_due = history.label_delay.before(ticks)
        last_labelled = covered.labels.last_until(last_due)
        lag = (covered.rows.time_until(last_due) - covered.rows.time_until(last_labelled)).max()
        # The longest window of the entity whose windows are shortest.
        longest_window = min(windows[-1] for windows in history.windows.values())
        usual_lag = history.usual_gap
        if history.clock.has_unit:
            # The labels of a daily batch are as of its start.
            usual_lag += DAY
        if lag <= min(usual_lag, max(longest_window, history.usual_gap)):
            return None

        if len(covered.labels):
            lacking = f"the last {history.clock.spoken(lag)} of labels that should be known by now"
        else:
            lacking = f"every label, though those of {history.clock.spoken(lag)} of rows should be known by now"
        if lag > max(usual_lag, longest_window):
            raise InputError(f"the history is stale: it lacks {lacking}, which leaves the label windows empty. {_FIX}")
        return f"the history is stale: it lacks {lacking}"
