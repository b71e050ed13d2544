"""Class-stratified batches, taken by indexing one tensor."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..common.deferred import torch
from ..data.weights import draw_by_weight
from ..models.rows import Rows, send
from .augment import draw_transforms, transform

if TYPE_CHECKING:
    from torch import Tensor


# Indices are sent to the device for this many batches at a time.
_BATCHES_A_BLOCK = 1024


class Classes:
    """A batch's labels, with the mean of any values over its positives and over its negatives.

    The mean of an absent class is 0. Unlike a boolean mask, these means never make the host wait for a GPU.

    Args:
        labels: 1.0 or 0.0 for each row, as (rows,). With more than two classes, one-hot as (classes, rows).
        weights: With more than two classes, the (rows,) weights that restore the classes' shares. The least is 1.

    Attributes:
        positive_weights: Each row's weight in a mean over the positives, in the shape of `labels`.
        negative_weights: The same for the negatives.
    """

    def __init__(self, labels: Tensor, weights: Tensor | None = None) -> None:
        self.labels = labels
        self.weights = weights
        positive = labels
        negative = 1 - labels
        if weights is not None:
            positive = positive * weights
            negative = negative * weights
        self.positive_weights = positive / positive.sum(-1, keepdim=True).clamp(min=1)
        self.negative_weights = negative / negative.sum(-1, keepdim=True).clamp(min=1)
        self._against_rest = [Classes(of_class, weights) for of_class in labels] if labels.ndim == 2 else []
        self._row_indices: Tensor | None = None

    @property
    def indices(self) -> Tensor:
        """Each row's index among the training rows of this fold, as (rows,) of int64.

        An index may come more than once: a rare class is oversampled, and TabM has a logit for each head.
        """
        assert self._row_indices is not None, "these labels belong to no batch"
        heads = self.labels.shape[-1] // len(self._row_indices)
        return self._row_indices.repeat(heads)

    @property
    def by_class(self) -> list[Classes]:
        """With more than two classes, the labels of each class against the rest."""
        return [against_rest.of_rows(self._row_indices) for against_rest in self._against_rest]

    def of_rows(self, indices: Tensor | None) -> Classes:
        """The same labels, as those of a batch.

        Args:
            indices: The batch's rows, as (batch size,).

        Returns:
            A copy that shares this one's tensors.
        """
        of_batch = copy(self)
        of_batch._row_indices = indices
        return of_batch

    def positive_mean(self, values: Tensor) -> Tensor:
        """The mean over the positive rows.

        Args:
            values: One for each row, as (..., rows).

        Returns:
            The mean, as (..., 1).
        """
        return (values * self.positive_weights).sum(-1, keepdim=True)

    def negative_mean(self, values: Tensor) -> Tensor:
        """The mean over the negative rows.

        Args:
            values: One for each row, as (..., rows).

        Returns:
            The mean, as (..., 1).
        """
        return (values * self.negative_weights).sum(-1, keepdim=True)


@dataclass(frozen=True)
class Batch:
    """The rows of one training step, on the device, with their labels.

    Attributes:
        rows: What the network takes, as (rows, features) or (rows, channels, height, width).
        classes: The rows' `labels` and `indices`, with `positive_mean` and `negative_mean`.
    """

    rows: Tensor
    classes: Classes


class Selection(NamedTuple):
    """All that differs from one batch to the next, on the device. These are the inputs of a captured step."""

    # The rows' indices, as (batch size,).
    indices: Tensor
    # The rows themselves, if only the host holds all the rows.
    rows: Tensor | None = None
    # With augmentation, an affine map for each image, as (batch size, 2, 3).
    transforms: Tensor | None = None


class Batches:
    """Draws batches that all hold the same number of each class, in the same places. So they share their labels.

    Args:
        rows: The training rows.
        labels: Each row's class, counted from 0.
        batch_size: The most rows in a batch. With more than two classes, rounding may add a few.
        least_share: Each of two classes gets at least this share of a batch. 0 keeps the natural ratio.
        augment: Whether images are flipped, shifted and turned.
        seed: A batch's rows depend on this and on the stream alone.
        heads: How many logits the model gives a row in training. The labels come as many times, end to end.
        weights: Within a class, rows are drawn in proportion to these, so that every loss weighs them without knowing.

    Attributes:
        size: The rows in a batch.
        per_epoch: The batches in an epoch.
        classes: The labels of every batch, without the `indices` of any.
    """

    def __init__(
        self,
        rows: Rows,
        labels: np.ndarray,
        *,
        batch_size: int,
        least_share: float,
        augment: bool,
        seed: int,
        heads: int = 1,
        weights: np.ndarray | None = None,
    ) -> None:
        self.rows = rows
        self.seed = seed
        self.weights = weights
        self.augment = augment and rows.are_images
        size = min(batch_size, len(labels))
        self.per_epoch = math.ceil(len(labels) / size)

        class_totals = np.bincount(labels, weights, minlength=2)
        shares = class_totals / class_totals.sum()
        if len(shares) > 2:
            class_order = list(range(len(shares)))
            counts = _multiclass_counts(size, shares, least_share)
            self.classes = _multiclass_labels(counts, shares, heads, rows.device)
            self._counts = counts.tolist()
        else:
            class_order = [1, 0]
            positives = _positive_count(size, float(shares[1]), least_share)
            is_positive = torch.arange(size) < positives
            self.classes = Classes(send(is_positive.float().repeat(heads), rows.device))
            self._counts = [positives, size - positives]
        # A batch holds `_counts[i]` of the rows `_pools[i]`, one class after another.
        self._pools = [np.flatnonzero(labels == label) for label in class_order]
        self.size: int = sum(self._counts)

    def draw(self, count: int, *stream: int) -> Iterator[Batch]:
        """So many batches. `stream` names a sequence of random draws, such as an epoch's number."""
        return map(self.assemble, self.select(count, *stream))

    def select(self, count: int, *stream: int) -> Iterator[Selection]:
        """The random half of `draw`: which rows each batch holds, and how they are augmented."""
        random = np.random.default_rng([self.seed, len(stream), *stream])
        indices_by_class = [
            self._draw_from(pool, count * in_a_batch, random).reshape(count, in_a_batch)
            for pool, in_a_batch in zip(self._pools, self._counts, strict=True)
        ]
        for start in range(0, count, _BATCHES_A_BLOCK):
            block = np.hstack([indices[start : start + _BATCHES_A_BLOCK] for indices in indices_by_class])
            yield from self._select_block(block, random)

    def assemble(self, selection: Selection) -> Batch:
        """The other half of `draw`, which is all on the device, and so can be part of a captured step."""
        rows = selection.rows
        if rows is None:
            rows = self.rows.tensor.index_select(0, selection.indices)
        if selection.transforms is not None:
            rows = transform(rows, selection.transforms)
        return Batch(rows, self.classes.of_rows(selection.indices))

    def _draw_from(self, pool: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """So many of one class's rows. Without weights, no row comes again before all have come."""
        if self.weights is not None:
            return pool[draw_by_weight(self.weights[pool], count, random)]
        passes = math.ceil(count / len(pool))
        return np.concatenate([random.permutation(pool) for _ in range(passes)])[:count]

    def _select_block(self, block: np.ndarray, random: np.random.Generator) -> Iterator[Selection]:
        """The selections for a block of indices, which is (batches, batch size)."""
        on_host = torch.from_numpy(block)
        indices_by_batch = send(on_host, self.rows.device)
        rows_by_batch: Iterable[Tensor | None] = [None] * len(block)
        if not self.rows.on_device:
            rows_by_batch = self.rows.prefetched(on_host)
        transforms_by_batch: Iterable[Tensor | None] = [None] * len(block)
        if self.augment:
            height, width = self.rows.tensor.shape[2:]
            drawn = draw_transforms(random, block.size, height, width)
            transforms_by_batch = send(torch.from_numpy(drawn), self.rows.device).split(self.size)
        for indices, rows, transforms in zip(indices_by_batch, rows_by_batch, transforms_by_batch, strict=True):
            yield Selection(indices, rows, transforms)


def _positive_count(size: int, positive_share: float, least_share: float) -> int:
    """How many of a batch's rows are positive. Each class gets at least one."""
    share = min(max(positive_share, least_share), 1 - least_share)
    return min(max(round(share * size), 1), size - 1)


def _multiclass_counts(size: int, shares: np.ndarray, least_share: float) -> np.ndarray:
    """How many of a batch's rows each class gets, at least one.

    Twice `least_share` of a batch is dealt evenly, as it would be to two classes. The rest follows their shares.
    """
    even_part = 2 * least_share
    batch_shares = (1 - even_part) * shares + even_part / len(shares)
    return np.rint(size * batch_shares).clip(1).astype(int)


def _multiclass_labels(counts: np.ndarray, shares: np.ndarray, heads: int, device: torch.device) -> Classes:
    """The labels of a batch that holds `counts` rows of each class, weighted back to the classes' `shares`."""
    labels = torch.from_numpy(np.tile(np.repeat(np.arange(len(counts)), counts), heads))  # (heads * rows,)
    one_hot = (torch.arange(len(counts))[:, None] == labels).float()  # (classes, heads * rows)
    share_of_a_row = shares / counts
    class_weights = torch.from_numpy(share_of_a_row / share_of_a_row.min()).float()
    return Classes(send(one_hot, device), send(class_weights[labels], device))
