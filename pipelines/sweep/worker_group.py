"""Several workers that train each network together, as `sweep.workers_per_trial` asks."""

from typing import Any

import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from wauc.errors import InputError

from ..cluster.key_values import KeyValues
from .job_messages import JobConfig, Place, Update
from .worker import Worker


class WorkerGroup:
    """One actor for each bundle of the trial's placement group, behind the interface of a single `Worker`.

    It trains nothing itself. So when one worker fails or dies, it is free to end the others, which would wait for
    that one. The actors also end with the process that made them.
    """

    def __init__(self) -> None:
        # The workers by rank, and the table through which they found each other.
        self._workers: list[Any] = []
        self._table: Any = None

    def assign(self, config: JobConfig) -> None:
        """Gives the workers their next job, which the next `step` starts."""
        self._config = config
        self._is_new_job = True

    def step(self) -> Update:
        """Has all workers take a step. Returns the first worker's update, or the first that tells of a failure."""
        if not self._workers:
            try:
                self._start_workers()
            except InputError as error:
                self._end_workers()
                return Update(fatal=str(getattr(error, "cause", error)))
        if self._is_new_job:
            ray.get([worker.assign.remote(self._config) for worker in self._workers])
            self._is_new_job = False
        steps = [worker.step.remote() for worker in self._workers]
        unfinished = steps
        while unfinished:
            (finished,), unfinished = ray.wait(unfinished)
            # If a worker has died this raises, and the driver starts the stack again from its checkpoint.
            update: Update = ray.get(finished)
            if update.failure or update.fatal:
                self._end_workers()
                return update
        return ray.get(steps[0])

    def _start_workers(self) -> None:
        config = self._config
        placement_group = ray.util.get_current_placement_group()
        assert placement_group is not None
        bundles = PlacementGroupSchedulingStrategy(placement_group)
        table_actor: Any = ray.remote(KeyValues).options(num_cpus=0)
        worker_actor: Any = ray.remote(Worker).options(
            num_cpus=config.cpus, num_gpus=config.stack.gpu_share, scheduling_strategy=bundles
        )
        self._table = table_actor.remote()
        self._workers = [worker_actor.remote(config.threads) for _ in range(config.stack.workers)]

        places: list[Place] = ray.get([worker.place.remote(config.stack.gpu_share > 0) for worker in self._workers])
        if len({place.device for place in places}) > 1:
            lacking = next(place.node for place in places if place.device == "cpu")
            raise InputError(f"{lacking} declares a GPU that it does not have, and a trial's other workers have one")
        nodes = [place.node for place in places]
        ray.get([worker.join.remote(self._table, rank, nodes) for rank, worker in enumerate(self._workers)])

    def _end_workers(self) -> None:
        for worker in self._workers:
            ray.kill(worker)
        self._workers = []
        self._table = None
