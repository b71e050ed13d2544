"""One method's search, on one dataset under one cost distribution."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from wauc.methods import get_method
from wauc.space import Choice, Settings

from ..common.files import digest
from ..config.backbones import backbone_digest
from ..config.contenders import Contender
from ..config.schema import Params
from ..data.costing import Costing
from ..data.prepared import Prepared
from ..records.manifest import Cell
from ..records.record import Record
from . import bayesian
from .identity import code_version


@dataclass(frozen=True, eq=False)
class Trial:
    search: "Search"
    # Trials with the same training differ only in the costs that judge their epochs.
    training: str
    blank: Record

    @property
    def id(self) -> str:
        return self.blank.id


class Search:
    def __init__(self, params: Params, dataset: str, data: Prepared, costing: Costing, contender: Contender) -> None:
        self.params, self.dataset, self.data, self.costing, self.contender = params, dataset, data, costing, contender
        self.method, self.model = get_method(contender.method), contender.model(data.shape)
        self.code_version = code_version(contender)
        # A backbone counts by its weights, wherever they lie. Compiling changes only the rounding.
        options = asdict(contender.options) | {"model": None, "hidden": None, "compile": None}
        self.family = digest(
            data.fingerprint,
            contender.method,
            options,
            asdict(self.model),
            contender.backbone and backbone_digest(contender.backbone),
            self.code_version,
            costing.key if self.method.uses_costs else None,
        )
        self.trials: list[Trial] = []
        self._proposed: list[Settings] = []
        self._made: dict[str, Trial] = {}
        self.cell = Cell(
            key=digest(self.family, dataset, costing.spec, costing.key, params.study.select_by, contender.name),
            dataset=dataset,
            costs=costing.spec,
            name=contender.name,
            method=contender.method,
            model=self.model.kind,
            pretrained=contender.backbone is not None,
            thresholds=contender.thresholds,
            family=contender.family,
            varied=contender.varied,
            space=_describe_space(contender),
        )

    def trial(self, settings: Settings, seed: int) -> Trial:
        training = digest(self.family, settings, seed)
        if training not in self._made:
            options = self.contender.options
            blank = Record(
                id=digest(training, self.costing.key, self.params.study.select_by),
                dataset=self.dataset,
                costs=self.costing.spec,
                method=self.contender.method,
                settings=settings,
                seed=seed,
                options=asdict(options),
                model=asdict(self.model),
                code_version=self.code_version,
                steps_per_epoch=self.method.steps_per_epoch(self.data.counts["train"]["rows"], options),
            )
            self._made[training] = Trial(self, training, blank)
        return self._made[training]

    def propose(self, done: Mapping[str, Record]) -> None:
        """Extends `trials` as far as the results so far allow."""
        sweep = self.params.sweep
        while len(self._proposed) < sweep.trials:
            index = len(self._proposed)
            if sweep.search == "random" or index < bayesian.RANDOM_START:
                batch = [self.contender.drawn(sweep.seed, index)]
            elif all(trial.id in done for trial in self.trials):
                results = [done[trial.id] for trial in self.trials]
                batch = bayesian.propose(self.contender, list(zip(self._proposed, results, strict=True)), sweep.seed)
            else:
                return
            for settings in batch[: sweep.trials - index]:
                self._proposed.append(settings)
                self.trials.append(self.trial(self.method.active(settings), 0))

    def is_over(self, done: Mapping[str, Record]) -> bool:
        return len(self.trials) == self.params.sweep.trials and all(trial.id in done for trial in self.trials)

    def ranked(self, done: Mapping[str, Record]) -> list[Trial]:
        """The completed trials, best first."""
        completed = [it for it in dict.fromkeys(self.trials) if it.id in done and done[it.id].status == "completed"]
        return sorted(completed, key=lambda trial: done[trial.id].rank)


def _describe_space(contender: Contender) -> dict[str, dict[str, Any]]:
    return {
        name: {"choices": list(it.options)}
        if isinstance(it, Choice)
        else {"low": it.low, "high": it.high, "log": it.log}
        for name, it in contender.space.items()
        if (len(it.options) > 1 if isinstance(it, Choice) else it.low < it.high)
    }
