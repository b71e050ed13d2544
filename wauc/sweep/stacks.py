"""Packs trials into stacks. A stack trains its models once, in one batched product, and scores each under all costs."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from ..common.files import digest
from ..comparison.record import Record
from ..decisions.costs import Costs
from ..decisions.metrics import Metric
from ..models.spec import ModelSpec
from ..options import TrainOptions
from ..space import Settings
from .search import Deadline, Trial

# A fold that trains apart keeps every epoch's weights, so it may have only this many.
_MOST_EPOCHS_APART = 100


@dataclass(frozen=True, eq=False)
class Member:
    """One model of a stack. It serves a trial under each of the stack's costs."""

    training_id: str
    # The records of those trials, before they have any results.
    specs: list[Record]

    @property
    def settings(self) -> Settings:
        """The point of the search space that it trains."""
        return self.specs[0].settings

    def trace_name(self, fold: int) -> str:
        """The name under which the trace of one of its folds is stored."""
        return f"{self.training_id}-{fold}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stack:
    """All that a worker is told of one job: which models to train, and on which folds."""

    members: list[Member]
    method: str
    options: TrainOptions
    model: ModelSpec
    costs: list[Costs]
    select_by: Metric
    # Folders on the driver's disk.
    data: Path
    backbone: Path | None
    # How many folds its trials have, and which of them this job trains.
    folds: int
    folds_to_train: tuple[int, ...]
    # Folds that train apart are stored as traces. Each job then trains one, and a last job that trains none reads them.
    can_train_folds_apart: bool
    trains_folds_apart: bool = False
    # Whether a scheduler hears of each epoch. The stack then holds one trial.
    scheduled: bool
    time_budget: float | None
    deadline: Deadline
    # How many processes train it together, and the share of a GPU that each takes.
    workers: int = 1
    gpu_share: float
    # Set if it has more cores than a trial usually does.
    threads: int | None = None
    # How often its worker has died.
    crashes: int = 0

    @property
    def first_spec(self) -> Record:
        """Its first trial. The others share that one's dataset, seed, sample and `refit_epochs`."""
        return self.members[0].specs[0]

    @property
    def trials(self) -> list[str]:
        """The ids of its trials."""
        return [spec.id for member in self.members for spec in member.specs]

    @property
    def lone_fold(self) -> int | None:
        """The fold that it trains apart from the others, if it does. Such a job ends in traces, and not in records."""
        return self.folds_to_train[0] if self.trains_folds_apart and self.folds_to_train else None

    @property
    def key(self) -> str:
        """A name for the job, under which its checkpoint is stored."""
        return digest(self.trials) if self.lone_fold is None else digest(self.trials, self.lone_fold)

    @property
    def share_of_trials(self) -> float:
        """How many whole trainings it amounts to, for a time limit."""
        return len(self.members) if self.lone_fold is None else len(self.members) / self.folds

    def split(self, parts: int) -> list["Stack"]:
        """This many stacks, among which its members are dealt out."""
        return [replace(self, members=self.members[start::parts], crashes=0) for start in range(parts)]

    def __repr__(self) -> str:
        return f"{self.method}-{self.key}"


def pack(trials: list[Trial]) -> list[Stack]:
    """As few stacks as hold these trials, with at most `sweep.stack` members in each."""
    by_training: defaultdict[object, list[Trial]] = defaultdict(list)
    for trial in {trial.id: trial for trial in trials}.values():
        # A scheduler may stop a trial under one set of costs and not under another.
        training = trial.id if _is_scheduled(trial) else (trial.training_id, trial.spec.folds)
        by_training[training].append(trial)
    stackable: defaultdict[object, list[list[Trial]]] = defaultdict(list)
    for position, member_trials in enumerate(by_training.values()):
        # A model that trains alone gets a key of its own.
        stackable[_stack_key(member_trials) or position].append(member_trials)
    stacks = []
    for members in stackable.values():
        stacks += _make_stacks(members)
    return stacks


def spread(stacks: list[Stack], slots: int) -> list[Stack]:
    """The stacks, with the largest halved until each slot has one.

    Smaller stacks cost more for each trial, but less than idle cores do.
    """
    stacks = list(stacks)
    while 0 < len(stacks) < slots:
        largest = max(stacks, key=lambda stack: len(stack.members))
        if len(largest.members) == 1:
            break
        stacks.remove(largest)
        stacks += largest.split(2)
    return stacks


def _is_scheduled(trial: Trial) -> bool:
    """Whether a scheduler may stop the trial. Further seeds and refits always run to the end."""
    return trial.spec.is_searched and trial.search.params.sweep.scheduler_name is not None


def _stack_key(member_trials: list[Trial]) -> str | None:
    """What the members of a stack must agree on, or None if this model trains alone."""
    trial = member_trials[0]
    search, spec = trial.search, trial.spec
    if not (search.method.stackable and search.model.stackable):
        return None
    if _is_scheduled(trial) or spec.refit_epochs:
        return None
    if search.model.outputs > 1:
        # Its classes fill the batched product.
        return None
    shared_settings = [spec.settings.get(name) for name in search.method.shared_settings]
    costs = [each.search.costs.key for each in member_trials]
    return digest(search.family, spec.seed, spec.folds, spec.sample, spec.options, shared_settings, costs)


def _can_train_folds_apart(trial: Trial) -> bool:
    """Whether the model is small enough to keep every epoch's weights, and nothing must stop its folds together."""
    search = trial.search
    options = search.candidate.options
    if search.data.folds == 1 or trial.spec.refit_epochs or search.workers > 1:
        return False
    if _is_scheduled(trial) or search.params.sweep.time_budget or options.compile:
        return False
    is_small = search.model.is_small or not search.model.is_network
    return is_small and options.epochs <= _MOST_EPOCHS_APART


def _make_stacks(members: list[list[Trial]]) -> list[Stack]:
    """Stacks of about equal size. Each of `members` is the trials, under the several costs, of one training."""
    first_member = members[0]
    first_trial = first_member[0]
    search = first_trial.search
    folds = first_trial.spec.folds or search.data.folds
    deadlines = [trials[0].deadline for trials in members]
    whole = Stack(
        members=[Member(trials[0].training_id, [trial.spec for trial in trials]) for trials in members],
        method=search.candidate.method,
        options=search.candidate.options,
        model=search.model,
        costs=[trial.search.costs for trial in first_member],
        select_by=search.select_by,
        data=search.data.folder,
        backbone=search.candidate.backbone,
        folds=folds,
        folds_to_train=tuple(range(folds)),
        can_train_folds_apart=_can_train_folds_apart(first_trial),
        scheduled=_is_scheduled(first_trial),
        time_budget=search.params.sweep.time_budget,
        deadline=Deadline(
            at=min(deadline.at for deadline in deadlines),
            spares_first_epoch=any(deadline.spares_first_epoch for deadline in deadlines),
        ),
        workers=search.workers,
        gpu_share=search.gpu_share,
    )
    return whole.split(math.ceil(len(members) / search.params.sweep.stack))
