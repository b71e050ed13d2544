"""Starts Ray for a sweep: on loopback for one machine, or joined to a cluster."""

import importlib
import logging
import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wauc.common.messages import StageError, first_line, warn
from wauc.common.sources import is_installed
from wauc.errors import InputError
from wauc.settings.schema import SweepSection
from wauc.settings.section import bad_setting

from ..common.privacy import switch_off_telemetry
from ..common.sources import copy_code
from .autoscaling import would_grow
from .cleanup import scratch_folder
from .local_ray import LocalRay, local_cpus
from .ray_internals import one_connection_attempt, shut_down

# At least this many trials wait on a cluster that can grow, as waiting trials are what makes it add nodes.
_WAITING_TRIALS = 64
_QUIET_TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    # Records are the state that a sweep resumes from, so Tune's snapshots would be wasted.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
}
# The Ray of a `head_start`, until it is taken over. A process can have only one.
_started_ahead: list[closing[LocalRay]] = []


class TrialSize(NamedTuple):
    """What a trial asks for, apart from each worker's CPUs."""

    # Of each worker.
    gpu_share: float = 0.0
    workers: int = 1


@dataclass(frozen=True)
class Cluster:
    """The Ray cluster that this process has started or joined."""

    is_remote: bool
    gpus: float
    # How many trials can run at once.
    slots: int
    scratch: Path
    # The CPUs of its largest node, and whether waiting trials would make it add nodes.
    cores: int
    grows: bool


def cluster_address(settings: SweepSection) -> str | None:
    """The address of the cluster to join, or None to start Ray on this machine."""
    address = settings.address or os.environ.get("RAY_ADDRESS")
    if address and address.startswith(("ray://", "http://", "https://")):
        raise bad_setting(
            "sweep.address",
            f"{address} (from this key or RAY_ADDRESS) is no cluster's own address. Run on one of its nodes, "
            "or through `ray job submit`, with HOST:6379 or auto",
        )
    return None if address in (None, "", "local") else address


def check_local_resources(settings: SweepSection) -> None:
    """Refuses a trial that is too large for this machine, unless it is to run on a cluster."""
    workers = settings.workers_per_trial
    if workers > 1 and settings.gpus_per_trial not in ("auto", 0, 1):
        raise bad_setting("sweep.gpus_per_trial", "each of a trial's several workers needs a whole GPU; set it to auto")
    if cluster_address(settings) is not None:
        return
    if settings.cpus_per_trial > local_cpus(settings):
        raise bad_setting("sweep.cpus_per_trial", f"this machine gives us only {local_cpus(settings)} CPUs; lower it")
    if workers * settings.cpus_per_trial > local_cpus(settings):
        raise bad_setting(
            "sweep.workers_per_trial",
            f"{workers} workers need {workers * settings.cpus_per_trial} CPUs, "
            f"and this machine gives us only {local_cpus(settings)}; lower it",
        )
    if settings.gpus_per_trial not in ("auto", 0) and not has_gpus(settings):
        raise bad_setting("sweep.gpus_per_trial", "this machine has no GPU; set it to 0 or auto")


def has_gpus(settings: SweepSection, in_process: bool = False) -> bool:
    """Whether networks will train on GPUs. That is part of a trial's identity, so it is settled before planning."""
    from wauc.training.devices import has_gpu

    if settings.gpus_per_trial == 0:
        return False
    if in_process:
        return has_gpu()
    if cluster_address(settings) is None:
        return has_gpu() if settings.gpus is None else settings.gpus > 0
    if settings.gpus_per_trial != "auto":
        return True
    with launch(settings, [], ()) as cluster:
        found = cluster.gpus > 0 or would_grow({"GPU": 1}, 1)
    if settings.autoscale and not found:
        warn("the cluster shows no GPU, now or to come. If it can add some, set sweep.gpus_per_trial")
    return found


def wait_for_nodes(settings: SweepSection, count: int, seconds: float) -> None:
    """Returns once the cluster has this many nodes, and raises if that takes longer than `seconds`."""
    if cluster_address(settings) is None:
        raise InputError("there is no cluster to wait for. Set RAY_ADDRESS or sweep.address")
    with launch(settings, [], ()):
        import ray

        deadline = time.monotonic() + seconds
        while (joined := sum(node["Alive"] for node in ray.nodes())) < count:
            if time.monotonic() > deadline:
                raise StageError(f"after {seconds:g} s, only {joined} of {count} nodes have joined")
            time.sleep(0.5)


def choose_network(host: str) -> None:
    """Keeps Ray on loopback if the host is this machine, and switches telemetry off. Call it before importing Ray."""
    switch_off_telemetry()
    if host in ("127.0.0.1", "localhost"):
        # Despite its name, this is what keeps Ray on loopback.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


def prepare_import(settings: SweepSection) -> None:
    """Sets the variables that Ray reads when it is imported."""
    address = cluster_address(settings) or "localhost"
    choose_network(host=address.rsplit(":", 1)[0])
    os.environ.update(_QUIET_TUNE)


