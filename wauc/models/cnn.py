"""A small convolutional network, for images of any size."""

from torch import nn


def small_cnn(channels: int, outputs: int = 1) -> nn.Module:
    """A network from (images, channels, height, width) to (images, outputs)."""
    return nn.Sequential(
        *_block(channels, 16, stride=1),
        *_block(16, 32, stride=2),
        *_block(32, 64, stride=2),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(64 * 2 * 2, outputs),
    )


def _block(in_channels: int, out_channels: int, stride: int) -> list[nn.Module]:
    return [
        nn.Conv2d(in_channels, out_channels, kernel_size=3, stride=stride, padding=1, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    ]
