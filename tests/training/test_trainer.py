import json
from dataclasses import asdict

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from toy_training import current_logits, finish, images, table, trainer_for
from wauc.errors import InputError
from wauc.methods import LossMethod
from wauc.models.dense import DenseStack
from wauc.models.network import Network, restore_network
from wauc.models.spec import ModelSpec, describe_model
from wauc.options import TrainOptions
from wauc.training.optimizers import FusedOptimizer, StackOptimizer, rate_factor, step_scalars


class OwnMethod(LossMethod):
    def loss(self, logits, classes):
        return nn.functional.binary_cross_entropy_with_logits(logits, classes.labels)


def own_model(shape):
    return nn.Sequential(nn.Linear(shape[0], 16), nn.Dropout(0.2), nn.Tanh(), nn.Linear(16, 1))


def scripted(objectives, aucs):
    verdicts = iter(zip(objectives, aucs, strict=True))
    return lambda scores: dict(zip(("objective", "auc"), next(verdicts), strict=True))


def torch_optimizer(kind, weights, rate, decay):
    if kind == "sgd":
        return torch.optim.SGD(weights, rate, momentum=0.9, nesterov=True, weight_decay=decay)
    return torch.optim.AdamW(weights, rate, weight_decay=decay)


def test_each_judge_keeps_its_own_best_epoch_and_auc_breaks_ties():
    judges = [scripted([3, 1, 2, 4], [0.5] * 4), scripted([2, 1, 1, 1], [0.9, 0.6, 0.7, 0.7])]
    trainer, by_epoch = trainer_for("ce", judges=judges), []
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
    assert stack.outcomes[0][0].weights == {}
    assert current_logits(stack)[1] == pytest.approx(
        current_logits(finish(trainer_for("ce", optimizer="sgd")))[0], abs=1e-5
    )


@pytest.mark.parametrize(("name", "settings"), [("ce", {"lr": 1e30}), ("opauc", {"rate": 1024})])
def test_training_ends_when_all_have_diverged(name, settings):
    trainer = finish(trainer_for(name, settings, optimizer="sgd"))
    assert trainer.outcomes[0][0].diverged
    assert trainer.epochs_done == 1


def test_own_method_and_model_learn_and_resume_with_dropout():
    def new_trainer():
        return trainer_for(f"{__name__}:OwnMethod", {"lr": 0.02}, model=f"{__name__}:own_model")

    unbroken, restored = new_trainer(), new_trainer()
    unbroken.run_epoch()
    restored.restore(unbroken.checkpoint())
    assert np.array_equal(current_logits(finish(unbroken)), current_logits(finish(restored)))
    assert restored.outcomes[0][0].history[-1]["auc"] > 0.86


@pytest.mark.parametrize("kind", ["sgd", "adamw"])
def test_optimisers_equal_torch(kind):
    torch.manual_seed(0)
    rates, decays = torch.tensor([[0.1], [0.003]]), torch.tensor([[0.0], [0.3]])
    stack, single = torch.randn(2, 5, requires_grad=True), nn.Linear(5, 1, bias=False)
    single.weight.data[0] = stack.detach()[1]
    ours = [StackOptimizer(kind, stack, rates, decays), FusedOptimizer(kind, single, 0.003, 0.3)]
    rows = [row.detach().clone().requires_grad_() for row in stack]
    theirs = [torch_optimizer(kind, [rows[at]], rates[at].item(), decays[at].item()) for at in (0, 1)]
    for step in range(20):
        factor, target = rate_factor("one-cycle", (step + 0.5) / 20), torch.randn(5)
        sum((weights - target).square().sum() for weights in (stack, single.weight, *rows)).backward()
        for optimizer in ours:
            optimizer.step({name: torch.tensor(it) for name, it in step_scalars(factor, step).items()})
        for optimizer, rate in zip(theirs, rates, strict=True):
            optimizer.param_groups[0]["lr"] = factor * rate.item()
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(stack, torch.stack(rows))
    torch.testing.assert_close(single.weight[0], rows[1])


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("constant", [1, 1, 1, 1]), ("cosine", [1, 0.854, 0.309, 0]), ("one-cycle", [0, 1, 0.5, 0])],
)
def test_schedules(schedule, expected):
    assert [rate_factor(schedule, at) for at in (0, 0.25, 0.625, 1)] == pytest.approx(expected, abs=1e-3)


