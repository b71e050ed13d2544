"""Models that give one logit per row."""

from .resnet import resnet18

__all__ = ["resnet18"]
