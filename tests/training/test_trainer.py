import numpy as np
import pytest
import torch
from torch import nn

from toy_training import current_logits, finish, images, outcome_of, table, trainer_for
from wauc.methods import LossMethod
from wauc.models.network import restore_network


class UsersMethod(LossMethod):
    def loss(self, logits, classes):
        return nn.functional.binary_cross_entropy_with_logits(logits, classes.labels)


def users_model(shape):
    return nn.Sequential(nn.Linear(shape[0], 16), nn.Dropout(0.2), nn.Tanh(), nn.Linear(16, 1))


def scripted(objectives, aucs):
    verdicts = iter(zip(objectives, aucs, strict=True))
    return lambda scores: dict(zip(("objective", "auc"), next(verdicts), strict=True))


def test_each_scorer_keeps_its_own_best_epoch_and_auc_breaks_ties():
    scorers = [scripted([3, 1, 2, 4], [0.5] * 4), scripted([2, 1, 1, 1], [0.9, 0.6, 0.7, 0.7])]
    trainer, by_epoch = trainer_for("ce", scorers=scorers), []
    while not trainer.finished:
        trainer.run_epoch()
        by_epoch.append(current_logits(trainer)[0])
    for outcome, best in zip(trainer.outcomes[0], (2, 3), strict=True):
        assert outcome.best_epoch == best
        assert np.array_equal(outcome.validation_logits, by_epoch[best - 1])
        assert np.array_equal(trainer.logits(outcome, table(400, 1)[0]), by_epoch[best - 1])


def test_a_diverged_member_is_marked_and_spares_the_others():
    stack = finish(trainer_for("ce", {"lr": 1e30}, {}, optimizer="sgd"))
    assert [member[0].diverged for member in stack.outcomes] == [True, False]
    assert outcome_of(stack).weights == {}
    assert current_logits(stack)[1] == pytest.approx(
        current_logits(finish(trainer_for("ce", optimizer="sgd")))[0], abs=1e-5
    )


@pytest.mark.parametrize(("name", "settings"), [("ce", {"lr": 1e30}), ("opauc", {"rate": 1024})])
def test_training_ends_when_all_have_diverged(name, settings):
    trainer = finish(trainer_for(name, settings, optimizer="sgd"))
    assert outcome_of(trainer).diverged
    assert trainer.epochs_done == 1


def test_a_users_method_and_model_learn_and_resume_with_dropout():
    def new_trainer():
        return trainer_for(f"{__name__}:UsersMethod", {"lr": 0.02}, model=f"{__name__}:users_model")

    unbroken, restored = new_trainer(), new_trainer()
    unbroken.run_epoch()
    restored.restore(unbroken.checkpoint())
    assert np.array_equal(current_logits(finish(unbroken)), current_logits(finish(restored)))
    assert outcome_of(restored).history[-1]["auc"] > 0.86


@pytest.mark.parametrize(("name", "settings"), [("ce", {"lr": 0.05}), ("ppd-sg", {}), ("pga", {})])
def test_an_averaged_model_gets_its_own_batch_norm_statistics(name, settings):
    data = images(20, 0, side=4)
    trainer = trainer_for(name, settings, data=data, validation=data, epochs=30, augment=False, average_weights=True)
    for _ in range(5):
        trainer.run_epoch()
    network = trainer.method.network
    live = network.member_weights(0)
    with trainer.method.for_evaluation():
        averaged = restore_network(trainer.task.model, trainer.method.weights(0))

    conv, norm = averaged.body[:2]
    assert not torch.equal(conv.weight, live["body.0.weight"])
    maps = conv(averaged.inputs(torch.from_numpy(data[0])))
    torch.testing.assert_close(norm.running_mean, maps.mean((0, 2, 3)), rtol=1e-3, atol=1e-5)
    torch.testing.assert_close(norm.running_var, maps.var((0, 2, 3)), rtol=1e-3, atol=1e-5)
    torch.testing.assert_close(network.member_weights(0), live, rtol=0, atol=0)
    assert network.body[1].momentum == 0.1
