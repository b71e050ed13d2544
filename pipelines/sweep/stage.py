"""The `sweep` stage."""

import psutil

from wauc.common.messages import say, warn
from wauc.comparison.comparison import Comparison
from wauc.comparison.store import CHECKPOINTS, LOGS, TrialStore
from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.local import run_in_turn
from wauc.sweep.plan import Plan

from ..cluster.launcher import has_gpus, launch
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
from .searching import attach_searcher

_WORKER_START_SECONDS = 4.0
_CLEAN_UP_SECONDS = 20


def plan_study(study: Study, store: TrialStore, started: float | None = None, in_process: bool = False) -> Plan:
    restore_shared(study, store)
    candidates = {name: study.candidates(name) for name in study.datasets}
    with_gpus = has_gpus(study.params.sweep, in_process)
    plan = Plan(study.params, open_prepared(study), candidates, store, started, with_gpus)
    for search in plan.searches:
        attach_searcher(search)
    return plan


def sweep(study: Study, in_process: bool = False, started: float | None = None) -> list[Comparison]:
    """A time budget counts from `started`, or else from the start of this process."""
    store = FileStore(study.storage)
    with store.locked():
        with unchanged(study.sweep_files(), "the sweep"):
            comparisons = _carry_out(study, store, in_process, started).comparisons()
        pass_id = accept_request(study)
        share(study, store, comparisons)
        write_manifest(study, comparisons, pass_id)
    return comparisons


def _carry_out(study: Study, store: FileStore, in_process: bool, started: float | None) -> Plan:
    identity = store.identity()
    plan = plan_study(study, store, started or psutil.Process().create_time(), in_process)
    for dataset, costs in {(it.dataset, it.costs.spec): it.costs for it in plan.searches}.items():
        if dataset[0] == plan.searches[0].dataset or costs.per_row or costs.spec == "from-data":
            say(f"Costs {costs.spec}: {costs.describe()}")
    dispatcher, experiments = Dispatcher(plan), Experiments(plan, study.home / "tune")
    # A manifest of other settings must not outlive an interrupted sweep.
    study.manifest.unlink(missing_ok=True)
    with StatusFile(study, dispatcher.figures) as status:
        if dispatcher.wanted:
            with Tracker(study, identity) as tracker:
                dispatcher.watchers, dispatcher.progress.listener = (tracker.log, experiments.log), status.update
                (_run_here if in_process else _run_on_ray)(study, dispatcher)
    dispatcher.progress.close()
    if dispatcher.logs:
        say(f"What the trials printed is in {store.location}/{LOGS}")
    experiments.complete()
    plan.drop_beaten_weights()
    dispatcher.separation.drop_traces([])
    for leftover in store.sizes(CHECKPOINTS) if store.folder else ():
        store.delete(CHECKPOINTS, leftover)
    return plan


def _run_here(study: Study, dispatcher: Dispatcher) -> None:
    if study.params.sweep.scheduler_name or study.params.sweep.time_limit:
        warn("without Ray, no scheduler or time limit stops a trial")
    run_in_turn(dispatcher)


def _run_on_ray(study: Study, dispatcher: Dispatcher) -> None:
    sources = [source for search in dispatcher.plan.searches for source in search.candidate.user_sources()]
    shares = {search.gpu_share for search in dispatcher.plan.searches}
    with launch(study.params.sweep, list(dict.fromkeys(sources)), shares) as cluster:
        # A batch system stops the cluster too, and Ray would wait for it for a minute, with the store locked.
        stop_on_signals(_CLEAN_UP_SECONDS if cluster.is_remote else 0)
        # Ray reads its network settings at import, so nothing may import it before the launcher does.
        from .tuner import run_stacks

        # One trial waits, so that a worker that is free has its next at once.
        dispatcher.begin(cluster.slots, 1, _WORKER_START_SECONDS, cluster.cores, fixed=not cluster.grows)
        run_stacks(dispatcher, cluster, study)
