"""Splits a training's CPU time into its parts, in the same way on both sides."""

import time

from torch import nn

PARTS = ("loading", "network", "optimiser", "scoring")


class Stopwatch:
    """Counts this process's CPU seconds, each under the part that is running. It starts with loading."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(PARTS, 0.0)
        self._part = "loading"
        self._since = time.process_time()

    def switch(self, part: str) -> None:
        """Ends the part that is running, and starts this one."""
        now = time.process_time()
        self.seconds[self._part] += now - self._since
        self._part = part
        self._since = now

    def follow(self, first_layer: nn.Conv2d) -> None:
        """Switches as a network runs. Its part, with the loss, lasts from the first layer to that layer's gradient."""
        first_layer.register_forward_pre_hook(lambda layer, _: self.switch("network" if layer.training else "scoring"))
        first_layer.weight.register_hook(lambda _: self.switch("optimiser"))
