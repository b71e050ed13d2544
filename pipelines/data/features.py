"""Prepares images as a frozen backbone's features. Each image is computed once, whichever datasets hold it."""

import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import joblib
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from wauc.common.files import digest, write_atomically
from wauc.common.messages import ProgressLine, spoken_time
from wauc.data.dataset import DatasetWriter
from wauc.data.images import pixel_digest
from wauc.models.backbones import backbone_digest
from wauc.models.frozen import FrozenBackbone, placement
from wauc.models.spec import describe_backbone, trained_size
from wauc.training.process import tune_process

# At most this many images' work is lost to an interruption.
_CHUNK = 256


class FeatureWriter(DatasetWriter):
    """Takes images, and writes their features, standardised by those of the training rows."""

    def __init__(self, folder: Path, name: str, backbone: Path, size: int | None, caches: Path) -> None:
        super().__init__(folder)
        self.name, self.source, self.size, self.caches = name, backbone, size or trained_size(backbone), caches
        self._held: dict[str, list[dict[str, np.ndarray]]] = defaultdict(list)
        self._known: dict[bytes, np.ndarray] = {}
        self._seen = self._computed = 0
        self._line = ProgressLine()

    def append(self, split: str, arrays: Mapping[str, np.ndarray]) -> None:
        if not self._held:
            self._open(arrays["x"].shape[1:])
        keys = [pixel_digest(image) for image in arrays["x"]]
        for start in range(0, len(keys), _CHUNK):
            rows = range(start, min(start + _CHUNK, len(keys)))
            if new := {keys[row]: row for row in rows if keys[row] not in self._known}:
                self._compute(list(new), arrays["x"][list(new.values())])
            self._seen += len(rows)
            self._show()
        self._held[split] += [{**arrays, "x": np.stack([self._known[key] for key in keys])}] if keys else []

    def finish(self, name: str) -> None:
        if self._held["train"]:
            train = np.concatenate([arrays["x"] for arrays in self._held["train"]])
            scales = np.maximum(train.std(axis=0), np.finfo(np.float32).eps)
            frozen = replace(self._frozen, centres=train.mean(axis=0).tolist(), scales=scales.tolist())
            for split, parts in self._held.items():
                for arrays in parts:
                    super().append(split, arrays | {"x": frozen.standardised(arrays["x"])})
            self.backbone = frozen.save(self.folder)
            self.notes.append(
                f"Rows are {train.shape[1]} features of the pretrained {self.name}, at {self.size} pixels."
            )
        self._line.show(
            f"{self._seen:,} images: {self._computed:,} computed now, {self._seen - self._computed:,} reused", last=True
        )
        super().finish(name)

    def _open(self, shape: tuple[int, ...]) -> None:
        tune_process(joblib.cpu_count())
        self._frozen = FrozenBackbone(describe_backbone(self.source, shape, self.size), self.source)
        self._cache = self.caches / digest(backbone_digest(self.source), asdict(self._frozen.spec), placement())
        write_atomically(self.caches / ".gitignore", "*\n")
        for path in self._cache.glob("*.safetensors"):
            with suppress(SafetensorError):
                stored = load_file(path)
                self._known |= zip(map(bytes, stored["images"]), stored["features"], strict=True)
        self._began = time.monotonic()

    def _compute(self, keys: list[bytes], images: np.ndarray) -> None:
        stored = {
            "images": np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1),
            "features": self._frozen(images),
        }
        write_atomically(self._cache / f"{keys[0].hex()}.safetensors", save(stored))
        self._known |= zip(keys, stored["features"], strict=True)
        self._computed += len(keys)

    def _show(self) -> None:
        if self._computed and self._line.is_due:
            left = spoken_time((self.expected_rows - self._seen) * (time.monotonic() - self._began) / self._computed)
            self._line.show(f"Features of {self._seen:,} of {self.expected_rows:,} images, at most {left} left")
