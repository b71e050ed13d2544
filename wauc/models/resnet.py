"""ResNet-18, with the outputs of torchvision's and far less work on small images."""

from collections.abc import Mapping
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from .convolution import BatchNorm, Convolution, arrange


def resnet18(image_size: int = 32, weights: Mapping[str, Tensor] | None = None) -> "ResNet18":
    """A network from (n, 3, side, side) images to n logits, quickest when side is `image_size`.

    `weights` is a torchvision state dict. A head with several classes is replaced by a new one.
    """
    if image_size < 1:
        raise InputError(f"image_size must be at least 1, got {image_size}")
    return ResNet18(image_size, weights)


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = 1 if before == after else 2
        self.conv1, self.bn1 = Convolution(before, after, 3, stride), BatchNorm(after, relu=True)
        self.conv2, self.bn2 = Convolution(after, after, 3, 1), BatchNorm(after, relu=True)
        shortcut = [] if before == after else [Convolution(before, after, 1, 2), BatchNorm(after, relu=False)]
        self.downsample = nn.Sequential(*shortcut)

    def crop(self, side: int) -> int:
        """Adapts to input maps of this side, and returns the side of the output."""
        after = -(-side // self.conv1.stride)
        self.conv1.crop(side)
        self.conv2.crop(after)
        return after

    def forward(self, maps: Tensor) -> Tensor:
        return self.bn2(self.conv2(self.bn1(self.conv1(maps))), self.downsample(maps))


class ResNet18(nn.Module):
    def __init__(self, image_size: int, weights: Mapping[str, Tensor] | None, outputs: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        nn.init.kaiming_normal_(self.conv1.weight, mode="fan_out", nonlinearity="relu")
        widths = (64, 64), (64, 128), (128, 256), (256, 512)
        layers = (nn.Sequential(_Block(before, after), _Block(after, after)) for before, after in widths)
        self.layer1, self.layer2, self.layer3, self.layer4 = layers
        self.fc = nn.Linear(512, outputs)
        if weights is not None:
            self._load_torchvision(weights)
        side = -(-image_size // 4)
        for block in [module for module in self.modules() if isinstance(module, _Block)]:
            side = block.crop(side)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.bn1(self.conv1(images.contiguous(memory_format=torch.channels_last)))
        # Pooling commutes with ReLU, which then has a quarter of the pixels to visit.
        maps = arrange(functional.max_pool2d(maps, 3, 2, 1).relu_())
        maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        with torch.autocast(maps.device.type, enabled=False) if maps.dtype == torch.bfloat16 else nullcontext():
            return self.fc(maps.to(self.fc.weight.dtype).mean((2, 3))).squeeze(1)

    def torchvision_weights(self) -> dict[str, Tensor]:
        """A state dict for `torchvision.models.resnet18(num_classes=1)`."""
        weights = self.state_dict()
        for name, convolution in self._convolutions().items():
            weights[name] = convolution.kernel().detach().permute(3, 2, 0, 1)
        return {name: tensor.clone(memory_format=torch.contiguous_format) for name, tensor in weights.items()}

    def _load_torchvision(self, weights: Mapping[str, Tensor]) -> None:
        weights = dict(weights)
        if "fc.weight" not in weights or len(weights["fc.weight"]) != 1 or self.fc.out_features > 1:
            weights |= {"fc.weight": self.fc.weight, "fc.bias": self.fc.bias}
        try:
            for name in weights.keys() & self._convolutions().keys():
                weights[name] = weights[name].permute(2, 3, 1, 0)
            self.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"these are not the weights of a ResNet-18: {str(error)[:300]}") from error

    def _convolutions(self) -> dict[str, Convolution]:
        """By the name of their weight."""
        return {f"{name}.weight": module for name, module in self.named_modules() if isinstance(module, Convolution)}
