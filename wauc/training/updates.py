"""Updates of tensors. They work in place, as a captured step keeps using the same memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from ..common.deferred import torch

if TYPE_CHECKING:
    from torch import Tensor


Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def without_gradients(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """The decorator `torch.no_grad()`, except that torch is imported only once the function is called."""

    @wraps(function)
    def wrapper(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        with torch.no_grad():
            return function(*arguments, **keywords)

    return wrapper


@without_gradients
def copy_into(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    """Overwrites each target with its source."""
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


@without_gradients
def blend_into(averages: Sequence[Tensor], values: Sequence[Tensor], share: Tensor) -> None:
    """Moves each running average towards its value, by a share of the way."""
    for average, value in zip(averages, values, strict=True):
        average.lerp_(value, share)
