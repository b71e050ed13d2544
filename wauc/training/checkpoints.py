"""When a checkpoint is worth its time."""

import time
from collections.abc import Callable

from .loop import Trainer

# Training runs this many times as long as a checkpoint takes, so checkpoints cost it 4% at most.
_SPACING = 25
# Checkpoints write no more than this on average. A sweep of days would otherwise write terabytes.
_BYTES_A_SECOND = 1e6


class Checkpoints:
    """Saves a trainer's checkpoints, as often as is cheap.

    Args:
        write: Stores a checkpoint's bytes.
        least_seconds: The shortest time between two checkpoints. With 0, every epoch has one, whatever it costs.
        may_be_paused: Whether a scheduler may send the trial back to its checkpoint. Their size is then no limit.
    """

    def __init__(self, write: Callable[[bytes], None], least_seconds: float, may_be_paused: bool = False) -> None:
        self._write = write
        self._least_seconds = least_seconds
        self._may_be_paused = may_be_paused
        self._saved_at = time.monotonic()
        self._seconds_to_save = 0.0

    def save_if_due(self, trainer: Trainer) -> None:
        """Writes a checkpoint if enough time has passed since the last. Call it after each epoch."""
        if not self._is_due(trainer):
            return
        began = time.monotonic()
        self._write(trainer.checkpoint())
        self._saved_at = time.monotonic()
        self._seconds_to_save = self._saved_at - began

    def _is_due(self, trainer: Trainer) -> bool:
        if not self._least_seconds:
            return True
        spacing = max(self._least_seconds, _SPACING * self._seconds_to_save)
        if not self._may_be_paused:
            spacing = max(spacing, trainer.checkpoint_bytes / _BYTES_A_SECOND)
        return time.monotonic() - self._saved_at >= spacing