def test_a_dense_stack_equals_ordinary_layers():
    stack, rows = DenseStack(5, (7, 3), members=2), torch.randn(9, 5)
    nn.init.normal_(stack.weights)
    plain = nn.Sequential(nn.Linear(5, 7), nn.ReLU(), nn.Linear(7, 3), nn.ReLU(), nn.Linear(3, 1))
    nn.utils.vector_to_parameters(stack.weights[1], plain.parameters())
    torch.testing.assert_close(stack(rows)[1], plain(rows)[:, 0], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("name", "settings"), [("ce", {"lr": 0.05}), ("ppd-sg", {}), ("pga", {})])
def test_an_averaged_model_gets_its_own_batch_norm_statistics(name, settings):
    data = images(40, 0)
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


@pytest.mark.parametrize(("shape", "kind"), [((6,), "mlp"), ((1, 8, 8), "cnn"), ((3, 32, 32), "resnet18")])
def test_the_automatic_model_survives_json(shape, kind):
    spec = describe_model(TrainOptions(), shape)
    assert spec.kind == kind
    assert ModelSpec.from_json(json.loads(json.dumps(asdict(spec)))) == spec


@pytest.mark.parametrize("model", ["linear", "mlp", "cnn", "resnet18"])
def test_grey_images_are_resized_for_any_model(model):
    network = Network(describe_model(TrainOptions(model=model, input_size=16), (1, 8, 10)))
    assert network(torch.zeros(4, 1, 8, 10, dtype=torch.uint8)).shape == (1, 4)


@pytest.mark.parametrize(
    ("model", "shape", "message"),
    [("cnn", (6,), "needs images"), ("mlpp", (6,), "Did you mean 'mlp'"), ("timm/some.tag", (3, 8, 8), "no backbone")],
)
def test_impossible_models_are_explained(model, shape, message):
    with pytest.raises(InputError, match=message):
        describe_model(TrainOptions(model=model), shape)


@pytest.fixture
def backbone(tmp_path):
    """A folder in timm's layout, and the random weights in it."""
    import timm

    weights = timm.create_model("test_efficientnet", num_classes=7).state_dict()
    save_file(weights, tmp_path / "model.safetensors")
    config = {"architecture": "test_efficientnet", "pretrained_cfg": {"mean": [0.5] * 3, "std": [0.25] * 3}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    return tmp_path, weights


@pytest.mark.parametrize("name", ["wauc-gau", "ppd-sg"])
def test_a_timm_backbone_is_loaded_trained_and_restored_without_its_folder(backbone, name):
    folder, weights = backbone
    data = images(20, 0, side=32)
    trainer = trainer_for(name, data=data, validation=data, model="local", backbone=folder, epochs=2)
    assert (trainer.task.model.kind, trainer.task.model.std) == ("timm/test_efficientnet", (0.25,) * 3)
    assert torch.equal(trainer.method.weights(0)["body.conv_stem.weight"], weights["conv_stem.weight"])

    outcome = finish(trainer).outcomes[0][0]
    (folder / "model.safetensors").unlink()
    assert not torch.equal(outcome.weights["body.conv_stem.weight"], weights["conv_stem.weight"])
    assert trainer.logits(outcome, data[0]) == pytest.approx(outcome.validation_logits, abs=1e-5)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('{"architectures": ["ViTModel"]}', "neither timm's layout"),
        ("not json", "neither timm's layout"),
        ('{"architecture": "no_such_net"}', "no_such_net"),
        ('{"architecture": "test_resnet"}', "not the weights of test_resnet"),
    ],
)
def test_a_wrong_backbone_folder_is_explained(backbone, config, message):
    folder, _ = backbone
    (folder / "config.json").write_text(config)
    with pytest.raises(InputError, match=message):
        Network(describe_model(TrainOptions(model="local"), (3, 32, 32), folder), backbone=folder)


def test_a_vit_gets_its_model_args_and_the_size_of_the_images(tmp_path):
    import timm

    arguments = {"depth": 1, "embed_dim": 16, "num_heads": 2}
    original = timm.create_model("test_vit", img_size=64, **arguments)
    save_file(original.state_dict(), tmp_path / "model.safetensors")
    config = {"architecture": "test_vit", "model_args": arguments, "pretrained_cfg": {"fixed_input_size": True}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    data = images(20, 0, side=16)
    trainer = trainer_for("ce", data=data, validation=data, model="local", backbone=tmp_path, epochs=1, input_size=32)
    loaded = trainer.method.weights(0)
    assert torch.equal(loaded["body.blocks.0.attn.qkv.weight"], original.blocks[0].attn.qkv.weight)
    assert loaded["body.pos_embed"].shape == (1, 1 + 2 * 2, 16)
    outcome = finish(trainer).outcomes[0][0]
    assert trainer.logits(outcome, data[0]) == pytest.approx(outcome.validation_logits, abs=1e-5)
