"""Linear models and MLPs, several at a time."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from .products import untracked_product

Layers = list[tuple[Tensor, Tensor]]


class DenseStack(nn.Module):
    """Independent MLPs that see the same rows, run as batched products. No hidden layer makes them linear.

    All members start from the same weights. Each owns one row of `weights`, so an optimiser
    can give each its own rate in a single operation.
    """

    def __init__(self, features: int, hidden: Sequence[int], members: int = 1, outputs: int = 1) -> None:
        super().__init__()
        self.shapes = [(after, before) for before, after in pairwise([features, *hidden, outputs])]
        self.sizes = [size for after, before in self.shapes for size in (after * before, after)]
        initial = [(2 * torch.rand(after * before + after) - 1) / math.sqrt(before) for after, before in self.shapes]
        self.weights = nn.Parameter(torch.cat(initial).repeat(members, 1))

    def forward(self, rows: Tensor) -> Tensor:
        """(rows, features) to (members, rows); or, for one member with several outputs, to (rows, outputs)."""
        rows, has_one_output = rows.flatten(1), self.shapes[-1][0] == 1
        if has_one_output and rows.is_cpu and not rows.requires_grad and not torch.compiler.is_compiling():
            return _Perceptrons.apply(self.weights, rows, self.layers)
        state = rows.T.expand(len(self.weights), -1, -1)
        for depth, (matrix, bias) in enumerate(self.layers(self.weights)):
            state = torch.baddbmm(bias, matrix, state.relu_() if depth else state)
        return state.squeeze(1) if has_one_output else state[0].T

    def layers(self, weights: Tensor) -> Layers:
        """Views of each layer's (members, after, before) matrices and (members, after, 1) biases."""
        parts = weights.split(self.sizes, dim=1)
        pairs = zip(parts[::2], parts[1::2], self.shapes, strict=True)
        return [(matrix.unflatten(1, shape), bias.unsqueeze(2)) for matrix, bias, shape in pairs]


class _Perceptrons(torch.autograd.Function):
    """The same network with its backward pass written out. Autograd's leaves gradients in slow memory orders."""

    @staticmethod
    def forward(context: Any, weights: Tensor, rows: Tensor, layers: Callable[[Tensor], Layers]) -> Tensor:
        # One product for each member, even in the first layer, so that a member rounds as it would alone.
        states = [rows.T.expand(len(weights), -1, -1).contiguous()]
        context.layers, context.views = layers, layers(weights)
        for depth, (matrix, bias) in enumerate(context.views):
            states.append(untracked_product(matrix, states[-1].relu_() if depth else states[-1]).add_(bias))
        context.save_for_backward(weights, *states[:-1])
        return states[-1].squeeze(1).clone()

    @staticmethod
    @once_differentiable
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, None, None]:
        weights, *states = context.saved_tensors
        gradient, slopes = torch.empty_like(weights), slopes.unsqueeze(1).contiguous()
        for depth, (matrix_gradient, bias_gradient) in reversed(list(enumerate(context.layers(gradient)))):
            bias_gradient.copy_(slopes.sum(2, keepdim=True))
            matrix_gradient.copy_(untracked_product(slopes, states[depth].mT))
            if depth:
                matrix = context.views[depth][0].mT
                slopes = matrix * slopes if slopes.shape[1] == 1 else untracked_product(matrix, slopes)
                torch.ops.aten.threshold_backward.grad_input(slopes, states[depth], 0, grad_input=slopes)
        return gradient, None, None
