"""A loss's own variables: the tensors, beside the network's weights, that its optimiser trains."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from ..common.deferred import torch
from ..errors import InputError
from ..training.optimizers import StackOptimizer

if TYPE_CHECKING:
    from torch import Tensor


# The least and the greatest value. None leaves that side open.
Bounds = tuple[float | None, float | None]


@dataclass(frozen=True)
class UpdateRule:
    """How one variable is trained. The fields are the keywords of `LossMethod.keep`."""

    ascend: bool = False
    bounds: Bounds | None = None
    lr: float | Tensor | None = None

    def __post_init__(self) -> None:
        if self.bounds is not None and not _are_bounds(self.bounds):
            problem = "bounds must be (least, greatest), with None for an open side, such as (0, None)"
            raise InputError(f"keep: {problem}; got {self.bounds!r}")
        if self.lr is not None and not isinstance(self.lr, torch.Tensor):
            if not (isinstance(self.lr, Real) and 0 < self.lr < math.inf):
                raise InputError(f"keep: lr must be a finite number above 0, got {self.lr!r}")

    @property
    def is_given(self) -> bool:
        """Whether any keyword was set."""
        return self.ascend or self.bounds is not None or self.lr is not None


class VariableOptimizer:
    """Projected descent or ascent in one variable, by an optimiser that has been made for that variable."""

    def __init__(self, variable: Tensor, rule: UpdateRule, optimizer: StackOptimizer) -> None:
        self._variable = variable
        self._rule = rule
        self._optimizer = optimizer
        self._project()

    def step(self, now: Mapping[str, Tensor]) -> None:
        """Applies the variable's gradient, and clears it. A variable that the loss did not use stays as it is."""
        if self._variable.grad is None:
            return
        if self._rule.ascend:
            self._variable.grad.neg_()
        self._optimizer.step(now)
        self._project()

    def tensors(self) -> list[Tensor]:
        """The state that a checkpoint must hold."""
        return self._optimizer.tensors()

    def _project(self) -> None:
        if self._rule.bounds is not None:
            self._variable.detach().clamp_(*self._rule.bounds)


def parts_of(holder: object) -> Iterator[object]:
    """The object, and all that lies within it if it is a list, a tuple, a dictionary or a module. Each comes once."""
    seen = set()
    waiting = [holder]
    # The list grows during the loop.
    for part in waiting:
        if id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        if isinstance(part, torch.nn.Module):
            # Not only its registered parameters: some libraries' losses hold their variables as plain attributes.
            waiting += vars(part).values()
        elif isinstance(part, dict):
            waiting += part.values()
        elif isinstance(part, list | tuple):
            waiting += part


def tensors_in(holder: object) -> list[Tensor]:
    """The tensors among `parts_of` the object."""
    return [part for part in parts_of(holder) if isinstance(part, torch.Tensor)]


def tensors_of_optimizers(holder: object) -> list[Tensor]:
    """The tensors that are trained by any torch optimiser among `parts_of` the object."""
    optimizers = [part for part in parts_of(holder) if isinstance(part, torch.optim.Optimizer)]
    return [tensor for optimizer in optimizers for group in optimizer.param_groups for tensor in group["params"]]


def leaves_of(loss: Tensor) -> list[Tensor]:
    """The tensors to which the loss's backward pass would give a gradient."""
    leaves = []
    seen = set()
    waiting = [loss.grad_fn]
    while waiting:
        node = waiting.pop()
        if node is None or node in seen:
            continue
        seen.add(node)
        if hasattr(node, "variable"):
            leaves.append(node.variable)
        waiting += [earlier for earlier, _ in node.next_functions]
    return leaves


def refuse_untrained(loss: Tensor, trained: Iterable[Tensor], holders: object) -> None:
    """Refuses a loss that uses a variable which is not `trained`: a Parameter, or a tensor within `holders`."""
    held_ids = {id(tensor) for tensor in tensors_in(holders)}
    for leaf in without(leaves_of(loss), trained):
        # Any other leaf is made for this step alone, as for an inner gradient.
        if isinstance(leaf, torch.nn.Parameter) or id(leaf) in held_ids:
            problem = f"the loss uses a variable of shape {tuple(leaf.shape)} that nothing trains"
            raise InputError(f"{problem}. Make it in `setup` and pass it through `keep`, or turn off its requires_grad")


def without(tensors: Iterable[Tensor], others: Iterable[Tensor]) -> list[Tensor]:
    """The tensors that are not among the others, by identity."""
    other_ids = {id(tensor) for tensor in others}
    return [tensor for tensor in tensors if id(tensor) not in other_ids]


def move_to(tensor: Tensor, device: torch.device) -> None:
    """Moves a tensor in place, so that whoever holds it finds it on the device."""
    if tensor.device.type == device.type:
        return
    moved = tensor.detach().to(device).requires_grad_(tensor.requires_grad)
    if isinstance(tensor, torch.nn.Parameter):
        moved = torch.nn.Parameter(moved, tensor.requires_grad)
    torch.utils.swap_tensors(tensor, moved)


def _are_bounds(bounds: object) -> bool:
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        return False
    given = [bound for bound in bounds if bound is not None]
    if not given or not all(isinstance(bound, Real) and not math.isnan(bound) for bound in given):
        return False
    return given[0] <= given[-1]
