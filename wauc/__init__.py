"""Which training method, settings and decision rule lose the least, for imbalanced data and uncertain costs."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import compare, monitor, recalibrate
    from .deploy.storage.loading import load_model

__all__ = ["compare", "load_model", "monitor", "recalibrate"]
__version__ = "0.2.0"

_HOMES = {"compare": ".api", "monitor": ".api", "recalibrate": ".api", "load_model": ".deploy.storage.loading"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `wauc.metrics` and `wauc --help` load neither torch nor pandas."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wauc' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
