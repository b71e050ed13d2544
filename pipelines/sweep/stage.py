"""The `sweep` stage."""

import psutil

from wauc.common.deferred import import_deferred
from wauc.common.messages import say, warn
from wauc.comparison.comparison import Comparison
from wauc.comparison.store import CHECKPOINTS, LOGS, TrialStore
from wauc.comparison.study_metrics import criterion_sources
from wauc.models.lightgbm_library import load_lightgbm
from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.plan import Plan

from ..cluster.launcher import TrialSize, has_gpus, launch
from ..common.interrupts import stop_on_signals
from ..common.watching import unchanged
from ..data.stage import open_prepared
from ..records.manifest import write_manifest
from ..records.rerun import accept_request
from ..records.sharing import restore_shared, share
from ..records.status import StatusFile
from ..records.store import FileStore
from ..study.study import Study
from ..tracking.background import Tracker
from .experiments import Experiments
from .searching import tune_searcher

# How long a new worker takes to import torch, for a time budget.
_WORKER_START_SECONDS = 4.0
# After a signal, how long a cluster's driver may clean up.
_CLEAN_UP_SECONDS = 20


def plan_study(study: Study, store: TrialStore, started: float | None = None, in_process: bool = False) -> Plan:
    """The plan of a study whose data is prepared. A time budget counts from `started`."""
    restore_shared(study, store)
    candidates = {name: study.candidates(name) for name in study.datasets}
    with_gpus = has_gpus(study.params.sweep, in_process)
    params = study.params
    if in_process and params.sweep.workers_per_trial > 1:
        warn("without Ray, one worker trains each network. Those trials are not the ones of several workers")
        params = params.model_copy(update={"sweep": params.sweep.model_copy(update={"workers_per_trial": 1})})
    return Plan(params, open_prepared(study), candidates, store, started, with_gpus, tune_searcher)


def trial_sizes(plan: Plan) -> set[TrialSize]:
    """What the plan's trials will ask Ray for."""
    return {TrialSize(search.gpu_share, search.workers) for search in plan.searches}


def sweep(study: Study, in_process: bool = False, started: float | None = None) -> list[Comparison]:
    """Runs the trials that are not stored yet, writes sweep.json, and returns the comparisons.

    A time budget counts from `started`, or else from the start of this process.
    """
    store = FileStore(study.storage)
    with store.locked():
        with unchanged(study.sweep_files(), "the sweep"):
            store_id = store.identity()
            plan = plan_study(study, store, started or psutil.Process().create_time(), in_process)
            _say_costs(plan)
            _run_trials(study, plan, store_id, in_process)
            if store.folder:
                # In a bucket, they may be another sweep's.
                for leftover in store.sizes(CHECKPOINTS):
                    store.delete(CHECKPOINTS, leftover)
            comparisons = plan.comparisons()
        pass_id = accept_request(study)
        share(study, store, comparisons)
        write_manifest(study, comparisons, pass_id)
    return comparisons


def _say_costs(plan: Plan) -> None:
    """Describes the first dataset's costs, and any of the others' that depend on their data."""
    for position, (_, all_costs) in enumerate(plan.inputs.values()):
        for costs in all_costs:
            if position == 0 or costs.per_row or costs.spec == "from-data":
                say(f"Costs {costs.spec}: {costs.describe()}")


def _run_trials(study: Study, plan: Plan, store_id: str, in_process: bool) -> None:
    """Carries out the plan, and keeps MLflow, tune/ and the status file up to date meanwhile."""
    dispatcher = Dispatcher(plan)
    experiments = Experiments(plan, study.home / "tune")
    # A manifest of other settings must not outlive an interrupted sweep.
    study.manifest.unlink(missing_ok=True)
    with StatusFile(study, dispatcher.figures) as status:
        if dispatcher.first_trials:
            _import_libraries(plan, in_process)
            with Tracker(study, store_id) as tracker:
                dispatcher.watchers = (tracker.log, experiments.log)
                dispatcher.progress.listener = status.update
                if in_process:
                    _run_in_process(study, dispatcher)
                else:
                    _run_on_ray(study, dispatcher)
    dispatcher.progress.close()
    if dispatcher.logs:
        say(f"What the trials printed is in {plan.store.location}/{LOGS}")
    experiments.complete()
    plan.drop_beaten_weights()
    dispatcher.folds.drop_traces()


def _import_libraries(plan: Plan, in_process: bool) -> None:
    """Imports what this process trains with, before MLflow's thread imports too. Refuses a LightGBM that is broken."""
    if in_process:
        import_deferred()
    elif any(search.method.fixed_model == "trees" for search in plan.searches):
        load_lightgbm()


def _run_in_process(study: Study, dispatcher: Dispatcher) -> None:
    from wauc.sweep.local import run_in_turn

    if study.params.sweep.scheduler_name or study.params.sweep.time_limit:
        warn("without Ray, no scheduler or time limit stops a trial")
    run_in_turn(dispatcher)


def _run_on_ray(study: Study, dispatcher: Dispatcher) -> None:
    searches = dispatcher.plan.searches
    sources = [source for search in searches for source in search.candidate.user_sources()]
    sources += criterion_sources(study.params)
    # How many trials fit on the GPUs is known only once Ray runs.
    on_cpus = [trial for trial in dispatcher.first_trials if not trial.search.gpu_share]
    first_jobs = sum(trial.spec.folds or trial.search.data.folds for trial in on_cpus)
    with launch(study.params.sweep, list(dict.fromkeys(sources)), trial_sizes(dispatcher.plan), first_jobs) as cluster:
        # A batch system stops the cluster too, and Ray would wait for it for a minute, with the store locked.
        stop_on_signals(_CLEAN_UP_SECONDS if cluster.is_remote else 0)
        # Ray reads its network settings at import, so nothing may import it before the launcher does.
        from .tuner import run_stacks

        dispatcher.begin(cluster.slots, spare=1, start_up_seconds=_WORKER_START_SECONDS, cores=cluster.cores)
        run_stacks(dispatcher, cluster, study)
