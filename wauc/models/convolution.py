"""3x3 convolutions that skip the taps which, on a tiny feature map, only ever meet padding."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class CroppedConv(nn.Module):
    """A 3x3 convolution whose output is one pixel: only a 1x1 or 2x2 corner of the kernel is live."""

    full_weight: Tensor

    def __init__(self, conv: nn.Conv2d, side: int) -> None:
        super().__init__()
        self.side, self.stride = side, conv.stride
        self.live = (..., slice(1, 1 + side), slice(1, 1 + side))
        self.weight = nn.Parameter(conv.weight.detach()[self.live].clone())
        # Kept so that weights convert back unchanged; left out of checkpoints, as they never train.
        self.register_buffer("full_weight", conv.weight.detach(), persistent=False)

    def kernel(self) -> Tensor:
        kernel = self.full_weight.clone()
        kernel[self.live] = self.weight
        return kernel

    def forward(self, maps: Tensor) -> Tensor:
        if maps.shape[2:] != (self.side, self.side):
            return functional.conv2d(maps, self.kernel(), stride=self.stride, padding=1)
        return functional.conv2d(maps, self.weight)


class TwoByTwoConv(nn.Module):
    """A 3x3 convolution on a 2x2 map, as one dense product: 16 tap uses of 36 touch a pixel."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = conv.weight

    def forward(self, maps: Tensor) -> Tensor:
        if maps.shape[2:] != (2, 2):
            return functional.conv2d(maps, self.weight, padding=1)
        windows = [self.weight[..., 1 - row : 3 - row, 1 - col : 3 - col] for row in (0, 1) for col in (0, 1)]
        pixels = functional.conv2d(maps, torch.cat(windows))
        return pixels.reshape(len(maps), 2, 2, -1).permute(0, 3, 1, 2)


def specialised(conv: nn.Conv2d, side: int) -> nn.Module:
    """The quickest equivalent of a padded 3x3 convolution, for square maps of this side."""
    if side <= conv.stride[0]:
        return CroppedConv(conv, side)
    return TwoByTwoConv(conv) if side == 2 else conv
