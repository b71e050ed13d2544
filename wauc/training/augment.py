"""Flips, crops and rotations of a whole batch of images in one resampling."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..common.deferred import torch

if TYPE_CHECKING:
    from torch import Tensor


_MAX_DEGREES = 15
# An eighth of the side: the usual 4 pixels of 32.
_MAX_SHIFT = 1 / 8


def draw_transforms(random: np.random.Generator, count: int, height: int, width: int) -> np.ndarray:
    """Random affine maps for images of this size, as (count, 2, 3). Each turns, shifts and perhaps mirrors."""
    angles = np.radians(random.uniform(-_MAX_DEGREES, _MAX_DEGREES, count))
    flips = random.choice([-1.0, 1.0], count)
    # Grid coordinates span 2, whatever the side.
    x_shifts, y_shifts = 2 * random.uniform(-_MAX_SHIFT, _MAX_SHIFT, (2, count))
    cos = np.cos(angles)
    sin = np.sin(angles)
    maps = np.array(
        [
            [cos * flips, -sin * height / width, x_shifts],
            [sin * flips * width / height, cos, y_shifts],
        ],
        dtype=np.float32,
    )  # (2, 3, count)
    return np.ascontiguousarray(np.moveaxis(maps, 2, 0))


def transform(images: Tensor, maps: Tensor) -> Tensor:
    """The (count, channels, height, width) images in float32, each moved by its own of the (count, 2, 3) maps."""
    functional = torch.nn.functional
    grid = functional.affine_grid(maps, list(images.shape), align_corners=False)
    # Nearest pixels stay as sharp as the test images; interpolation would blur only the training ones.
    return functional.grid_sample(images.float(), grid, mode="nearest", padding_mode="reflection", align_corners=False)
