"""A ResNet-18 training step on the CPU, against torchvision's with the same weights."""

import multiprocessing
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import cache, partial
from typing import Self

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

from wauc.models import resnet18
from wauc.training.process import tune_process

from ..timing import print_speed_up, race, require

IMAGES, SIDE = 256, 32


class Training:
    """Either side, from the same weights and on the same batch."""

    halves = False

    def __init__(self, ours: bool, dtype: torch.dtype = torch.float32, images: int = IMAGES) -> None:
        torch.manual_seed(0)
        stock = torchvision.models.resnet18(num_classes=1)
        self.images, self.labels = torch.randn(images, 3, SIDE, SIDE, dtype=dtype), torch.rand(images).round().to(dtype)
        self.model: nn.Module = (resnet18(SIDE, stock.state_dict()) if ours else stock).to(dtype)
        self.optimizer = torch.optim.SGD(self.model.parameters(), 1e-3, 0.9, nesterov=True, fused=ours or None)

    def in_bfloat16(self) -> Self:
        self.halves, self.images = True, self.images.contiguous(memory_format=torch.channels_last)
        self.model.to(memory_format=torch.channels_last)
        return self

    def step(self) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.halves):
            logits = self.model(self.images).flatten().to(self.labels.dtype)
        functional.binary_cross_entropy_with_logits(logits, self.labels).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return logits.detach()


def check_same_work() -> None:
    ours, stock = (Training(side).step() for side in (True, False))
    require(bool((ours - stock).norm() < 1e-4 * stock.norm()), "the logits differ from torchvision's")
    # In float32, rounding switches a few ReLUs, and any two implementations' gradients part by 1e-3 or more.
    sides = [Training(side, torch.float64, images=16) for side in (True, False)]
    ours, stock = (torch.cat([side.step() for _ in range(3)]) for side in sides)
    require(bool((ours - stock).norm() < 1e-9 * stock.norm()), "three steps end elsewhere than torchvision's")


@cache
def _training(side: str, threads: int) -> Training:
    (tune_process if side == "ours" else torch.set_num_threads)(threads)
    training = Training(side == "ours")
    return training.in_bfloat16() if side == "bfloat16" else training


def _step(side: str, threads: int) -> None:
    _training(side, threads).step()


def _step_in(worker: Executor, side: str, threads: int) -> None:
    worker.submit(_step, side, threads).result()


def main() -> None:
    check_same_work()
    # A process each, so that torchvision runs without our allocator settings.
    new_worker = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"))
    with new_worker() as our_worker, new_worker() as stock_worker:
        workers = {"ours": our_worker, "stock": stock_worker}
        if torch.cpu.get_capabilities().get("avx512_bf16"):
            workers["bfloat16"] = stock_worker
        for threads in sorted({1, torch.get_num_threads()}):
            sides = {side: partial(_step_in, worker, side, threads) for side, worker in workers.items()}
            seconds = race(sides, rounds=11, warm_up=4)
            work = f"ResNet-18 step, {IMAGES} images, {threads} {'thread' if threads == 1 else 'threads'}"
            print_speed_up(work, seconds["ours"], seconds["stock"])
            if "bfloat16" in seconds:
                print_speed_up("  against bfloat16 and channels-last", seconds["ours"], seconds["bfloat16"])


if __name__ == "__main__":
    main()
