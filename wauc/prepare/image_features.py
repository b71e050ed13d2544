"""Prepares images as a frozen backbone's features. Each image is computed once, whichever datasets hold it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np

from ..common.mapping import Mapper
from ..data.images.files import pixel_digest
from ..data.writer import DatasetWriter
from ..models.feature_cache import FeatureCache
from ..models.frozen import FOLDER, FrozenBackbone
from ..models.spec import describe_backbone, trained_size
from ..training.process import tune_process

# So many bytes of images wait, that a cluster has many chunks to share out.
_WAITING_BYTES = 512 << 20


class FeatureWriter(DatasetWriter):
    """Takes images, and writes their features, standardised by those of the training rows."""

    def __init__(self, folder: Path, name: str, backbone: Path, size: int | None, caches: Path, mapper: Mapper) -> None:
        super().__init__(folder)
        self.name, self.source, self.size, self.caches = name, backbone, size or trained_size(backbone), caches
        self._mapper, self._most_waiting = mapper, 0 if mapper is map else _WAITING_BYTES
        # By split: images that wait for their features, and the features so far.
        self._waiting: dict[str, list[Mapping[str, np.ndarray]]] = defaultdict(list)
        self._held: dict[str, list[dict[str, np.ndarray]]] = defaultdict(list)

    def append(self, split: str, arrays: Mapping[str, np.ndarray]) -> None:
        self._waiting[split].append(arrays)
        if sum(it["x"].nbytes for parts in self._waiting.values() for it in parts) >= self._most_waiting:
            self._compute()

    def finish(self, name: str) -> None:
        self._compute()
        if self._held["train"]:
            train = np.concatenate([arrays["x"] for arrays in self._held["train"]])
            scales = np.maximum(train.std(axis=0), np.finfo(np.float32).eps)
            frozen = replace(self._frozen, centres=train.mean(axis=0).tolist(), scales=scales.tolist())
            for split, parts in self._held.items():
                for arrays in parts:
                    super().append(split, arrays | {"x": frozen.standardised(arrays["x"])})
            frozen.copy_to(self.folder / FOLDER)
            self.backbone = frozen.to_json()
            width = train.shape[1]
            self.notes.append(f"Rows are {width} features of the pretrained {self.name}, at {self.size} pixels.")
        if self._held:
            self._cache.close()
        super().finish(name)

    def _compute(self) -> None:
        for split, parts in self._waiting.items():
            arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            if not self._held:
                self._open(arrays["x"].shape[1:])
            keys = [pixel_digest(image) for image in arrays["x"]]
            features = self._cache.fetch(keys, arrays["x"].__getitem__, self.expected_rows)
            self._held[split] += [arrays | {"x": np.stack(features)}] if keys else []
        self._waiting.clear()

    def _open(self, shape: tuple[int, ...]) -> None:
        tune_process(joblib.cpu_count())
        self._frozen = FrozenBackbone(describe_backbone(self.source, shape, self.size), self.source)
        self._cache = FeatureCache(self.caches, self._frozen, "images", self._mapper)
