"""Modules that are imported when they are first used.

Checking settings and planning a sweep read the methods' classes, and train nothing. So the methods, and the modules
that they import, take `torch` from here, and name `Tensor` only in annotations.
"""

import importlib
import threading
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import TYPE_CHECKING

_loaders: list[Callable[[], ModuleType]] = []
# Two threads that import packages with parts in common may each find the other's half imported.
_importing = threading.RLock()


def deferred(name: str, load: Callable[[], ModuleType] | None = None) -> ModuleType:
    """A stand-in for a module, which imports it when an attribute is first read. `load` may do that importing."""
    import_module = load or partial(importlib.import_module, name)

    @cache
    def loaded() -> ModuleType:
        with _importing:
            return import_module()

    _loaders.append(loaded)
    stand_in = ModuleType(f"deferred {name}")
    vars(stand_in)["__getattr__"] = lambda attribute: getattr(loaded(), attribute)
    return stand_in


def import_deferred() -> None:
    """Imports every module that has a stand-in so far, so that no later work is charged with that time."""
    for loaded in _loaders:
        loaded()


if TYPE_CHECKING:
    import torch
else:
    torch = deferred("torch")

__all__ = ["deferred", "import_deferred", "torch"]
