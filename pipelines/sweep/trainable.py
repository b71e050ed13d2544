"""The Ray Tune actor. It lives through many jobs, and reports on each every few seconds."""

from typing import Any

from ray import tune
from ray.tune.experiment import Trial

from wauc.sweep.stacks import Stack

from .job_messages import JobConfig, Update
from .results import tune_results

# The key of a Tune trial's config that holds its `JobConfig`. The other keys are the trial's settings.
JOB_CONFIG = "wauc"


def stack_of(trial: Trial) -> Stack:
    """The stack that a Tune trial carries."""
    return trial.config[JOB_CONFIG].stack


class JobRunner(tune.Trainable):
    """Runs one `Job` for each Tune trial: in its own process, or on a group of workers that it starts.

    Tune reuses it only for trials that ask for the same resources, so its workers serve all its jobs.
    """

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        if JOB_CONFIG not in config:
            return tune.PlacementGroupFactory([{"CPU": 1}])
        job_config = config[JOB_CONFIG]
        worker = {"CPU": job_config.cpus, "GPU": job_config.stack.gpu_share}
        if job_config.stack.workers == 1:
            return tune.PlacementGroupFactory([worker])
        # The first bundle is this actor's, which then only waits.
        return tune.PlacementGroupFactory([{}] + [worker] * job_config.stack.workers)

    def setup(self, config: dict[str, Any]) -> None:
        # These import torch, which the driver does without.
        from .worker import Worker
        from .worker_group import WorkerGroup

        job_config = config[JOB_CONFIG]
        self.worker = Worker(job_config.threads) if job_config.stack.workers == 1 else WorkerGroup()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.job_config: JobConfig = new_config[JOB_CONFIG]
        self.worker.assign(self.job_config)
        return True

    def step(self) -> dict[str, Any]:
        update = self.worker.step()
        return self._scheduler_metrics(update) | {"update": update, "done": update.done}

    def _scheduler_metrics(self, update: Update) -> dict[str, Any]:
        """The latest epoch's result, if a scheduler listens and there is a good one."""
        if not self.job_config.stack.scheduled or not update.records:
            return {}
        (record,) = update.records
        if record.status == "diverged" or not record.history:
            return {}
        return tune_results(record)[-1]
