"""Heads on a frozen backbone. The backbones are tiny and random, and the images synthetic."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

import wauc
from samples import open_study, prepared
from wauc.comparison.dispatcher import Dispatcher
from wauc.comparison.local import run_in_threads
from wauc.models.frozen import FrozenBackbone
from wauc.models.network import Network, restore_network
from wauc.models.spec import describe_backbone
from wauc.report.testing import tabulate
from wauc_pipelines.data.stage import prepare
from wauc_pipelines.export.stage import export_winners
from wauc_pipelines.records.reading import read_comparison
from wauc_pipelines.records.store import FileStore
from wauc_pipelines.sweep.stage import plan_study


@pytest.fixture(scope="module")
def dino(tmp_path_factory):
    import transformers

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("dino")
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=56)
    (model := transformers.Dinov2Model(config)).save_pretrained(folder)
    steps = {"crop_size": {"height": 28, "width": 28}, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(steps))
    return folder, model.eval()


def test_the_features_are_transformers_own_and_it_can_be_fine_tuned_too(dino):
    folder, model = dino
    images, spec = (
        np.random.default_rng(0).integers(0, 256, (5, 3, 28, 28), np.uint8),
        describe_backbone(folder, (3, 28, 28), 28),
    )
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
    chunk = max(tmp_path.glob(".features/*/*.safetensors"), key=lambda it: it.stat().st_size)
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
    data = prepare(study, "mine")
    run_in_threads(Dispatcher(plan := plan_study(study, FileStore(study.storage))))
    plan.manifest().write(study.manifest)
    comparison = read_comparison(study)
    export_winners(comparison, [tabulate(comparison, it) for it in comparison.tables], study.models)
    wauc.load_model(study.folder).save(tmp_path / "saved")
    (backbone / "model.safetensors").unlink()

    model, (cell,) = wauc.load_model(tmp_path / "saved"), comparison.manifest.cells
    scores = {name: model.predict(sorted((tmp_path / "parts" / name).iterdir())).score for name in ("yes", "no")}
    assert (model.shape, cell.pretrained) == ([3, 24, 24], True)
    assert scores["yes"].min() > scores["no"].max()
    everything = np.concatenate(list(scores.values()))
    assert np.abs(comparison.scores(data, cell).test[:, None] - everything).min(axis=1).max() < 1e-3
