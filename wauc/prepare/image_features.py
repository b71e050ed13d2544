"""Prepares images as a frozen backbone's features. Each image is computed once, whichever datasets hold it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np

from ..common.mapping import Mapper
from ..data.images.pixels import pixel_digest
from ..data.writer import DatasetWriter
from ..models.feature_cache import FeatureCache
from ..models.frozen import FOLDER, FrozenBackbone
from ..models.spec import describe_backbone, trained_size
from ..training.process import tune_process

# For a cluster, images wait until there are so many bytes of them, so that it has many chunks to share out.
_WAITING_BYTES = 512 << 20


class FeatureWriter(DatasetWriter):
    """Takes images, and writes their features, standardised by those of the training rows."""

    def __init__(self, folder: Path, name: str, backbone: Path, size: int | None, caches: Path, mapper: Mapper) -> None:
        """A writer into `folder`.

        Args:
            folder: The Dataset's empty folder.
            name: The backbone as the user named it.
            backbone: The folder of its weights.
            size: The side of its images in pixels, or None for the size that it was trained at.
            caches: The folder in which features are kept between runs.
            mapper: Computes the features, perhaps on a cluster.
        """
        super().__init__(folder)
        self._backbone_name = name
        self._backbone_folder = backbone
        self._image_size = size or trained_size(backbone)
        self._caches = caches
        self._mapper = mapper
        self._most_waiting_bytes = 0 if mapper is map else _WAITING_BYTES
        # By split, batches of arrays: those whose `x` is still images, and those whose `x` is features.
        self._waiting: dict[str, list[Mapping[str, np.ndarray]]] = defaultdict(list)
        self._computed: dict[str, list[dict[str, np.ndarray]]] = defaultdict(list)
        self._is_open = False

    def append(self, split: str, arrays: Mapping[str, np.ndarray]) -> None:
        self._waiting[split].append(arrays)
        waiting_bytes = sum(batch["x"].nbytes for batches in self._waiting.values() for batch in batches)
        if waiting_bytes >= self._most_waiting_bytes:
            self._compute_features()

    def finish(self, name: str) -> None:
        self._compute_features()
        if self._computed["train"]:
            self._write_standardised()
        if self._is_open:
            self._cache.close()
        super().finish(name)

    def _compute_features(self) -> None:
        """Turns the waiting images into features."""
        for split, batches in self._waiting.items():
            arrays = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
            images = arrays["x"]
            if not self._is_open:
                self._open_backbone(images.shape[1:])
            keys = [pixel_digest(image) for image in images]
            features = self._cache.fetch(keys, images.__getitem__, self.expected_rows)
            if keys:
                self._computed[split].append(arrays | {"x": np.stack(features)})
        self._waiting.clear()

    def _open_backbone(self, image_shape: tuple[int, ...]) -> None:
        tune_process(joblib.cpu_count())
        description = describe_backbone(self._backbone_folder, image_shape, self._image_size)
        self._frozen = FrozenBackbone(description, self._backbone_folder)
        self._cache = FeatureCache(self._caches, self._frozen, "images", self._mapper)
        self._is_open = True

    def _write_standardised(self) -> None:
        """Writes every split's features, and the backbone that gives the same ones for a new image."""
        train = np.concatenate([batch["x"] for batch in self._computed["train"]])
        centres = train.mean(axis=0)
        scales = np.maximum(train.std(axis=0), np.finfo(np.float32).eps)
        frozen = replace(self._frozen, centres=centres.tolist(), scales=scales.tolist())
        for split, batches in self._computed.items():
            for batch in batches:
                super().append(split, batch | {"x": frozen.standardised(batch["x"])})
        frozen.copy_to(self.folder / FOLDER)
        self.backbone = frozen.to_json()
        self.notes.append(
            f"Rows are {train.shape[1]} features of the pretrained {self._backbone_name}, at {self._image_size} pixels."
        )
