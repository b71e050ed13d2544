"""Models that give one logit per row."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .resnet import resnet18

__all__ = ["resnet18"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that trees score without torch."""
    if name != "resnet18":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .resnet import resnet18

    return resnet18
