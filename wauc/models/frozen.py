"""A pretrained backbone that turns images into features, and is never trained."""

import shutil
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .backbones import BACKBONE_FILES
from .spec import ModelSpec

# Holds the backbone's own files, within prepared data and exported models.
FOLDER = "backbone"
_PIXELS_AT_A_TIME = 1 << 19


@dataclass(frozen=True, eq=False)
class FrozenBackbone:
    spec: ModelSpec
    folder: Path
    # Of each feature, over the training rows.
    centres: list[float] | float = 0.0
    scales: list[float] | float = 1.0

    @classmethod
    def from_json(cls, stored: dict[str, Any], parent: Path) -> "FrozenBackbone":
        return cls(ModelSpec.from_json(stored["spec"]), parent / FOLDER, stored["centres"], stored["scales"])

    def save(self, parent: Path) -> dict[str, Any]:
        """Copies its files, and gives the rest as JSON."""
        (parent / FOLDER).mkdir()
        for name in BACKBONE_FILES:
            shutil.copyfile(self.folder / name, parent / FOLDER / name)
        return {"spec": asdict(self.spec), "centres": self.centres, "scales": self.scales}

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """From (images, channels, height, width), of 0 to 255."""
        import torch

        device, dtype = placement()
        mean, std = (255 * torch.tensor(it, device=device).view(3, 1, 1) for it in (self.spec.mean, self.spec.std))
        features = []
        for chunk in torch.tensor(images).split(max(_PIXELS_AT_A_TIME // int(np.prod(self.spec.input_sides)), 1)):
            pixels = chunk.to(device).float()
            if pixels.shape[2:] != self.spec.input_sides:
                pixels = torch.nn.functional.interpolate(pixels, self.spec.input_sides, mode="bicubic", antialias=True)
            with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=dtype == "bfloat16"):
                features.append(self._network((pixels.clamp(0, 255) - mean) / std).float().cpu())
        return self.standardised(torch.cat(features).numpy())

    def standardised(self, features: np.ndarray) -> np.ndarray:
        return (features - np.array(self.centres, np.float32)) / np.array(self.scales, np.float32)

    @cached_property
    def _network(self) -> Any:
        import torch

        from .pretrained import build

        with torch.random.fork_rng(devices=[]):
            return build(self.spec, self.folder, head=False).eval().to(placement()[0])


def placement() -> tuple[str, str]:
    """The device, and the precision: bfloat16 where the hardware has it."""
    import torch

    if torch.cuda.is_available():
        return "cuda", "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    return "cpu", "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"
