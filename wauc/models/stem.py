"""ResNet's first convolution, batch norm and max-pool, with fewer passes over their large maps.

Batch norm with a positive scale commutes with taking maxima, so it is applied after the pooling, to a
quarter of the pixels. A channel with a negative scale has its convolution negated instead.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

_POOL = (3, 2, 1)


def pooled_stem(images: Tensor, convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> Tensor:
    images = images.contiguous(memory_format=torch.channels_last)
    plain = not images.is_cpu or torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu")
    if plain or not norm.training or not len(images):
        return functional.max_pool2d(norm(convolution(images)), *_POOL)
    signs = torch.where(norm.weight < 0, -1, 1)
    kernel = convolution.weight * signs.view(-1, 1, 1, 1)
    maps = functional.conv2d(images, kernel, None, convolution.stride, convolution.padding)
    pooled, mean, variance = _StandardisedMaxima.apply(maps, norm.eps)
    _track(norm, mean * signs, variance, maps[:, 0].numel())
    return torch.addcmul(norm.bias.view(-1, 1, 1), pooled, (norm.weight * signs).view(-1, 1, 1))


def _track(norm: Any, mean: Tensor, variance: Tensor, count: int) -> None:
    norm.num_batches_tracked += 1
    share = 1 / float(norm.num_batches_tracked) if norm.momentum is None else norm.momentum
    norm.running_mean.lerp_(mean, share)
    norm.running_var.lerp_(variance * count / max(count - 1, 1), share)


class _StandardisedMaxima(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
        mean, variance = torch.batch_norm_update_stats(maps, None, None, 0.0)
        scale = (variance + epsilon).rsqrt().view(-1, 1, 1)
        pooled, places = functional.max_pool2d(maps, *_POOL, return_indices=True)
        pooled.sub_(mean.view(-1, 1, 1)).mul_(scale)
        context.save_for_backward(maps, pooled, places, mean, scale)
        context.mark_non_differentiable(mean, variance)
        return pooled, mean, variance

    @staticmethod
    @once_differentiable
    def backward(context: Any, slopes: Tensor, *unused: Tensor) -> tuple[Tensor, None]:
        maps, pooled, places, mean, scale = context.saved_tensors
        slopes, count = slopes * scale, maps[:, 0].numel()
        shift, tilt = (-_by_pixel(it).sum((0, 1)).view(-1, 1, 1) / count for it in (slopes, slopes * pooled))
        # Every pixel moves the mean and the variance; only the maxima reach the output directly.
        gradient = torch.addcmul(shift - tilt * scale * mean.view(-1, 1, 1), maps, tilt * scale)
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        _by_pixel(gradient).scatter_add_(1, _by_pixel(places), _by_pixel(slopes))
        return gradient, None


def _by_pixel(maps: Tensor) -> Tensor:
    """(images, pixels, channels): a view, if the maps are channels-last."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2)
