"""Two real processes, joined by torch.distributed, against one. Run as a script, this file is one of the two."""

import os
import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from studies import SUPPORT, Command
from toy_training import COSTS, current_logits, finish, images, outcome_of, table, trainer_for
from wauc.methods import METHOD_NAMES, LossMethod, get_method
from wauc.methods.base import Task
from wauc.methods.gradient import GradientMethod
from wauc.models.spec import ModelSpec
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.loop import Trainer
from wauc.training.workers import WorkerLostError, Workers

NETWORK_METHODS = [name for name in METHOD_NAMES if issubclass(get_method(name), GradientMethod)]
# An odd batch, and an odd number of validation rows, which two workers cannot share evenly.
SMALL = {"data": table(162, 0), "validation": table(51, 1), "batch_size": 27, "epochs": 2}


def smooth_model(shape):
    return nn.Sequential(nn.Linear(shape[0], 8), nn.Tanh(), nn.Linear(8, 1))


def noisy_model(shape):
    return nn.Sequential(nn.Linear(shape[0], 32), nn.BatchNorm1d(32), nn.Dropout(0.5), nn.Tanh(), nn.Linear(32, 1))


class Penalised(LossMethod):
    """Reaches the weights beside the network, draws random numbers, and differentiates in the rows and twice."""

    def loss(self, logits, classes):
        rows = torch.randn(11, *self.task.model.shape, requires_grad=True)
        (slopes,) = torch.autograd.grad(self.network(rows).sum(), rows, create_graph=True)
        penalty = slopes.square().mean() + 0.1 * sum(weight.square().sum() for weight in self.parameters)
        return binary_cross_entropy_with_logits(logits, classes.labels) + penalty


class Stateful(LossMethod):
    """Has a variable that ascends, and an estimate for each row."""

    def setup(self):
        self.tilt = self.keep(nn.Parameter(torch.zeros(1)), ascend=True, bounds=(0, 1), lr=0.1)
        self.hardness = self.keep(torch.ones(self.training_rows))

    def loss(self, logits, classes):
        losses = binary_cross_entropy_with_logits(logits, classes.labels, reduction="none")
        self.hardness.index_add_(0, classes.indices, losses.detach())
        weighted = self.hardness[classes.indices] * losses
        return (1 + self.tilt) * classes.positive_mean(weighted) + classes.negative_mean(weighted) - self.tilt**2


def three_classes(workers):
    rows, _ = table(162, 0)
    options = TrainOptions(epochs=2, batch_size=27)
    task = Task(
        rows=rows,
        labels=rows[:, :3].argmax(1).astype(np.int8),
        costs=np.tile(COSTS, (3, 1)),
        model=ModelSpec(kind="mlp", shape=rows.shape[1:], hidden=(8,), outputs=3, against_rest=True),
        options=options,
        workers=workers,
    )
    method = get_method("wauc-gau")
    scorer = lambda scores: {"objective": float(scores[0, 0]), "auc": 0.5}  # noqa: E731
    return Trainer(method, task, [defaults(method.search_space(options))], rows[:51], [scorer])


SMOOTH = SMALL | {"model": f"{__name__}:smooth_model", "optimizer": "sgd"}
NOISY = SMALL | {"model": f"{__name__}:noisy_model", "epochs": 3}
# Each makes a trainer from `workers`.
CASES = {
    **{f"{name}, a stack": partial(trainer_for, name, {}, {"weight_decay": 1e-3}, **SMALL) for name in NETWORK_METHODS},
    **{f"{name}, a user's model": partial(trainer_for, name, **SMOOTH) for name in NETWORK_METHODS},
    "a user's loss": partial(trainer_for, f"{__name__}:Penalised", **SMOOTH),
    "a user's variables": partial(trainer_for, f"{__name__}:Stateful", **SMOOTH),
    "several heads": partial(trainer_for, "sqauc", model="tabm", optimizer="sgd", **SMALL),
    "three classes": three_classes,
    "augmented images": partial(trainer_for, "ce", data=images(54, 0), validation=images(21, 1), model="mlp"),
    "too few rows to share": partial(trainer_for, "ce", **SMALL | {"batch_size": 3, "epochs": 1}),
}


