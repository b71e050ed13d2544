"""Winograd's algorithm over a whole small feature map, for padded 3x3 convolutions of stride 1 or 2.

Along one axis, a convolution is `outputs @ ((pixels @ signal) * (taps @ kernel))` for three fixed
matrices, with far fewer products than there are pairs of pixel and tap. Over channels, each product
becomes a matrix product. Maps are laid out as (height, width, images, channels), so that the fixed
matrices are applied by matrix products too.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .products import product

# Beyond this, the rounding error grows tenfold with every two pixels.
LARGEST_SIDE = 8
# Up to this many entries, one pass with both axes' matrices in one beats a pass for each.
_LARGEST_JOINT_MATRIX = 1500


class _Plan(NamedTuple):
    pixels: np.ndarray
    taps: np.ndarray
    outputs: np.ndarray


class _Transform:
    """Applies one matrix to the first axis of a tensor, and another to the second."""

    def __init__(self, down: np.ndarray, across: np.ndarray, dtype: torch.dtype) -> None:
        joint = np.kron(down, across)
        matrices = [joint] if joint.size <= _LARGEST_JOINT_MATRIX else [down, across]
        if np.array_equal(joint, np.eye(len(joint))):
            matrices = []
        # These are cached, and a later training step could not save tensors made in inference mode.
        with torch.inference_mode(False):
            self.matrices = [torch.tensor(matrix.copy(), dtype=dtype, device="cpu") for matrix in matrices]

    def __call__(self, grid: Tensor) -> Tensor:
        """The result is contiguous, and left for the caller to shape."""
        if not self.matrices:
            return grid.contiguous()
        down = self.matrices[0]
        grid = product(down, grid.reshape(down.shape[1], -1))
        for across in self.matrices[1:]:
            grid = product(across.expand(len(down), -1, -1), grid.view(len(down), across.shape[1], -1))
        return grid


def convolve(maps: Tensor, kernel: Tensor, stride: int) -> Tensor:
    """From (height, width, images, before) and (taps, taps, before, after) to (height, width, images, after).

    Where the output is one pixel, `kernel` may be just its live corner.
    """
    (height, width, images, before), after = maps.shape, kernel.shape[-1]
    pixels, taps, outputs = _transforms(height, width, len(kernel), stride, maps.dtype)
    # A stack of one is given as a matrix, as torch would copy its transpose.
    products = product(
        pixels(maps).view(-1, images, before).squeeze(0), taps(kernel).view(-1, before, after).squeeze(0)
    )
    return outputs(products).view(-(-height // stride), -1, images, after)


@cache
def _transforms(height: int, width: int, taps: int, stride: int, dtype: torch.dtype) -> list[_Transform]:
    plans = _plan(height, taps, stride), _plan(width, taps, stride)
    return [_Transform(down, across, dtype) for down, across in zip(*plans, strict=True)]


def _plan(side: int, taps: int, stride: int) -> _Plan:
    if side <= stride:
        return _Plan(np.eye(side), np.eye(side, taps, int(taps == 3)), np.ones((1, side)))
    pixels, weights = _stride_one_factors(side) if stride == 1 else _stride_two_factors(side)
    output, pixel, tap = np.ogrid[: -(-side // stride), :side, :3]
    wanted = (pixel == stride * output + tap - 1).reshape(len(output), -1)
    available = (pixels[:, :, None] * weights[:, None, :]).reshape(len(pixels), -1)
    return _Plan(pixels, weights, wanted @ np.linalg.pinv(available))


def _stride_one_factors(side: int) -> tuple[np.ndarray, np.ndarray]:
    if side == 2:
        # Karatsuba's three products.
        return np.array([[1, 1], [1, 0], [0, 1]]), np.array([[0, 1, 0], [1, -1, 0], [0, -1, 1]])
    return _polynomial_factors(side, 3)


def _stride_two_factors(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Even pixels meet only the middle tap. Odd ones meet the outer two, in a convolution of their own."""
    pixels, taps = np.eye(side), np.eye(3)
    odd, outer = _polynomial_factors(side // 2, 2)
    return np.vstack([pixels[::2], odd @ pixels[1::2]]), np.vstack([taps[[1] * len(pixels[::2])], outer @ taps[::2]])


def _polynomial_factors(pixels: int, taps: int) -> tuple[np.ndarray, np.ndarray]:
    """Signal and reversed kernel as polynomials, evaluated at enough points to fix their product."""
    count = pixels + taps - 1
    # Trading two real points for the pair +i and -i costs one more product, and saves a digit.
    imaginary = count > 8
    real = count - 2 * imaginary
    angles = np.pi * np.arange(real)[:, None] / real
    # Leaning towards the points 1 and -1 cuts the rounding error by up to a third.
    angles += 0.1 * np.sin(4 * angles)

    def values(terms: int) -> np.ndarray:
        powers = np.arange(terms)
        rows = np.sin(angles) ** powers * np.cos(angles) ** powers[::-1]
        if imaginary:
            rows = np.vstack([rows, np.cos(np.pi * (powers / 2 + np.arange(3)[:, None] / 3))])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    return values(pixels), values(taps)[:, ::-1]
