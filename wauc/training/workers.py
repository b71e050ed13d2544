"""The processes that train one network together, and all that they send each other, through `torch.distributed`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..common.deferred import torch
from .updates import without_gradients

if TYPE_CHECKING:
    from torch import Tensor


class WorkerLostError(RuntimeError):
    """Another worker of the same trial no longer answers. That is no fault of the trial."""


@dataclass(frozen=True)
class Workers:
    """The workers of torch's default process group, as one of them sees them.

    Every worker must make the same calls, in the same order.

    Attributes:
        rank: This worker's number, counted from 0. Where workers could differ, the first one decides.
        count: How many there are.
    """

    rank: int
    count: int

    def add_up(self, tensor: Tensor) -> None:
        """Replaces a contiguous tensor with its sum over all workers."""
        _communicate(torch.distributed.all_reduce, tensor)

    @without_gradients
    def copy_from_first(self, tensors: Iterable[Tensor]) -> None:
        """Overwrites each tensor with the first worker's."""
        for tensor in tensors:
            contiguous = tensor.detach().contiguous()
            _communicate(torch.distributed.broadcast, contiguous, src=0)
            if not tensor.is_contiguous():
                tensor.copy_(contiguous)

    def as_the_first_says(self, answer: bool) -> bool:
        """The first worker's answer to a question on which they must agree, such as whether time is up."""
        shared = torch.tensor([int(answer)])
        self.copy_from_first([shared])
        return bool(shared)

    def bytes_of_the_first(self, content: bytes) -> bytes:
        """The content that the first worker passes. That of the others is ignored."""
        size = torch.tensor([len(content)])
        self.copy_from_first([size])
        if size == 0:
            return b""
        buffer = bytearray(content if self.rank == 0 else int(size))
        self.copy_from_first([torch.frombuffer(buffer, dtype=torch.uint8)])
        return bytes(buffer)


def _communicate(collective: Callable[..., Any], tensor: Tensor, **arguments: int) -> None:
    try:
        collective(tensor, **arguments)
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        # Gloo has no class of its own for a connection that has closed.
        raise WorkerLostError(str(error)) from error
