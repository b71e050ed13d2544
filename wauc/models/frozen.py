"""A pretrained backbone that turns images or texts into features, and is never trained."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..common.files import write_atomically
from .backbones import BACKBONE_FILES
from .spec import TOKENIZER, ModelSpec

# Holds the backbone's own files, within prepared data and exported models.
FOLDER = "backbone"
_PIXELS_AT_A_TIME = 1 << 19
_USES_GPU = ContextVar("uses_gpu", default=True)


@dataclass(frozen=True, eq=False)
class FrozenBackbone:
    spec: ModelSpec
    folder: Path
    # Of each feature, over the training rows.
    centres: list[float] | float = 0.0
    scales: list[float] | float = 1.0
    # Its files by name, where it must not depend on the folder.
    contents: dict[str, bytes] | None = field(default=None, repr=False)

    @classmethod
    def from_json(cls, stored: dict[str, Any], parent: Path) -> "FrozenBackbone":
        folder = parent / stored.get("folder", FOLDER)
        return cls(ModelSpec.from_json(stored["spec"]), folder, stored["centres"], stored["scales"])

    def to_json(self) -> dict[str, Any]:
        return {"spec": asdict(self.spec), "centres": self.centres, "scales": self.scales}

    def files(self) -> dict[str, bytes]:
        names = BACKBONE_FILES if self.spec.takes_images else [*BACKBONE_FILES, TOKENIZER]
        return self.contents or {name: (self.folder / name).read_bytes() for name in names}

    def in_memory(self) -> "FrozenBackbone":
        return replace(self, contents=self.files())

    def copy_to(self, folder: Path) -> Path:
        for name, content in self.files().items():
            write_atomically(folder / name, content)
        return folder

    def __getstate__(self) -> dict[str, Any]:
        """Its fields with its files, for a machine that lacks the folder, and without the network built from them."""
        return vars(self.in_memory())

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """From (images, channels, height, width), of 0 to 255."""
        import torch

        from .precision import float32_convolutions

        device, dtype = placement()
        mean, std = (255 * torch.tensor(it, device=device).view(3, 1, 1) for it in (self.spec.mean, self.spec.std))
        features = []
        for chunk in torch.tensor(images).split(max(_PIXELS_AT_A_TIME // int(np.prod(self.spec.input_sides)), 1)):
            pixels = chunk.to(device).float()
            if pixels.shape[2:] != self.spec.input_sides:
                pixels = torch.nn.functional.interpolate(pixels, self.spec.input_sides, mode="bicubic", antialias=True)
            halved = torch.autocast(device, torch.bfloat16, enabled=dtype == "bfloat16")
            with torch.no_grad(), float32_convolutions(), halved:
                features.append(self._network((pixels.clamp(0, 255) - mean) / std).float().cpu())
        return self.standardised(torch.cat(features).numpy())

    def encode(self, texts: list[str]) -> np.ndarray:
        """A vector for each text."""
        return self._network.encode(texts)

    def standardised(self, features: np.ndarray) -> np.ndarray:
        return (features - np.array(self.centres, np.float32)) / np.array(self.scales, np.float32)

    @cached_property
    def _network(self) -> Any:
        import torch

        from .pretrained import build
        from .text_encoder import TextEncoder

        with torch.random.fork_rng(devices=[]), tempfile.TemporaryDirectory() as scratch:
            folder = self.copy_to(Path(scratch)) if self.contents else self.folder
            network = build(self.spec, folder, head=False) if self.spec.takes_images else TextEncoder(self.spec, folder)
            return network.eval().to(placement()[0])


def placement() -> tuple[str, str]:
    """The device, and the precision: bfloat16 where the hardware has it."""
    import torch

    from .precision import has_bfloat16

    if _USES_GPU.get() and torch.cuda.is_available():
        return "cuda", "bfloat16" if has_bfloat16() else "float32"
    return "cpu", "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"


@contextmanager
def using_gpu(is_allowed: bool) -> Iterator[None]:
    """Says whether features that are computed within it may use this machine's GPU."""
    token = _USES_GPU.set(is_allowed)
    try:
        yield
    finally:
        _USES_GPU.reset(token)
