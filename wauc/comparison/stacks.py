"""Packs trials into stacks. A stack trains its models once, and judges each under several costs."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..common.files import digest
from ..data.costs import Costs
from ..models.backbones import BACKBONE_FILES, backbone_digest
from ..models.spec import ModelSpec
from ..options import TrainOptions
from .record import Record
from .search import Trial


@dataclass(frozen=True)
class Bundle:
    """Files on the driver's disk that a worker needs."""

    folder: Path
    digest: str
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Stack:
    """All that a worker is told."""

    method: str
    options: TrainOptions
    model: ModelSpec
    data: Bundle
    backbone: Bundle | None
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
    crashes: int = 0

    @property
    def trials(self) -> list[str]:
        return [blank.id for member in self.blanks for blank in member]

    @property
    def key(self) -> str:
        return digest(self.trials)

    def split(self, parts: int) -> list["Stack"]:
        return [replace(self, blanks=self.blanks[start::parts], crashes=0) for start in range(parts)]

    def __repr__(self) -> str:
        return f"{self.method}-{self.key}"


def pack(trials: list[Trial], slots: int = 1) -> list[Stack]:
    members: dict[str, list[Trial]] = {}
    for trial in {trial.id: trial for trial in trials}.values():
        members.setdefault(trial.id if _is_scheduled(trial) else trial.training, []).append(trial)
    alike: dict[str, list[list[Trial]]] = {}
    for name, member in members.items():
        alike.setdefault(_stack_key(member) or name, []).append(member)
    stacks = []
    for group in alike.values():
        stacks += _stack(group).split(-(-len(group) // group[0][0].search.params.sweep.stack))
    # Smaller stacks cost more per trial, but less than idle cores do.
    while 0 < len(stacks) < slots and len((largest := max(stacks, key=lambda stack: len(stack.blanks))).blanks) > 1:
        stacks.remove(largest)
        stacks += largest.split(2)
    return stacks


def _is_scheduled(trial: Trial) -> bool:
    """The final seeds and the refits always run to the end."""
    is_searched = trial.blank.seed == 0 and not trial.blank.refit_epochs
    return is_searched and trial.search.params.sweep.scheduler_name is not None


def _stack_key(member: list[Trial]) -> str | None:
    trial, search = member[0], member[0].search
    if not (search.method.stackable and search.model.stackable) or _is_scheduled(trial) or trial.blank.refit_epochs:
        return None
    shared = [trial.blank.settings[name] for name in search.method.shared_settings]
    return digest(search.family, trial.blank.seed, shared, [it.search.costs.key for it in member])


def _stack(stack: list[list[Trial]]) -> Stack:
    search = stack[0][0].search
    data, backbone = search.data, search.candidate.backbone
    names = ("meta.json", *sorted(path.name for path in data.folder.glob("*.npy")))
    return Stack(
        method=search.candidate.method,
        options=search.candidate.options,
        model=search.model,
        data=Bundle(data.folder, data.fingerprint, names),
        backbone=Bundle(backbone, backbone_digest(backbone), tuple(BACKBONE_FILES)) if backbone else None,
        costs=[trial.search.costs for trial in stack[0]],
        select_by=search.params.study.select_by,
        blanks=[[trial.blank for trial in member] for member in stack],
        scheduled=_is_scheduled(stack[0][0]),
        time_budget=search.params.sweep.time_budget,
        deadline=min(member[0].deadline for member in stack),
        gpu_share=search.gpu_share,
        essential=any(member[0].essential for member in stack),
    )
