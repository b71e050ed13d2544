"""An epoch of ResNet-18, with its validation, on two workers of one core each, against one such worker."""

from dataclasses import replace
from typing import Any

import torch

from wauc.methods import get_method
from wauc.options import TrainOptions
from wauc.settings.schema import SweepSection
from wauc.space import defaults
from wauc.training.loop import Trainer
from wauc.training.process import tune_process
from wauc_pipelines.cluster.launcher import launch

from ..timing import print_speed_up, race, require
from .synthetic import random_task

# The sizes of cifar10-lt-1.
TRAINING_IMAGES = 10_420
VALIDATION_IMAGES = 2_230
# The first is the paper's.
BATCH_SIZES = (256, 512)


class Worker:
    """A Ray actor with a trainer for each side of the benchmark."""

    def join(self, table: Any, rank: int) -> None:
        """Joins the other worker."""
        from wauc_pipelines.cluster.process_group import join_process_group

        tune_process(threads=1)
        self.group = join_process_group(table, rank, 2, torch.device("cpu"))

    def make_trainers(self, batch_size: int) -> None:
        """Makes the trainers, on synthetic images."""
        options = TrainOptions(model="resnet18", optimizer="sgd", epochs=50, batch_size=batch_size)
        task = random_task(TRAINING_IMAGES, (3, 32, 32), options)
        method = get_method("wauc-gau")
        settings = [defaults(method.search_space(options))]
        held_rows = task.rows[:VALIDATION_IMAGES]
        scorers = [lambda scores: {"objective": float(scores.mean()), "auc": 0.5}]
        half_batches = replace(options, batch_size=batch_size // 2)
        half_task = random_task(TRAINING_IMAGES // 2, (3, 32, 32), half_batches)
        self.trainers = {
            "alone": Trainer(method, task, settings, held_rows, scorers),
            "together": Trainer(method, replace(task, workers=self.group), settings, held_rows, scorers),
            # A worker's share of the work, with nothing to exchange. Two of these at once are the machine's limit.
            "apart": Trainer(method, half_task, settings, held_rows[::2], scorers),
        }

    def run_epoch(self, side: str) -> None:
        """Trains and validates an epoch of one side."""
        self.trainers[side].run_epoch()

    def losses(self, side: str) -> list[float]:
        """Each epoch's training loss so far."""
        return [epoch["train_loss"] for epoch in self.trainers[side].outcomes[0][0].history]


def main() -> None:
    with launch(SweepSection(cpus=2, gpus=0), []):
        # Only now, as Ray reads the launcher's settings when it is imported.
        import ray

        from wauc_pipelines.cluster.key_values import KeyValues

        table_actor: Any = ray.remote(KeyValues).options(num_cpus=0)
        worker_actor: Any = ray.remote(Worker).options(num_cpus=1)
        table = table_actor.remote()
        workers = [worker_actor.remote() for _ in range(2)]
        ray.get([worker.join.remote(table, rank) for rank, worker in enumerate(workers)])
        for batch_size in BATCH_SIZES:
            _time_epochs(workers, batch_size)


def _time_epochs(workers: list[Any], batch_size: int) -> None:
    import ray

    ray.get([worker.make_trainers.remote(batch_size) for worker in workers])
    sides = {
        "alone": lambda: ray.get(workers[0].run_epoch.remote("alone")),
        "together": lambda: ray.get([worker.run_epoch.remote("together") for worker in workers]),
        "apart": lambda: ray.get([worker.run_epoch.remote("apart") for worker in workers]),
    }
    seconds = race(sides, rounds=5)
    alone: list[float] = ray.get(workers[0].losses.remote("alone"))
    first, second = ray.get([worker.losses.remote("together") for worker in workers])
    require(first == second, "the two workers' losses differ")
    # No closer, as each worker has its own batch norm.
    require(abs(first[0] - alone[0]) < 0.05 * abs(alone[0]), "the first epoch's loss differs from one worker's")
    work = f"ResNet-18 epoch in batches of {batch_size}, two workers against one"
    print_speed_up(work, seconds["together"], seconds["alone"])
    print_speed_up("  if they had nothing to exchange", seconds["apart"], seconds["alone"])


if __name__ == "__main__":
    main()
