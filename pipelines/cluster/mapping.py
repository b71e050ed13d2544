"""Runs the heavy steps around a sweep on a cluster, with Ray Data: a backbone's features, and scoring.

The driver reads and writes. So workers need no shared disk, and get the very batches that one machine would.
"""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from wauc.common.mapping import Mapper
from wauc.common.messages import StageError, first_line, say, warn
from wauc.errors import InputError
from wauc.settings.schema import SweepSection

from .launcher import cluster_address, launch

# The driver holds this much of the items at a time.
_WINDOW_BYTES = 512 << 20
# A row of Ray Data, with a pickled item or result.
_Row = dict[str, bytes]


@contextmanager
def cluster_mapper(settings: SweepSection, user_sources: list[Path], on_gpus: bool = False) -> Iterator[Mapper]:
    """A `map` that runs on the settings' cluster, or the built-in one if there is no cluster that can be joined."""
    with ExitStack() as joined:
        cluster = None
        try:
            if cluster_address(settings):
                cluster = joined.enter_context(launch(settings, user_sources, ()))
        except InputError as error:
            warn(f"this step runs on this machine alone: {error}")
        if not cluster or not cluster.cores:
            yield map
            return
        cards = int(cluster.gpus) if on_gpus and settings.gpus_per_trial != 0 else 0
        say(f"Working on the {'GPUs' if cards else 'CPUs'} of the cluster at {cluster_address(settings)}.")
        yield partial(_map, min(settings.cpus_per_trial, cluster.cores), cards)


def _map(cpus: int, cards: int, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """The `Mapper`. Each item gets so many CPUs, and one of the cluster's cards unless `cards` is 0."""
    import ray
    from ray import cloudpickle

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    # A model goes to each node once, and not with each item.
    apply = partial(_apply, ray.put(cloudpickle.dumps(function)), cpus, cards > 0)
    for window in _windows(map(cloudpickle.dumps, items)):
        rows = ray.data.from_items([{"item": item} for item in window], override_num_blocks=len(window))
        if cards:
            # A task's worker may get another card for its next task, but CUDA keeps the first. An actor keeps its card.
            pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=min(cards, len(window)))
            mapped = rows.map(_CardWorker, fn_constructor_args=[apply], compute=pool, num_cpus=cpus, num_gpus=1)
        else:
            mapped = rows.map(apply, num_cpus=cpus)
        try:
            for row in mapped.iter_rows():
                result = cloudpickle.loads(row["result"])
                if isinstance(result, InputError):
                    raise result
                yield result
        except ray.exceptions.RayError as error:
            raise StageError(f"the cluster failed: {first_line(getattr(error, 'cause', error))}") from None


def _windows(items: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The items in lists of about `_WINDOW_BYTES`."""
    window: list[bytes] = []
    size = 0
    for item in items:
        window.append(item)
        size += len(item)
        if size >= _WINDOW_BYTES:
            yield window
            window = []
            size = 0
    if window:
        yield window


class _CardWorker:
    """A function of a row as a class, which is what Ray Data makes actors of."""

    def __init__(self, apply: Callable[[_Row], _Row]) -> None:
        self._apply = apply

    def __call__(self, row: _Row) -> _Row:
        return self._apply(row)


def _apply(function: Any, cpus: int, has_card: bool, row: _Row) -> _Row:
    """Maps one item, on a worker. Bad input comes back as a result, so that its first case is the one reported."""
    from ray import cloudpickle
    from threadpoolctl import threadpool_limits

    if not has_card:
        # Ray leaves all cards visible to a task that asked for none.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    try:
        with threadpool_limits(cpus):
            result = _loaded(function)(cloudpickle.loads(row["item"]))
    except InputError as error:
        result = error
    return {"result": cloudpickle.dumps(result)}


@lru_cache(maxsize=1)
def _loaded(function: Any) -> Callable[[Any], Any]:
    import ray
    from ray import cloudpickle

    return cloudpickle.loads(ray.get(function))
