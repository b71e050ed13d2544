"""Equal trials: every candidate gets `sweep.trials` random draws from its space, or else its whole grid."""

from collections import Counter
from itertools import groupby

from ..search import Done, Search, Trial
from .base import Policy


class EqualTrials(Policy):
    """Asks for all the trials at once, as none depends on another's result."""

    counts_ahead = True

    def __init__(self, searches: list[Search], trials: int) -> None:
        self.totals = {search: search.candidate.trial_count(trials) for search in searches}
        # How many settings each search has had. A draw that comes again counts again.
        self.given = Counter[Search]()

    def ask(self, done: Done) -> list[Trial]:
        """A dataset's defaults come before its other settings, so that a partial report soon has every candidate."""
        trials = []
        for _, of_dataset in groupby(self.totals, key=lambda search: search.dataset):
            by_search = [self.up_to(self.totals[search], search, done) for search in of_dataset]
            trials += [trial for searched in by_search for trial in searched[:1]]
            trials += [trial for searched in by_search for trial in searched[1:]]
        return trials

    def is_over(self, search: Search) -> bool:
        return not self.trials_to_come(search) and not search.is_running

    def trials_to_come(self, search: Search) -> int:
        return self.totals[search] - self.given[search]

    def up_to(self, total: int, search: Search, done: Done) -> list[Trial]:
        """The search's next trials, until it has had `total`. A time budget asks for one at a time."""
        trials = [search.trial(search.drawn(index)) for index in range(self.given[search], total)]
        self.given[search] += len(trials)
        return trials

    def is_waiting(self, search: Search) -> bool:
        """Whether the search's next settings depend on a trial that is still running."""
        return False