@contextmanager
def launch(
    settings: SweepSection,
    user_sources: list[Path],
    sizes: Collection[TrialSize] = (TrialSize(),),
    first_jobs: int = 0,
) -> Iterator[Cluster]:
    """Starts Ray or joins a cluster, for as long as the context lasts.

    Args:
        settings: The study's `sweep` section.
        user_sources: The user's own code, which is sent to a cluster's workers.
        sizes: What the trials will ask for.
        first_jobs: How many jobs can start at once. On this machine, their workers start while Ray does.
    """
    address = cluster_address(settings)
    if address is None:
        with _started_ahead.pop() if _started_ahead else _local_ray(settings, first_jobs) as local:
            local.wait()
            yield _describe_cluster(settings, sizes, False, local.scratch)
        return
    prepare_import(settings)
    with scratch_folder() as scratch:
        try:
            uninstalled = [source for source in user_sources if not is_installed(source)]
            _join(address, copy_code(scratch / "code", uninstalled))
            yield _describe_cluster(settings, sizes, True, scratch)
        finally:
            shut_down()


@contextmanager
def head_start(settings: SweepSection, first_jobs: int) -> Iterator[None]:
    """A context in which this machine's Ray starts in the background, for the first `launch` to take over."""
    with _local_ray(settings, first_jobs) as local:
        _started_ahead.append(closing(local))
        try:
            yield
        finally:
            _started_ahead.clear()


@contextmanager
def _local_ray(settings: SweepSection, first_jobs: int) -> Iterator[LocalRay]:
    prepare_import(settings)
    # In this thread, as two that import at once may each find a package half imported.
    importlib.import_module("ray")
    with scratch_folder() as scratch, closing(LocalRay(settings, scratch, first_jobs)) as local:
        yield local


def _join(address: str, code: list[Path]) -> None:
    import ray

    try:
        with one_connection_attempt():
            ray.init(
                address=address,
                runtime_env={"py_modules": [str(path) for path in code]},
                log_to_driver=False,
                logging_level=logging.CRITICAL,
            )
    except Exception as error:
        raise InputError(
            f"cannot join the Ray cluster at {address} ({first_line(error)}). "
            "This machine must be one of its nodes, and hold its token"
        ) from None


def _describe_cluster(settings: SweepSection, sizes: Collection[TrialSize], is_remote: bool, scratch: Path) -> Cluster:
    """The running cluster, with its slots for the smallest of the trials. Raises if some trial could never run."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    cpus = settings.cpus_per_trial
    slots = 0
    grows = False
    for share, workers in sorted(sizes, reverse=True):
        fitting_workers = sum(_workers_that_fit(node, cpus, share) for node in nodes)
        fitting = fitting_workers // workers
        if settings.autoscale or (is_remote and would_grow({"CPU": cpus, "GPU": share}, (fitting + 1) * workers)):
            grows = True
            slots = max(slots, 2 * fitting, _WAITING_TRIALS)
        elif fitting:
            slots = max(slots, fitting)
        elif fitting_workers:
            raise _too_many_workers(workers, fitting_workers, share)
        else:
            raise _too_large(nodes, cpus, share)
    gpus = sum(node.get("GPU", 0) for node in nodes)
    cores = int(max(node.get("CPU", 0) for node in nodes))
    return Cluster(is_remote, gpus, slots, scratch, cores, grows)


def _workers_that_fit(node: Mapping[str, float], cpus: int, gpu_share: float) -> int:
    """How many workers can run at once on a node with these resources."""
    on_cpus = node.get("CPU", 0) // cpus
    if not gpu_share:
        return int(on_cpus)
    # A share never spans two GPUs.
    on_gpus = node.get("GPU", 0) * int(1 / gpu_share + 1e-9)
    return int(min(on_cpus, on_gpus))


def _too_large(nodes: list[Mapping[str, float]], cpus: int, gpu_share: float) -> InputError:
    most_cpus = max(node.get("CPU", 0) for node in nodes)
    most_gpus = max(node.get("GPU", 0) for node in nodes)
    return bad_setting(
        "sweep.gpus_per_trial" if gpu_share and not most_gpus else "sweep.cpus_per_trial",
        f"a trial needs {cpus} CPUs and {gpu_share:g} GPUs on one node, and nodes have at most {most_cpus:g} and "
        f"{most_gpus:g}. Ask for less, or set sweep.autoscale if the cluster will grow",
    )


def _too_many_workers(workers: int, fitting: int, gpu_share: float) -> InputError:
    resources = "GPUs and CPUs" if gpu_share else "CPUs"
    return bad_setting(
        "sweep.workers_per_trial",
        f"a trial needs {workers} workers, and there are {resources} for only {fitting}. "
        "Ask for fewer, or set sweep.autoscale if the cluster will grow",
    )
