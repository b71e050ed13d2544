"""Images that come as one array, in any usual order of axes and range of values."""

import numpy as np

from ...errors import InputError

# For each kind of image of more than 8 bits: the values that are black and white.
Levels = dict[str, list[float]]
# The key of a dataset's levels that holds the values of an array's black and white.
_ARRAY = "array"
# An image is grey or has three colours.
_CHANNELS = (1, 3)


def channels_first(images: np.ndarray) -> np.ndarray:
    """A view of the images as (images, channels, height, width). They may have their channels last, or none."""
    if images.ndim == 3:
        return images[:, None]
    has_channels_last = images.ndim == 4 and images.shape[1] not in _CHANNELS and images.shape[3] in _CHANNELS
    return images.transpose(0, 3, 1, 2) if has_channels_last else images


def array_levels(images: np.ndarray) -> Levels | None:
    """The values that are black and white, or None for bytes. Refuses an array that cannot be images."""
    holds_numbers = images.dtype.kind in "biuf"
    if not holds_numbers or images.ndim > 4 or channels_first(images).shape[1] not in _CHANNELS:
        shapes = "(images, height, width), perhaps with 1 or 3 channels before or after"
        raise InputError(f"an array of images must hold numbers as {shapes}; got {images.dtype} of {images.shape}")
    black = float(images.min())
    white = float(images.max())
    if not np.isfinite([black, white]).all():
        raise InputError("the images hold NaN or infinity")
    return None if images.dtype == np.uint8 else {_ARRAY: [black, white]}


def as_pixels(images: np.ndarray, levels: Levels | None) -> np.ndarray:
    """The images as (images, channels, height, width), with values from 0 to 255."""
    images = channels_first(images)
    if levels and _ARRAY in levels:
        black, white = levels[_ARRAY]
        images = scaled_to_bytes(images.astype(np.float32), black, white)
    return np.ascontiguousarray(images)


def scaled_to_bytes(values: np.ndarray, black: float, white: float) -> np.ndarray:
    """The values as bytes, with 0 for `black` and 255 for `white`."""
    span = (white - black) or 1
    brightness = ((values - black) / span).clip(0, 1)
    return np.rint(255 * brightness).astype(np.uint8)
