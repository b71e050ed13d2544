"""What a sweep would do, and how long a short probe says that it would take."""

from collections.abc import Iterator

from wauc.common.messages import counted, spoken_time
from wauc.sweep.plan import Plan
from wauc.sweep.search import Trial
from wauc.sweep.stacks import pack
from wauc.training.process import tune_process

from ..cluster.launcher import cluster_address, launch
from ..cluster.local_ray import local_cpus
from ..records.store import FileStore
from ..study.study import Study
from .probing import estimate_seconds, probe_stack
from .stage import plan_study, trial_sizes


def dry_run(study: Study) -> Iterator[str]:
    """What is left to run, and then its time: each line as soon as it is known."""
    plan = plan_study(study, FileStore(study.storage))
    trials = plan.advance()
    if trials and study.params.sweep.time_budget:
        return
    foreseen = list({trial.id: trial for trial in plan.foreseen()}.values())
    is_race = bool(trials and foreseen)
    if is_race:
        trials = foreseen
        yield f"A race of {counted(len(trials), 'trial')}, most of which may stop early."
    else:
        total = plan.total_trials()
        yield f"{counted(total, 'trial')}: {len(plan.done):,} done, {total - len(plan.done):,} to run."
    if not trials:
        return

    slots = _count_slots(plan)
    tune_process(study.params.sweep.cpus_per_trial)
    stacks = pack(trials + _stand_ins(plan))
    seconds = estimate_seconds(stacks, probe_stack)
    # The slots are for the smallest trials, so a larger one fills several.
    fewest_workers = min(search.workers for search in plan.searches)
    slot_seconds = sum(taken * stack.workers / fewest_workers for taken, stack in zip(seconds, stacks, strict=True))
    estimate = spoken_time(max(slot_seconds / slots, *seconds))
    about = "At most about" if is_race else "About"
    yield f"{about} {estimate} of training, {slots} at a time, going by a short probe on this machine."
    if any(stack.workers > 1 for stack in stacks):
        yield "The time that a trial's workers take to exchange gradients comes on top."


def _count_slots(plan: Plan) -> int:
    """How many trials would run at once. Only for GPUs or a cluster must Ray be asked."""
    settings = plan.params.sweep
    sizes = trial_sizes(plan)
    if any(size.gpu_share for size in sizes) or cluster_address(settings):
        with launch(settings, [], sizes) as cluster:
            return cluster.slots
    fewest_workers = min(size.workers for size in sizes)
    return max(local_cpus(settings) // (settings.cpus_per_trial * fewest_workers), 1)


def _stand_ins(plan: Plan) -> list[Trial]:
    """For each trial that waits on results, one that costs about as much: the defaults on a further seed."""
    return [
        search.trial(search.drawn(0), seed)
        for search in plan.searches
        for seed in range(1, plan.trials_to_come(search) + 1)
    ]
