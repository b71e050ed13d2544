"""A model's description, which is stored with its weights, and how it follows from the options or from a backbone."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..common.messages import first_line, warn
from ..errors import InputError, suggest
from ..importing import is_import_path
from ..options import TrainOptions
from .tabular import SCORERS

if TYPE_CHECKING:
    from ..settings.datasets import Images

# The values of the option `model` that name neither a backbone nor a user's function.
BUILT_IN = ("auto", "linear", "mlp", "tabm", "cnn", "resnet18")

# The files of a backbone's folder.
BACKBONE_CONFIG = "config.json"
BACKBONE_WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
# transformers says in one of these how a model wants its images.
PREPROCESSING = ("preprocessor_config.json", "processor_config.json")

# A backbone's kind is one of these, followed by the name of its architecture.
TIMM = "timm/"
TRANSFORMERS = "transformers/"

# The model "auto" is a ResNet-18 for images of at least this side, and the small CNN for smaller ones.
_LEAST_RESNET_SIDE = 32
_TABM_HEADS = 8
# ImageNet's usual side, for a backbone that does not say.
_USUAL_TRAINED_SIDE = 224


@dataclass(frozen=True)
class ModelSpec:
    """All that is needed to build a model again around its weights. The fields' names are stored."""

    # A built-in network, a key of `SCORERS`, a backbone's kind, or a user's `module:function`.
    kind: str
    # One row's: (features,) for a table, or (channels, height, width) for images of 0 to 255. Empty for texts.
    shape: tuple[int, ...]
    # The widths of the hidden layers, for an MLP or TabM.
    hidden: tuple[int, ...] = ()
    # The side to which the model scales images, if it does.
    input_size: int | None = None
    # What normalises each colour, on pixels from 0 to 1. The defaults are ImageNet's.
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    # What timm or transformers needs to build it, as JSON.
    arguments: str = ""
    # How many logits it gives a row: one, or with more than two classes one for each.
    outputs: int = 1
    # Whether each of those logits was trained against the rest. It then gives the logarithm of each one's sigmoid.
    against_rest: bool = False
    # Whether a pretrained model takes blue first.
    bgr: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ModelSpec":
        """The description from its stored fields, in which JSON has turned tuples into lists."""
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
        }
        return cls(**fields)

    @property
    def takes_images(self) -> bool:
        """Whether a row is (channels, height, width)."""
        return len(self.shape) == 3

    @property
    def input_sides(self) -> tuple[int, ...]:
        """The height and width of an image as the model sees it."""
        if self.input_size:
            return self.input_size, self.input_size
        return self.shape[1:]

    @property
    def is_network(self) -> bool:
        """Whether it is a torch module, as opposed to trees or a model of scikit-learn's."""
        return self.kind not in SCORERS

    @property
    def libraries(self) -> list[str]:
        """The package that builds it, if that is not wauc."""
        package, _, _ = self.kind.partition("/")
        return [package] if package in ("tabm", "timm", "transformers") else []

    @property
    def heads(self) -> int:
        """How many logits it gives a row in training. Each has a loss of its own, and their mean is the score."""
        return _TABM_HEADS if self.kind == "tabm" else 1

    @property
    def is_small(self) -> bool:
        """Whether it is a network too small to keep a GPU busy."""
        return self.kind in ("linear", "mlp", "tabm", "cnn")

    @property
    def stackable(self) -> bool:
        """Whether several such models can train in one batched product."""
        return self.kind in ("linear", "mlp")


def is_backbone(model: str) -> bool:
    """Whether a value of the option `model` names a pretrained backbone, by its folder or its Hugging Face name."""
    return model not in BUILT_IN and not is_import_path(model)


def describe_model(options: TrainOptions, shape: tuple[int, ...], backbone: Path | None = None) -> ModelSpec:
    """The model that `options` ask for on rows of this shape. `backbone` is a folder of timm's or transformers'."""
    has_images = len(shape) == 3
    kind = _automatic_kind(shape) if options.model == "auto" else options.model
    if not has_images and (kind in ("cnn", "resnet18") or is_backbone(kind)):
        fix = "Use mlp or linear." if kind in BUILT_IN else suggest(kind, ("auto", "linear", "mlp", "tabm"))
        raise InputError(f"the model {kind!r} needs images, and the data is a table. {fix}")
    if kind == "tabm" and (has_images or not options.hidden):
        raise InputError("the model 'tabm' needs a table, and at least one width under `hidden`")

    input_size = options.input_size if has_images else None
    if is_backbone(kind):
        if backbone is None:
            raise InputError(f"the model {kind!r} is not one of {', '.join(BUILT_IN)}, and has no backbone folder")
        return describe_backbone(backbone, shape, input_size)
    hidden = options.hidden if kind in ("mlp", "tabm") else ()
    return ModelSpec(kind, shape, hidden, input_size)


def _automatic_kind(shape: tuple[int, ...]) -> str:
    if len(shape) != 3:
        return "mlp"
    _, height, width = shape
    return "resnet18" if min(height, width) >= _LEAST_RESNET_SIDE else "cnn"


