"""A model's description, which is stored with its weights."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..common.messages import first_line, warn
from ..errors import InputError, suggest
from ..importing import is_import_path
from ..options import TrainOptions
from .tabular import SCORERS

BUILT_IN = ("auto", "linear", "mlp", "tabm", "cnn", "resnet18")
BACKBONE_CONFIG, BACKBONE_WEIGHTS = "config.json", "model.safetensors"
PREPROCESSING, TOKENIZER = ("preprocessor_config.json", "processor_config.json"), "tokenizer.json"
TIMM, TRANSFORMERS = "timm/", "transformers/"


@dataclass(frozen=True)
class ModelSpec:
    """`shape` is one row's: (features,) for a table, or (channels, height, width) for images of 0 to 255.

    For an encoder of text it is empty.
    """

    kind: str
    shape: tuple[int, ...]
    hidden: tuple[int, ...] = ()
    input_size: int | None = None
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    # What timm or transformers needs to build it, as JSON.
    arguments: str = ""
    # How many logits it gives a row: one, or with more than two classes one for each.
    outputs: int = 1
    # Whether each of those was trained against the rest. It then gives the logarithm of each one's sigmoid.
    against_rest: bool = False
    # Whether a pretrained model takes blue first.
    bgr: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ModelSpec":
        fields: dict[str, Any] = {key: tuple(it) if isinstance(it, list) else it for key, it in stored.items()}
        return cls(**fields)

    @property
    def takes_images(self) -> bool:
        return len(self.shape) == 3

    @property
    def input_sides(self) -> tuple[int, ...]:
        """The height and width of an image as the model sees it."""
        return (self.input_size,) * 2 if self.input_size else self.shape[1:]

    @property
    def is_network(self) -> bool:
        return self.kind not in SCORERS

    @property
    def libraries(self) -> list[str]:
        """The package that builds it, if it is none of ours."""
        return [name for name in ("tabm", "timm", "transformers") if self.kind.split("/")[0] == name]

    @property
    def heads(self) -> int:
        """How many logits it gives a row in training. Each has a loss of its own, and their mean is the score."""
        return 8 if self.kind == "tabm" else 1

    @property
    def is_small(self) -> bool:
        """Such a network cannot keep a GPU busy."""
        return self.kind in ("linear", "mlp", "tabm", "cnn")

    @property
    def stackable(self) -> bool:
        return self.kind in ("linear", "mlp")


def is_backbone(model: str) -> bool:
    return model not in BUILT_IN and not is_import_path(model)


def describe_model(options: TrainOptions, shape: tuple[int, ...], backbone: Path | None = None) -> ModelSpec:
    """The model that `options` ask for on rows of this shape. `backbone` is a folder of timm's or transformers'."""
    kind, images = options.model, len(shape) == 3
    if kind == "auto":
        kind = "mlp" if not images else "resnet18" if min(shape[1:]) >= 32 else "cnn"
    if not images and (kind in ("cnn", "resnet18") or is_backbone(kind)):
        fix = "Use mlp or linear." if kind in BUILT_IN else suggest(kind, ("auto", "linear", "mlp", "tabm"))
        raise InputError(f"the model {kind!r} needs images, and the data is a table. {fix}")
    if kind == "tabm" and (images or not options.hidden):
        raise InputError("the model 'tabm' needs a table, and at least one width under `hidden`")
    hidden = options.hidden if kind in ("mlp", "tabm") else ()
    spec = ModelSpec(kind, shape, hidden, options.input_size if images else None)
    if not is_backbone(kind):
        return spec
    if backbone is None:
        raise InputError(f"the model {kind!r} is not one of {', '.join(BUILT_IN)}, and has no backbone folder")
    return describe_backbone(backbone, shape, spec.input_size)


def describe_backbone(folder: Path, shape: tuple[int, ...], input_size: int | None) -> ModelSpec:
    config, spec = read_config(folder), ModelSpec("", shape, input_size=input_size)
    if "architecture" in config:
        trained, arguments = config.get("pretrained_cfg", {}), dict(config.get("model_args", {}))
        if trained.get("fixed_input_size"):
            arguments["img_size"] = list(spec.input_sides)
        ours = config["architecture"] == "resnet18" and not arguments
        kind, mean, std = "resnet18" if ours else TIMM + config["architecture"], trained.get("mean"), trained.get("std")
    else:
        trained, arguments = _preprocessing(folder) if shape else {}, config
        kind, (mean, std) = TRANSFORMERS + config["model_type"], _normalisation(trained)
        spec = replace(spec, bgr=bool(trained.get("do_flip_channel_order")))
    if shape and not (mean and std):
        _warn_of_unknown_scale(folder)
    stored = json.dumps(arguments, sort_keys=True) if arguments else ""
    return replace(spec, kind=kind, mean=tuple(mean or spec.mean), std=tuple(std or spec.std), arguments=stored)


def trained_size(folder: Path) -> int:
    """The side of the images that a backbone expects."""
    config, steps = read_config(folder), _preprocessing(folder)
    size = steps.get("crop_size") or steps.get("size") or config.get("pretrained_cfg", {}).get("input_size", [224])[-1]
    return min(filter(None, size.values())) if isinstance(size, dict) else size


def image_side(settings: Any, backbone: Path | None) -> int:
    """The side to which a dataset's images are scaled: the one that was asked for, or else its backbone's."""
    if backbone and "image_size" not in settings.model_fields_set:
        return settings.backbone_size or trained_size(backbone)
    return settings.image_size


def read_config(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, AttributeError):
        config = json.loads((folder / BACKBONE_CONFIG).read_bytes())
        if config.keys() & {"architecture", "model_type"}:
            return config
    raise InputError(f"{folder} is in neither timm's layout nor transformers': no {BACKBONE_CONFIG} says what it is")


@cache
def _preprocessing(folder: Path) -> dict[str, Any]:
    """The settings of transformers' own image processor, with the defaults of its class."""
    if not any((folder / name).is_file() for name in PREPROCESSING):
        return {}
    from transformers import AutoImageProcessor

    try:
        return AutoImageProcessor.from_pretrained(folder, local_files_only=True, trust_remote_code=False).to_dict()
    except (OSError, ValueError) as error:
        raise InputError(f"transformers cannot tell how {folder} wants its images: {first_line(error)}") from None


def _normalisation(steps: dict[str, Any]) -> tuple[list[float], list[float]]:
    """The mean and the deviation that do to pixels from 0 to 1 what a processor does. Empty if there is none."""
    if not steps:
        return [], []
    scale = 255 * steps.get("rescale_factor", 1 / 255) if steps.get("do_rescale", True) else 255
    mean, std = (steps["image_mean"], steps["image_std"]) if steps.get("do_normalize") else (0, 1)
    return (np.broadcast_to(mean, 3) / scale).tolist(), (np.broadcast_to(std, 3) / scale).tolist()


@cache
def _warn_of_unknown_scale(folder: Path) -> None:
    warn(f"{folder} does not say how its images were normalised, so ImageNet's means and deviations are used")
