"""Checks that a frozen backbone gives on a GPU what it gives on the CPU. The backbones are tiny and random."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file

from wauc.models.frozen import FrozenBackbone, using_gpu
from wauc.models.spec import BACKBONE_CONFIG, BACKBONE_WEIGHTS, TOKENIZER, describe_backbone

from .checks import IMAGES, relative_difference

Compute = Callable[[], np.ndarray]

_SIZES: dict[str, Any] = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
_NORMALISATION = {"mean": [0.5] * 3, "std": [0.25] * 3}
# As a share of the features' size. Those of images are computed in bfloat16.
_TOLERANCE = 0.05


def _text_encoder(folder: Path) -> Compute:
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = {"?": 0, "free": 1, "prize": 2, "lunch": 3}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **_SIZES)).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel(words, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / TOKENIZER))
    backbone = FrozenBackbone.of_text(folder)
    return lambda: backbone.encode(["free prize", "lunch", "free lunch today", ""])


def _timm_backbone(folder: Path) -> Compute:
    import timm

    save_file(timm.create_model("test_resnet").state_dict(), folder / BACKBONE_WEIGHTS)
    (folder / BACKBONE_CONFIG).write_text(json.dumps({"architecture": "test_resnet", "pretrained_cfg": _NORMALISATION}))
    backbone = FrozenBackbone(describe_backbone(folder, IMAGES, None), folder)
    images = np.random.default_rng(0).integers(256, size=(5, *IMAGES), dtype=np.uint8)
    return lambda: backbone(images)


# By name: the package that a backbone needs, and what writes it into a folder.
BACKBONES = {"text": ("transformers", _text_encoder), "images": ("timm", _timm_backbone)}


def check_backbone(name: str) -> dict[str, Any]:
    """How far the card's features lie from the CPU's, and whether that passes."""
    _, write = BACKBONES[name]
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        compute = write(Path(folder))
        on_card = compute()
        with using_gpu(False):
            on_cpu = compute()
    difference = relative_difference(torch.from_numpy(on_card), torch.from_numpy(on_cpu))
    return {"passed": difference < _TOLERANCE, "features_from_cpu": difference}
