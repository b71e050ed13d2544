"""ResNet-18, with the outputs of torchvision's and far less work on small images."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from .convolution import CroppedConv, specialised


def resnet18(image_size: int = 32, weights: Mapping[str, Tensor] | None = None) -> "ResNet18":
    """A network from (n, 3, side, side) images to n logits, quickest when side is `image_size`.

    `weights` is a torchvision state dict. A head with several classes is replaced by a new one.
    """
    if image_size < 1:
        raise InputError(f"image_size must be at least 1, got {image_size}")
    return ResNet18(image_size, weights)


def _conv(before: int, after: int, kernel: int, stride: int) -> nn.Conv2d:
    conv = nn.Conv2d(before, after, kernel, stride, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
    return conv


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.stride = 1 if before == after else 2
        self.conv1: nn.Module = _conv(before, after, 3, self.stride)
        self.bn1 = nn.BatchNorm2d(after)
        self.conv2: nn.Module = _conv(after, after, 3, 1)
        self.bn2 = nn.BatchNorm2d(after)
        shortcut = [] if before == after else [_conv(before, after, 1, 2), nn.BatchNorm2d(after)]
        self.downsample = nn.Sequential(*shortcut)

    def specialise(self, side: int) -> int:
        """Adapts to input maps of this side, and returns the side of the output."""
        assert isinstance(self.conv1, nn.Conv2d) and isinstance(self.conv2, nn.Conv2d)
        after = -(-side // self.stride)
        self.conv1, self.conv2 = specialised(self.conv1, side), specialised(self.conv2, after)
        return after

    def forward(self, maps: Tensor) -> Tensor:
        inner = self.bn1(self.conv1(maps)).relu_()
        return self.bn2(self.conv2(inner)).add_(self.downsample(maps)).relu_()


class ResNet18(nn.Module):
    def __init__(self, image_size: int, weights: Mapping[str, Tensor] | None) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(before, after), _Block(after, after))
            for before, after in ((64, 64), (64, 128), (128, 256), (256, 512))
        )
        self.fc = nn.Linear(512, 1)
        if weights is not None:
            self._load_torchvision(weights)
        side = -(-image_size // 4)
        for block in [module for module in self.modules() if isinstance(module, _Block)]:
            side = block.specialise(side)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        maps = self.bn1(self.conv1(images.contiguous(memory_format=torch.channels_last)))
        # Pooling commutes with ReLU, which then has a quarter of the pixels to visit.
        maps = functional.max_pool2d(maps, 3, 2, 1).relu_()
        maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        return self.fc(maps.mean((2, 3))).squeeze(1)

    def torchvision_weights(self) -> dict[str, Tensor]:
        """A state dict for `torchvision.models.resnet18(num_classes=1)`."""
        weights = self.state_dict()
        for name, module in self.named_modules():
            if isinstance(module, CroppedConv):
                weights[f"{name}.weight"] = module.kernel().detach()
        return {name: tensor.clone(memory_format=torch.contiguous_format) for name, tensor in weights.items()}

    def _load_torchvision(self, weights: Mapping[str, Tensor]) -> None:
        weights = dict(weights)
        if "fc.weight" not in weights or len(weights["fc.weight"]) != 1:
            weights |= {"fc.weight": self.fc.weight, "fc.bias": self.fc.bias}
        try:
            self.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"these are not the weights of a ResNet-18: {str(error)[:300]}") from error
