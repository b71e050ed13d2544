"""Winograd's algorithm over a whole small feature map, for padded 3x3 convolutions of stride 1 or 2.

Along one axis, a convolution is `outputs @ ((pixels @ signal) * (taps @ kernel))` for three fixed
matrices, with far fewer products than there are pairs of pixel and tap. Over channels, each product
becomes a matrix product. Maps are laid out as (height, width, images, channels), so that the fixed
matrices are applied by matrix products too.
"""

import math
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
# A polynomial that needs more points than this is also evaluated at +i and -i.
_MOST_REAL_POINTS = 8


class _Factors(NamedTuple):
    """The two factors of each product along one axis, as sums of pixels and as sums of taps."""

    # (products, pixels)
    pixels: np.ndarray
    # (products, taps)
    taps: np.ndarray


class _Plan(NamedTuple):
    """The three fixed matrices for one axis."""

    # (products, pixels)
    pixels: np.ndarray
    # (products, taps)
    taps: np.ndarray
    # (output pixels, products)
    outputs: np.ndarray


class _Transform:
    """Applies the matrix `down` to the first axis of a tensor, and `across` to the second."""

    def __init__(self, down: np.ndarray, across: np.ndarray, dtype: torch.dtype) -> None:
        joint = np.kron(down, across)
        self._is_identity = np.array_equal(joint, np.eye(len(joint)))
        self._across: Tensor | None = None
        if joint.size <= _LARGEST_JOINT_MATRIX:
            # It then goes down both axes, flattened into one.
            self._down = _constant(joint, dtype)
        else:
            self._down = _constant(down, dtype)
            self._across = _constant(across, dtype)

    def __call__(self, grid: Tensor) -> Tensor:
        """The transformed tensor. It is contiguous, and left for the caller to shape."""
        if self._is_identity:
            return grid.contiguous()
        new_height, height = self._down.shape
        grid = product(self._down, grid.reshape(height, -1))
        if self._across is not None:
            _, width = self._across.shape
            grid = product(self._across.expand(new_height, -1, -1), grid.view(new_height, width, -1))
        return grid


class _Transforms(NamedTuple):
    """A `_Plan` for both axes at once."""

    pixels: _Transform
    taps: _Transform
    outputs: _Transform


def convolve(maps: Tensor, kernel: Tensor, stride: int) -> Tensor:
    """The convolved maps, as (height, width, images, out channels).

    `maps` is (height, width, images, in channels), and `kernel` is (taps, taps, in channels, out channels).
    Where the output is one pixel, `kernel` may be just its live corner.
    """
    height, width, images, in_channels = maps.shape
    taps, _, _, out_channels = kernel.shape
    transforms = _transforms(height, width, taps, stride, maps.dtype)
    # A stack of one is squeezed to a matrix, as torch would copy its transpose.
    products = product(
        transforms.pixels(maps).view(-1, images, in_channels).squeeze(0),
        transforms.taps(kernel).view(-1, in_channels, out_channels).squeeze(0),
    )
    return transforms.outputs(products).view(math.ceil(height / stride), -1, images, out_channels)


def _constant(matrix: np.ndarray, dtype: torch.dtype) -> Tensor:
    # These are cached, and a later training step could not save tensors made in inference mode.
    with torch.inference_mode(False):
        return torch.tensor(matrix.copy(), dtype=dtype, device="cpu")


@cache
def _transforms(height: int, width: int, taps: int, stride: int, dtype: torch.dtype) -> _Transforms:
    down = _plan(height, taps, stride)
    across = _plan(width, taps, stride)
    return _Transforms(
        pixels=_Transform(down.pixels, across.pixels, dtype),
        taps=_Transform(down.taps, across.taps, dtype),
        outputs=_Transform(down.outputs, across.outputs, dtype),
    )


def _plan(side: int, taps: int, stride: int) -> _Plan:
    """The matrices for an axis of so many pixels."""
    if side <= stride:
        # One output, to which each pixel adds its product with one tap. A whole kernel's first tap meets only padding.
        first_live_tap = 1 if taps == 3 else 0
        return _Plan(pixels=np.eye(side), taps=np.eye(side, taps, first_live_tap), outputs=np.ones((1, side)))
    factors = _stride_one_factors(side) if stride == 1 else _stride_two_factors(side)

    # Each output is a sum over pairs of pixel and tap, and so is each product. Solve for the outputs in the products.
    output_count = math.ceil(side / stride)
    output, pixel, tap = np.ogrid[:output_count, :side, :3]
    pairs_in_outputs = (pixel == stride * output + tap - 1).reshape(output_count, -1)
    pairs_in_products = (factors.pixels[:, :, None] * factors.taps[:, None, :]).reshape(len(factors.pixels), -1)
    return _Plan(factors.pixels, factors.taps, outputs=pairs_in_outputs @ np.linalg.pinv(pairs_in_products))


def _stride_one_factors(side: int) -> _Factors:
    if side == 2:
        # Karatsuba's three products.
        return _Factors(pixels=np.array([[1, 1], [1, 0], [0, 1]]), taps=np.array([[0, 1, 0], [1, -1, 0], [0, -1, 1]]))
    return _polynomial_factors(side, 3)


def _stride_two_factors(side: int) -> _Factors:
    """The factors at stride 2. Even pixels meet only the middle tap, and odd ones convolve with the outer two."""
    even_pixels = np.eye(side)[::2]
    odd_pixels = np.eye(side)[1::2]
    middle_tap = np.eye(3)[1]
    outer_taps = np.eye(3)[::2]
    of_odd_pixels = _polynomial_factors(len(odd_pixels), 2)
    return _Factors(
        pixels=np.vstack([even_pixels, of_odd_pixels.pixels @ odd_pixels]),
        taps=np.vstack([np.tile(middle_tap, (len(even_pixels), 1)), of_odd_pixels.taps @ outer_taps]),
    )


def _polynomial_factors(pixels: int, taps: int) -> _Factors:
    """The signal and the reversed kernel as polynomials, evaluated at enough points to fix their product."""
    points = pixels + taps - 1
    return _Factors(pixels=_evaluation_matrix(pixels, points), taps=_evaluation_matrix(taps, points)[:, ::-1])


def _evaluation_matrix(terms: int, points: int) -> np.ndarray:
    """The matrix from a polynomial's coefficients to its values at so many points, with rows of length 1."""
    # Trading two real points for the pair +i and -i costs one more product, and saves a digit.
    uses_imaginary_pair = points > _MOST_REAL_POINTS
    real_points = points - 2 if uses_imaginary_pair else points
    # Each real point is the tangent of an angle.
    angles = np.pi * np.arange(real_points)[:, None] / real_points
    # Leaning towards the points 1 and -1 cuts the rounding error by up to a third.
    angles += 0.1 * np.sin(4 * angles)
    powers = np.arange(terms)
    rows = np.sin(angles) ** powers * np.cos(angles) ** powers[::-1]
    if uses_imaginary_pair:
        # A product of complex numbers takes three real ones.
        rows = np.vstack([rows, np.cos(np.pi * (powers / 2 + np.arange(3)[:, None] / 3))])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
