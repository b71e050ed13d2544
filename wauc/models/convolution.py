"""A convolution and a batch norm that are quick on the small feature maps of small images.

Both take and give (images, channels, height, width). Only the order in memory is unusual: on a CPU,
small maps lie pixel by pixel, with each pixel a matrix of images by channels.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .products import product
from .winograd import LARGEST_SIDE, convolve

# Between (images, channels, height, width) and (height, width, images, channels), in either direction.
_SWAP = (2, 3, 0, 1)


def suits_products(maps: Tensor) -> bool:
    """Otherwise plain operations do better: on cuDNN, in the compiler, or in bfloat16."""
    if maps.device.type != "cpu" or torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu"):
        return False
    return len(maps) > 0 and max(maps.shape[2:]) <= LARGEST_SIDE


def arrange(maps: Tensor) -> Tensor:
    """Channels-last maps, in the order in memory that `Convolution` wants."""
    return _PixelMajor.apply(maps) if suits_products(maps) and not _is_pixel_major(maps) else maps


class Convolution(nn.Module):
    """A padded 1x1 or 3x3 convolution without bias. `weight` is (taps, taps, before, after)."""

    uncropped: Tensor | None

    def __init__(self, before: int, after: int, taps: int, stride: int) -> None:
        super().__init__()
        self.stride, self.padding = stride, taps // 2
        # He's initialisation by fan-out, as in torchvision.
        self.weight = nn.Parameter(torch.empty(taps, taps, before, after).normal_(std=(2 / after) ** 0.5 / taps))
        # Left out of checkpoints, which then hold only what trains.
        self.register_buffer("uncropped", None, persistent=False)

    def crop(self, side: int) -> None:
        """Stops training the taps that only ever meet padding on maps of this side."""
        if self.padding and side <= self.stride:
            self.uncropped = self.weight.detach()
            self.weight = nn.Parameter(self.uncropped[1 : 1 + side, 1 : 1 + side].clone())

    def kernel(self) -> Tensor:
        """All taps, whether or not they train."""
        if self.uncropped is None:
            return self.weight
        live = slice(1, 1 + len(self.weight))
        kernel = self.uncropped.clone()
        kernel[live, live] = self.weight
        return kernel

    def forward(self, maps: Tensor) -> Tensor:
        fits_crop = self.uncropped is not None and maps.shape[2:] == self.weight.shape[:2]
        kernel, padding = (self.weight, 0) if fits_crop else (self.kernel(), self.padding)
        if not suits_products(maps):
            return functional.conv2d(maps, kernel.permute(3, 2, 0, 1), None, self.stride, padding)
        pixels = arrange(maps).permute(_SWAP)
        if self.padding:
            return convolve(pixels, kernel, self.stride).permute(_SWAP)
        pixels = pixels[:: self.stride, :: self.stride]
        return product(pixels.flatten(0, 2), kernel.flatten(0, 2)).unflatten(0, pixels.shape[:3]).permute(_SWAP)


class BatchNorm(nn.BatchNorm2d):
    """Can add a shortcut and apply ReLU too, which on a view of its result could not be done in place."""

    def __init__(self, channels: int, *, relu: bool) -> None:
        super().__init__(channels)
        self.relu = relu

    def forward(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        if not suits_products(maps):
            return self._finish(super().forward(maps), shortcut)
        rows = self._finish(super().forward(_as_rows(maps)), None if shortcut is None else _as_rows(shortcut))
        return rows.view(*maps.shape[2:], *maps.shape[:2]).permute(_SWAP)

    def _finish(self, maps: Tensor, shortcut: Tensor | None) -> Tensor:
        if shortcut is not None:
            maps += shortcut
        return maps.relu_() if self.relu else maps


class _PixelMajor(torch.autograd.Function):
    """Unlike `contiguous`, puts the gradient back in the order that the layers before it work in."""

    @staticmethod
    def forward(context: Any, maps: Tensor) -> Tensor:
        return maps.permute(_SWAP).contiguous().permute(_SWAP)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return gradient.contiguous(memory_format=torch.channels_last)


def _as_rows(maps: Tensor) -> Tensor:
    """Each pixel as an image of its own: the statistics are the same, and torch's kernel needs no copy."""
    return arrange(maps).permute(_SWAP).reshape(-1, maps.shape[1], 1, 1)


def _is_pixel_major(maps: Tensor) -> bool:
    return maps.permute(_SWAP).is_contiguous()
