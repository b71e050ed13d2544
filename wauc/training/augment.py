"""Flips, crops and rotations of a whole batch in one resampling."""

import numpy as np
from torch import Tensor
from torch.nn import functional

_MAX_DEGREES = 15
# An eighth of the side: the usual 4 pixels of 32.
_MAX_SHIFT = 1 / 8


def draw_transforms(random: np.random.Generator, count: int, height: int, width: int) -> np.ndarray:
    """`count` affine maps, as (count, 2, 3)."""
    angles = np.radians(random.uniform(-_MAX_DEGREES, _MAX_DEGREES, count))
    flips = random.choice([-1.0, 1.0], count)
    # Grid coordinates span 2, whatever the side.
    shifts = 2 * random.uniform(-_MAX_SHIFT, _MAX_SHIFT, (2, count))
    cos, sin = np.cos(angles), np.sin(angles)
    maps = [[cos * flips, -sin * height / width, shifts[0]], [sin * flips * width / height, cos, shifts[1]]]
    return np.ascontiguousarray(np.moveaxis(np.array(maps, dtype=np.float32), 2, 0))


def transform(images: Tensor, maps: Tensor) -> Tensor:
    grid = functional.affine_grid(maps, list(images.shape), align_corners=False)
    # Nearest pixels stay as sharp as the test images; interpolation would blur only the training ones.
    return functional.grid_sample(images.float(), grid, "nearest", "reflection", align_corners=False)
