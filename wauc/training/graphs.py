"""Captures a whole training step in a CUDA graph, so that it costs the host one launch in place of hundreds."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..common.messages import first_line, warn

if TYPE_CHECKING:
    from ..methods.gradient import GradientMethod

Step = Callable[[], None]
# Records a step, and gives the function that repeats its operations on the same memory.
Recorder = Callable[[Step], Step]
_WARM_UP_STEPS, _CHECKED_STEPS = 3, 2
# Of the size of the update. cuDNN's sums differ from run to run.
_TOLERANCE = 0.05


def cuda_graph(step: Step) -> Step:
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(_WARM_UP_STEPS):
            step()
    torch.cuda.current_stream().wait_stream(side)
    # If the capture fails, torch leaves its stream current. Entering that stream first restores ours.
    capture = torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local")
    with collector_paused(), torch.cuda.stream(side), capture:
        step()
    return graph.replay


@contextmanager
def collector_paused() -> Iterator[None]:
    """An earlier graph that the garbage collector frees during a capture would break it."""
    was_enabled = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class CapturedStep:
    def __init__(self, method: "GradientMethod", recorder: Recorder, example: Sequence[Tensor]) -> None:
        self.inputs = [it.clone() for it in example]
        self._replay = recorder(lambda: method.training_step(method.batches.assemble(self.inputs)))

    def __call__(self, selection: Sequence[Tensor]) -> None:
        for static, fresh in zip(self.inputs, selection, strict=True):
            static.copy_(fresh)
        self._replay()


def checked_capture(method: "GradientMethod", recorder: Recorder) -> CapturedStep | None:
    """None, with a warning, unless it does what the eager step does: on other batches, and later in the schedule."""
    state, steps_done = method.state(), method.steps_done
    start, (example, *others) = _copies(state), method.batches.select(1 + _CHECKED_STEPS, 0, 2)

    def moved_by(step: Callable[[Sequence[Tensor]], None]) -> list[Tensor]:
        _restore(state, start)
        for done, selection in enumerate(others, method.total_steps // 2):
            method.steps_done = done
            method.set_clock()
            step(selection)
        return _copies(state)

    try:
        method.set_clock()
        captured = CapturedStep(method, recorder, example)
        eager = moved_by(lambda selection: method.training_step(method.batches.assemble(selection)))
        if _agree(start, eager, moved_by(captured)):
            return captured
        cause = "it does not match the eager step"
    except torch.OutOfMemoryError:
        # The check holds the graph's memory and the eager step's at once. The eager step alone may well fit.
        cause = "there is not the memory to check it"
    except RuntimeError as error:
        cause = first_line(error)
    finally:
        _restore(state, start)
        method.steps_done = steps_done
        for tensor in (*state, *method.parameters):
            tensor.grad = None
    warn(f"{type(method).__name__} trains without a CUDA graph, and so more slowly: {cause}")
    return None


def _agree(start: list[Tensor], eager: list[Tensor], replayed: list[Tensor]) -> bool:
    """Tensor by tensor, as their scales differ. A few may have only noise for a gradient, so the bulk decides."""
    sizes = torch.tensor([it.numel() + 0.0 for it in start]).sqrt()
    close = [
        bool((ours - theirs).double().norm() <= _TOLERANCE * (theirs - first).double().norm() + 1e-7)
        for first, theirs, ours in zip(start, eager, replayed, strict=True)
    ]
    return bool(sizes[~torch.tensor(close)].sum() <= 0.01 * sizes.sum())


def _copies(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [it.detach().clone() for it in tensors]


@torch.no_grad()
def _restore(tensors: Sequence[Tensor], saved: Sequence[Tensor]) -> None:
    for tensor, value in zip(tensors, saved, strict=True):
        tensor.copy_(value)
