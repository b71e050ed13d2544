"""What a sweep would do, and how long a short probe says that it would take."""

from collections.abc import Iterator

from wauc.common.messages import counted, spoken_time
from wauc.sweep.stacks import pack
from wauc.training.process import tune_process

from ..cluster.launcher import cluster_address, launch, local_cpus
from ..records.store import FileStore
from ..study.study import Study
from .probing import estimate_seconds, probe_stack
from .stage import plan_study


def dry_run(study: Study) -> Iterator[str]:
    """What is left to run, and then its time: each line as soon as it is known."""
    settings = study.params.sweep
    plan = plan_study(study, FileStore(study.storage))
    wanted = plan.advance()
    if wanted and settings.time_budget:
        return
    unknown = {search: count for search in plan.searches if (count := plan.yet_unknown(search))}
    total = len(plan.known) + sum(unknown.values())
    foreseen = list({trial.id: trial for trial in plan.foreseen()}.values()) if wanted else []
    if foreseen:
        wanted = foreseen
        yield f"A race of {counted(len(foreseen), 'trial')}, most of which may stop early."
    else:
        yield f"{counted(total, 'trial')}: {len(plan.done):,} done, {total - len(plan.done):,} to run."
    if not wanted:
        return

    shares = {search.gpu_share for search in plan.searches}
    slots = max(local_cpus(settings) // settings.cpus_per_trial, 1)
    if any(shares) or cluster_address(settings):
        with launch(settings, [], shares) as cluster:
            slots = cluster.slots
    tune_process(settings.cpus_per_trial)
    # Trials that wait on results are costed as the defaults on further seeds.
    later = [it.trial(it.trials[0].blank.settings, seed + 1) for it, count in unknown.items() for seed in range(count)]
    seconds = estimate_seconds(pack(wanted + later), probe_stack)
    estimate = spoken_time(max(sum(seconds) / slots, *seconds))
    about = "At most about" if foreseen else "About"
    yield f"{about} {estimate} of training, {slots} at a time, going by a short probe on this machine."
