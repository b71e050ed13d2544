"""Lets a Ray Tune searcher propose one search's trials. It is told of records, so a resumed search repeats itself."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wauc.common.messages import first_line
from wauc.comparison.record import Record
from wauc.errors import InputError
from wauc.settings.section import bad_setting
from wauc.space import Choice, Range, Settings, defaults, rescaled
from wauc.sweep.policies.searcher import Searcher
from wauc.sweep.search import Search

from .plugins import OPTUNA_START, make_searcher
from .results import METRIC, MODE, tune_results

if TYPE_CHECKING:
    from ray.tune.search import Searcher as TuneSearcher
    from ray.tune.search.sample import Domain

# A batch ends when the method has objected to this many of the searcher's suggestions.
_MOST_REFUSED = 100


def tune_searcher(search: Search) -> Searcher | None:
    """The Ray Tune searcher that `sweep.search` names, for one search. None if its settings are drawn at random."""
    if not search.result.space:
        return None
    searcher = make_searcher(search.params.sweep)
    return _Proposals(search, searcher) if searcher else None


class _Proposal(NamedTuple):
    # The searcher's name for the trial, or None if the settings were not the searcher's idea.
    name: str | None
    settings: Settings


class _Proposals:
    """A Tune searcher, as a function from a search's records so far to its next batch of settings."""

    def __init__(self, search: Search, searcher: "TuneSearcher") -> None:
        self._search = search
        self._searcher = searcher
        self._sweep = search.params.sweep
        self._proposals: list[_Proposal] = []
        self._suggestions = 0
        self._records_told = 0
        # The searcher's metric, for each good trial so far.
        self._values: list[float] = []

    def __call__(self, records: list[Record]) -> list[Settings]:
        try:
            with _seeded(self._sweep.seed + 1000 * len(records)):
                if records:
                    self._tell(records)
                else:
                    self._start()
                self._ask(min(len(records) + self._sweep.search_batch, self._sweep.trials))
        except Exception as error:
            problem = error if isinstance(error, InputError) else first_line(error)
            raise bad_setting("sweep.search", f"in the search of {self._search.result.name}, {problem}") from None
        return [proposal.settings for proposal in self._proposals[len(records) :]]

    def _start(self) -> None:
        """Gives the searcher the space, and proposes the method's defaults, which always come first."""
        candidate = self._search.candidate
        config = {}
        for name, setting in candidate.space.items():
            config[name] = _domain(setting) if name in self._search.result.space else setting.default
        metric = None if self._searcher.metric else METRIC
        mode = None if self._searcher.mode else MODE
        self._searcher.set_search_properties(metric, mode, config)
        draws = OPTUNA_START if self._sweep.search == "optuna" else 1
        self._proposals += [_Proposal(None, candidate.drawn(self._sweep.seed, index)) for index in range(draws)]

    def _ask(self, total: int) -> None:
        """Takes the searcher's suggestions until there are `total` proposals, or it has no more for now."""
        refused = 0
        while len(self._proposals) < total and refused < _MOST_REFUSED:
            self._suggestions += 1
            name = f"{self._suggestions:05}"
            config = self._searcher.suggest(name)
            # None asks for results first, and a text says that it has finished.
            if not isinstance(config, dict):
                return
            settings = self._checked(config)
            if self._search.method.conflict_in(settings):
                self._searcher.on_trial_complete(name, result=self._worst_result())
                refused += 1
            else:
                self._proposals.append(_Proposal(name, settings))

    def _checked(self, config: dict[str, Any]) -> Settings:
        """A suggestion as settings. One searcher serves every method, so it may leave some out, and name others.

        A searcher has one range for each setting. Where the optimiser is searched too, a value's place in that range
        stands for the same place in the optimiser's own.
        """
        candidate = self._search.candidate
        space = candidate.space
        suggested = {}
        for name in config.keys() & space.keys():
            value = config[name].item() if isinstance(config[name], np.generic) else config[name]
            if isinstance(space[name].default, float) and isinstance(value, int | float):
                value = float(value)
            elif space[name].integer and isinstance(value, float):
                value = round(value)
            try:
                space[name].check(value)
            except InputError as error:
                raise InputError(f"the searcher's {name} {error}") from None
            suggested[name] = value
        optimizers_space = candidate.space_at(defaults(space) | suggested)
        return defaults(optimizers_space) | rescaled(suggested, space, optimizers_space)

    def _tell(self, records: list[Record]) -> None:
        """Tells the searcher of the records that are new."""
        new_proposals = self._proposals[self._records_told :]
        curves = [
            tune_results(record) if record.status in ("completed", "pruned") else []
            for record in records[self._records_told :]
        ]
        self._values += [curve[-1][self._metric] for curve in curves if curve]
        for proposal, curve in zip(new_proposals, curves, strict=True):
            self._tell_trial(proposal, curve or [self._worst_result()])
        self._records_told = len(records)

    def _tell_trial(self, proposal: _Proposal, curve: list[dict[str, Any]]) -> None:
        *earlier_results, last_result = curve
        if proposal.name is None:
            candidate = self._search.candidate
            as_suggested = rescaled(proposal.settings, candidate.space_at(proposal.settings), candidate.space)
            point = {name: as_suggested[name] for name in self._search.result.space}
            # A searcher need not take trials that were not its own.
            with suppress(NotImplementedError, ValueError):
                self._searcher.add_evaluated_point(point, last_result[self._metric])
            return
        about = {"trial_id": proposal.name, "config": proposal.settings}
        about |= {f"config/{name}": value for name, value in proposal.settings.items()}
        for result in earlier_results:
            self._searcher.on_trial_result(proposal.name, result | about)
        self._searcher.on_trial_complete(proposal.name, result=last_result | about)

    @property
    def _metric(self) -> str:
        return self._searcher.metric or METRIC

    def _worst_result(self) -> dict[str, Any]:
        """A finite result that is worse than all others. It steers the search away from what failed."""
        if self._searcher.mode == "max":
            worst = min(self._values, default=0) - 1
        else:
            worst = max(self._values, default=0) + 1
        return {self._metric: worst, "training_iteration": 1}


def _domain(setting: Range | Choice) -> "Domain":
    """A setting's values, as Tune describes them."""
    from ray import tune

    if isinstance(setting, Choice):
        return tune.choice(list(setting.options))
    if setting.integer:
        integers = tune.lograndint if setting.log else tune.randint
        return integers(int(setting.low), int(setting.high) + 1)
    floats = tune.loguniform if setting.log else tune.uniform
    return floats(setting.low, setting.high)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds the global generators for a while, as Tune's own sampling and many a searcher draw from those."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