def ending_of(trainer):
    """All that training has changed, and the validation logits."""
    return [*(tensor.detach() for tensor in finish(trainer).method.state()), torch.tensor(current_logits(trainer))]


def work(rank, folder):
    """All that a worker does. It stores what it found."""
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    workers = Workers(rank, 2)
    found = {name: ending_of(make(workers=workers)) for name, make in CASES.items()}

    make_noisy = partial(trainer_for, "ppd-sg", workers=workers, **NOISY)
    unbroken, resumed = make_noisy(), make_noisy()
    unbroken.run_epoch()
    resumed.restore(workers.bytes_of_the_first(unbroken.checkpoint() if rank == 0 else b""))
    found["unbroken"] = ending_of(unbroken)
    found["resumed"] = ending_of(resumed)
    found["best"] = outcome_of(resumed).validation_logits.tolist()
    found["best, from its weights"] = resumed.logits(outcome_of(resumed), NOISY["validation"][0]).tolist()

    network = make_noisy().method.network
    rows = torch.tensor(table(8, 2)[0])
    found["twins with dropout"] = network(rows.repeat_interleave(2, dim=0)).detach()
    network.body[2].p = 0
    found["batch norm"] = network(rows).detach()

    late = trainer_for("ce", workers=workers, **SMALL)
    late.run_epoch(deadline=0 if rank == 0 else np.inf)
    found["out of time"] = late.out_of_time

    if rank == 0:
        # The other worker leaves meanwhile.
        with pytest.raises(RuntimeError) as raised:
            trainer_for("ce", workers=workers, **SMALL).run_epoch()
        found["lost"] = raised.type is WorkerLostError
    torch.save(found, f"{folder}/{rank}.pt")


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """What each of two workers found."""
    folder = tmp_path_factory.mktemp("workers")
    env = {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": os.pathsep.join([str(SUPPORT / "guard"), str(SUPPORT)])}
    commands = [Command(sys.executable, __file__, rank, folder, env=env) for rank in range(2)]
    try:
        for command in commands:
            command.finish()
    finally:
        for command in commands:
            command.kill()
    return [torch.load(folder / f"{rank}.pt") for rank in range(2)]


@pytest.mark.parametrize("case", CASES)
def test_two_workers_end_with_the_weights_and_state_of_one(found, case):
    alone = CASES[case](workers=None)
    start = [weight.detach().clone() for weight in alone.method.parameters]
    first, second = (of_a_worker[case] for of_a_worker in found)
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first, ending_of(alone), rtol=1e-4, atol=1e-5)
    moved = max((weight - before).abs().max() for weight, before in zip(alone.method.parameters, start, strict=True))
    assert moved > 1e-4


def test_with_batch_norm_and_dropout_they_agree_resume_exactly_and_store_the_model_that_they_scored(found):
    for of_a_worker in found:
        torch.testing.assert_close(of_a_worker["resumed"], found[0]["unbroken"], rtol=0, atol=0)
        assert of_a_worker["best"] == pytest.approx(found[0]["best, from its weights"], abs=1e-5)


def test_each_worker_normalises_its_own_rows(found):
    body = trainer_for("ppd-sg", **NOISY).method.network.body
    body[2].p = 0
    rows = torch.tensor(table(8, 2)[0])
    apart = torch.hstack([body(rows[0::2]), body(rows[1::2])]).reshape(1, 8)
    for of_a_worker in found:
        torch.testing.assert_close(of_a_worker["batch norm"], apart)
    assert not torch.allclose(apart, body(rows).T, atol=0.01)


def test_each_worker_has_its_own_dropout(found):
    (logits,) = found[0]["twins with dropout"]
    assert (logits[0::2] != logits[1::2]).all()


def test_the_first_workers_clock_decides(found):
    assert [of_a_worker["out of time"] for of_a_worker in found] == [True, True]


def test_a_worker_that_has_left_is_told_from_a_fault_of_the_trial(found):
    assert found[0]["lost"]


if __name__ == "__main__":
    work(int(sys.argv[1]), sys.argv[2])
