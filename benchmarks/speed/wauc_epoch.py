"""What the bilevel algorithm adds to an epoch of ResNet-18, augmentation included."""

from functools import partial

import torch

from wauc.options import TrainOptions
from wauc.training.process import tune_process

from ..timing import print_slow_down, race, require
from .synthetic import random_task, start_method

# Many short epochs, as a median of them is steadier than a few long ones.
IMAGES = 1024


def main() -> None:
    tune_process(torch.get_num_threads())
    task = random_task(IMAGES, (3, 32, 32), TrainOptions(model="resnet18", optimizer="sgd", augment=True))
    methods = {name: start_method(name, task) for name in ("wauc-gau", "ce")}
    first_weights = methods["ce"].parameters[0].detach().clone()
    seconds = race({name: partial(method.run_epoch, 0) for name, method in methods.items()}, rounds=15, warm_up=2)
    for name, method in methods.items():
        require(method.steps_done * method.batches.size == IMAGES, f"{name} did not see {IMAGES} images")
        require(0 < (method.parameters[0] - first_weights).norm() < torch.inf, f"{name} did not train")
    print_slow_down(f"wauc-gau epoch against ce, {IMAGES} images", seconds["wauc-gau"], seconds["ce"])


if __name__ == "__main__":
    main()
