"""Images that come as one array, in any usual order of axes and range of values."""

import numpy as np

from ...errors import InputError

# The key of a dataset's levels that holds the values of an array's black and white.
_ARRAY = "array"
_CHANNELS = (1, 3)


def channels_first(images: np.ndarray) -> np.ndarray:
    """A view as (images, channels, height, width)."""
    if images.ndim == 3:
        return images[:, None]
    is_last = images.ndim == 4 and images.shape[1] not in _CHANNELS and images.shape[3] in _CHANNELS
    return images.transpose(0, 3, 1, 2) if is_last else images


def array_levels(images: np.ndarray) -> dict[str, list[float]] | None:
    """The values that are black and white, unless they are bytes. Refuses what cannot be images."""
    if images.dtype.kind not in "biuf" or images.ndim > 4 or channels_first(images).shape[1] not in _CHANNELS:
        shapes = "(images, height, width), perhaps with 1 or 3 channels before or after"
        raise InputError(f"an array of images must hold numbers as {shapes}; got {images.dtype} of {images.shape}")
    if not np.isfinite(ends := [float(images.min()), float(images.max())]).all():
        raise InputError("the images hold NaN or infinity")
    return None if images.dtype == np.uint8 else {_ARRAY: ends}


def as_pixels(images: np.ndarray, levels: dict[str, list[float]] | None) -> np.ndarray:
    """As (images, channels, height, width), from 0 to 255."""
    if not levels or _ARRAY not in levels:
        return np.ascontiguousarray(channels_first(images))
    black, white = levels[_ARRAY]
    shares = (channels_first(images).astype(np.float32) - black) / (white - black or 1)
    return np.ascontiguousarray(np.rint(255 * shares.clip(0, 1)), np.uint8)
