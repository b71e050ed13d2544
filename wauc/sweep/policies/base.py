"""What every policy does."""

from abc import ABC, abstractmethod
from typing import ClassVar

from ...data.dataset import Dataset
from ..candidates import Candidate
from ..search import Deadline, Done, Search, Trial


class Policy(ABC):
    """Decides which settings are tried. A policy needs only `ask` and `is_over`.

    It changes nothing outside itself. The plan adds each trial to its search, runs it unless it is stored, and then
    asks again. Further seeds, the ensemble and the refit are no part of a policy.
    """

    # Whether `trials_to_come` is known from the start, and not decided as results come in.
    counts_ahead: ClassVar[bool] = False
    # Whether a trial on the first folds may be continued on the others. Its folds then train apart, and are kept.
    continues_trials: ClassVar[bool] = False

    @classmethod
    def adapted(cls, candidates: list[Candidate], data: Dataset) -> list[Candidate]:
        """The candidates as this policy trains them on a dataset."""
        return candidates

    @abstractmethod
    def ask(self, done: Done) -> list[Trial]:
        """The trials that have become possible since the last call. Others may still be running."""

    @abstractmethod
    def is_over(self, search: Search) -> bool:
        """Whether the search will get no more trials, and all that it got have ended."""

    def trials_to_come(self, search: Search) -> int:
        """The most trials that the search will yet be given, if the policy `counts_ahead`."""
        return 0

    def foreseen(self) -> list[Trial]:
        """Trials that may be asked for later. Folds that they can reuse are kept, and a dry run counts them."""
        return []

    # The rest is for a policy that goes by the clock.

    def begin(self, slots: int, spare: int, start_up_seconds: float) -> None:  # noqa: B027
        """Hears how many trials run at once, how many more should be waiting, and how long a worker takes to start."""

    def deadline(self, trial: Trial, done: Done) -> Deadline:
        """When a trial that is about to be queued must stop."""
        return Deadline()

    def seconds_left(self, done: Done) -> float | None:
        """The most time that the sweep may still take, or None if it has no limit."""
        return None
