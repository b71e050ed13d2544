"""Heads on a frozen backbone. The backbones are tiny and random, and the images synthetic."""

import pickle
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

import wauc
from samples import open_study, prepared, tiny_dino
from wauc.comparison.measuring import measure
from wauc.errors import InputError
from wauc.models.frozen import FrozenBackbone
from wauc.models.network import Network, restore_network
from wauc.models.spec import describe_backbone
from wauc.sweep.dispatcher import Dispatcher
from wauc.sweep.local import run_in_threads
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.export.stage import export_winners
from wauc_pipelines.records.manifest import read_comparisons, write_manifest
from wauc_pipelines.records.store import FileStore
from wauc_pipelines.sweep.stage import plan_study

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dino(tmp_path_factory):
    return tiny_dino(tmp_path_factory.mktemp("dino"))


def test_the_features_are_transformers_own_and_it_can_be_fine_tuned_too(dino):
    folder, model = dino
    images = np.random.default_rng(0).integers(0, 256, (5, 3, 28, 28), np.uint8)
    spec = describe_backbone(folder, (3, 28, 28), 28)
    states = model((torch.tensor(images) / 255 - 0.5) / 0.25).last_hidden_state.detach()
    expected = torch.cat([states[:, 0], states[:, 1:].mean(1)], dim=1).numpy()
    np.testing.assert_allclose(FrozenBackbone(spec, folder)(images), expected, atol=0.05)
    network = Network(spec, backbone=folder).eval()
    restored = restore_network(spec, network.member_weights(0))
    torch.testing.assert_close(restored(torch.tensor(images)), network(torch.tensor(images)))


def test_subsets_share_their_images_and_an_interrupted_stage_resumes(dino, tmp_path, capsys):
    settings = {"kind": "digits", "backbone": str(dino[0])}
    first = prepared(tmp_path, settings).fingerprint
    assert "1,797 computed now" in capsys.readouterr().err
    other = prepared(tmp_path, settings | {"positive": [3], "seed": 1}, "other")
    assert "0 computed now, 1,797 reused" in capsys.readouterr().err
    assert other.shape == (32,)
    np.testing.assert_allclose(other.array("train", "x").std(axis=0), 1, atol=1e-3)
    chunk = max(tmp_path.glob(".features/*/*.safetensors"), key=lambda path: path.stat().st_size)
    chunk.write_bytes(chunk.read_bytes()[:100])
    assert prepared(tmp_path, settings).fingerprint == first
    assert " 256 computed now" in capsys.readouterr().err


def test_a_users_folders_give_a_model_that_takes_images_without_the_backbones_folder(tmp_path):
    import timm

    torch.manual_seed(0)
    (backbone := tmp_path / "net").mkdir()
    save_file(timm.create_model("test_resnet").state_dict(), backbone / "model.safetensors")
    (backbone / "config.json").write_text(
        '{"architecture": "test_resnet", "pretrained_cfg": {"input_size": [3, 24, 24]}}'
    )
    random = np.random.default_rng(0)
    for index in range(200):
        (folder := tmp_path / "parts" / ("yes" if index < 50 else "no")).mkdir(parents=True, exist_ok=True)
        pixels = random.integers(0, 200, (30, 40, 3)) + np.array([50 * (index < 50), 0, 0])
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{index}.png")
    settings = {"path": str(tmp_path / "parts"), "backbone": str(backbone)}
    study = open_study(tmp_path / "study", settings, sweep={"trials": 2}, train={"epochs": 5, "batch_size": 32})
    prepare(study, "mine")
    run_in_threads(Dispatcher(plan := plan_study(study, FileStore(study.storage))))
    write_manifest(study, plan.comparisons())
    (comparison,) = map(measure, read_comparisons(study))
    export_winners([comparison], study.models)
    wauc.load_model(study.folder).save(tmp_path / "saved")
    (backbone / "model.safetensors").unlink()

    model = pickle.loads(pickle.dumps(wauc.load_model(tmp_path / "saved")))
    shutil.rmtree(tmp_path / "saved")
    scores = {name: model.predict(sorted((tmp_path / "parts" / name).iterdir())).score for name in ("yes", "no")}
    assert (model.shape, comparison.winner.pretrained) == ([3, 24, 24], True)
    assert scores["yes"].min() > scores["no"].max()
    everything = np.concatenate(list(scores.values()))
    assert np.abs(comparison.winner.scores["test"][:, None] - everything).min(axis=1).max() < 1e-3
    sent = pickle.loads(pickle.dumps(model))
    assert sent.predict(sorted((tmp_path / "parts/yes").iterdir())).score.equals(scores["yes"])


SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8, "image_size": 32}
SMALL["patch_size"] = 4


@pytest.mark.parametrize(
    "settings", [{"do_normalize": False}, {"image_mean": [0.1, 0.2, 0.3]}, {"do_rescale": False}, {"bgr": True}]
)
def test_images_are_prepared_as_the_models_own_processor_would(settings, tmp_path):
    import transformers

    model = transformers.ViTModel(transformers.ViTConfig(**SMALL)).eval()
    model.save_pretrained(tmp_path)
    processor_class = transformers.MobileViTImageProcessor if "bgr" in settings else transformers.ViTImageProcessor
    processor = processor_class(do_resize=False, do_center_crop=False, **settings)
    # As the processor of a model of images and text is saved.
    (tmp_path / "processor_config.json").write_text(f'{{"image_processor": {processor.to_json_string()}}}')
    images = np.random.default_rng(0).integers(0, 256, (2, 3, 32, 32), np.uint8)
    expected = model(**processor(torch.tensor(images), return_tensors="pt")).last_hidden_state[:, 0].detach()
    features = FrozenBackbone(describe_backbone(tmp_path, (3, 32, 32), 32), tmp_path)(images)
    np.testing.assert_allclose(features[:, :8], expected, atol=0.05)


def test_a_backbone_that_lacks_weights_or_masks_at_random_is_refused(tmp_path, capsys):
    import transformers

    transformers.ViTMAEModel(transformers.ViTMAEConfig(**SMALL)).save_pretrained(tmp_path)
    spec, images = describe_backbone(tmp_path, (3, 32, 32), 32), np.zeros((1, 3, 32, 32), np.uint8)
    assert "ImageNet's means" in "".join(capsys.readouterr())
    with pytest.raises(InputError, match="other features each time"):
        FrozenBackbone(spec, tmp_path)(images)
    save_file({"other": torch.zeros(1)}, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match="they lack"):
        FrozenBackbone(spec, tmp_path)(images)
