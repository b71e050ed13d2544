"""Ray on this machine alone. It starts in a thread, so that this process can work meanwhile."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib

from wauc.settings.schema import SweepSection

from .cleanup import marks
from .ray_internals import bare_head, shut_down

# Only small messages pass through Ray's object store. By default it would take 30% of the memory.
_OBJECT_STORE_BYTES = 200 << 20


def local_cpus(settings: SweepSection) -> int:
    """How many of this machine's CPUs to use. By default, all within the process's affinity and container's quota."""
    return settings.cpus or joblib.cpu_count()


class LocalRay:
    """Ray's start on this machine. Ray must have been imported.

    Args:
        settings: The study's `sweep` section.
        scratch: Ray's folder.
        first_jobs: How many jobs can start at once. Their workers start with Ray, and import what a job needs.
    """

    def __init__(self, settings: SweepSection, scratch: Path, first_jobs: int) -> None:
        self.scratch = scratch
        # Linux ends Ray's processes with the thread that started them, so this one idles until `close`.
        self._thread = ThreadPoolExecutor(1)
        self._start = self._thread.submit(_start, settings, scratch, first_jobs)

    def wait(self) -> None:
        """Returns once Ray runs, and raises if it could not start."""
        self._start.result()

    def close(self) -> None:
        """Waits for a start that is under way, and shuts Ray down."""
        self._start.exception()
        shut_down()
        self._thread.shutdown()


def _start(settings: SweepSection, scratch: Path, first_jobs: int) -> None:
    import ray

    cpus = local_cpus(settings)
    workers = min(first_jobs, cpus // settings.cpus_per_trial)
    preloaded = ["cluster.preload", "sweep.preload"] if workers else ["cluster.preload"]
    variables = marks(scratch) | {
        "OMP_NUM_THREADS": str(settings.cpus_per_trial),
        "OPENBLAS_NUM_THREADS": str(settings.cpus_per_trial),
        "RAY_preload_python_modules": ",".join(f"wauc_pipelines.{module}" for module in preloaded),
        # Ray would end an idle worker as soon as Tune has reserved the CPU that the worker is meant for.
        "RAY_num_workers_soft_limit": str(workers or cpus),
    }
    with bare_head(workers, variables):
        ray.init(
            address="local",
            num_cpus=cpus,
            num_gpus=settings.gpus,
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.CRITICAL,
            _temp_dir=str(scratch),
        )
