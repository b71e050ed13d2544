"""Linear models and MLPs, several at a time."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class DenseStack(nn.Module):
    """Independent MLPs that see the same rows, run as batched products. No hidden layer makes them linear.

    All members start from the same weights. Each owns one row of `weights`, so an optimiser
    can give each its own rate in a single operation.
    """

    def __init__(self, features: int, hidden: Sequence[int], members: int = 1) -> None:
        super().__init__()
        self.shapes = [(after, before) for before, after in pairwise([features, *hidden, 1])]
        self.sizes = [size for after, before in self.shapes for size in (after * before, after)]
        initial = [(2 * torch.rand(after * before + after) - 1) / math.sqrt(before) for after, before in self.shapes]
        self.weights = nn.Parameter(torch.cat(initial).repeat(members, 1))

    def forward(self, rows: Tensor) -> Tensor:
        """(rows, features) to (members, rows)."""
        parts = self.weights.split(self.sizes, dim=1)
        state = rows.flatten(1).T.expand(len(self.weights), -1, -1)
        for matrix, bias, shape in zip(parts[:-2:2], parts[1::2], self.shapes, strict=False):
            state = torch.baddbmm(bias.unsqueeze(2), matrix.unflatten(1, shape), state).relu_()
        return torch.baddbmm(parts[-1].unsqueeze(2), parts[-2].unsqueeze(1), state).squeeze(1)
