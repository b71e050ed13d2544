"""The order of a race's jobs, chosen so that slots idle little at the end of a round. It changes no result."""

from collections.abc import Iterable

from ..comparison.record import Record
from .plan import Plan
from .search import Search
from .stacks import Stack


class JobOrder:
    """Sorts jobs by how long they will take, which it learns from the trials that have ended."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # By search and settings: the seconds that one epoch of one fold took.
        self._epoch_seconds: dict[tuple[Search, str], float] = {}

    def note(self, records: Iterable[Record]) -> None:
        """Takes in the records of trials that have ended."""
        for record in records:
            if record.history:
                folds = record.folds or self._search_of(record).data.folds
                self._epoch_seconds[self._key(record)] = record.seconds / folds / len(record.history)

    def sorted(self, jobs: Iterable[Stack]) -> list[Stack]:
        """Closing jobs and then heats, as the next round waits for both. The others follow, the longest first."""

        def place(job: Stack) -> tuple[bool, bool, float]:
            is_closing = not job.folds_to_train
            is_heat = job.first_spec.folds is not None
            return not is_closing, not is_heat, -self._expected_seconds(job)

        return sorted(jobs, key=place)

    def _expected_seconds(self, job: Stack) -> float:
        """Settings that have not been trained yet count as 0."""
        seconds = 0.0
        for member in job.members:
            for spec in member.specs:
                epochs = spec.refit_epochs or job.options.epochs * len(job.folds_to_train)
                seconds += epochs * self._epoch_seconds.get(self._key(spec), 0.0)
        return seconds

    def _key(self, record: Record) -> tuple[Search, str]:
        return self._search_of(record), repr(sorted(record.settings.items()))

    def _search_of(self, record: Record) -> Search:
        return self._plan.known[record.id].search
