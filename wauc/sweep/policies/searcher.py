"""A searcher, such as Optuna's, proposes each search's settings from its results so far."""

from collections.abc import Callable

from ...comparison.record import Record
from ...space import Settings
from ..search import Done, Search, Trial
from .equal import EqualTrials

# From the records of a search's trials so far, in order, to the next batch of settings. An empty batch ends the search.
Searcher = Callable[[list[Record]], list[Settings]]
# Makes the searcher of one search. None leaves that search to random draws.
SearcherFactory = Callable[[Search], Searcher | None]


class SearcherTrials(EqualTrials):
    """Equal trials in batches. A batch waits for all of the last, so the order in which trials end changes nothing."""

    def __init__(self, searches: list[Search], trials: int, make_searcher: SearcherFactory) -> None:
        super().__init__(searches, trials)
        self._searchers = {search: make_searcher(search) for search in searches}
        # For each search, a trial for every proposal that has been handed out, and the proposals that have not.
        self._asked: dict[Search, list[Trial]] = {search: [] for search in searches}
        self._batches: dict[Search, list[Settings]] = {search: [] for search in searches}
        self._exhausted: set[Search] = set()

    def trials_to_come(self, search: Search) -> int:
        return 0 if search in self._exhausted else super().trials_to_come(search)

    def up_to(self, total: int, search: Search, done: Done) -> list[Trial]:
        searcher = self._searchers[search]
        if searcher is None:
            return super().up_to(total, search, done)
        wanted = total - self.given[search]
        if wanted <= 0 or search in self._exhausted:
            return []
        if not self._batches[search] and not search.is_running:
            self._batches[search] = searcher([done[trial.id] for trial in self._asked[search]])
            if not self._batches[search]:
                self._exhausted.add(search)
        batch = self._batches[search]
        trials = [search.trial(search.method.active_settings(settings)) for settings in batch[:wanted]]
        del batch[:wanted]
        self._asked[search] += trials
        self.given[search] += len(trials)
        return trials

    def is_waiting(self, search: Search) -> bool:
        return self._searchers[search] is not None and search.is_running
