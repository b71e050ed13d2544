"""Scores a table's batches on several of this machine's cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from wauc.common.mapping import Mapper
from wauc.deploy.parts import ModelParts
from wauc.models.fitted import needs_torch

# Each thread holds a batch in memory, and one thread reads for all.
_MOST_THREADS = 8


@contextmanager
def local_mapper(model: ModelParts) -> Iterator[Mapper]:
    """A `map` that scores each batch in a thread, or the built-in one for a model that threads do not suit."""
    if not _suits_threads(model):
        yield map
        return
    cores = joblib.cpu_count()
    threads = min(cores, _MOST_THREADS)
    # BLAS's own threads would spin between products, on the cores that the other batches need.
    with threadpool_limits(cores // threads, "blas"), ThreadPoolExecutor(threads) as pool:
        yield partial(map_ahead, pool, threads)


def map_ahead(pool: Executor, ahead: int, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """The function's result for each item, in order. Unlike `pool.map`, it takes only so many items `ahead`."""
    running: deque[Future[Any]] = deque()
    for item in items:
        running.append(pool.submit(function, item))
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def _suits_threads(model: ModelParts) -> bool:
    """A history's rows come as one batch, torch has threads of its own, and a user's code may not be thread-safe."""
    if model.schema is None or model.schema.history:
        return False
    return not any(needs_torch(spec) or spec.kind == "estimator" for spec in model.specs) and not model.backbone
