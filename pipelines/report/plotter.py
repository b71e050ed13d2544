"""Draws a report's figures in a second process, while this one goes on with the rest of the report."""

import gc
import importlib
import pickle
import threading
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Self

from wauc.common.child import Child, ChildDied, Parent, pickled
from wauc.common.messages import StageError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wauc.report.plots.style import Drawn

# How many new objects the child makes between two collections of garbage.
_OBJECTS_A_COLLECTION = 200_000


class Plotter:
    """A context in which a child process draws figures, in the order in which they come.

    Whatever the child has not begun when the drawings are needed is shared with this process.
    """

    def __init__(self) -> None:
        self._child: Child | None = None
        # Hands the child one figure at a time.
        self._sender = ThreadPoolExecutor(1)
        # By name, each pickled figure with the child's drawing of it.
        self._figures: dict[str, tuple[bytes, Future[Drawn]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        if self._child:
            self._child.kill()
        self._sender.shutdown(cancel_futures=True)
        if self._child:
            self._child.close()

    def start(self) -> Child:
        """Starts the child, unless it runs. An early call lets the child import matplotlib before a figure waits."""
        if self._child is None:
            with warnings.catch_warnings():
                # The child would import torch or Ray, only to have the classes of their warnings.
                warnings.filters = [entry for entry in warnings.filters if entry[2].__module__ == "builtins"]
                self._child = Child(_serve, variables={"OPENBLAS_NUM_THREADS": "1"})
        return self._child

    def add(self, name: str, figure: "Figure") -> None:
        """Queues a figure, and returns at once."""
        content = pickled(figure)
        self._figures[name] = content, self._queue(content)

    def drawings(self) -> dict[str, "Drawn"]:
        """Each figure's drawing by its name, once all are drawn."""
        drawings = {}
        for name, (content, by_child) in reversed(self._figures.items()):
            if by_child.cancel():
                drawings[name] = _draw(content)
            else:
                drawings[name] = by_child.result()
        return drawings

    def _queue(self, content: bytes) -> Future["Drawn"]:
        return self._sender.submit(_draw_in, self.start(), content)


def _draw(content: bytes) -> "Drawn":
    from wauc.report.plots.style import draw

    return draw(pickle.loads(content))


def _draw_in(child: Child, content: bytes) -> "Drawn":
    child.send(content)
    try:
        drawn: Drawn = child.receive(stop=threading.Event())
    except ChildDied as ending:
        raise StageError(f"the process that draws the plots {ending}") from None
    return drawn


def _serve(parent: Parent) -> None:
    """The child's work, until its parent ends it."""
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    for module in ("wauc.report.plots.style", "matplotlib.backends.backend_pdf"):
        importlib.import_module(module)
    while True:
        parent.send(_draw(parent.receive()))
