"""Imports LightGBM, so that it can share a process with torch.

On a Mac, torch brings its own copy of the OpenMP library, and LightGBM uses Homebrew's. The two copies mix up their
functions, and the one that was loaded second crashes once it starts a thread (pytorch/pytorch#191933). So torch's is
loaded first, and LightGBM gets one thread. Its trees are the same on any number of threads.
"""

import ctypes
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from ..common.messages import first_line
from ..errors import InputError

# Within torch's package. Only its wheels for macOS have this file.
_TORCHS_OPENMP = "lib/libomp.dylib"


@cache
def load_lightgbm() -> ModuleType:
    """The module `lightgbm`. Raises InputError if the machine lacks the OpenMP library, which pip does not install."""
    torchs_openmp = _find_torchs_openmp()
    if torchs_openmp:
        ctypes.CDLL(str(torchs_openmp))
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "LightGBM needs the OpenMP library. On a Mac, run `brew install libomp`. On Debian or Ubuntu, install "
            f"libgomp1, and on Windows the Visual C++ Redistributable. It failed with {first_line(error)}"
        ) from None
    if torchs_openmp:
        # `num_threads` would not cover the loading and saving of a model. This limit has no wrapper in Python.
        lightgbm.basic._LIB.LGBM_SetMaxThreads(1)
    return lightgbm


def _find_torchs_openmp() -> Path | None:
    """The file of torch's own copy, if it has one. torch is not imported, as trees score without it."""
    torch = find_spec("torch")
    if torch is None or torch.origin is None:
        return None
    path = Path(torch.origin).parent / _TORCHS_OPENMP
    return path if path.is_file() else None
