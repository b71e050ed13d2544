"""The Ray Tune actor. It lives through many jobs, and reports on each every few seconds."""

import faulthandler
import os
import sys
import time
import traceback
from dataclasses import dataclass, field
from typing import Any

import ray
import torch
from ray import tune
from safetensors import SafetensorError

from wauc.training.process import tune_process

from ..common.messages import first_line
from ..data.prepared import Prepared
from ..records.record import Record
from ..records.store import CHECKPOINTS
from .depot import Depot, StorageError
from .jobs import Job
from .training import Training

_REPORT_SECONDS = 3.0


@dataclass(frozen=True, repr=False)
class Order:
    """One object, because Tune would flatten a dictionary into the trial's name."""

    job: Job
    depot: Depot
    threads: int
    time_limit: float | None
    checkpoint_seconds: float
    import_paths: list[str]

    def __repr__(self) -> str:
        return "job"

    def __deepcopy__(self, memo: object) -> "Order":
        return self


@dataclass(frozen=True, repr=False)
class Report:
    snapshots: list[Record] = field(default_factory=list)
    error: str = ""
    storage_error: str = ""


class JobRunner(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        self.reset_config(config)
        tune_process(self.order.threads)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.order: Order = new_config["order"]
        self.training: Training | None = None
        self.spent = self.saved_at = 0.0
        sys.path += [path for path in self.order.import_paths if path not in sys.path]
        return True

    def step(self) -> dict[str, Any]:
        try:
            report = self._advance()
        except StorageError as error:
            report = Report(storage_error=str(error))
        except Exception as error:
            if "CUDA error" in str(error):
                # Such an error poisons the process, so the next job must get a new one.
                raise
            frame = traceback.extract_tb(error.__traceback__)[-1]
            report = Report(error=f"{first_line(error)} ({os.path.basename(frame.filename)}, line {frame.lineno})")
        finally:
            faulthandler.cancel_dump_traceback_later()
        if not report.snapshots:
            self.training = None
            # Other trials may share this GPU.
            torch.cuda.empty_cache()
        return {"report": report, "done": not report.snapshots}

    def _advance(self) -> Report:
        order, job = self.order, self.order.job
        data, backbone = order.depot.fetch(job.data), order.depot.fetch(job.backbone) if job.backbone else None
        if order.time_limit:
            # A watchdog thread in C ends the process even when a hung call holds the interpreter's lock.
            faulthandler.dump_traceback_later(
                max(order.time_limit * len(job.blanks) - self.spent, 0.01), exit=True, file=2
            )
        began = time.monotonic()
        if self.training is None:
            device = torch.device("cuda" if ray.get_gpu_ids() and torch.cuda.is_available() else "cpu")
            self.training = Training(job, Prepared.open(data), backbone, device)
            self._start(self.training)
        training, trainer = self.training, self.training.trainer
        while not trainer.finished:
            training.run_epoch()
            if trainer.finished:
                break
            if trainer.method.resumable and time.monotonic() - self.saved_at >= order.checkpoint_seconds:
                order.depot.call("write", CHECKPOINTS, job.key, trainer.checkpoint())
                self.saved_at = time.monotonic()
            if job.prunable or time.monotonic() - began >= _REPORT_SECONDS:
                self.spent += time.monotonic() - began
                return Report(training.snapshots())
        for result in list(training.results()):
            order.depot.call("save", *result)
        return Report()

    def _start(self, training: Training) -> None:
        self.saved_at = time.monotonic()
        training.place |= {
            "node": ray.util.get_node_ip_address(),
            "threads": torch.get_num_threads(),
            "visible_gpus": os.environ.get("CUDA_VISIBLE_DEVICES", "") if ray.get_gpu_ids() else "",
        }
        if checkpoint := self.order.depot.call("read", CHECKPOINTS, self.order.job.key):
            try:
                training.resume(checkpoint)
            except SafetensorError:
                # It was cut short. Nothing has been loaded, so the job starts afresh.
                return
