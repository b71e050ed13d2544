"""Packs trials into stacks. A stack trains its models once, and judges each under several costs."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..common.files import digest
from ..comparison.record import Record
from ..decisions.costs import Costs
from ..models.spec import ModelSpec
from ..options import TrainOptions
from .search import Trial

_MOST_TRACED_EPOCHS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Stack:
    """All that a worker is told."""

    method: str
    options: TrainOptions
    model: ModelSpec
    # Folders on the driver's disk.
    data: Path
    backbone: Path | None
    costs: list[Costs]
    select_by: str
    # By member of the stack, then by costs.
    blanks: list[list[Record]]
    # A scheduler hears of each epoch, so the stack holds one trial.
    scheduled: bool
    time_budget: float | None
    deadline: float
    essential: bool
    gpu_share: float
    # By trial, the name of its training.
    trainings: dict[str, str]
    # How many folds its trials take, and whether those can train apart.
    folds: int
    separable: bool
    # Set if it trains this fold alone, for its traces; or if it trains nothing, and joins the folds' traces.
    fold: int | None = None
    joins: bool = False
    # Set if it has more cores than a trial usually does.
    threads: int | None = None
    crashes: int = 0

    @property
    def trials(self) -> list[str]:
        return [blank.id for member in self.blanks for blank in member]

    @property
    def key(self) -> str:
        return digest(self.trials) if self.fold is None else digest(self.trials, self.fold)

    @property
    def share_of_trials(self) -> float:
        """How many whole trainings it amounts to."""
        return len(self.blanks) / (1 if self.fold is None else self.folds)

    def trace(self, member: list[Record], fold: int) -> str:
        """The name of the trace of a member's fold."""
        return f"{self.trainings[member[0].id]}-{fold}"

    def split(self, parts: int) -> list["Stack"]:
        return [self.only(self.blanks[start::parts]) for start in range(parts)]

    def only(self, blanks: list[list[Record]]) -> "Stack":
        trainings = {blank.id: self.trainings[blank.id] for member in blanks for blank in member}
        return replace(self, blanks=blanks, trainings=trainings, crashes=0)

    def __repr__(self) -> str:
        return f"{self.method}-{self.key}"


def pack(trials: list[Trial]) -> list[Stack]:
    members: dict[str, list[Trial]] = {}
    for trial in {trial.id: trial for trial in trials}.values():
        name = trial.id if _is_scheduled(trial) else f"{trial.training} {trial.blank.folds}"
        members.setdefault(name, []).append(trial)
    alike: dict[str, list[list[Trial]]] = {}
    for name, member in members.items():
        alike.setdefault(_stack_key(member) or name, []).append(member)
    stacks = []
    for group in alike.values():
        stacks += _stack(group).split(-(-len(group) // group[0][0].search.params.sweep.stack))
    return stacks


def spread(stacks: list[Stack], slots: int) -> list[Stack]:
    """Halves the largest until each slot has one. Smaller stacks cost more per trial, but less than idle cores do."""
    stacks = list(stacks)
    while 0 < len(stacks) < slots and len((largest := max(stacks, key=lambda stack: len(stack.blanks))).blanks) > 1:
        stacks.remove(largest)
        stacks += largest.split(2)
    return stacks


def _is_scheduled(trial: Trial) -> bool:
    """The final seeds and the refits always run to the end."""
    return trial.blank.is_searched and trial.search.params.sweep.scheduler_name is not None


def _stack_key(member: list[Trial]) -> str | None:
    trial, search = member[0], member[0].search
    if not (search.method.stackable and search.model.stackable) or _is_scheduled(trial) or trial.blank.refit_epochs:
        return None
    if search.model.outputs > 1:
        # Its classes fill the batched product.
        return None
    shared = [trial.blank.settings[name] for name in search.method.shared_settings]
    effort = trial.blank.folds, trial.blank.sample
    return digest(search.family, trial.blank.seed, effort, shared, [it.search.costs.key for it in member])


def _is_separable(trial: Trial) -> bool:
    """A trace has every epoch's weights, so it is for small models. Nor can a fold alone be stopped in step."""
    search, options = trial.search, trial.search.candidate.options
    is_small = (search.model.is_small or not search.model.is_network) and options.epochs <= _MOST_TRACED_EPOCHS
    runs_freely = not (_is_scheduled(trial) or search.params.sweep.time_budget or options.compile)
    return search.data.folds > 1 and not trial.blank.refit_epochs and is_small and runs_freely


def _stack(stack: list[list[Trial]]) -> Stack:
    search = stack[0][0].search
    return Stack(
        method=search.candidate.method,
        options=search.candidate.options,
        model=search.model,
        data=search.data.folder,
        backbone=search.candidate.backbone,
        costs=[trial.search.costs for trial in stack[0]],
        select_by=search.params.study.select_by,
        blanks=[[trial.blank for trial in member] for member in stack],
        scheduled=_is_scheduled(stack[0][0]),
        time_budget=search.params.sweep.time_budget,
        deadline=min(member[0].deadline for member in stack),
        gpu_share=search.gpu_share,
        essential=any(member[0].essential for member in stack),
        trainings={trial.id: trial.training for member in stack for trial in member},
        folds=stack[0][0].blank.folds or search.data.folds,
        separable=_is_separable(stack[0][0]),
    )
