"""Training on a real GPU. All but the tests of `wauc.compare` need nothing but the library, torch and pytest."""

import json

import numpy as np
import pytest
import torch

from wauc.methods import get_method
from wauc.methods.base import Task
from wauc.metrics import evaluate
from wauc.models import resnet18
from wauc.models.frozen import FrozenBackbone, using_gpu
from wauc.models.network import restore_network
from wauc.models.spec import describe_backbone, describe_model
from wauc.options import TrainOptions
from wauc.space import defaults
from wauc.training.devices import card_names
from wauc.training.loop import Trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

DEVICE = torch.device("cuda")
# Listed, because finding them in the registry would import numba and LightGBM.
GRADIENT_METHODS = [
    *("ce", "bce", "exauc", "sqauc", "nwauc", "pauc-poly", "pauc-exp", "pauci", "cs-hinge", "adacos", "ecl"),
    *("wauc-gau", "wauc-log", "pga", "ppd-sg", "ppd-adagrad", "aucm", "pauci-loss"),
]
COSTS = np.array([0.3, 0.5, 0.7])
TABLE, IMAGES = (8,), (3, 32, 32)


def easy_rows(count, shape, seed):
    """The positives are higher in every feature, or brighter."""
    labels = (np.arange(count) % 4 == 0).astype(np.int8)
    rows = np.random.default_rng(seed).normal(size=(count, *shape)) + labels.reshape(-1, *[1] * len(shape))
    return ((100 + 30 * rows).clip(0, 255).astype(np.uint8) if shape == IMAGES else rows.astype(np.float32)), labels


def new_trainer(name, shape, **options):
    method, options = get_method(name), TrainOptions(**{"epochs": 4, "batch_size": 64} | options)
    (rows, labels), (held_rows, held_labels) = easy_rows(1024, shape, seed=0), easy_rows(300, shape, seed=1)
    costs = COSTS if method.uses_costs else None
    task = Task(
        rows=rows, labels=labels, costs=costs, model=describe_model(options, shape), options=options, device=DEVICE
    )

    def score(scores):
        auc = evaluate(held_labels, scores, COSTS).auc
        return {"objective": -auc, "auc": auc}

    return Trainer(method, task, [defaults(method.search_space(options))], held_rows, [score])


def finish(trainer):
    while not trainer.finished:
        trainer.run_epoch()
    return trainer.outcomes[0][0]


def best_auc(outcome):
    return max(metrics["auc"] for metrics in outcome.history)


