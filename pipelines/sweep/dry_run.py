"""What a sweep would do, and how long a short probe says that it would take."""

import time
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from wauc.common.messages import counted, spoken_time
from wauc.comparison.stacks import Stack, pack
from wauc.comparison.tasks import forget_folds
from wauc.comparison.training import Training
from wauc.data.dataset import Dataset
from wauc.data.weights import Weighting
from wauc.training.devices import training_device
from wauc.training.process import tune_process

from ..config.study import Study
from ..records.store import FileStore
from .launcher import cluster_address, launch, local_cpus
from .stage import plan_study

_PROBE_BATCHES = {True: 32, False: 3}


class _Sample(Dataset):
    """An even spread of each class's rows, in about the splits' true proportions."""

    share = 1.0

    @cached_property
    def weighting(self) -> Weighting | None:
        """That of all the rows, which a few of them would misjudge."""
        return Dataset.open(self.folder).weighting

    def _stored(self, split: str, name: str) -> np.ndarray:
        labels = super()._stored(split, "y")
        classes = [np.flatnonzero(labels == label) for label in range(self.classes)]
        sizes = [(own, max(round(self.share * len(own)), 1)) for own in classes if len(own)]
        some = [own[np.linspace(0, len(own) - 1, size).astype(int)] for own, size in sizes]
        return super()._stored(split, name)[np.sort(np.concatenate(some)) if some else slice(None)]


def dry_run(study: Study) -> str:
    settings = study.params.sweep
    plan = plan_study(study, FileStore(study.storage))
    wanted = plan.advance()
    if wanted and settings.time_budget:
        return f"As many trials as fit in {spoken_time(settings.time_budget)}, up to {settings.trials} a method."
    unknown = {search: count for search in plan.searches if (count := plan.yet_unknown(search))}
    total = len(plan.known) + sum(unknown.values())
    summary = f"{counted(total, 'trial')}: {len(plan.done):,} done, {total - len(plan.done):,} to run."
    if not wanted:
        return summary
    if foreseen := plan.foreseen():
        wanted, summary = foreseen, f"A race of {counted(len(foreseen), 'trial')}, most of which may stop early."

    shares = {search.gpu_share for search in plan.searches}
    slots = max(local_cpus(settings) // settings.cpus_per_trial, 1)
    if any(shares) or cluster_address(settings):
        with launch(settings, [], shares) as cluster:
            slots = cluster.slots
    tune_process(settings.cpus_per_trial)
    # Trials that wait on results are costed as the defaults on further seeds.
    later = [it.trial(it.trials[0].blank.settings, seed + 1) for it, count in unknown.items() for seed in range(count)]
    probes: dict[object, float] = {}
    seconds = []
    for stack in pack(wanted + later):
        kind = stack.data, stack.method, stack.options, len(stack.blanks), len(stack.costs)
        if kind not in probes:
            probes[kind] = _probe(stack, training_device(stack.gpu_share > 0))
        seconds.append(probes[kind])
    estimate = spoken_time(max(sum(seconds) / slots, *seconds))
    about = "At most about" if foreseen else "About"
    return f"{summary}\n{about} {estimate} of training, {slots} at a time, going by a short probe on this machine."


def _probe(stack: Stack, device: torch.device) -> float:
    data = _Sample.open(stack.data)
    assert isinstance(data, _Sample)
    rows = data.training_rows_in(stack.blanks[0][0].sample)
    forget_folds()
    batches = _PROBE_BATCHES[stack.model.stackable or not stack.model.is_network]
    data.share = min(batches * stack.options.batch_size / rows, 1)
    options = replace(stack.options, epochs=max(stack.options.epochs, 2))
    training = Training(replace(stack, options=options), data, stack.backbone, device)
    if training.method.trains_at_once or training.method.own_epochs == 1:
        began = time.perf_counter()
        training.run_epoch()
        return (time.perf_counter() - began) / data.share
    # The first epoch also pays for warming up.
    training.run_epoch()
    began = time.perf_counter()
    training.run_epoch()
    return (time.perf_counter() - began) / data.share * stack.options.epochs
