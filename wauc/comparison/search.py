"""One method's search, on one dataset under one cost distribution."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ..common.files import digest
from ..data.costs import Costs
from ..data.dataset import Dataset
from ..methods import get_method
from ..models.backbones import backbone_digest
from ..settings.schema import Params
from ..space import Choice, Settings
from .candidates import Candidate
from .identity import code_version
from .manifest import Cell
from .record import Record

_SMALL_SHARE = 0.25
# From the records of a search's trials so far, in order, to the next batch of settings. An empty batch ends the search.
Searcher = Callable[[list[Record]], list[Settings]]


@dataclass(eq=False)
class Trial:
    search: "Search"
    # Trials with the same training differ only in the costs that judge their epochs.
    training: str
    blank: Record
    # Under a time budget: the time of day at which it stops, and whether it must do one epoch even so.
    deadline: float = math.inf
    essential: bool = False

    @property
    def id(self) -> str:
        return self.blank.id


class Search:
    def __init__(
        self, params: Params, dataset: str, data: Dataset, costs: Costs, candidate: Candidate, has_gpus: bool = False
    ) -> None:
        self.params, self.dataset, self.data, self.costs, self.candidate = params, dataset, data, costs, candidate
        self.method, self.model = get_method(candidate.method), candidate.model(data.shape)
        self.code_version = code_version(candidate)
        # How much of a GPU a trial takes.
        share = params.sweep.gpus_per_trial
        share = (_SMALL_SHARE if self.model.is_small else 1.0) if share == "auto" else share
        self.gpu_share = share if has_gpus and self.method.trains_on_gpu else 0.0
        # A backbone counts by its weights, wherever they lie. Compiling changes only the rounding.
        options = asdict(candidate.options) | {"model": None, "hidden": None, "compile": None}
        self.family = digest(
            data.fingerprint,
            candidate.method,
            options,
            asdict(self.model),
            candidate.backbone and backbone_digest(candidate.backbone),
            self.code_version,
            costs.key if self.method.uses_costs else None,
            "cuda" if self.gpu_share else "cpu",
        )
        self.trials: list[Trial] = []
        # How many trials it may have so far. A time budget raises this one at a time, and then closes the search.
        self.closed = params.sweep.time_budget is None
        self.allowed = params.sweep.trials if self.closed else 0
        # Without a searcher, the settings are drawn at random.
        self.searcher: Searcher | None = None
        self.exhausted = False
        self._proposed: list[Settings] = []
        self._made: dict[str, Trial] = {}
        self.cell = Cell(
            key=digest(self.family, dataset, costs.spec, costs.key, params.study.select_by, candidate.name),
            dataset=dataset,
            costs=costs.spec,
            name=candidate.name,
            method=candidate.method,
            model=self.model.kind,
            pretrained=candidate.backbone is not None or data.backbone is not None,
            thresholds=candidate.thresholds,
            family=candidate.family,
            varied=candidate.varied,
            space=_describe_space(candidate),
        )

    def trial(self, settings: Settings, seed: int, refit_epochs: int | None = None) -> Trial:
        training = digest(self.family, settings, seed, refit_epochs)
        if training not in self._made:
            options = self.candidate.options
            blank = Record(
                id=digest(training, self.costs.key, self.params.study.select_by),
                dataset=self.dataset,
                costs=self.costs.spec,
                method=self.candidate.method,
                settings=settings,
                seed=seed,
                options=asdict(options),
                model=asdict(self.model),
                code_version=self.code_version,
                steps_per_epoch=self.method.steps_per_epoch(self.data.training_rows, options),
                refit_epochs=refit_epochs,
            )
            self._made[training] = Trial(self, training, blank)
        return self._made[training]

    def propose(self, done: Mapping[str, Record]) -> None:
        """Extends `trials` as far as the results so far allow."""
        while len(self.trials) < self.allowed and not self.exhausted:
            if self.searcher is None:
                self._proposed = [self.candidate.drawn(self.params.sweep.seed, len(self.trials))]
            elif not self._proposed:
                # Whole batches, so that the order in which trials end changes nothing.
                if not all(trial.id in done for trial in self.trials):
                    return
                self._proposed = self.searcher([done[trial.id] for trial in self.trials])
                self.exhausted = not self._proposed
            if self._proposed:
                self.trials.append(self.trial(self.method.active(self._proposed.pop(0)), 0))

    def is_over(self, done: Mapping[str, Record]) -> bool:
        has_all = self.exhausted or len(self.trials) == self.allowed
        return self.closed and has_all and all(trial.id in done for trial in self.trials)

    def ranked(self, done: Mapping[str, Record]) -> list[Trial]:
        """The completed trials, best first."""
        completed = [it for it in dict.fromkeys(self.trials) if it.id in done and done[it.id].status == "completed"]
        return sorted(completed, key=lambda trial: done[trial.id].rank)


def _describe_space(candidate: Candidate) -> dict[str, dict[str, Any]]:
    return {
        name: {"choices": list(it.options)}
        if isinstance(it, Choice)
        else {"low": it.low, "high": it.high, "log": it.log}
        for name, it in candidate.space.items()
        if (len(it.options) > 1 if isinstance(it, Choice) else it.low < it.high)
    }
