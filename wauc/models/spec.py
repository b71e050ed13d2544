"""A model's description, which is stored with its weights."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest
from ..importing import is_import_path
from ..options import TrainOptions
from .tabular import SCORERS

BUILT_IN = ("auto", "linear", "mlp", "tabm", "cnn", "resnet18")
BACKBONE_CONFIG, BACKBONE_WEIGHTS = "config.json", "model.safetensors"
TIMM = "timm/"


@dataclass(frozen=True)
class ModelSpec:
    """`shape` is one row's: (features,) for a table, or (channels, height, width) for images of 0 to 255."""

    kind: str
    shape: tuple[int, ...]
    hidden: tuple[int, ...] = ()
    input_size: int | None = None
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ModelSpec":
        fields: dict[str, Any] = {key: tuple(it) if isinstance(it, list) else it for key, it in stored.items()}
        return cls(**fields)

    @property
    def takes_images(self) -> bool:
        return len(self.shape) == 3

    @property
    def is_network(self) -> bool:
        return self.kind not in SCORERS

    @property
    def heads(self) -> int:
        """How many logits it gives a row in training. Each has a loss of its own, and their mean is the score."""
        return 8 if self.kind == "tabm" else 1

    @property
    def stackable(self) -> bool:
        return self.kind in ("linear", "mlp")


def is_backbone(model: str) -> bool:
    return model not in BUILT_IN and not is_import_path(model)


def describe_model(options: TrainOptions, shape: tuple[int, ...], backbone: Path | None = None) -> ModelSpec:
    """The model that `options` ask for on rows of this shape. `backbone` is a folder in timm's layout."""
    kind, images = options.model, len(shape) == 3
    if kind == "auto":
        kind = "mlp" if not images else "resnet18" if min(shape[1:]) >= 32 else "cnn"
    if not images and (kind in ("cnn", "resnet18") or is_backbone(kind)):
        fix = "Use mlp or linear." if kind in BUILT_IN else suggest(kind, ("auto", "linear", "mlp", "tabm"))
        raise InputError(f"the model {kind!r} needs images, and the data is a table. {fix}")
    if kind == "tabm" and (images or not options.hidden):
        raise InputError("the model 'tabm' needs a table, and at least one width under `hidden`")
    spec = ModelSpec(
        kind, shape, options.hidden if kind in ("mlp", "tabm") else (), options.input_size if images else None
    )
    if not is_backbone(kind):
        return spec
    if backbone is None:
        raise InputError(f"the model {kind!r} is not one of {', '.join(BUILT_IN)}, and has no backbone folder")
    try:
        config = json.loads((backbone / BACKBONE_CONFIG).read_text())
        architecture = config["architecture"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{backbone} is not in timm's layout: no {BACKBONE_CONFIG} names an architecture") from error
    trained = config.get("pretrained_cfg", {})
    return replace(
        spec,
        kind="resnet18" if architecture == "resnet18" else TIMM + architecture,
        mean=tuple(trained.get("mean", spec.mean)),
        std=tuple(trained.get("std", spec.std)),
    )
