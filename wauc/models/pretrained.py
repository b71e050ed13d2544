"""Lets timm and transformers build their own models, and load their own weights."""

import inspect
import json
import math
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn

from ..common.messages import first_line
from ..errors import InputError, suggest
from .spec import BACKBONE_WEIGHTS, TIMM, TRANSFORMERS, ModelSpec


def is_pretrained_kind(spec: ModelSpec) -> bool:
    return spec.kind.startswith((TIMM, TRANSFORMERS))


def build(spec: ModelSpec, folder: Path | None, head: bool) -> nn.Module:
    """From normalised images to one logit each or, without a head, to features. With no folder, it is untrained."""
    if not spec.kind.startswith(TRANSFORMERS):
        return _timm_model(spec, folder, head)
    encoder = _Encoder(spec, folder)
    if not head:
        return encoder
    with torch.no_grad():
        width = encoder.eval()(torch.zeros(1, 3, *spec.input_sides)).shape[1]
    return nn.Sequential(encoder, nn.Linear(width, spec.outputs)).train()


def _timm_model(spec: ModelSpec, folder: Path | None, head: bool) -> nn.Module:
    import timm

    architecture, arguments = spec.kind.removeprefix(TIMM), json.loads(spec.arguments or "{}")
    if not timm.is_model(architecture):
        raise InputError(f"timm has no architecture {architecture!r}. {suggest(architecture, timm.list_models())}")
    if folder is not None:
        # Told of another number of classes, timm leaves the stored head out.
        source = {"file": str(folder / BACKBONE_WEIGHTS), "custom_load": False, "num_classes": spec.outputs + 1}
        arguments |= {"pretrained": True, "pretrained_cfg_overlay": source}
    try:
        model: Any = timm.create_model(architecture, **arguments | {"num_classes": head * spec.outputs})
    except (RuntimeError, TypeError, AssertionError) as error:
        raise InputError(f"these are not the weights of {architecture}: {first_line(error)}") from error
    if folder is not None:
        heads = model.pretrained_cfg["classifier"]
        prefixes = tuple(f"{it}." for it in ([heads] if isinstance(heads, str) else heads))
        with safe_open(folder / BACKBONE_WEIGHTS, "pt") as stored:
            # With a new head, timm passes over any other weight that is missing too.
            missing = {name for name, _ in model.named_parameters() if not name.startswith(prefixes)} - {*stored.keys()}
        if missing:
            raise InputError(f"these are not the weights of {architecture}: they lack {min(missing)}")
    return model.to(memory_format=torch.channels_last)


def transformers_model(spec: ModelSpec, folder: Path | None) -> Any:
    """The model without a head. With no folder, it is untrained."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        if folder is None:
            config = transformers.AutoConfig.for_model(**json.loads(spec.arguments))
            return transformers.AutoModel.from_config(config, dtype=torch.float32)
        # Kernels would be fetched from the hub.
        options: dict[str, Any] = {"local_files_only": True, "use_kernels": False, "dtype": torch.float32}
        model, loaded = transformers.AutoModel.from_pretrained(folder, output_loading_info=True, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"transformers cannot load {spec.kind}: {first_line(error)}") from error
    # transformers leaves missing weights random. A pooler's output is never used here.
    if missing := [name for name in loaded["missing_keys"] if "pooler" not in name.split(".")]:
        raise InputError(f"these are not the weights of {spec.kind}: they lack {min(missing)}")
    return model


class _Encoder(nn.Module):
    """Gives the first token beside the mean of the others, or a convolutional map's mean."""

    def __init__(self, spec: ModelSpec, folder: Path | None) -> None:
        super().__init__()
        model = transformers_model(spec, folder)
        # A model of images and text has a part for each.
        self.model = getattr(model, "vision_model", model)
        takes = inspect.signature(self.model.forward).parameters
        if "pixel_values" not in takes:
            raise InputError(f"{spec.kind} is no model of images")
        self.options = {name: True for name in ("interpolate_pos_encoding",) if name in takes}
        self.bgr = spec.bgr
        if folder is not None:
            image = torch.linspace(-1, 1, 3 * math.prod(spec.input_sides)).view(1, 3, *spec.input_sides)
            with torch.no_grad(), torch.random.fork_rng(devices=[]):
                if not torch.allclose(self(image), self(image), atol=1e-4):
                    raise InputError(f"{spec.kind} gives other features each time for the same image. Use another")

    def forward(self, images: Tensor) -> Tensor:
        states = self.model(pixel_values=images.flip(1) if self.bgr else images, **self.options).last_hidden_state
        return states.mean((2, 3)) if states.ndim == 4 else torch.cat([states[:, 0], states[:, 1:].mean(1)], dim=1)
