"""LibAUC's side: its network, sampler, losses and optimisers, with the steps of its CIFAR-10 tutorials and recipes."""

from collections.abc import Callable
from copy import deepcopy
from itertools import chain, islice, repeat

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from .protocol import Run, Split, Splits, Trained, measure
from .stopwatch import Stopwatch

# The rate falls tenfold at each of these shares of the run.
_DECAY_SHARES = (0.5, 0.75)
_DECAY_FACTOR = 10
# A random crop loses so many pixels of the side, and is then scaled back.
_CROPPED_PIXELS = 2
_SCORING_BATCH_SIZE = 256


class _Images(Dataset):
    """Gives each image with its label and its index."""

    def __init__(self, split: Split, augment: bool) -> None:
        self.pixels = np.ascontiguousarray(split.images.transpose(0, 2, 3, 1))
        # The sampler looks for this name.
        self.targets = split.labels.astype(np.float32)
        side = split.images.shape[-1]
        steps: list[Callable] = [transforms.ToTensor()]
        if augment:
            steps.append(transforms.RandomCrop(side - _CROPPED_PIXELS))
            steps.append(transforms.RandomHorizontalFlip())
            steps.append(transforms.Resize((side, side), antialias=True))
        self.transform = transforms.Compose(steps)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, index: int) -> tuple[Tensor, np.float32, int]:
        return self.transform(Image.fromarray(self.pixels[index])), self.targets[index], index


class AUCMargin:
    """`AUCMLoss` with `PESG`."""

    def __init__(self, network: nn.Module, run: Run, rows: int) -> None:
        from libauc.losses import AUCMLoss
        from libauc.optimizers import PESG

        self.loss = AUCMLoss(margin=1.0, version=run.settings["version"], device="cpu")
        self.optimizer = PESG(
            network.parameters(),
            self.loss,
            lr=run.settings["lr"],
            momentum=0.9,
            epoch_decay=2e-3,
            weight_decay=1e-5,
            verbose=False,
            device="cpu",
        )

    def decay(self) -> None:
        """Lowers the rate, and starts a new stage."""
        self.optimizer.update_regularizer(decay_factor=_DECAY_FACTOR)


class PartialAUC:
    """`pAUC_DRO_Loss` with `SOPAs`."""

    def __init__(self, network: nn.Module, run: Run, rows: int) -> None:
        from libauc.losses import pAUC_DRO_Loss
        from libauc.optimizers import SOPAs

        self.loss = pAUC_DRO_Loss(rows, margin=0.6, gamma=0.1, Lambda=1.0, device="cpu")
        self.optimizer = SOPAs(network.parameters(), run.settings["lr"], mode="adam", weight_decay=2e-4, device="cpu")

    def decay(self) -> None:
        """Lowers the rate."""
        self.optimizer.update_lr(decay_factor=_DECAY_FACTOR)


def train(recipe: type[AUCMargin | PartialAUC], run: Run, splits: Splits, watch: Stopwatch) -> Trained:
    """Trains with one of LibAUC's losses and its optimiser."""
    from libauc.models import resnet18
    from libauc.sampler import DualSampler

    torch.manual_seed(run.seed)
    images = _Images(splits.training, augment=True)
    sampler = DualSampler(images, run.batch_size, sampling_rate=run.positive_share, random_seed=run.seed)
    # The sampler's own epoch lasts until every negative has come, which is longer. So its epochs are joined and recut.
    batches = chain.from_iterable(repeat(DataLoader(images, run.batch_size, sampler=sampler)))
    network = resnet18(num_classes=1, last_activation=None)
    watch.follow(network.conv1)
    method = recipe(network, run, len(images))
    steps_per_epoch = run.steps_per_epoch(splits.training)
    decay_steps = [int(share * run.epochs * steps_per_epoch) for share in _DECAY_SHARES]

    history: list[dict[str, float]] = []
    for _ in range(run.epochs):
        network.train()
        watch.switch("loading")
        for pixels, labels, indices in islice(batches, steps_per_epoch):
            loss = method.loss(network(pixels).sigmoid(), labels, index=indices)
            loss.backward()
            method.optimizer.step()
            method.optimizer.zero_grad()
            if method.optimizer.steps in decay_steps:
                method.decay()
            watch.switch("loading")

        watch.switch("scoring")
        metrics = measure(splits.validation.labels, _logits(network, splits.validation))
        if all(metrics[run.criterion] > earlier[run.criterion] for earlier in history):
            best_weights = deepcopy(network.state_dict())
        history.append(metrics)
    network.load_state_dict(best_weights)
    return Trained(history, _logits(network, splits.test))


@torch.no_grad()
def _logits(network: nn.Module, split: Split) -> np.ndarray:
    network.eval()
    batches = DataLoader(_Images(split, augment=False), _SCORING_BATCH_SIZE)
    return torch.cat([network(pixels) for pixels, _, _ in batches]).flatten().numpy()
