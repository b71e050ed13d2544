"""Linear models and MLPs, several at a time."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from .products import untracked_product


class Layer(NamedTuple):
    """One layer of every member, as views of a (members, weights) tensor."""

    # (members, fan out, fan in)
    matrix: Tensor
    # (members, fan out, 1)
    bias: Tensor


class DenseStack(nn.Module):
    """Independent MLPs that see the same rows, run as batched products. No hidden layer makes them linear.

    All members start from the same weights. Each owns one row of `weights`, so an optimiser can give each its own
    rate in a single operation. That row holds each layer's matrix and then its bias.
    """

    def __init__(self, features: int, hidden: Sequence[int], members: int = 1, outputs: int = 1) -> None:
        super().__init__()
        self.outputs = outputs
        self._matrix_shapes = []
        self._part_sizes = []
        initial = []
        for fan_in, fan_out in pairwise([features, *hidden, outputs]):
            self._matrix_shapes.append((fan_out, fan_in))
            self._part_sizes += [fan_out * fan_in, fan_out]
            # Uniform within 1 / sqrt(fan in), as in torch's own linear layers.
            initial.append((2 * torch.rand(fan_out * fan_in + fan_out) - 1) / math.sqrt(fan_in))
        self.weights = nn.Parameter(torch.cat(initial).repeat(members, 1))

    def forward(self, rows: Tensor) -> Tensor:
        """From (rows, features) to (members, rows); or, for one member with several outputs, to (rows, outputs)."""
        rows = rows.flatten(1)
        if self.outputs == 1 and rows.is_cpu and not rows.requires_grad and not torch.compiler.is_compiling():
            return _WrittenOutBackward.apply(self.weights, rows, self.layers)
        state = rows.T.expand(len(self.weights), -1, -1)  # (members, width, rows)
        for depth, layer in enumerate(self.layers(self.weights)):
            if depth > 0:
                state = state.relu_()
            state = torch.baddbmm(layer.bias, layer.matrix, state)
        if self.outputs == 1:
            return state.squeeze(1)
        return state[0].T

    def layers(self, weights: Tensor) -> list[Layer]:
        """The layers within `self.weights`, or within another tensor of its shape, such as its gradient."""
        parts = weights.split(self._part_sizes, dim=1)
        matrices = parts[::2]
        biases = parts[1::2]
        return [
            Layer(matrix.unflatten(1, shape), bias.unsqueeze(2))
            for matrix, bias, shape in zip(matrices, biases, self._matrix_shapes, strict=True)
        ]


class _WrittenOutBackward(torch.autograd.Function):
    """A stack with one output, on a CPU. Autograd's own backward pass leaves gradients in slow memory orders."""

    @staticmethod
    def forward(context: Any, weights: Tensor, rows: Tensor, layers_of: Callable[[Tensor], list[Layer]]) -> Tensor:
        context.layers_of = layers_of
        context.layers = layers_of(weights)
        # (members, width, rows). One product for each member, even in the first layer, so that a member rounds as
        # it would alone.
        state = rows.T.expand(len(weights), -1, -1).contiguous()
        layer_inputs = []
        for depth, layer in enumerate(context.layers):
            if depth > 0:
                state.relu_()
            layer_inputs.append(state)
            state = untracked_product(layer.matrix, state).add_(layer.bias)
        context.save_for_backward(weights, *layer_inputs)
        return state.squeeze(1).clone()

    @staticmethod
    @once_differentiable
    def backward(context: Any, logit_gradient: Tensor) -> tuple[Tensor, None, None]:
        weights, *layer_inputs = context.saved_tensors
        gradient = torch.empty_like(weights)
        layer_gradients = context.layers_of(gradient)
        # The loss's derivative in the current layer's outputs, as (members, fan out, rows).
        slopes = logit_gradient.unsqueeze(1).contiguous()
        for depth in reversed(range(len(layer_inputs))):
            layer_gradients[depth].bias.copy_(slopes.sum(2, keepdim=True))
            layer_gradients[depth].matrix.copy_(untracked_product(slopes, layer_inputs[depth].mT))
            if depth > 0:
                slopes = _slopes_before(context.layers[depth], layer_inputs[depth], slopes)
        return gradient, None, None


def _slopes_before(layer: Layer, layer_input: Tensor, slopes: Tensor) -> Tensor:
    """Carries the loss's derivative back through a layer, and through the ReLU that gave the layer its input."""
    has_one_output = slopes.shape[1] == 1
    slopes = layer.matrix.mT * slopes if has_one_output else untracked_product(layer.matrix.mT, slopes)
    # ReLU's own backward pass, in place.
    torch.ops.aten.threshold_backward.grad_input(slopes, layer_input, 0, grad_input=slopes)
    return slopes
