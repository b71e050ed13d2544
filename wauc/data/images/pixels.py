"""Reads one image file into bytes of a given shape."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from ...errors import InputError
from .arrays import Levels, scaled_to_bytes

# The kinds of image of more than 8 bits, by the first letter of Pillow's mode: I for whole numbers, and F for floats.
_DEFAULT_LEVELS: Levels = {"I": [0, 65535], "F": [0, 1]}


def read_image(source: Path | IO[bytes], shape: Sequence[int], levels: Levels | None = None) -> np.ndarray:
    """An image as bytes of the shape (channels, height, width): upright, on white, scaled and centre-cropped."""
    channels, height, width = shape
    with _opened(source) as opened:
        image = ImageOps.exif_transpose(opened)
        kind = _kind(image)
        if kind in _DEFAULT_LEVELS:
            # Pillow would clip these at 255.
            black, white = (levels or {}).get(kind, _DEFAULT_LEVELS[kind])
            values = np.asarray(image, float)
            filled = np.where(np.isnan(values), black, values)
            image = Image.fromarray(scaled_to_bytes(filled, black, white))
        elif image.has_transparency_data:
            background = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(background, image.convert("RGBA"))
        image = image.convert("RGB" if channels == 3 else "L")
    if image.size != (width, height):
        image = ImageOps.fit(image, (width, height))
    return np.asarray(image).reshape(height, width, channels).transpose(2, 0, 1)


def find_levels(paths: Iterable[Path]) -> Levels | None:
    """The darkest and the brightest value in the images of more than 8 bits, or None if there are no such images.

    All images of a kind share one range, so that a darker image stays darker.
    """
    levels: Levels = {}
    for path in paths:
        with _opened(path) as image:
            kind = _kind(image)
            if kind not in _DEFAULT_LEVELS:
                continue
            pixels = np.asarray(image)
        finite = pixels[np.isfinite(pixels)]
        if len(finite):
            extremes = [*levels.get(kind, []), float(finite.min()), float(finite.max())]
            levels[kind] = [min(extremes), max(extremes)]
    return levels or None


def pixel_digest(image: np.ndarray) -> bytes:
    """A hash that copies of an image share."""
    return hashlib.blake2b(image.tobytes(), digest_size=16).digest()


def _kind(image: Image.Image) -> str:
    return image.mode[0]


@contextmanager
def _opened(source: Path | IO[bytes]) -> Iterator[Image.Image]:
    """The open image. Pillow decodes lazily, so its errors within the block become an InputError too."""
    try:
        with Image.open(source) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        name = source if isinstance(source, Path) else ""
        raise InputError(f"cannot read the image {name}: {error}") from None
