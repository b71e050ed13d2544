"""An array of rows as a tensor, and the ways in which it reaches a network on a device."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..common.deferred import torch
from ..training.updates import without_gradients
from .kernels import use_prebuilt_kernels

if TYPE_CHECKING:
    from torch import Tensor


# What the rows leave free on a GPU, for the model. On a small card they leave half of it.
_HEADROOM_BYTES = 4 << 30
# How many batches the host may copy ahead of the steps that use them.
_PREFETCHED_BATCHES = 4
_TABLE_ROWS_A_CHUNK = 1024
# A network's activations grow with the pixels, so these decide how many images are scored at a time.
_PIXELS_A_CHUNK = 1 << 20
_FEWEST_IMAGES_A_CHUNK = 8
_MOST_IMAGES_A_CHUNK = 256


class Rows:
    """An array, perhaps memory-mapped, that is copied to a GPU if it fits there.

    Attributes:
        tensor: (rows, features), or (rows, channels, height, width). It stays on the host if it does not fit.
        device: Where the rows are used.
    """

    def __init__(self, array: np.ndarray, device: torch.device) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            self.tensor = torch.from_numpy(np.asarray(array))
        self.device = device
        if device.type == "cuda":
            # Every network that trains or scores on a GPU gets its rows from here.
            use_prebuilt_kernels()
        if device.type != "cuda" or _fits(array.nbytes, device):
            self.tensor = self.tensor.to(device)

    @property
    def on_device(self) -> bool:
        """Whether all the rows lie on the device that uses them."""
        return self.tensor.device.type == self.device.type

    @property
    def are_images(self) -> bool:
        """Whether each row is (channels, height, width)."""
        return self.tensor.ndim == 4

    def prefetched(self, batches: Tensor) -> Iterator[Tensor]:
        """The rows of each batch on the GPU, from their indices as (batches, batch size).

        The rows go through pinned memory on a stream of their own, beside the steps of earlier batches.
        """
        copy_stream = torch.cuda.Stream()
        training_stream = torch.cuda.current_stream()
        steps_in_flight: deque[torch.cuda.Event] = deque()
        for indices in batches:
            pinned = torch.empty(len(indices), *self.tensor.shape[1:], dtype=self.tensor.dtype, pin_memory=True)
            torch.index_select(self.tensor, 0, indices, out=pinned)
            with torch.cuda.stream(copy_stream):
                rows = pinned.to(self.device, non_blocking=True)
            training_stream.wait_stream(copy_stream)
            rows.record_stream(training_stream)
            yield rows
            steps_in_flight.append(training_stream.record_event())
            if len(steps_in_flight) > _PREFETCHED_BATCHES:
                steps_in_flight.popleft().synchronize()

    def chunks(self) -> Iterator[Tensor]:
        """All the rows in order, on the device, in parts that are small enough to score at once."""
        size = _TABLE_ROWS_A_CHUNK
        if self.are_images:
            height, width = self.tensor.shape[2:]
            size = min(max(_PIXELS_A_CHUNK // (height * width), _FEWEST_IMAGES_A_CHUNK), _MOST_IMAGES_A_CHUNK)
        return (send(chunk, self.device) for chunk in self.tensor.split(size))

    @without_gradients
    def logits(self, network: Callable[[Tensor], Tensor]) -> np.ndarray:
        """A network's output for all the rows, on the host: (members, rows), or (1, rows, classes)."""
        # One array is filled in. A list of small results would lie between the chunks' large activations, and the
        # heap would grow with each.
        logits: Tensor | None = None
        start = 0
        for chunk in self.chunks():
            chunk_logits = network(chunk)
            if logits is None:
                members, _, *classes = chunk_logits.shape
                logits = chunk_logits.new_empty(members, len(self.tensor), *classes)
            logits[:, start : start + len(chunk)] = chunk_logits
            start += len(chunk)
        assert logits is not None
        return logits.cpu().numpy()


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """The tensor on the device, by a copy that does not make the host wait."""
    if device.type == "cuda" and not tensor.is_cuda:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _fits(size: int, device: torch.device) -> bool:
    """Whether so many bytes fit on the GPU beside a model."""
    free, total = torch.cuda.mem_get_info(device)
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return size <= free + cached - min(_HEADROOM_BYTES, total // 2)
