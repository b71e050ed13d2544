"""Captures a whole training step in a CUDA graph, so that it costs the host one launch in place of hundreds."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..common.collector import collector_paused
from ..common.deferred import torch
from ..common.messages import first_line
from .batches import Selection
from .updates import copy_into

if TYPE_CHECKING:
    from torch import Tensor


Step = Callable[[], None]
# Records a step, and gives the function that repeats its operations on the same memory.
Recorder = Callable[[Step], Step]
# A training step on the batch that a selection describes.
BatchStep = Callable[[Selection], None]

# `checked_capture` wants this many batches: one to record on, and two to check on.
BATCHES_FOR_A_CAPTURE = 3
# Steps before a capture, so that cuDNN and the allocator have set themselves up.
_WARM_UP_STEPS = 3
# How far a replayed update may lie from the eager one, as a share of its size. cuDNN's sums differ from run to run.
_RELATIVE_TOLERANCE = 0.05
# For a tensor that the eager step does not move.
_ABSOLUTE_TOLERANCE = 1e-7
# The share of the tensors, by the square root of their size, that may lie further off.
_MOST_DISAGREEING = 0.01


class CaptureError(Exception):
    """A step cannot be replayed, and must run eagerly. The message says why."""


def cuda_graph(step: Step) -> Step:
    """The `Recorder` for a GPU. It runs the step several times, so the caller must restore what the step changes."""
    side_stream = torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    side_stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side_stream):
        for _ in range(_WARM_UP_STEPS):
            step()
    torch.cuda.current_stream().wait_stream(side_stream)
    # If the capture fails, torch leaves its stream current. Entering that stream first restores ours.
    capture = torch.cuda.graph(graph, stream=side_stream, capture_error_mode="thread_local")
    # An earlier graph that the collector freed during the capture would break it.
    gc.collect()
    with collector_paused(), torch.cuda.stream(side_stream), capture:
        step()
    return graph.replay


class CapturedStep:
    """A recorded training step. A call copies a batch's selection into the recording's inputs, and replays it."""

    def __init__(self, step: BatchStep, recorder: Recorder, example: Selection) -> None:
        self._inputs = Selection._make(None if part is None else part.clone() for part in example)
        self._replay = recorder(lambda: step(self._inputs))

    def __call__(self, selection: Selection) -> None:
        for recorded, part in zip(self._inputs, selection, strict=True):
            if recorded is not None:
                assert part is not None
                recorded.copy_(part)
        self._replay()


def checked_capture(
    step: BatchStep,
    recorder: Recorder,
    selections: Sequence[Selection],
    state: Sequence[Tensor],
    move_clock: Callable[[int], None],
) -> CapturedStep:
    """Records a step, and checks that its replay does what it does: on other batches, and later in the schedule.

    Args:
        step: The eager step.
        recorder: Makes the recording.
        selections: The first is recorded on, and the others are checked on.
        state: Every tensor that the step changes. They are left as they were.
        move_clock: Is called with 0, 1 and so on before each checked step, to move to another point of the schedule.

    Raises:
        CaptureError: If the step cannot be recorded, or its replay does something else.
    """
    example, *checked = selections
    start = _copies(state)

    def state_after(run: BatchStep) -> list[Tensor]:
        copy_into(state, start)
        for index, selection in enumerate(checked):
            move_clock(index)
            run(selection)
        return _copies(state)

    try:
        captured = CapturedStep(step, recorder, example)
        eager = state_after(step)
        replayed = state_after(captured)
        if _updates_agree(start, eager, replayed):
            return captured
        cause = "it does not match the eager step"
    except torch.OutOfMemoryError:
        # The check holds the graph's memory and the eager step's at once. The eager step alone may well fit.
        cause = "there is not the memory to check it"
    except RuntimeError as error:
        cause = first_line(error)
    finally:
        copy_into(state, start)
    raise CaptureError(cause)


def _updates_agree(start: list[Tensor], eager: list[Tensor], replayed: list[Tensor]) -> bool:
    """Whether the replay moved the state as the eager step did.

    Tensors are compared one by one, as their scales differ. A few may have only noise for a gradient, so the bulk
    decides.
    """
    total_size = 0.0
    disagreeing_size = 0.0
    for before, after_eager, after_replay in zip(start, eager, replayed, strict=True):
        update = (after_eager - before).double().norm()
        difference = (after_replay - after_eager).double().norm()
        # A NaN is close to nothing.
        is_close = bool(difference <= _RELATIVE_TOLERANCE * update + _ABSOLUTE_TOLERANCE)
        size = before.numel() ** 0.5
        total_size += size
        if not is_close:
            disagreeing_size += size
    return disagreeing_size <= _MOST_DISAGREEING * total_size


def _copies(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.detach().clone() for tensor in tensors]
