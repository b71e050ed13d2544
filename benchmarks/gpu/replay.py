"""A CUDA graph's behaviour on a CPU, so that captured steps can be checked without a card."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from wauc.training.graphs import Step

_NEED_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Recording(TorchDispatchMode):
    """Keeps each operation with its very tensors and numbers. Like a capture, it refuses one that the host awaits."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Any, Any, Any, Any]] = []

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if _NEED_VALUES & set(operation.tags) or operation is torch.ops.aten.lift_fresh.default:
            raise RuntimeError(f"{operation} makes the host wait for the device, or sends it data")
        result = operation(*args, **(kwargs := kwargs or {}))
        if not (operation.is_view or torch.Tag.inplace_view in operation.tags):
            self.calls.append((operation, args, kwargs, result))
        return result

    @torch.no_grad()
    def replay(self) -> None:
        for operation, args, kwargs, result in self.calls:
            for kept, fresh in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs)), strict=True):
                if isinstance(kept, Tensor) and kept.data_ptr() != fresh.data_ptr():
                    kept.data.copy_(fresh)


def replayed(step: Step) -> Step:
    step()
    with Recording() as recording:
        step()
    return recording.replay