def run_epoch_without_waiting(method):
    # The first epoch sets up cuDNN and the allocators, which may wait.
    method.run_epoch(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        method.run_epoch(1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    return method.steps_done == 2 * method.batches.per_epoch


def test_resnet_has_the_outputs_and_gradients_that_it_has_on_the_cpu():
    torch.manual_seed(0)
    model, images, results = resnet18().double(), torch.randn(8, *IMAGES).double(), []
    for device in ("cpu", DEVICE):
        logits = model.to(device)(images.to(device))
        results.append([logits, *torch.autograd.grad(logits.square().sum(), list(model.parameters()))])
    torch.testing.assert_close(*results, rtol=1e-6, atol=1e-8, check_device=False)


def test_a_resnet_trains_in_bfloat16_and_scores_in_float32():
    if not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("needs a GPU with bfloat16")
    method, seen = new_trainer("wauc-gau", IMAGES).method, []
    method.network.body.layer4.register_forward_hook(lambda module, inputs, output: seen.append(output.dtype))
    batch = next(method.batches.draw(1, 0))
    loss = method.loss(method.network(batch.rows), batch.classes)
    method.network.eval()(batch.rows)
    assert seen == [torch.bfloat16, torch.float32]
    assert {tensor.dtype for tensor in (loss, *method.parameters)} == {torch.float32}


@pytest.mark.parametrize("shape", [TABLE, IMAGES])
@pytest.mark.parametrize("name", GRADIENT_METHODS)
def test_an_epoch_never_waits_for_the_device(name, shape):
    assert run_epoch_without_waiting(new_trainer(name, shape, batch_size=256).method)


def test_rows_too_large_for_the_device_are_prefetched(monkeypatch):
    monkeypatch.setattr("wauc.models.rows._fits", lambda size, device: False)
    trainer = new_trainer("ce", IMAGES)
    assert best_auc(finish(trainer)) > 0.9
    assert trainer.method.captured
    assert not trainer.method.batches.rows.on_device


@pytest.mark.parametrize("name", GRADIENT_METHODS)
def test_every_method_learns(name):
    assert best_auc(finish(new_trainer(name, TABLE, epochs=10))) > 0.85


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("shape", [TABLE, IMAGES])
def test_a_model_learns_and_then_scores_alike_on_the_cpu(shape, compiled):
    trainer = new_trainer("wauc-gau", shape, compile=compiled)
    outcome = finish(trainer)
    assert best_auc(outcome) > 0.9
    network = restore_network(trainer.task.model, outcome.weights)
    on_cpu = network(trainer.validation.tensor.cpu())[0].detach().numpy()
    assert np.linalg.norm(on_cpu - outcome.validation_logits) < 0.1 * np.linalg.norm(on_cpu)


@pytest.mark.parametrize("shape", [TABLE, IMAGES])
def test_training_goes_on_from_a_checkpoint_as_if_never_stopped(shape, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    unbroken, resumed = (new_trainer("wauc-gau", shape, epochs=2) for _ in range(2))
    unbroken.run_epoch()
    resumed.restore(unbroken.checkpoint())
    assert finish(resumed).history == finish(unbroken).history
    torch.testing.assert_close(resumed.method.state(), unbroken.method.state())


def on_card_and_cpu(folder, shape, compute):
    """What a frozen backbone computes on the card, and what on the CPU."""
    spec = describe_backbone(folder, shape, None)
    backbone = FrozenBackbone(spec, folder)
    on_card = compute(backbone)
    assert next(backbone._network().parameters()).is_cuda
    with using_gpu(False):
        return on_card, compute(FrozenBackbone(spec, folder))


def test_a_frozen_backbone_gives_the_features_that_it_gives_on_the_cpu(tmp_path):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    transformers.Dinov2Model(config).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.25] * 3}))
    images = np.random.default_rng(0).integers(0, 256, (5, 3, 28, 28), np.uint8)
    np.testing.assert_allclose(*on_card_and_cpu(tmp_path, (3, 28, 28), lambda backbone: backbone(images)), atol=0.05)


def test_an_encoder_of_text_gives_the_vectors_that_it_gives_on_the_cpu(tmp_path):
    transformers, tokenizers = pytest.importorskip("transformers"), pytest.importorskip("tokenizers")
    torch.manual_seed(0)
    words = {"?": 0, "free": 1, "prize": 2, "lunch": 3}
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(tmp_path)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    texts = ["free prize", "lunch", "free lunch today", ""]
    np.testing.assert_allclose(*on_card_and_cpu(tmp_path, (), lambda backbone: backbone.encode(texts)), atol=1e-4)


@pytest.fixture
def compare_networks(request):
    """A function that gives the table of `wauc.compare` on synthetic rows and so many cards, and its records."""
    api = pytest.importorskip("wauc.api", exc_type=ImportError)
    comparisons = request.getfixturevalue("comparisons")

    def compare(gpus):
        options = {"methods": ["ce", "wauc-gau"], "trials": 8, "epochs": 5, "folds": 2, "race": False}
        settings = {"sweep.gpus": gpus, "sweep.cpus": 2, "sweep.stack": 1}
        report = api.compare(*easy_rows(4000, TABLE, seed=0), **options, set=settings)
        return report.results, list(comparisons[-1].records.values())

    return compare


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_compare_trains_on_two_cards_as_well_as_on_one(compare_networks):
    table, records = compare_networks(gpus=2)
    assert {(record.status, record.place["device"]) for record in records} == {("completed", "cuda")}
    assert {record.place["visible_gpus"] for record in records} == set(card_names(2))
    on_one_card, _ = compare_networks(gpus=1)
    assert table.auc.min() > 0.85
    np.testing.assert_allclose(sorted(table.auc), sorted(on_one_card.auc), atol=0.02)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_compare_on_one_card_takes_the_callers_current_device(compare_networks):
    def allocations(card):
        return torch.cuda.memory_stats(card).get("allocation.all.allocated", 0)

    with torch.cuda.device(1):
        before = [allocations(0), allocations(1)]
        compare_networks(gpus=1)
    assert allocations(0) == before[0]
    assert allocations(1) > before[1]
