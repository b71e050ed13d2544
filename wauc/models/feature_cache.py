"""Keeps what a frozen backbone has computed, so that datasets share the work and an interrupted stage resumes."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from ..common.files import digest, write_atomically
from ..common.mapping import Mapper
from ..common.messages import ProgressLine, spoken_time
from .backbones import backbone_digest
from .frozen import FOLDER, FrozenBackbone, placement
from .spec import describe_backbone

if TYPE_CHECKING:
    from ..data.writer import DatasetWriter

# At most this many items' work is lost to an interruption.
_CHUNK = 256


class FeatureCache:
    """`noun` is what its progress calls the items, in the plural."""

    def __init__(self, caches: Path, backbone: FrozenBackbone, noun: str, mapper: Mapper = map) -> None:
        self._compute, self._mapper = backbone if backbone.spec.takes_images else backbone.encode, mapper
        (place,) = mapper(lambda _: placement(), [None])
        self._folder = caches / digest(backbone_digest(backbone.folder), asdict(backbone.spec), place)
        write_atomically(caches / ".gitignore", "*\n")
        self._known: dict[bytes, np.ndarray] = {}
        for path in self._folder.glob("*.safetensors"):
            with suppress(SafetensorError):
                stored = load_file(path)
                self._known |= zip(map(bytes, stored[noun]), stored["features"], strict=True)
        self._noun, self._seen, self._computed = noun, 0, 0
        self._line, self._began = ProgressLine(), time.monotonic()

    def fetch(self, keys: Sequence[bytes], items: Callable[[list[int]], Any], expected: int) -> list[np.ndarray]:
        """The features of the items with these digests. `items` gives those at some places among them."""
        chunks = list(self._unknown(keys))
        self._seen += len(keys) - sum(map(len, chunks))
        computed = self._mapper(self._compute, (items(list(chunk.values())) for chunk in chunks))
        for chunk, features in zip(chunks, computed, strict=True):
            self._store(list(chunk), features)
            self._seen += len(chunk)
            if self._line.is_due:
                left = spoken_time((expected - self._seen) * (time.monotonic() - self._began) / self._computed)
                self._line.show(f"Features of {self._seen:,} of {expected:,} {self._noun}, at most {left} left")
        return [self._known[key] for key in keys]

    def close(self) -> None:
        reused = self._seen - self._computed
        self._line.show(f"{self._seen:,} {self._noun}: {self._computed:,} computed now, {reused:,} reused", last=True)

    def _unknown(self, keys: Sequence[bytes]) -> Iterator[dict[bytes, int]]:
        """Chunk by chunk, the place of each item that has yet to be computed."""
        known = set(self._known)
        for start in range(0, len(keys), _CHUNK):
            places = range(start, min(start + _CHUNK, len(keys)))
            if new := {keys[at]: at for at in places if keys[at] not in known}:
                known.update(new)
                yield new

    def _store(self, keys: list[bytes], features: np.ndarray) -> None:
        digests = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1)
        write_atomically(
            self._folder / f"{keys[0].hex()}.safetensors", save({self._noun: digests, "features": features})
        )
        self._known |= zip(keys, features, strict=True)
        self._computed += len(keys)


def text_encoder(
    source: Path, writer: "DatasetWriter", caches: Path, mapper: Mapper = map
) -> Callable[[list[str]], np.ndarray]:
    """A sheet's encoder that goes through the cache. The prepared data gets a copy of the backbone."""
    backbone = FrozenBackbone(describe_backbone(source, (), None), source)
    backbone.copy_to(writer.folder / FOLDER)
    writer.backbone = backbone.to_json()

    def encode(texts: list[str]) -> np.ndarray:
        # Sorted, a chunk's texts are of few lengths, and so make large batches.
        order = np.argsort(list(map(len, texts)), kind="stable")
        cache = FeatureCache(caches, backbone, "texts", mapper)
        keys = [hashlib.blake2b(texts[at].encode(), digest_size=16).digest() for at in order]
        vectors = cache.fetch(keys, lambda places: [texts[at] for at in order[places]], len(keys))
        cache.close()
        return np.stack(vectors)[np.argsort(order)]

    return encode
