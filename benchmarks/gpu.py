"""The GPU path: bfloat16 and compilation against eager float32, and stacked MLPs against one at a time."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from wauc.methods.gradient import GradientMethod
from wauc.models import resnet18
from wauc.options import TrainOptions

from .synthetic import random_task, start_method
from .timing import race, require

IMAGES, STEPS, MEMBERS = 256, 20, 16


class ResNetSteps:
    def __init__(self, device: str, *, bfloat16: bool, compiled: bool) -> None:
        torch.manual_seed(0)
        self.device, self.bfloat16 = device, bfloat16
        self.images, self.labels = torch.randn(IMAGES, 3, 32, 32).to(device), torch.rand(IMAGES).round().to(device)
        self.model = resnet18().to(device)
        self.optimizer = torch.optim.SGD(self.model.parameters(), 1e-3, 0.9, nesterov=True, fused=True)
        if compiled:
            self.model.compile(mode="reduce-overhead", dynamic=False)

    def step(self) -> Tensor:
        with torch.autocast(self.device, torch.bfloat16, enabled=self.bfloat16):
            logits = self.model(self.images)
        functional.binary_cross_entropy_with_logits(logits.float(), self.labels).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        # A CUDA graph overwrites its outputs at the next step.
        return logits.detach().to(torch.float32, copy=True)

    def __call__(self) -> None:
        for _ in range(STEPS):
            self.step()
        torch.get_device_module(self.device).synchronize()


def time_resnet(device: str) -> None:
    sides = {
        "eager float32": ResNetSteps(device, bfloat16=False, compiled=False),
        "eager bfloat16": ResNetSteps(device, bfloat16=True, compiled=False),
        "compiled bfloat16": ResNetSteps(device, bfloat16=True, compiled=True),
    }
    logits = {name: side.step() for name, side in sides.items()}
    for name in sides:
        require(_near(logits[name], logits["eager float32"], 0.2), f"the logits of {name} are not float32's")
    seconds = race(dict(sides), rounds=7, warm_up=2)
    for name, taken in seconds.items():
        ratio = seconds["eager float32"] / taken
        print(f"ResNet-18 step, {IMAGES} images, {name}: {1000 * taken / STEPS:.3g} ms, {ratio:.2f}x as fast")


def time_stack(device: str) -> None:
    task = random_task(20_000, (40,), TrainOptions(model="mlp"), device)
    stacked = [start_method("wauc-gau", task, MEMBERS)]
    solo = [start_method("wauc-gau", task) for _ in range(MEMBERS)]
    seconds = race({"stacked": partial(_run_epochs, stacked), "solo": partial(_run_epochs, solo)}, rounds=3)
    require(_near(stacked[0].parameters[0][-1], solo[-1].parameters[0][0], 0.1), "a stacked MLP ended elsewhere")
    together, apart = seconds["stacked"], seconds["solo"]
    print(f"Epoch of {MEMBERS} MLPs, stacked: {together:.3g} s against {apart:.3g} s, {apart / together:.2f}x as fast")


def _run_epochs(methods: Sequence[GradientMethod]) -> None:
    for method in methods:
        method.run_epoch(0)
    torch.get_device_module(methods[0].task.device).synchronize()


def _near(values: Tensor, reference: Tensor, share: float) -> bool:
    return bool((values - reference).norm() <= share * reference.norm())


def main() -> None:
    if not torch.cuda.is_available():
        print("GPU benchmarks: skipped, as torch finds no CUDA device")
        return
    print(f"On {torch.cuda.get_device_name()}, with torch {torch.__version__}")
    time_resnet("cuda")
    time_stack("cuda")


if __name__ == "__main__":
    main()
