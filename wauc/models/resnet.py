"""ResNet-18, with the outputs of torchvision's and far less work on small images.

The modules have torchvision's names, so that the two share the keys of their state dicts.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from .convolution import FROM_TORCH_KERNEL, TO_TORCH_KERNEL, BatchNorm, Convolution, arrange

# The first convolution and the pooling each halve an image's side.
_STEM_STRIDE = 4


def resnet18(image_size: int = 32, weights: Mapping[str, Tensor] | None = None) -> "ResNet18":
    """A ResNet-18 with one logit per image. It computes what torchvision's does, and on small images far faster.

    Args:
        image_size: The side of the images that it will train on. It takes any size, and is quickest at this one.
            The weights that only ever meet padding at this size do not train.
        weights: A state dict of torchvision's ResNet-18 to start from. A head with several classes is replaced by a
            new one. By default, all weights are random.

    Returns:
        A module from normalised (images, 3, height, width) to (images,). Its `torchvision_weights()` gives a state
        dict for torchvision again.

    Example:
        >>> import torch
        >>> network = resnet18(image_size=32)
        >>> network(torch.randn(4, 3, 32, 32)).shape
        torch.Size([4])
    """
    if image_size < 1:
        raise InputError(f"image_size must be at least 1, got {image_size}")
    return ResNet18(image_size, weights)


class _Block(nn.Module):
    """Two convolutions and a shortcut. A block that widens the maps also halves their side."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        widens = out_channels != in_channels
        self.conv1 = Convolution(in_channels, out_channels, taps=3, stride=2 if widens else 1)
        self.bn1 = BatchNorm(out_channels, relu=True)
        self.conv2 = Convolution(out_channels, out_channels, taps=3, stride=1)
        self.bn2 = BatchNorm(out_channels, relu=True)
        self.downsample = nn.Sequential()
        if widens:
            self.downsample.append(Convolution(in_channels, out_channels, taps=1, stride=2))
            self.downsample.append(BatchNorm(out_channels, relu=False))

    def crop(self, side: int) -> int:
        """Adapts to input maps of this side, and returns the side of the output."""
        output_side = math.ceil(side / self.conv1.stride)
        self.conv1.crop(side)
        self.conv2.crop(output_side)
        return output_side

    def forward(self, maps: Tensor) -> Tensor:
        residual = self.bn1(self.conv1(maps))
        residual = self.conv2(residual)
        return self.bn2(residual, shortcut=self.downsample(maps))


def _layer(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(_Block(in_channels, out_channels), _Block(out_channels, out_channels))


class ResNet18(nn.Module):
    """The network that `resnet18` makes, where the arguments are explained. `outputs` is the logits per image."""

    def __init__(self, image_size: int, weights: Mapping[str, Tensor] | None, outputs: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, kernel_size=7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        nn.init.kaiming_normal_(self.conv1.weight, mode="fan_out", nonlinearity="relu")
        self.layer1 = _layer(64, 64)
        self.layer2 = _layer(64, 128)
        self.layer3 = _layer(128, 256)
        self.layer4 = _layer(256, 512)
        self.fc = nn.Linear(512, outputs)
        if weights is not None:
            self._load_torchvision(weights)

        side = math.ceil(image_size / _STEM_STRIDE)
        blocks = [module for module in self.modules() if isinstance(module, _Block)]
        for block in blocks:
            side = block.crop(side)

    def forward(self, images: Tensor) -> Tensor:
        """The logits of some images.

        Args:
            images: Normalised, as (images, 3, height, width).

        Returns:
            A tensor of (images,), or with several outputs of (images, outputs). It is never in bfloat16.
        """
        maps = self.bn1(self.conv1(images.contiguous(memory_format=torch.channels_last)))
        # Pooling commutes with ReLU, which then has a quarter of the pixels to visit.
        maps = arrange(functional.max_pool2d(maps, kernel_size=3, stride=2, padding=1).relu_())
        maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        if maps.dtype == torch.bfloat16:
            with torch.autocast(maps.device.type, enabled=False):
                return self._head(maps)
        return self._head(maps)

    def torchvision_weights(self) -> dict[str, Tensor]:
        """A copy of the weights, as a state dict for `torchvision.models.resnet18(num_classes=1)`."""
        weights = self.state_dict()
        for name, convolution in self._convolutions().items():
            weights[name] = convolution.kernel().detach().permute(TO_TORCH_KERNEL)
        return {name: tensor.clone(memory_format=torch.contiguous_format) for name, tensor in weights.items()}

    def _head(self, maps: Tensor) -> Tensor:
        features = maps.to(self.fc.weight.dtype).mean((2, 3))  # (images, 512)
        return self.fc(features).squeeze(1)

    def _load_torchvision(self, weights: Mapping[str, Tensor]) -> None:
        weights = dict(weights)
        has_one_output = "fc.weight" in weights and len(weights["fc.weight"]) == 1
        if not (has_one_output and self.fc.out_features == 1):
            weights["fc.weight"] = self.fc.weight
            weights["fc.bias"] = self.fc.bias
        try:
            for name in self._convolutions():
                if name in weights:
                    weights[name] = weights[name].permute(FROM_TORCH_KERNEL)
            self.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"these are not the weights of a ResNet-18: {str(error)[:300]}") from error

    def _convolutions(self) -> dict[str, Convolution]:
        """The convolutions whose kernels are not in torch's order, by the name of their weight."""
        return {f"{name}.weight": module for name, module in self.named_modules() if isinstance(module, Convolution)}
