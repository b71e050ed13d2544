"""A pretrained backbone that turns images or texts into features, and is never trained."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..common.files import write_atomically
from .backbones import BACKBONE_FILES
from .spec import TOKENIZER, ModelSpec, describe_backbone
from .text_settings import TextSettings, read_text_settings

if TYPE_CHECKING:
    from torch import nn

# The folder of the backbone's own files, within prepared data and exported models.
FOLDER = "backbone"
# A network's activations grow with the pixels, so these decide how many images it takes at once.
_PIXELS_AT_A_TIME = 1 << 19
_MAY_USE_GPU = ContextVar("may_use_gpu", default=True)


@dataclass(frozen=True, eq=False)
class FrozenBackbone:
    """A backbone's files, with the scaling of its features. Call it on images, or call `encode` on texts.

    The network is built on first use, so that this imports without torch.
    """

    spec: ModelSpec
    folder: Path
    # Each feature's mean and deviation over the training rows.
    centres: list[float] | float = 0.0
    scales: list[float] | float = 1.0
    # Its files by name, where it must not depend on the folder.
    contents: dict[str, bytes] | None = field(default=None, repr=False)
    # How it reads and pools a text. A backbone for images has no use for these.
    text_settings: TextSettings = field(default_factory=TextSettings)

    @classmethod
    def of_text(cls, folder: Path) -> "FrozenBackbone":
        """The encoder of text in a folder, with the settings that the folder states."""
        spec = describe_backbone(folder, shape=(), input_size=None)
        return cls(spec, folder, text_settings=read_text_settings(folder))

    @classmethod
    def from_json(cls, stored: dict[str, Any], parent: Path) -> "FrozenBackbone":
        """The backbone that `to_json` described, whose files lie in a folder within `parent`."""
        folder = parent / stored.get("folder", FOLDER)
        spec = ModelSpec.from_json(stored["spec"])
        text_settings = TextSettings.from_json(stored.get("text_settings", {}))
        return cls(spec, folder, stored["centres"], stored["scales"], text_settings=text_settings)

    def to_json(self) -> dict[str, Any]:
        """All but its files, to be stored."""
        stored = {"spec": asdict(self.spec), "centres": self.centres, "scales": self.scales}
        if self.text_settings != TextSettings():
            stored["text_settings"] = self.text_settings.to_json()
        return stored

    def files(self) -> dict[str, bytes]:
        """The content of each of its files, by name."""
        if self.contents:
            return self.contents
        names = BACKBONE_FILES if self.spec.takes_images else [*BACKBONE_FILES, TOKENIZER]
        return {name: (self.folder / name).read_bytes() for name in names}

    def in_memory(self) -> "FrozenBackbone":
        """A copy that holds its files, and so works when the folder is gone."""
        return replace(self, contents=self.files())

    def copy_to(self, folder: Path) -> Path:
        """Writes its files into a folder, and returns that folder."""
        for name, content in self.files().items():
            write_atomically(folder / name, content)
        return folder

    def __getstate__(self) -> dict[str, Any]:
        """Its fields with its files, for a machine that lacks the folder, and without the network built from them."""
        return vars(self.in_memory())

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """The standardised features, as (images, features), of (images, channels, height, width) of 0 to 255."""
        import torch
        from torch.nn.functional import interpolate

        from .precision import float32_convolutions

        device, precision = placement()
        network = self._network()
        mean = 255 * torch.tensor(self.spec.mean, device=device).view(3, 1, 1)
        std = 255 * torch.tensor(self.spec.std, device=device).view(3, 1, 1)
        images_at_a_time = max(_PIXELS_AT_A_TIME // math.prod(self.spec.input_sides), 1)
        features = []
        for chunk in torch.tensor(images).split(images_at_a_time):
            pixels = chunk.to(device).float()
            if pixels.shape[2:] != self.spec.input_sides:
                pixels = interpolate(pixels, self.spec.input_sides, mode="bicubic", antialias=True)
            autocast = torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16")
            with torch.no_grad(), float32_convolutions(), autocast:
                # Bicubic scaling overshoots.
                pixels = (pixels.clamp(0, 255) - mean) / std
                features.append(network(pixels).float().cpu())
        return self.standardised(torch.cat(features).numpy())

    def encode(self, texts: list[str]) -> np.ndarray:
        """A vector for each text, as (texts, features)."""
        return self._network()(texts)

    def standardised(self, features: np.ndarray) -> np.ndarray:
        """The features less `centres`, over `scales`."""
        return (features - np.array(self.centres, np.float32)) / np.array(self.scales, np.float32)

    def _network(self) -> "nn.Module":
        """The network on the device that this call is to use, which may differ from an earlier call's."""
        import torch

        from .kernels import use_prebuilt_kernels

        device = "cpu"
        if placement().device == "cuda":
            use_prebuilt_kernels()
            device = f"cuda:{torch.cuda.current_device()}"
        if device not in self._networks:
            self._networks[device] = self._new_network().to(device)
        return self._networks[device]

    @cached_property
    def _networks(self) -> "dict[str, nn.Module]":
        """The networks built so far, by device."""
        return {}

    def _new_network(self) -> "nn.Module":
        import torch

        from .pretrained import pretrained_network
        from .text_encoder import TextEncoder

        # Building draws random weights before it loads the stored ones, and the caller's generator must not move.
        with torch.random.fork_rng(devices=[]), tempfile.TemporaryDirectory() as scratch:
            folder = self.copy_to(Path(scratch)) if self.contents else self.folder
            if self.spec.takes_images:
                network = pretrained_network(self.spec, folder, with_head=False)
            else:
                network = TextEncoder(self.spec, folder, self.text_settings)
            return network.eval()


class Placement(NamedTuple):
    """Where features are computed, and how exactly."""

    # "cuda" or "cpu"
    device: str
    # "bfloat16" or "float32"
    precision: str


def placement() -> Placement:
    """Where this machine computes features: on its GPU if allowed, and in bfloat16 if the hardware has it."""
    import torch

    from .precision import has_bfloat16

    if _MAY_USE_GPU.get() and torch.cuda.is_available():
        return Placement("cuda", "bfloat16" if has_bfloat16() else "float32")
    cpu_has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16")
    return Placement("cpu", "bfloat16" if cpu_has_bfloat16 else "float32")


@contextmanager
def using_gpu(is_allowed: bool) -> Iterator[None]:
    """A context that says whether the features computed within it may use this machine's GPU. An outer no stands."""
    token = _MAY_USE_GPU.set(is_allowed and _MAY_USE_GPU.get())
    try:
        yield
    finally:
        _MAY_USE_GPU.reset(token)
