"""The Ray Tune actor. It lives through many jobs, and reports on each every few seconds."""

import faulthandler
import gc
import io
import os
import sys
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import ray
import torch
from ray import tune
from ray.tune.experiment import Trial
from safetensors import SafetensorError

from wauc.common.memory import release_memory
from wauc.comparison.record import Record
from wauc.comparison.store import CHECKPOINTS
from wauc.data.dataset import Dataset
from wauc.errors import InputError
from wauc.sweep.failure import Failure
from wauc.sweep.job import Job
from wauc.sweep.stacks import Stack
from wauc.training.checkpoints import Checkpoints
from wauc.training.devices import training_device
from wauc.training.process import tune_process

from ..cluster.transfer import DriverFolder, StorageError, WorkerStore
from .results import tune_results

# The key of a Tune trial's config that holds its `JobConfig`. The other keys are the trial's settings.
JOB_CONFIG = "wauc"
_REPORT_SECONDS = 3.0


@dataclass(frozen=True, repr=False, kw_only=True)
class JobConfig:
    """A stack, with all else that a worker needs to run it. Tune would flatten a dictionary into the trial's name."""

    stack: Stack
    data: DriverFolder
    backbone: DriverFolder | None
    store: WorkerStore
    threads: int
    time_limit: float | None
    checkpoint_seconds: float
    import_paths: list[str]

    @property
    def cpus(self) -> int:
        """The CPUs to ask Ray for. On one machine the idle cores are ours anyway, and asking costs a new worker."""
        if self.store.is_remote and self.stack.threads:
            return self.stack.threads
        return self.threads

    def __repr__(self) -> str:
        return "stack"

    def __deepcopy__(self, memo: object) -> "JobConfig":
        return self


@dataclass(frozen=True, repr=False)
class Update:
    """What a worker tells the driver after each step."""

    # The records so far. Once `done`, they are in the store.
    records: list[Record] = field(default_factory=list)
    done: bool = True
    failure: Failure | None = None
    # The fault of the store or the node, which stops the sweep.
    fatal: str = ""
    out_of_gpu_memory: bool = False


def stack_of(trial: Trial) -> Stack:
    """The stack that a Tune trial carries."""
    return trial.config[JOB_CONFIG].stack


class JobRunner(tune.Trainable):
    """Runs one `Job` for each Tune trial. A step is one epoch under a scheduler, and else a few seconds' worth."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        resources: dict[str, Any] = {"CPU": 1}
        if JOB_CONFIG in config:
            job_config = config[JOB_CONFIG]
            resources = {"CPU": job_config.cpus, "GPU": job_config.stack.gpu_share}
        return tune.PlacementGroupFactory([resources])

    def setup(self, config: dict[str, Any]) -> None:
        if not ray.get_gpu_ids():
            # Ray leaves all cards visible to an actor that asked for none, and torch's optimisers start CUDA.
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self.reset_config(config)
        tune_process(self.job_config.threads)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.job_config: JobConfig = new_config[JOB_CONFIG]
        self.job: Job | None = None
        # In the job's earlier steps.
        self.seconds_spent = 0.0
        sys.path += [path for path in self.job_config.import_paths if path not in sys.path]
        return True

    def step(self) -> dict[str, Any]:
        printed = io.StringIO()
        try:
            with redirect_stdout(printed), redirect_stderr(printed):
                update = self._advance()
        except StorageError as error:
            update = Update(fatal=str(error))
        except torch.OutOfMemoryError as error:
            update = Update(failure=Failure.of(error), out_of_gpu_memory=True)
        except Exception as error:
            if "CUDA error" in str(error):
                # Such an error poisons the process, so the next job must get a new one.
                raise
            update = Update(failure=Failure.of(error))
        finally:
            faulthandler.cancel_dump_traceback_later()
        if update.done:
            self._free_job()
        return self._scheduler_metrics(update) | {"update": update, "printed": printed.getvalue(), "done": update.done}

    def _advance(self) -> Update:
        """Starts the job if it is new, and runs it until it ends or a report is due."""
        config = self.job_config
        stack = config.stack
        data_folder = config.store.fetch(config.data)
        backbone = config.store.fetch(config.backbone) if config.backbone else None
        if config.time_limit:
            # A watchdog thread in C ends the process even when a hung call holds the interpreter's lock.
            seconds_left = config.time_limit * stack.share_of_trials - self.seconds_spent
            faulthandler.dump_traceback_later(max(seconds_left, 0.01), exit=True, file=2)
        began = time.monotonic()
        if self.job is None:
            try:
                device = training_device(stack.gpu_share > 0)
            except InputError as error:
                return Update(fatal=f"on {ray.util.get_node_ip_address()}, {error}")
            self.job = self._start_job(data_folder, backbone, device)
        job = self.job
        while not job.finished:
            job.run_epoch()
            if job.finished:
                break
            if job.trainer and job.has_checkpoints:
                self.checkpoints.save_if_due(job.trainer)
            if stack.scheduled or time.monotonic() - began >= _REPORT_SECONDS:
                self.seconds_spent += time.monotonic() - began
                return Update(job.snapshots(), done=False)
        outputs = job.outputs()
        outputs.save(config.store)
        # The driver reads the records from the store. Only a scheduler needs them here.
        return Update([trial.record for trial in outputs.trials] if stack.scheduled else [])

    def _start_job(self, data_folder: Path, backbone: Path | None, device: torch.device) -> Job:
        """A new job, from its checkpoint if it has one."""
        config = self.job_config
        stack = config.stack
        job = Job(stack, Dataset.open(data_folder), config.store, device, backbone)
        job.place |= {
            "node": ray.util.get_node_ip_address(),
            "threads": stack.threads or torch.get_num_threads(),
            "visible_gpus": os.environ.get("CUDA_VISIBLE_DEVICES", "all"),
        }
        self.checkpoints = Checkpoints(partial(config.store.write, CHECKPOINTS, stack.key), config.checkpoint_seconds)
        checkpoint = config.store.read(CHECKPOINTS, stack.key) if job.has_checkpoints else None
        if checkpoint:
            # Of a checkpoint that was cut short nothing is loaded, so the job starts afresh.
            with suppress(SafetensorError):
                job.resume(checkpoint)
        return job

    def _free_job(self) -> None:
        was_large = self.job is not None and any(self.job.data.unscored)
        self.job = None
        if was_large:
            release_memory()
        # Other trials may share this GPU. A captured step and its method hold on to each other.
        if self.job_config.stack.gpu_share:
            gc.collect()
        torch.cuda.empty_cache()

    def _scheduler_metrics(self, update: Update) -> dict[str, Any]:
        """The latest epoch's result, if a scheduler listens and there is a good one."""
        if not self.job_config.stack.scheduled or not update.records:
            return {}
        (record,) = update.records
        if record.status == "diverged" or not record.history:
            return {}
        return tune_results(record)[-1]
