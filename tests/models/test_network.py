"""Which network the options describe, and how it is built: our own, and timm's."""

import json
from dataclasses import asdict

import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from toy_training import finish, images, outcome_of, trainer_for
from wauc.errors import InputError
from wauc.models.dense import DenseStack
from wauc.models.network import Network
from wauc.models.spec import ModelSpec, describe_model
from wauc.options import TrainOptions


def test_a_dense_stack_equals_ordinary_layers():
    stack, rows = DenseStack(5, (7, 3), members=2), torch.randn(9, 5)
    nn.init.normal_(stack.weights)
    plain = nn.Sequential(nn.Linear(5, 7), nn.ReLU(), nn.Linear(7, 3), nn.ReLU(), nn.Linear(3, 1))
    nn.utils.vector_to_parameters(stack.weights[1], plain.parameters())
    torch.testing.assert_close(stack(rows)[1], plain(rows)[:, 0], rtol=1e-4, atol=1e-4)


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


@pytest.fixture(scope="module")
def efficientnet_weights():
    import timm

    return timm.create_model("test_efficientnet", num_classes=7).state_dict()


@pytest.fixture
def backbone(tmp_path, efficientnet_weights):
    """A folder in timm's layout, and the random weights in it."""
    save_file(efficientnet_weights, tmp_path / "model.safetensors")
    config = {"architecture": "test_efficientnet", "pretrained_cfg": {"mean": [0.5] * 3, "std": [0.25] * 3}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    return tmp_path, efficientnet_weights


@pytest.mark.parametrize("name", ["wauc-gau", "ppd-sg"])
def test_a_timm_backbone_is_loaded_trained_and_restored_without_its_folder(backbone, name):
    folder, weights = backbone
    data = images(20, 0, side=32)
    trainer = trainer_for(name, data=data, validation=data, model="local", backbone=folder, epochs=2)
    assert (trainer.task.model.kind, trainer.task.model.std) == ("timm/test_efficientnet", (0.25,) * 3)
    assert torch.equal(trainer.method.weights(0)["body.conv_stem.weight"], weights["conv_stem.weight"])

    outcome = outcome_of(finish(trainer))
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
    outcome = outcome_of(finish(trainer))
    assert trainer.logits(outcome, data[0]) == pytest.approx(outcome.validation_logits, abs=1e-5)
