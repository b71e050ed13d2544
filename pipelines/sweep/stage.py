"""The `sweep` stage."""

from ..common.interrupts import stop_on_signals
from ..common.messages import say
from ..config.study import Study
from ..records.manifest import Manifest
from ..records.store import CHECKPOINTS, Store
from ..tracking.background import Tracker
from .launcher import launch
from .plan import Plan
from .progress import Progress
from .search import Trial


def sweep(study: Study) -> Manifest:
    store = Store(study.storage)
    with store.locked():
        identity = store.identity()
        plan = Plan(study, store)
        for dataset, costing in {(it.dataset, it.costing.spec): it.costing for it in plan.searches}.items():
            if dataset[0] == plan.searches[0].dataset or costing.per_row or costing.spec == "from-data":
                say(f"Costs {costing.spec}: {costing.describe()}")
        wanted, progress = plan.advance(), Progress(plan)
        # A manifest of other settings must not outlive an interrupted sweep.
        study.manifest.unlink(missing_ok=True)
        if wanted:
            with Tracker(study, identity) as tracker:
                _run(plan, wanted, tracker, progress)
        progress.close()
        plan.drop_beaten_weights()
        for leftover in store.sizes(CHECKPOINTS) if store.folder else ():
            store.delete(CHECKPOINTS, leftover)
        manifest = plan.manifest()
        manifest.write(study.manifest)
    return manifest


def _run(plan: Plan, wanted: list[Trial], tracker: Tracker, progress: Progress) -> None:
    sources = [source for search in plan.searches for source in search.contender.user_sources()]
    with launch(plan.study.params.sweep, list(dict.fromkeys(sources))) as cluster:
        stop_on_signals()
        # Ray reads its network settings at import, so nothing may import it before the launcher does.
        from .dispatcher import Dispatcher
        from .tuner import run_jobs

        run_jobs(Dispatcher(plan, wanted, cluster.slots, tracker, progress), cluster)
