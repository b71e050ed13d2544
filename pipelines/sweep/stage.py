"""The `sweep` stage."""

import psutil

from wauc.common.messages import say
from wauc.comparison.manifest import Manifest
from wauc.comparison.plan import Plan
from wauc.comparison.progress import Progress
from wauc.comparison.search import Trial
from wauc.comparison.store import CHECKPOINTS

from ..common.interrupts import stop_on_signals
from ..config.study import Study
from ..data.stage import open_prepared
from ..records.rerun import last_request
from ..records.store import FileStore
from ..tracking.background import Tracker
from .launcher import launch

_WORKER_START_SECONDS = 4.0


def plan_study(study: Study, store: FileStore, started: float | None = None) -> Plan:
    candidates = {name: study.candidates(name) for name in study.datasets}
    return Plan(study.params, open_prepared(study), candidates, store, started)


def sweep(study: Study) -> Manifest:
    store = FileStore(study.storage)
    with store.locked():
        identity = store.identity()
        plan = plan_study(study, store, psutil.Process().create_time())
        for dataset, costs in {(it.dataset, it.costs.spec): it.costs for it in plan.searches}.items():
            if dataset[0] == plan.searches[0].dataset or costs.per_row or costs.spec == "from-data":
                say(f"Costs {costs.spec}: {costs.describe()}")
        wanted, progress = plan.advance(), Progress(plan)
        # A manifest of other settings must not outlive an interrupted sweep.
        study.manifest.unlink(missing_ok=True)
        if wanted:
            with Tracker(study, identity) as tracker:
                _run(study, plan, wanted, tracker, progress)
        progress.close()
        plan.drop_beaten_weights()
        for leftover in store.sizes(CHECKPOINTS) if store.folder else ():
            store.delete(CHECKPOINTS, leftover)
        manifest = plan.manifest(last_request(study))
        manifest.write(study.manifest)
    return manifest


def _run(study: Study, plan: Plan, wanted: list[Trial], tracker: Tracker, progress: Progress) -> None:
    sources = [source for search in plan.searches for source in search.candidate.user_sources()]
    with launch(plan.params.sweep, list(dict.fromkeys(sources))) as cluster:
        stop_on_signals()
        # Ray reads its network settings at import, so nothing may import it before the launcher does.
        from .dispatcher import Dispatcher
        from .tuner import run_stacks

        if plan.budget:
            # Tune keeps a worker only while a trial waits for it, and a new one must import torch again.
            plan.budget.begin(cluster.slots, waiting=1, latency=_WORKER_START_SECONDS)
            plan.budget.set_deadlines(wanted, plan.done)
            wanted += plan.advance()
        run_stacks(Dispatcher(plan, wanted, cluster.slots, tracker, progress), cluster, study)
