"""Models that give one logit per row."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .resnet import ResNet18, resnet18

__all__ = ["resnet18"]


def __getattr__(name: str) -> "Callable[..., ResNet18]":
    """Imports `resnet18` on first use, so that trees score without torch."""
    if name != "resnet18":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .resnet import resnet18

    return resnet18
