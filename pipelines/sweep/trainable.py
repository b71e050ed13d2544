"""The Ray Tune actor. It lives through many stacks, and reports on each every few seconds."""

import faulthandler
import gc
import io
import os
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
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
from wauc.sweep.stacks import Stack
from wauc.sweep.training import Training, begin_work
from wauc.sweep.work import Work
from wauc.training.checkpoints import Checkpoints
from wauc.training.devices import training_device
from wauc.training.process import tune_process

from ..cluster.transfer import Bundle, Depot, StorageError
from .results import tune_results

# The key of a trial's config that is not one of its settings.
ORDER = "wauc"
_REPORT_SECONDS = 3.0


@dataclass(frozen=True, repr=False)
class Order:
    """One object, because Tune would flatten a dictionary into the trial's name."""

    stack: Stack
    data: Bundle
    backbone: Bundle | None
    depot: Depot
    threads: int
    time_limit: float | None
    checkpoint_seconds: float
    import_paths: list[str]

    @property
    def cpus(self) -> int:
        """On one machine the idle cores are ours anyway, and asking for them would cost a new worker."""
        return (self.depot.clerk and self.stack.threads) or self.threads

    def __repr__(self) -> str:
        return "stack"

    def __deepcopy__(self, memo: object) -> "Order":
        return self


@dataclass(frozen=True, repr=False)
class Update:
    # The records so far. Once `done`, they are in the store.
    records: list[Record] = field(default_factory=list)
    done: bool = True
    failure: Failure | None = None
    # The fault of the store or the node, which stops the sweep.
    fatal: str = ""
    out_of_gpu_memory: bool = False


def stack_of(trial: Trial) -> Stack:
    return trial.config[ORDER].stack


class StackRunner(tune.Trainable):
    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        order = config.get(ORDER)
        resources: Any = {"CPU": order.cpus, "GPU": order.stack.gpu_share} if order else {"CPU": 1}
        return tune.PlacementGroupFactory([resources])

    def setup(self, config: dict[str, Any]) -> None:
        if not ray.get_gpu_ids():
            # Ray leaves all cards visible to an actor that asked for none, and torch's optimisers start CUDA.
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self.reset_config(config)
        tune_process(self.order.threads)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.order: Order = new_config[ORDER]
        self.work: Work | None = None
        self.spent = 0.0
        sys.path += [path for path in self.order.import_paths if path not in sys.path]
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
                # Such an error poisons the process, so the next stack must get a new one.
                raise
            update = Update(failure=Failure.of(error))
        finally:
            faulthandler.cancel_dump_traceback_later()
        if update.done:
            was_large, self.work = self.work and any(self.work.data.unjudged), None
            if was_large:
                release_memory()
            # Other trials may share this GPU. A captured step and its method hold on to each other.
            if self.order.stack.gpu_share:
                gc.collect()
            torch.cuda.empty_cache()
        scheduled = [it for it in update.records if self.order.stack.scheduled and it.status != "diverged"]
        results = tune_results(scheduled[0]) if scheduled else []
        return (results[-1] if results else {}) | {"update": update, "printed": printed.getvalue(), "done": update.done}

    def _advance(self) -> Update:
        order, stack = self.order, self.order.stack
        data, backbone = order.depot.fetch(order.data), order.depot.fetch(order.backbone) if order.backbone else None
        if order.time_limit:
            # A watchdog thread in C ends the process even when a hung call holds the interpreter's lock.
            left = order.time_limit * stack.share_of_trials - self.spent
            faulthandler.dump_traceback_later(max(left, 0.01), exit=True, file=2)
        began = time.monotonic()
        if self.work is None:
            try:
                device = training_device(stack.gpu_share > 0)
            except InputError as error:
                return Update(fatal=f"on {ray.util.get_node_ip_address()}, {error}")
            self.work = begin_work(stack, Dataset.open(data), backbone, device, order.depot.call)
            self._start(self.work)
        work = self.work
        while not work.finished:
            work.run_epoch()
            if work.finished:
                break
            if isinstance(work, Training) and work.method.resumable:
                self.checkpoints.save_if_due(work.trainer)
            if stack.scheduled or time.monotonic() - began >= _REPORT_SECONDS:
                self.spent += time.monotonic() - began
                return Update(work.snapshots(), done=False)
        records = work.save(order.depot.call)
        return Update(records if stack.scheduled else [])

    def _start(self, work: Work) -> None:
        write = partial(self.order.depot.call, "write", CHECKPOINTS, self.order.stack.key)
        self.checkpoints = Checkpoints(write, self.order.checkpoint_seconds)
        work.place |= {
            "node": ray.util.get_node_ip_address(),
            "threads": self.order.stack.threads or torch.get_num_threads(),
            "visible_gpus": os.environ.get("CUDA_VISIBLE_DEVICES", "all"),
        }
        if isinstance(work, Training) and (checkpoint := self.order.depot.call("read", CHECKPOINTS, work.stack.key)):
            try:
                work.resume(checkpoint)
            except SafetensorError:
                # It was cut short. Nothing has been loaded, so the stack starts afresh.
                return
