"""A convolution and a batch norm that are quick on the small feature maps of small images.

Both take and give (images, channels, height, width). Only the order in memory is unusual: on a CPU, small maps are
"pixel-major". They lie pixel by pixel, with each pixel a matrix of images by channels.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .products import product
from .winograd import LARGEST_SIDE, convolve

# Between (images, channels, height, width) and (height, width, images, channels), in either direction.
_SWAP = (2, 3, 0, 1)
# From our kernels, (taps, taps, in channels, out channels), to torch's (out channels, in channels, taps, taps).
TO_TORCH_KERNEL = (3, 2, 0, 1)
FROM_TORCH_KERNEL = (2, 3, 1, 0)


def suits_products(maps: Tensor) -> bool:
    """Whether matrix products convolve these maps faster than torch does.

    They do not on cuDNN, in the compiler, or in bfloat16.
    """
    if maps.device.type != "cpu" or torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu"):
        return False
    images, _, height, width = maps.shape
    return images > 0 and max(height, width) <= LARGEST_SIDE


def arrange(maps: Tensor) -> Tensor:
    """The same maps, made pixel-major if they suit matrix products. They should come channels-last."""
    if suits_products(maps) and not _is_pixel_major(maps):
        return _PixelMajor.apply(maps)
    return maps


class Convolution(nn.Module):
    """A padded 1x1 or 3x3 convolution without bias.

    Attributes:
        weight: The taps that train, as (taps, taps, in channels, out channels).
        uncropped: After `crop`, the whole kernel as it was then. Otherwise None.
    """

    uncropped: Tensor | None

    def __init__(self, in_channels: int, out_channels: int, taps: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.padding = taps // 2
        # He's initialisation by fan-out, as in torchvision.
        deviation = (2 / out_channels) ** 0.5 / taps
        self.weight = nn.Parameter(torch.empty(taps, taps, in_channels, out_channels).normal_(std=deviation))
        # Left out of checkpoints, which then hold only what trains.
        self.register_buffer("uncropped", None, persistent=False)

    def crop(self, side: int) -> None:
        """Stops training the taps that only ever meet padding on maps of this side."""
        if self.padding and side <= self.stride:
            live = slice(1, 1 + side)
            self.uncropped = self.weight.detach()
            self.weight = nn.Parameter(self.uncropped[live, live].clone())

    def kernel(self) -> Tensor:
        """All taps, whether or not they train."""
        if self.uncropped is None:
            return self.weight
        live = slice(1, 1 + len(self.weight))
        kernel = self.uncropped.clone()
        kernel[live, live] = self.weight
        return kernel

    def forward(self, maps: Tensor) -> Tensor:
        kernel: Tensor
        if self.uncropped is not None and maps.shape[2:] == self.weight.shape[:2]:
            # The live taps cover these maps exactly.
            kernel = self.weight
            padding = 0
        else:
            kernel = self.kernel()
            padding = self.padding
        if not suits_products(maps):
            return functional.conv2d(maps, kernel.permute(TO_TORCH_KERNEL), None, self.stride, padding)
        pixels = arrange(maps).permute(_SWAP)  # (height, width, images, channels)
        if self.padding:
            return convolve(pixels, kernel, self.stride).permute(_SWAP)
        return _convolve_one_tap(pixels, kernel, self.stride).permute(_SWAP)


class BatchNorm(nn.BatchNorm2d):
    """Batch norm that can also add a shortcut and apply ReLU. On a view of its result, those could not be in place."""

    def __init__(self, channels: int, *, relu: bool) -> None:
        super().__init__(channels)
        self.relu = relu

    def forward(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        if not suits_products(maps):
            return self._add_and_activate(super().forward(maps), shortcut)
        images, channels, height, width = maps.shape
        pixels = super().forward(_pixels_as_images(maps))
        if shortcut is not None:
            shortcut = _pixels_as_images(shortcut)
        pixels = self._add_and_activate(pixels, shortcut)
        return pixels.view(height, width, images, channels).permute(_SWAP)

    def _add_and_activate(self, maps: Tensor, shortcut: Tensor | None) -> Tensor:
        if shortcut is not None:
            maps += shortcut
        return maps.relu_() if self.relu else maps


class _PixelMajor(torch.autograd.Function):
    """Makes maps pixel-major. Unlike `contiguous`, it puts the gradient back in the order of the layers before it."""

    @staticmethod
    def forward(context: Any, maps: Tensor) -> Tensor:
        return maps.permute(_SWAP).contiguous().permute(_SWAP)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return gradient.contiguous(memory_format=torch.channels_last)


def _convolve_one_tap(pixels: Tensor, kernel: Tensor, stride: int) -> Tensor:
    """A 1x1 convolution of (height, width, images, channels), which is a single matrix product."""
    pixels = pixels[::stride, ::stride]
    height, width, images, _ = pixels.shape
    return product(pixels.flatten(0, 2), kernel.flatten(0, 2)).unflatten(0, (height, width, images))


def _pixels_as_images(maps: Tensor) -> Tensor:
    """Each pixel as an image of its own: the statistics are the same, and torch's kernel needs no copy."""
    channels = maps.shape[1]
    return arrange(maps).permute(_SWAP).reshape(-1, channels, 1, 1)


def _is_pixel_major(maps: Tensor) -> bool:
    return maps.permute(_SWAP).is_contiguous()