def describe_backbone(folder: Path, shape: tuple[int, ...], input_size: int | None) -> ModelSpec:
    """The model in a backbone's folder, for images of this shape, or with an empty shape for texts."""
    config = read_config(folder)
    spec = ModelSpec(kind="", shape=shape, input_size=input_size)
    if is_timm_config(config):
        return _timm_spec(spec, folder, config)
    return _transformers_spec(spec, folder, config)


def _timm_spec(spec: ModelSpec, folder: Path, config: dict[str, Any]) -> ModelSpec:
    trained_with = config.get("pretrained_cfg", {})
    arguments = dict(config.get("model_args", {}))
    if trained_with.get("fixed_input_size"):
        arguments["img_size"] = list(spec.input_sides)
    if config["architecture"] == "resnet18" and not arguments:
        # Our own is quicker, and takes the same weights.
        spec = replace(spec, kind="resnet18")
    else:
        stored_arguments = json.dumps(arguments, sort_keys=True) if arguments else ""
        spec = replace(spec, kind=TIMM + config["architecture"], arguments=stored_arguments)
    return _with_normalisation(spec, folder, trained_with.get("mean"), trained_with.get("std"))


def _transformers_spec(spec: ModelSpec, folder: Path, config: dict[str, Any]) -> ModelSpec:
    processor = _image_processor_settings(folder) if spec.shape else {}
    spec = replace(
        spec,
        kind=TRANSFORMERS + config["model_type"],
        arguments=json.dumps(config, sort_keys=True),
        bgr=bool(processor.get("do_flip_channel_order")),
    )
    mean, std = _normalisation(processor)
    return _with_normalisation(spec, folder, mean, std)


def _with_normalisation(spec: ModelSpec, folder: Path, mean: list[float] | None, std: list[float] | None) -> ModelSpec:
    """The description with a backbone's mean and deviation. Where the backbone gives none, ImageNet's stay."""
    if spec.shape and not (mean and std):
        _warn_of_unknown_scale(folder)
    return replace(spec, mean=tuple(mean or spec.mean), std=tuple(std or spec.std))


def trained_size(folder: Path) -> int:
    """The side of the images that a backbone expects."""
    config = read_config(folder)
    processor = _image_processor_settings(folder)
    size = processor.get("crop_size") or processor.get("size")
    if not size:
        # timm's is (channels, height, width).
        return config.get("pretrained_cfg", {}).get("input_size", [_USUAL_TRAINED_SIDE])[-1]
    if isinstance(size, dict):
        # Such as {"height": 224, "width": 224}, or {"shortest_edge": 224, "longest_edge": None}.
        return min(side for side in size.values() if side)
    return size


def image_side(settings: "Images", backbone: Path | None) -> int:
    """The side to which a dataset's images are scaled: the one that was asked for, or else its backbone's."""
    if backbone and "image_size" not in settings.model_fields_set:
        return settings.backbone_size or trained_size(backbone)
    return settings.image_size


def read_config(folder: Path) -> dict[str, Any]:
    """A backbone's configuration. One that is neither timm's nor transformers' is an `InputError`."""
    with suppress(OSError, ValueError):
        config = json.loads((folder / BACKBONE_CONFIG).read_bytes())
        if isinstance(config, dict) and (is_timm_config(config) or "model_type" in config):
            return config
    raise InputError(f"{folder} is in neither timm's layout nor transformers': no {BACKBONE_CONFIG} says what it is")


def is_timm_config(config: dict[str, Any]) -> bool:
    """Whether a backbone's configuration is timm's, and not transformers'."""
    return "architecture" in config


@cache
def _image_processor_settings(folder: Path) -> dict[str, Any]:
    """The settings of transformers' own image processor, with the defaults of its class. Empty if there is none."""
    if not any((folder / name).is_file() for name in PREPROCESSING):
        return {}
    from transformers import AutoImageProcessor

    try:
        return AutoImageProcessor.from_pretrained(folder, local_files_only=True, trust_remote_code=False).to_dict()
    except (OSError, ValueError) as error:
        raise InputError(f"transformers cannot tell how {folder} wants its images: {first_line(error)}") from None


def _normalisation(processor: dict[str, Any]) -> tuple[list[float], list[float]]:
    """The mean and the deviation that do to pixels from 0 to 1 what a processor does. Empty if there is none."""
    if not processor:
        return [], []
    # What the processor makes of a white pixel, before it normalises.
    white = 255
    if processor.get("do_rescale", True):
        white *= processor.get("rescale_factor", 1 / 255)
    mean = 0
    std = 1
    if processor.get("do_normalize"):
        mean = processor["image_mean"]
        std = processor["image_std"]
    return (np.broadcast_to(mean, 3) / white).tolist(), (np.broadcast_to(std, 3) / white).tolist()


@cache
def _warn_of_unknown_scale(folder: Path) -> None:
    """Warns once for each folder."""
    warn(f"{folder} does not say how its images were normalised, so ImageNet's means and deviations are used")
