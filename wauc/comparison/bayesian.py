"""Optuna's proposals, in batches that depend only on earlier results, so that a resumed search repeats itself."""

from collections.abc import Sequence

from ..methods import get_method
from ..space import Choice, Settings
from .candidates import Candidate
from .record import Record

RANDOM_START = 8
_BATCH = 4
_MOST_ASKED = 100


def propose(candidate: Candidate, results: Sequence[tuple[Settings, Record]], seed: int) -> list[Settings]:
    import optuna
    from optuna import distributions

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, distributions.BaseDistribution] = {}
    for name, it in candidate.space.items():
        if isinstance(it, Choice):
            space[name] = distributions.CategoricalDistribution(it.options)
        elif it.integer:
            space[name] = distributions.IntDistribution(int(it.low), int(it.high), log=it.log)
        else:
            space[name] = distributions.FloatDistribution(it.low, it.high, log=it.log)
    sampler = optuna.samplers.TPESampler(n_startup_trials=0, seed=(1000 * seed + len(results)) % 2**32)
    study = optuna.create_study(sampler=sampler)
    objectives = [
        record.best["objective"] if record.status in ("completed", "pruned") else None for _, record in results
    ]
    # A finite score, worse than all others, steers the search away from what diverged.
    worst = 1 + max((value for value in objectives if value is not None), default=0)
    for (settings, _), value in zip(results, objectives, strict=True):
        study.add_trial(
            optuna.create_trial(params=settings, distributions=space, value=worst if value is None else value)
        )

    batch: list[Settings] = []
    for _ in range(_MOST_ASKED):
        trial = study.ask(space)
        if get_method(candidate.method).objection(trial.params):
            study.tell(trial, worst)
        else:
            batch.append(trial.params)
        if len(batch) == _BATCH:
            break
    return batch + [candidate.drawn(seed, len(results) + index) for index in range(len(batch), _BATCH)]
