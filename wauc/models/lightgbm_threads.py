"""Gives each of the threads that call LightGBM its own number of cores.

LightGBM keeps `num_threads` in one variable for the whole process, so any call with it would change the count of a
refit in another thread. Without it, LightGBM takes OpenMP's count, which each thread has for itself. So give LightGBM
no `num_threads`, and call it within `lightgbm_threads`.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING

from .lightgbm_library import load_lightgbm

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


def lightgbm_threads(count: int) -> AbstractContextManager[object]:
    """A context in which the calling thread's work in LightGBM takes so many threads."""
    return _openmp().limit(limits=count)


@cache
def _openmp() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    # A controller knows only the libraries that were loaded before it.
    load_lightgbm()
    return ThreadpoolController().select(user_api="openmp")
