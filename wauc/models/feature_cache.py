"""Keeps what a frozen backbone has computed, so that datasets share the work and an interrupted stage resumes."""

import hashlib
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from ..common.files import digest, write_atomically
from ..common.mapping import Mapper
from ..common.messages import ProgressLine, spoken_time
from .backbones import backbone_digest
from .frozen import FOLDER, FrozenBackbone, placement

if TYPE_CHECKING:
    from ..data.writer import DatasetWriter

# Each file holds at most this many items, so at most this many items' work is lost to an interruption.
_ITEMS_A_CHUNK = 256


class FeatureCache:
    """A backbone's features of images or texts, by each item's digest, in a folder of safetensors files.

    Args:
        caches: The folder of all caches. Each backbone, input size, device and precision has its own within it.
        backbone: Computes the features that are not yet stored.
        noun: "images" or "texts". The progress line says it, and the files name their digests by it.
        mapper: Runs the backbone, here or on other machines.
    """

    def __init__(self, caches: Path, backbone: FrozenBackbone, noun: str, mapper: Mapper = map) -> None:
        self._compute = backbone if backbone.spec.takes_images else backbone.encode
        self._mapper = mapper
        self._noun = noun
        # Asked through the mapper, as it is the computing machine's hardware that counts.
        (device_and_precision,) = mapper(lambda _: tuple(placement()), [None])
        description = asdict(backbone.spec) | backbone.text_settings.to_json()
        self._folder = caches / digest(backbone_digest(backbone.folder), description, device_and_precision)
        write_atomically(caches / ".gitignore", "*\n")
        self._features = self._read_stored()
        self._seen = 0
        self._computed = 0
        self._progress = ProgressLine()
        self._began = time.monotonic()

    def fetch(
        self, keys: Sequence[bytes], items: Callable[[list[int]], np.ndarray | list[str]], expected: int
    ) -> list[np.ndarray]:
        """The features of each item, computed if they are not yet stored.

        Args:
            keys: Each item's digest.
            items: Gives the images or texts at some indices of `keys`.
            expected: How many items all calls will ask for together, for the progress line.
        """
        chunks = self._chunks_to_compute(keys)
        self._seen += len(keys) - sum(len(chunk) for chunk in chunks)
        inputs = (items(list(chunk.values())) for chunk in chunks)
        for chunk, features in zip(chunks, self._mapper(self._compute, inputs), strict=True):
            self._store(list(chunk), features)
            self._seen += len(chunk)
            self._computed += len(chunk)
            if self._progress.is_due:
                self._show_progress(expected)
        return [self._features[key] for key in keys]

    def close(self) -> None:
        """Ends the progress line, with how much was computed and how much reused."""
        reused = self._seen - self._computed
        summary = f"{self._seen:,} {self._noun}: {self._computed:,} computed now, {reused:,} reused"
        self._progress.show(summary, last=True)

    def _read_stored(self) -> dict[bytes, np.ndarray]:
        features: dict[bytes, np.ndarray] = {}
        for path in self._folder.glob("*.safetensors"):
            # A damaged file's items are computed again.
            with suppress(SafetensorError):
                stored = load_file(path)
                keys = map(bytes, stored[self._noun])
                features.update(zip(keys, stored["features"], strict=True))
        return features

    def _chunks_to_compute(self, keys: Sequence[bytes]) -> list[dict[bytes, int]]:
        """The keys that are not yet stored, each once and with its index, in chunks."""
        covered = set(self._features)
        chunks = []
        for start in range(0, len(keys), _ITEMS_A_CHUNK):
            numbered_keys = enumerate(keys[start : start + _ITEMS_A_CHUNK], start)
            chunk = {key: index for index, key in numbered_keys if key not in covered}
            if chunk:
                covered.update(chunk)
                chunks.append(chunk)
        return chunks

    def _store(self, keys: list[bytes], features: np.ndarray) -> None:
        digests = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1)
        content = save({self._noun: digests, "features": features})
        write_atomically(self._folder / f"{keys[0].hex()}.safetensors", content)
        self._features.update(zip(keys, features, strict=True))

    def _show_progress(self, expected: int) -> None:
        seconds_an_item = (time.monotonic() - self._began) / self._computed
        time_left = spoken_time((expected - self._seen) * seconds_an_item)
        self._progress.show(f"Features of {self._seen:,} of {expected:,} {self._noun}, at most {time_left} left")


def text_encoder(
    source: Path, writer: "DatasetWriter", caches: Path, mapper: Mapper = map
) -> Callable[[list[str]], np.ndarray]:
    """A function from texts to their vectors, by the backbone in the folder `source` and through the cache.

    The dataset that `writer` is writing gets a copy of the backbone.
    """
    backbone = FrozenBackbone.of_text(source)
    backbone.copy_to(writer.folder / FOLDER)
    writer.backbone = backbone.to_json()

    def encode(texts: list[str]) -> np.ndarray:
        # Sorted, a chunk's texts are of few lengths, and so make large batches.
        order = np.argsort([len(text) for text in texts], kind="stable")
        sorted_texts = [texts[index] for index in order]
        keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in sorted_texts]
        cache = FeatureCache(caches, backbone, "texts", mapper)
        sorted_vectors = cache.fetch(keys, lambda indices: [sorted_texts[index] for index in indices], len(keys))
        cache.close()
        return np.stack(sorted_vectors)[np.argsort(order)]

    return encode
