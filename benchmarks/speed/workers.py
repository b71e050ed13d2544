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
OPTIONS = TrainOptions(model="resnet18", optimizer="sgd", epochs=50)


class Worker:
    """A Ray actor with two trainers: one that it runs alone, and one that it runs with the other worker."""

    def start(self, table: Any, rank: int) -> None:
        """Joins the other worker, and makes both trainers from the same synthetic images."""
        from wauc_pipelines.cluster.process_group import join_process_group

        tune_process(threads=1)
        workers = join_process_group(table, rank, 2, torch.device("cpu"))
        task = random_task(TRAINING_IMAGES, (3, 32, 32), OPTIONS)
        method = get_method("wauc-gau")
        settings = [defaults(method.search_space(OPTIONS))]
        held_rows = task.rows[:VALIDATION_IMAGES]
        scorers = [lambda scores: {"objective": float(scores.mean()), "auc": 0.5}]
        self.trainers = {
            "alone": Trainer(method, task, settings, held_rows, scorers),
            "together": Trainer(method, replace(task, workers=workers), settings, held_rows, scorers),
        }

    def run_epoch(self, side: str) -> None:
        """Trains and validates an epoch, "alone" or "together"."""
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
        ray.get([worker.start.remote(table, rank) for rank, worker in enumerate(workers)])
        sides = {
            "alone": lambda: ray.get(workers[0].run_epoch.remote("alone")),
            "together": lambda: ray.get([worker.run_epoch.remote("together") for worker in workers]),
        }
        seconds = race(sides, rounds=5)
        alone: list[float] = ray.get(workers[0].losses.remote("alone"))
        first, second = ray.get([worker.losses.remote("together") for worker in workers])
    require(first == second, "the two workers' losses differ")
    # No closer, as each worker has its own batch norm.
    require(abs(first[0] - alone[0]) < 0.05 * abs(alone[0]), "the first epoch's loss differs from one worker's")
    print_speed_up("ResNet-18 epoch, two workers against one", seconds["together"], seconds["alone"])


if __name__ == "__main__":
    main()
