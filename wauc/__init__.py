"""Which training method, settings and decision rule lose the least, for imbalanced data and uncertain costs.

`compare` answers that for your rows, and gives the winning model. `load_model` opens a saved one. Once later rows have
their labels, `monitor` tells what the model really saved, and `recalibrate` brings its decisions up to date.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api import compare, monitor, recalibrate
    from .deploy.storage.loading import load_model

__all__ = ["compare", "load_model", "monitor", "recalibrate"]

_MODULE_OF = {
    "compare": ".api",
    "load_model": ".deploy.storage.loading",
    "monitor": ".api",
    "recalibrate": ".api",
}


def __getattr__(name: str) -> Any:
    """Imports a public name on first use, so that `wauc.metrics` and `wauc --help` load neither torch nor pandas."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'wauc' has no attribute {name!r}")
    module = importlib.import_module(_MODULE_OF[name], __name__)
    return getattr(module, name)
