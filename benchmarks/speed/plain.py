"""ResNet-18, an MLP and their training loop, as most people write them. It needs torch alone."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wauc.methods.base import Task


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        first = [nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU(True)]
        self.body = nn.Sequential(*first, nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after))
        shortcut = [nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)]
        if stride == 1:
            shortcut = []
        self.shortcut = nn.Sequential(*shortcut)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.body(maps) + self.shortcut(maps)).relu_()


def _network(shape: tuple[int, ...]) -> nn.Module:
    if len(shape) == 1:
        return nn.Sequential(nn.Linear(shape[0], 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1))
    stem = [nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1)]
    return nn.Sequential(*stem, *map(_Block, widths, widths[1:]), *head).to(memory_format=torch.channels_last)


def plain_trial(task: Task, held: Tensor) -> Tensor:
    """The last validation logits. It is spared a data loader and augmentation: its rows wait on the device."""
    device, network, images = task.device, _network(task.model.shape).to(task.device), task.model.takes_images
    rows, labels, held = (
        torch.from_numpy(task.rows).to(device),
        torch.from_numpy(task.labels).float().to(device),
        held.to(device),
    )
    optimizer = torch.optim.SGD(network.parameters(), 0.01, 0.9, nesterov=True, weight_decay=1e-4)

    def inputs(some: Tensor) -> Tensor:
        return (some / 64 - 2).contiguous(memory_format=torch.channels_last) if images else some

    for _ in range(task.epochs):
        network.train()
        for batch in torch.randperm(len(rows), device=device).split(task.options.batch_size):
            with torch.autocast(device.type, torch.bfloat16, enabled=images and device.type == "cuda"):
                logits = network(inputs(rows[batch]))[:, 0]
            functional.binary_cross_entropy_with_logits(logits.float(), labels[batch]).backward()
            optimizer.step()
            optimizer.zero_grad()
        network.eval()
        with torch.no_grad():
            logits = torch.cat([network(inputs(chunk)) for chunk in held.split(256)]).cpu()
    return logits
