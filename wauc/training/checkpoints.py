"""When a checkpoint is worth its time."""

import time
from collections.abc import Callable

from .loop import Trainer

# Training runs this many times as long as a checkpoint takes, so they cost it 4% at most.
_SPACING = 25
# Until one has been timed.
_BYTES_A_SECOND = 200e6


class Checkpoints:
    def __init__(self, write: Callable[[bytes], None], least_seconds: float) -> None:
        """With 0 seconds, every epoch has one."""
        self._write, self._least_seconds = write, least_seconds
        self._saved_at, self._cost = time.monotonic(), 0.0

    def save_if_due(self, trainer: Trainer) -> None:
        began, cost = time.monotonic(), self._cost or trainer.checkpoint_bytes / _BYTES_A_SECOND
        if not self._least_seconds or began - self._saved_at >= max(self._least_seconds, _SPACING * cost):
            self._write(trainer.checkpoint())
            self._saved_at = time.monotonic()
            self._cost = self._saved_at - began
