"""Lets timm and transformers build their own models, and load their own weights."""

import inspect
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors import safe_open
from torch import Tensor, nn

from ..common.messages import first_line
from ..errors import InputError, suggest
from .spec import BACKBONE_WEIGHTS, TIMM, TRANSFORMERS, ModelSpec

if TYPE_CHECKING:
    from transformers import PreTrainedModel


def is_pretrained_kind(spec: ModelSpec) -> bool:
    """Whether timm or transformers builds this model."""
    return spec.kind.startswith((TIMM, TRANSFORMERS))


def pretrained_network(spec: ModelSpec, folder: Path | None, *, with_head: bool) -> nn.Module:
    """A network from normalised images to their logits or, without a head, to their features.

    Its weights come from `folder`, but for the head's, which are new. With no folder, it is untrained.
    """
    if not spec.kind.startswith(TRANSFORMERS):
        return _timm_model(spec, folder, with_head)
    encoder = _ImageEncoder(spec, folder)
    if not with_head:
        return encoder
    with torch.no_grad():
        _, feature_count = encoder.eval()(torch.zeros(1, 3, *spec.input_sides)).shape
    return nn.Sequential(encoder, nn.Linear(feature_count, spec.outputs)).train()


def transformers_model(spec: ModelSpec, folder: Path | None) -> "PreTrainedModel":
    """A model of transformers' without a head, with its weights from `folder`. With no folder, it is untrained."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        if folder is None:
            config = transformers.AutoConfig.for_model(**json.loads(spec.arguments))
            return transformers.AutoModel.from_config(config, trust_remote_code=False, dtype=torch.float32)
        model, loading_info = transformers.AutoModel.from_pretrained(
            folder,
            output_loading_info=True,
            local_files_only=True,
            # Unset, transformers would ask on the terminal whether to run code that comes with the model.
            trust_remote_code=False,
            # Windows cannot remove a file that is mapped, and a saved model's weights are read from a temporary copy.
            disable_mmap=True,
            # Kernels would be fetched from the hub.
            use_kernels=False,
            dtype=torch.float32,
        )
    except (OSError, ValueError, RuntimeError) as error:
        if "trust_remote_code" in str(error):
            raise InputError(f"{spec.kind} needs code of its own, which wauc never runs. Use another model") from error
        raise InputError(f"transformers cannot load {spec.kind}: {first_line(error)}") from error
    # transformers leaves missing weights random. A pooler's output is never used here.
    missing = [name for name in loading_info["missing_keys"] if "pooler" not in name.split(".")]
    if missing:
        raise InputError(f"these are not the weights of {spec.kind}: they lack {min(missing)}")
    return model


def _timm_model(spec: ModelSpec, folder: Path | None, with_head: bool) -> nn.Module:
    import timm

    architecture = spec.kind.removeprefix(TIMM)
    if not timm.is_model(architecture):
        raise InputError(f"timm has no architecture {architecture!r}. {suggest(architecture, timm.list_models())}")
    arguments = json.loads(spec.arguments or "{}")
    arguments["num_classes"] = spec.outputs if with_head else 0
    if folder is not None:
        arguments["pretrained"] = True
        arguments["pretrained_cfg_overlay"] = {
            "file": str(folder / BACKBONE_WEIGHTS),
            "custom_load": False,
            # Told that the stored head has another number of classes, timm leaves that head out.
            "num_classes": spec.outputs + 1,
        }
    try:
        model: Any = timm.create_model(architecture, **arguments)
    except (RuntimeError, TypeError, AssertionError) as error:
        raise InputError(f"these are not the weights of {architecture}: {first_line(error)}") from error
    if folder is not None:
        # With a new head, timm passes over any other weight that is missing too.
        missing = _weights_not_stored(model, folder / BACKBONE_WEIGHTS)
        if missing:
            raise InputError(f"these are not the weights of {architecture}: they lack {min(missing)}")
    return model.to(memory_format=torch.channels_last)


def _weights_not_stored(timm_model: Any, file: Path) -> set[str]:
    """The names of the model's weights, outside its head, that the file lacks."""
    head_names = timm_model.pretrained_cfg["classifier"]
    if isinstance(head_names, str):
        head_names = [head_names]
    head_prefixes = tuple(f"{name}." for name in head_names)
    needed = {name for name, _ in timm_model.named_parameters() if not name.startswith(head_prefixes)}
    with safe_open(file, "pt") as stored:
        return needed - set(stored.keys())


class _ImageEncoder(nn.Module):
    """A model of transformers', from images to features.

    The features are the first token's state beside the mean of the others', or else a convolutional map's mean.
    """

    def __init__(self, spec: ModelSpec, folder: Path | None) -> None:
        super().__init__()
        model = transformers_model(spec, folder)
        # A model of images and text has a part for each.
        self.model = getattr(model, "vision_model", model)
        self.bgr = spec.bgr
        parameters = inspect.signature(self.model.forward).parameters
        if "pixel_values" not in parameters:
            raise InputError(f"{spec.kind} is no model of images")
        self.options = {}
        if "interpolate_pos_encoding" in parameters:
            # It then takes images of any size.
            self.options["interpolate_pos_encoding"] = True
        if folder is not None and not self._is_deterministic(spec.input_sides):
            raise InputError(f"{spec.kind} gives other features each time for the same image. Use another")

    def forward(self, images: Tensor) -> Tensor:
        if self.bgr:
            images = images.flip(1)
        states = self.model(pixel_values=images, **self.options).last_hidden_state
        if states.ndim == 4:
            # (images, channels, height, width)
            return states.mean((2, 3))
        # (images, tokens, width)
        return torch.cat([states[:, 0], states[:, 1:].mean(1)], dim=1)

    def _is_deterministic(self, sides: tuple[int, ...]) -> bool:
        """Whether one image gives the same features twice. A masked autoencoder hides random patches each time."""
        image = torch.linspace(-1, 1, 3 * math.prod(sides)).view(1, 3, *sides)
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            return torch.allclose(self(image), self(image), atol=1e-4)
