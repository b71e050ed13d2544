"""Makes the searcher and the scheduler that params.yaml names, one of each for a search."""

import inspect
from contextlib import suppress
from typing import Any

from wauc.common.messages import first_line
from wauc.importing import import_named
from wauc.settings.schema import SweepSection
from wauc.settings.section import bad_setting

from ..cluster.launcher import prepare_import

# Optuna learns from this many drawn trials before it proposes any.
OPTUNA_START = 8
_SEED_NAMES = ("seed", "random_state_seed", "random_state")


def make_searcher(settings: SweepSection) -> Any:
    """None for a random search. Its draws are our own, as `wauc.compare` must make the same ones without Ray."""
    name, arguments = settings.search, settings.search_args
    if name == "random":
        if arguments:
            raise bad_setting("sweep.search_args", "the random search takes no arguments")
        return None
    prepare_import(settings)
    from ray.tune.search import BasicVariantGenerator, Searcher

    if name == "optuna":
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(n_startup_trials=OPTUNA_START, seed=arguments.get("seed", settings.seed))
        name, arguments = "ray.tune.search.optuna:OptunaSearch", arguments | {"sampler": sampler, "seed": None}
    # Unseeded, a resumed search would propose other trials than those that are done.
    searcher = _made("search", name, arguments, dict.fromkeys(_SEED_NAMES, settings.seed))
    if isinstance(searcher, BasicVariantGenerator):
        return None
    if not isinstance(searcher, Searcher):
        raise bad_setting("sweep.search", f"{name} is no ray.tune.search.Searcher")
    return searcher


def make_scheduler(settings: SweepSection, epochs: int) -> Any:
    name, arguments = settings.scheduler_name, settings.scheduler_args
    if name is None:
        if arguments:
            raise bad_setting("sweep.scheduler_args", "name the scheduler that takes them, in sweep.scheduler")
        return None
    prepare_import(settings)
    from ray.tune import schedulers

    if name == "asha":
        name = "ray.tune.schedulers:ASHAScheduler"
        arguments = {"grace_period": max(epochs // 5, 1), "reduction_factor": 3, "stop_last_trials": False} | arguments
    grace = arguments.get("grace_period", 1)
    most = max(epochs, grace) if isinstance(grace, int) else epochs
    scheduler = _made("scheduler", name, arguments, {"max_t": most})
    if not isinstance(scheduler, schedulers.TrialScheduler):
        raise bad_setting("sweep.scheduler", f"{name} is no ray.tune.schedulers.TrialScheduler")
    changing = (schedulers.PopulationBasedTraining, schedulers.PopulationBasedTrainingReplay)
    if isinstance(scheduler, (*changing, schedulers.ResourceChangingScheduler)):
        raise bad_setting(
            "sweep.scheduler",
            f"{name} changes a trial as it runs, and other seeds and the refit could not repeat that. "
            "Use one that stops or pauses trials",
        )
    return scheduler


def _made(key: str, name: str, arguments: dict[str, Any], defaults: dict[str, Any]) -> Any:
    """Of the defaults, it gets those that it takes."""
    try:
        factory, takes = import_named(name), set()
        with suppress(ValueError):
            takes = set(inspect.signature(factory).parameters)
        return factory(**{it: value for it, value in defaults.items() if it in takes} | arguments)
    except Exception as error:
        raise bad_setting(f"sweep.{key}", f"cannot make {name} from sweep.{key}_args: {first_line(error)}") from None
