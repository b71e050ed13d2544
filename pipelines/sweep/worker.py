"""A process that trains one job after another, alone or as one of a group."""

import faulthandler
import gc
import io
import os
import sys
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import ray
import torch
from ray.actor import ActorHandle
from safetensors import SafetensorError

from wauc.common.memory import release_memory
from wauc.comparison.store import CHECKPOINTS
from wauc.data.dataset import Dataset
from wauc.errors import InputError
from wauc.sweep.failure import Failure
from wauc.sweep.job import Job
from wauc.training.checkpoints import Checkpoints
from wauc.training.devices import training_device
from wauc.training.process import tune_process
from wauc.training.workers import WorkerLostError, Workers

from ..cluster.process_group import join_process_group
from ..cluster.transfer import StorageError
from .job_messages import JobConfig, Place, Update

_REPORT_SECONDS = 3.0


class Worker:
    """Runs a `Job` step by step. A step is one epoch under a scheduler, and else a few seconds' worth.

    The workers of a group all run the same job. Only the first stores its checkpoints and outputs.
    """

    def __init__(self, threads: int) -> None:
        if not ray.get_gpu_ids():
            # Ray leaves all cards visible to an actor that asked for none, and torch's optimisers start CUDA.
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        tune_process(threads)
        # If it is one of a group: that group, and the node of each of its workers.
        self._group: Workers | None = None
        self._nodes: list[str] = []

    def place(self, wants_gpu: bool) -> Place:
        """Chooses the device to train on. A card that torch cannot use is an `InputError`."""
        node = ray.util.get_node_ip_address()
        try:
            self._device = training_device(wants_gpu)
        except InputError as error:
            raise InputError(f"on {node}, {error}") from None
        return Place(node, self._device.type)

    def join(self, table: ActorHandle, rank: int, nodes: list[str]) -> None:
        """Makes it one of a group, whose workers are on these nodes. Call `place` first."""
        self._group = join_process_group(table, rank, len(nodes), self._device)
        self._nodes = nodes

    def assign(self, config: JobConfig) -> None:
        """Gives it its next job, which the next `step` starts."""
        self.job_config = config
        self.job: Job | None = None
        # In the job's earlier steps.
        self.seconds_spent = 0.0
        if config.import_paths:
            # Ray puts the working directory first, where its files would hide installed packages and the study's.
            last = list(dict.fromkeys([*config.import_paths, os.getcwd()]))
            sys.path[:] = [path for path in sys.path if path not in last] + last

    def step(self) -> Update:
        """Trains on. It raises only if the process is of no further use."""
        printed = io.StringIO()
        try:
            with redirect_stdout(printed), redirect_stderr(printed):
                update = self._advance()
        except WorkerLostError:
            raise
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
        return replace(update, printed=printed.getvalue())

    @property
    def _is_first(self) -> bool:
        return self._group is None or self._group.rank == 0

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
                place = self.place(stack.gpu_share > 0)
            except InputError as error:
                return Update(fatal=str(error))
            self.job = self._start_job(data_folder, backbone, place)
        job = self.job
        while not job.finished:
            job.run_epoch()
            if job.finished:
                break
            if job.trainer and job.has_checkpoints and self._is_first:
                self.checkpoints.save_if_due(job.trainer)
            if stack.scheduled or self._is_report_due(began):
                self.seconds_spent += time.monotonic() - began
                return Update(job.snapshots(), done=False)
        if not self._is_first:
            return Update()
        outputs = job.outputs()
        outputs.save(config.store)
        # The driver reads the records from the store. Only a scheduler needs them here.
        return Update([trial.record for trial in outputs.trials] if stack.scheduled else [])

    def _is_report_due(self, began: float) -> bool:
        is_due = time.monotonic() - began >= _REPORT_SECONDS
        return self._group.as_the_first_says(is_due) if self._group else is_due

    def _start_job(self, data_folder: Path, backbone: Path | None, place: Place) -> Job:
        """A new job, from its checkpoint if it has one."""
        config = self.job_config
        stack = config.stack
        job = Job(stack, Dataset.open(data_folder), config.store, self._device, backbone, self._group)
        job.place |= {
            "node": place.node,
            "threads": stack.threads or torch.get_num_threads(),
            "visible_gpus": os.environ.get("CUDA_VISIBLE_DEVICES", "all"),
        }
        if self._group:
            job.place["workers"] = self._nodes
        write = partial(config.store.write, CHECKPOINTS, stack.key)
        self.checkpoints = Checkpoints(write, config.checkpoint_seconds, may_be_paused=stack.scheduled)
        checkpoint = config.store.read(CHECKPOINTS, stack.key) if job.has_checkpoints and self._is_first else None
        if self._group:
            checkpoint = self._group.bytes_of_the_first(checkpoint or b"")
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
