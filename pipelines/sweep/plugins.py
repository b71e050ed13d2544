"""Makes the searcher and the scheduler that params.yaml names, one of each for a search."""

import inspect
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from wauc.common.messages import first_line
from wauc.importing import import_named
from wauc.settings.schema import SweepSection
from wauc.settings.section import bad_setting

from ..cluster.launcher import prepare_import

if TYPE_CHECKING:
    from ray.tune.schedulers import TrialScheduler
    from ray.tune.search import Searcher

# Optuna learns from this many drawn trials before it proposes any.
OPTUNA_START = 8
# What searchers call their seed.
_SEED_NAMES = ("seed", "random_state_seed", "random_state")


def make_searcher(settings: SweepSection) -> "Searcher | None":
    """A new searcher, or None for a random search or a grid. `wauc.compare` runs those two without Ray."""
    name = settings.search
    arguments = settings.search_args
    if not settings.has_searcher:
        if arguments:
            raise bad_setting("sweep.search_args", f"the {name} search takes no arguments")
        return None
    prepare_import(settings)
    from ray.tune.search import BasicVariantGenerator, Searcher

    if name == "optuna":
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(n_startup_trials=OPTUNA_START, seed=arguments.get("seed", settings.seed))
        name = "ray.tune.search.optuna:OptunaSearch"
        arguments = arguments | {"sampler": sampler, "seed": None}
    # Unseeded, a resumed search would propose other trials than those that are done.
    searcher = _instance("search", name, arguments, dict.fromkeys(_SEED_NAMES, settings.seed))
    if isinstance(searcher, BasicVariantGenerator):
        return None
    if not isinstance(searcher, Searcher):
        raise bad_setting("sweep.search", f"{name} is no ray.tune.search.Searcher")
    return searcher


def make_scheduler(settings: SweepSection, epochs: int) -> "TrialScheduler | None":
    """A new scheduler for trials of this many epochs, or None if the settings name none."""
    name = settings.scheduler_name
    arguments = settings.scheduler_args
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
    most_epochs = max(epochs, grace) if isinstance(grace, int) else epochs
    scheduler = _instance("scheduler", name, arguments, {"max_t": most_epochs})
    if not isinstance(scheduler, schedulers.TrialScheduler):
        raise bad_setting("sweep.scheduler", f"{name} is no ray.tune.schedulers.TrialScheduler")
    changing_trials = (
        schedulers.PopulationBasedTraining,
        schedulers.PopulationBasedTrainingReplay,
        schedulers.ResourceChangingScheduler,
    )
    if isinstance(scheduler, changing_trials):
        raise bad_setting(
            "sweep.scheduler",
            f"{name} changes a trial as it runs, and other seeds and the refit could not repeat that. "
            "Use one that stops or pauses trials",
        )
    return scheduler


def _instance(key: str, name: str, arguments: dict[str, Any], defaults: dict[str, Any]) -> Any:
    """An object of the class `name`, made with the arguments and with those of the defaults that it takes."""
    try:
        factory = import_named(name)
        parameters: set[str] = set()
        # Some callables have no signature.
        with suppress(ValueError):
            parameters = set(inspect.signature(factory).parameters)
        accepted = {parameter: value for parameter, value in defaults.items() if parameter in parameters}
        return factory(**(accepted | arguments))
    except Exception as error:
        raise bad_setting(f"sweep.{key}", f"cannot make {name} from sweep.{key}_args: {first_line(error)}") from None
