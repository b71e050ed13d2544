"""Lets a Ray Tune searcher propose one search's trials. It is told of records, so a resumed search repeats itself."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from wauc.common.messages import first_line
from wauc.comparison.record import Record
from wauc.errors import InputError
from wauc.settings.section import bad_setting
from wauc.space import Choice, Range, Settings, defaults
from wauc.sweep.search import Search

from .plugins import OPTUNA_START, make_searcher
from .results import METRIC, MODE, tune_results

_MOST_REFUSED = 100


def attach_searcher(search: Search) -> None:
    if search.result.space and (searcher := make_searcher(search.params.sweep)):
        search.searcher = _Proposals(search, searcher)


class _Proposals:
    def __init__(self, search: Search, searcher: Any) -> None:
        self.search, self.searcher, self.sweep = search, searcher, search.params.sweep
        # For each trial so far: the searcher's name for it, if it was the searcher's idea, and all its settings.
        self.asked: list[tuple[str | None, Settings]] = []
        self.told = self.suggestions = 0
        self.values: list[float] = []

    def __call__(self, records: list[Record]) -> list[Settings]:
        try:
            with _seeded(self.sweep.seed + 1000 * len(records)):
                if records:
                    self._tell(records)
                else:
                    self._open()
                self._ask(min(len(records) + self.sweep.search_batch, self.sweep.trials))
        except Exception as error:
            problem = error if isinstance(error, InputError) else first_line(error)
            raise bad_setting("sweep.search", f"in the search of {self.search.result.name}, {problem}") from None
        return [settings for _, settings in self.asked[len(records) :]]

    def _open(self) -> None:
        """The method's defaults always come first."""
        space, searched = self.search.candidate.space, self.search.result.space
        config = {name: _domain(it) if name in searched else it.default for name, it in space.items()}
        metric, mode = None if self.searcher.metric else METRIC, None if self.searcher.mode else MODE
        self.searcher.set_search_properties(metric, mode, config)
        count = OPTUNA_START if self.sweep.search == "optuna" else 1
        self.asked += [(None, self.search.candidate.drawn(self.sweep.seed, index)) for index in range(count)]

    def _ask(self, total: int) -> None:
        refused = 0
        while len(self.asked) < total and refused < _MOST_REFUSED:
            self.suggestions += 1
            name = f"{self.suggestions:05}"
            # None asks for results first, and a text says that it has finished.
            if not isinstance(config := self.searcher.suggest(name), dict):
                return
            if self.search.method.objection(settings := self._checked(config)):
                self.searcher.on_trial_complete(name, result=self._worst())
                refused += 1
            else:
                self.asked.append((name, settings))

    def _checked(self, config: dict[str, Any]) -> Settings:
        """One searcher serves every method, so it may leave settings out, and name those of others."""
        space = self.search.candidate.space
        settings = defaults(space)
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
            settings[name] = value
        return settings

    def _tell(self, records: list[Record]) -> None:
        metric, new = self._metric, list(zip(self.asked, records, strict=True))[self.told :]
        good = [tune_results(record) if record.status in ("completed", "pruned") else [] for _, record in new]
        self.values += [results[-1][metric] for results in good if results]
        for ((name, settings), _), results in zip(new, good, strict=True):
            last = results[-1] if results else self._worst()
            if name is None:
                # A searcher need not take trials that were not its own.
                with suppress(NotImplementedError, ValueError):
                    point = {name: settings[name] for name in self.search.result.space}
                    self.searcher.add_evaluated_point(point, last[metric])
                continue
            about = {"trial_id": name, "config": settings} | {f"config/{it}": settings[it] for it in settings}
            for result in results[:-1]:
                self.searcher.on_trial_result(name, result | about)
            self.searcher.on_trial_complete(name, result=last | about)
        self.told = len(records)

    @property
    def _metric(self) -> str:
        return self.searcher.metric or METRIC

    def _worst(self) -> dict[str, Any]:
        """A finite score, worse than all others, steers the search away from what failed."""
        worst = min(self.values, default=0) - 1 if self.searcher.mode == "max" else max(self.values, default=0) + 1
        return {self._metric: worst, "training_iteration": 1}


def _domain(setting: Range | Choice) -> Any:
    from ray import tune

    if isinstance(setting, Choice):
        return tune.choice(list(setting.options))
    if setting.integer:
        return (tune.lograndint if setting.log else tune.randint)(int(setting.low), int(setting.high) + 1)
    return (tune.loguniform if setting.log else tune.uniform)(setting.low, setting.high)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Tune's own sampling, and many a searcher, draw from the global generators."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
