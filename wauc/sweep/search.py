"""Trials, and the search that they belong to: one candidate, on one dataset under one set of costs."""

import math
from bisect import insort
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from ..common.files import digest
from ..comparison.record import Record
from ..comparison.result import Result
from ..comparison.study_metrics import criterion_metric
from ..data.dataset import Dataset
from ..decisions.costs import Costs
from ..decisions.metrics import Metric
from ..methods import get_method
from ..methods.gradient import GradientMethod
from ..models.backbones import backbone_digest
from ..settings.schema import Params
from ..space import Choice, Settings
from .candidates import Candidate
from .identity import changed_fields, code_version, criterion_version, revisions_on

# The share of a GPU that a small model takes, unless `sweep.gpus_per_trial` says otherwise.
_SMALL_MODEL_GPU_SHARE = 0.25
# The records of the trials that have ended, by trial id.
Done = dict[str, Record]


@dataclass(frozen=True)
class Deadline:
    """When a trial must stop."""

    # A time of day, as `time.time` gives it.
    at: float = math.inf
    # Whether the trial does its first epoch however late that is.
    spares_first_epoch: bool = False


@dataclass(eq=False)
class Trial:
    """A candidate at one point of its space and one seed."""

    search: "Search"
    # Trials with the same training id differ only in the costs that score their epochs, and in how many folds they use.
    training_id: str
    # The trial's record before it has any results: its settings, seed, sample and folds.
    spec: Record
    deadline: Deadline = Deadline()

    @property
    def id(self) -> str:
        """A digest of everything that can change the trial's result."""
        return self.spec.id


class Search:
    """One candidate's trials in one comparison. It makes and ranks them, and a policy decides which are run."""

    def __init__(
        self, params: Params, dataset: str, data: Dataset, costs: Costs, candidate: Candidate, has_gpus: bool = False
    ) -> None:
        self.params = params
        self.dataset = dataset
        self.data = data
        self.costs = costs
        self.candidate = candidate
        self.method = get_method(candidate.method)
        self.model = candidate.model(data.shape, data.classes)
        self.code_version = code_version(candidate, self.model)
        self.criterion_version = criterion_version(params)
        # How many processes train each of its networks together.
        self.workers = params.sweep.workers_per_trial if issubclass(self.method, GradientMethod) else 1
        self.gpu_share = self._gpu_share() if has_gpus else 0.0
        # A digest of what all its trainings have in common.
        self.family = self._family()
        self.result = self._empty_result()
        # The trials on all folds that a policy has asked for, in order. Heats are listed in the result.
        self.trials: list[Trial] = []
        self._made: dict[tuple[str, int | None], Trial] = {}
        self._positions: dict[str, int] = {}
        self._unended: set[str] = set()
        # The rank and the position of each completed trial, best first.
        self._ranking: list[tuple[tuple[float, float], int]] = []

    @cached_property
    def select_by(self) -> Metric:
        """The metric that chooses among its epochs and trials."""
        return criterion_metric(self.params.study, self.data)

    def drawn(self, index: int) -> Settings:
        """The settings at this place in a grid, or in a random search, where the defaults come first."""
        return self.method.active_settings(self.candidate.drawn(self.params.sweep.seed, index))

    def trial(
        self,
        settings: Settings,
        seed: int = 0,
        *,
        refit_epochs: int | None = None,
        sample: int | None = None,
        folds: int | None = None,
    ) -> Trial:
        """The trial at these settings. The same arguments give the same object, and `Record` explains each."""
        # A sample and a number of folds enter the ids only where they are set, so they change no other id.
        sample_part = [sample] if sample else []
        folds_part = [folds] if folds else []
        training_id = digest(self.family, settings, seed, refit_epochs, *sample_part)
        if (training_id, folds) not in self._made:
            options = self.candidate.options_at(settings)
            spec = Record(
                id=digest(training_id, self.costs.key, self.criterion_version, *folds_part),
                dataset=self.dataset,
                costs=self.costs.spec,
                method=self.candidate.method,
                settings=settings,
                seed=seed,
                options=asdict(options),
                model=asdict(self.model),
                code_version=self.code_version,
                steps_per_epoch=self.method.steps_per_epoch(self.data.training_rows_in(sample), options),
                refit_epochs=refit_epochs,
                folds=folds,
                sample=sample,
            )
            self._made[training_id, folds] = Trial(self, training_id, spec)
        return self._made[training_id, folds]

    def add(self, trial: Trial) -> None:
        """Counts a trial that a policy has asked for as one of this search's. A repeated one counts once."""
        if trial.spec.folds:
            if trial.id not in self.result.heats:
                self.result.heats.append(trial.id)
        elif trial.id not in self._positions:
            self._positions[trial.id] = len(self.trials)
            self._unended.add(trial.id)
            self.trials.append(trial)

    def note(self, record: Record) -> None:
        """Takes in the record of a trial that has ended. One that is not among `trials` is ignored."""
        if record.id not in self._unended:
            return
        self._unended.remove(record.id)
        if record.status == "completed":
            insort(self._ranking, (record.rank, self._positions[record.id]))

    @property
    def is_running(self) -> bool:
        """Whether one of `trials` has yet to end."""
        return bool(self._unended)

    def best(self, count: int) -> list[Trial]:
        """Up to this many of the completed trials, best first."""
        return [self.trials[position] for _, position in self._ranking[:count]]

    def _gpu_share(self) -> float:
        if not self.method.trains_on_gpu:
            return 0.0
        share = self.params.sweep.gpus_per_trial
        if self.workers > 1 and share != 0:
            # NCCL refuses two workers on one card.
            return 1.0
        if share != "auto":
            return share
        return _SMALL_MODEL_GPU_SHARE if self.model.is_small else 1.0

    def _family(self) -> str:
        candidate = self.candidate
        costs = self.costs.key if self.method.uses_costs else None
        method = (candidate.method, self.code_version, costs)
        # The model is described below. Compiling changes only the rounding.
        options = changed_fields(replace(candidate.options, model="auto", hidden=(), compile=False))
        # A backbone counts by its weights, wherever they lie.
        backbone = backbone_digest(candidate.backbone) if candidate.backbone else None
        model = (changed_fields(self.model), backbone)
        device = "cuda" if self.gpu_share else "cpu"
        revisions = revisions_on(self.data, candidate.method)
        # Each worker has its own batch norm. A single one is left out, so that it changes no id.
        workers = [("workers", self.workers)] if self.workers > 1 else []
        return digest(self.data.fingerprint, method, options, model, device, *revisions, *workers)

    def _empty_result(self) -> Result:
        candidate = self.candidate
        criterion = self.criterion_version
        return Result(
            key=digest(self.family, self.dataset, self.costs.spec, self.costs.key, criterion, candidate.name),
            dataset=self.dataset,
            costs=self.costs.spec,
            name=candidate.name,
            method=candidate.method,
            model=self.model.kind,
            pretrained=candidate.backbone is not None or self.data.backbone is not None,
            thresholds=candidate.thresholds,
            family=candidate.family,
            varied=candidate.varied,
            space=_searched_space(candidate),
        )


def _searched_space(candidate: Candidate) -> dict[str, dict[str, Any]]:
    """The settings that have more than one value, as `Result.space` stores them."""
    searched: dict[str, dict[str, Any]] = {}
    for name, setting in candidate.space.items():
        if isinstance(setting, Choice):
            if len(setting.options) > 1:
                searched[name] = {"choices": list(setting.options)}
        elif setting.low < setting.high:
            searched[name] = {"low": setting.low, "high": setting.high, "log": setting.log}
    return searched
