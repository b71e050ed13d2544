"""One method's search, on one dataset under one cost distribution."""

import math
from bisect import insort
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

from ..common.files import digest
from ..comparison.record import Record
from ..comparison.result import Result
from ..data.dataset import Dataset
from ..decisions.costs import Costs
from ..methods import get_method
from ..models.backbones import backbone_digest
from ..settings.schema import Params
from ..space import Choice, Settings
from .candidates import Candidate
from .identity import changed_fields, code_version, revisions_on

_SMALL_SHARE = 0.25
# A plan's records by trial, in the order in which they came.
Done = dict[str, Record]
# From the records of a search's trials so far, in order, to the next batch of settings. An empty batch ends the search.
Searcher = Callable[[list[Record]], list[Settings]]


@dataclass(eq=False)
class Trial:
    search: "Search"
    # Trials with the same training differ only in the costs that judge their epochs, and in how many folds they take.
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
        self.method, self.model = get_method(candidate.method), candidate.model(data.shape, data.classes)
        self.code_version = code_version(candidate, self.model)
        # How much of a GPU a trial takes.
        share = params.sweep.gpus_per_trial
        share = (_SMALL_SHARE if self.model.is_small else 1.0) if share == "auto" else share
        self.gpu_share = share if has_gpus and self.method.trains_on_gpu else 0.0
        # A backbone counts by its weights, wherever they lie. Compiling changes only the rounding.
        options = changed_fields(replace(candidate.options, model="auto", hidden=(), compile=False))
        model = changed_fields(self.model), candidate.backbone and backbone_digest(candidate.backbone)
        method = candidate.method, self.code_version, costs.key if self.method.uses_costs else None
        device = "cuda" if self.gpu_share else "cpu"
        self.family = digest(data.fingerprint, method, options, model, device, *revisions_on(data, candidate.method))
        self.trials: list[Trial] = []
        # How many trials it may have so far. A time budget raises this one at a time, and then closes the search.
        self.closed = params.sweep.time_budget is None
        self.allowed = params.sweep.trials if self.closed else 0
        # Without a searcher, the settings are drawn at random.
        self.searcher: Searcher | None = None
        self.exhausted = self.raced = False
        self._proposed: list[Settings] = []
        self._made: dict[tuple[str, int | None], Trial] = {}
        # What `_catch_up` has read, and what it found: the trials that have not ended, and the good ones by rank.
        self._trials_read = self._records_read = 0
        self._places: dict[str, int] = {}
        self._unended: set[str] = set()
        self._ranks: list[tuple[tuple[float, float], int]] = []
        self.result = Result(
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

    def trial(
        self,
        settings: Settings,
        seed: int,
        refit_epochs: int | None = None,
        sample: int | None = None,
        folds: int | None = None,
    ) -> Trial:
        training = digest(self.family, settings, seed, refit_epochs, *filter(None, [sample]))
        if (training, folds) not in self._made:
            options = self.candidate.options
            blank = Record(
                id=digest(training, self.costs.key, self.params.study.select_by, *filter(None, [folds])),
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
            self._made[training, folds] = Trial(self, training, blank)
        return self._made[training, folds]

    def drawn(self, index: int) -> Settings:
        """The settings of a random search's trial."""
        return self.method.active(self.candidate.drawn(self.params.sweep.seed, index))

    def propose(self, done: Done) -> list[Trial]:
        """Extends `trials` as far as the results so far allow, and returns the new ones."""
        before = len(self.trials)
        while len(self.trials) < self.allowed and not self.exhausted:
            if self.searcher is None:
                self._proposed = [self.drawn(len(self.trials))]
            elif not self._proposed:
                # Whole batches, so that the order in which trials end changes nothing.
                if not self._have_all_ended(done):
                    break
                self._proposed = self.searcher([done[trial.id] for trial in self.trials])
                self.exhausted = not self._proposed
            if self._proposed:
                self.trials.append(self.trial(self.method.active(self._proposed.pop(0)), 0))
        return self.trials[before:]

    def is_over(self, done: Done) -> bool:
        has_all = self.exhausted or len(self.trials) == self.allowed
        return self.closed and has_all and self._have_all_ended(done)

    def ranked(self, done: Done, most: int) -> list[Trial]:
        """The best so many of the completed trials, best first."""
        self._catch_up(done)
        return [self.trials[place] for _, place in self._ranks[:most]]

    def _have_all_ended(self, done: Done) -> bool:
        self._catch_up(done)
        return not self._unended

    def _catch_up(self, done: Done) -> None:
        """Reads only the trials and records that are new, as a plan asks after every trial of thousands."""
        names = list(islice(reversed(done), len(done) - self._records_read))
        for place, trial in enumerate(self.trials[self._trials_read :], self._trials_read):
            if self._places.setdefault(trial.id, place) == place:
                self._unended.add(trial.id)
                names.append(trial.id)
        self._trials_read, self._records_read = len(self.trials), len(done)
        for name in names:
            if name in self._unended and name in done:
                self._unended.remove(name)
                if done[name].status == "completed":
                    insort(self._ranks, (done[name].rank, self._places[name]))


def _describe_space(candidate: Candidate) -> dict[str, dict[str, Any]]:
    searched: dict[str, dict[str, Any]] = {}
    for name, setting in candidate.space.items():
        if isinstance(setting, Choice) and len(setting.options) > 1:
            searched[name] = {"choices": list(setting.options)}
        elif not isinstance(setting, Choice) and setting.low < setting.high:
            searched[name] = {"low": setting.low, "high": setting.high, "log": setting.log}
    return searched
