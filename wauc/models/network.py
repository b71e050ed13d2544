"""The network that a model's description stands for."""

import math
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ..importing import import_named
from .cnn import small_cnn
from .dense import DenseStack
from .precision import has_bfloat16
from .pretrained import is_pretrained_kind, pretrained_network
from .resnet import ResNet18
from .spec import BACKBONE_WEIGHTS, ModelSpec
from .tabular import SCORERS


class Network(nn.Module):
    """A network from stored rows to float32 logits. It normalises and scales images, and `body` does the rest.

    The logits' shape depends on the classes and on the mode:

        two classes      in training (members, heads * rows)    in evaluation (members, rows)
        more classes     in training (classes, heads * rows)    in evaluation (1, rows, classes)

    Only TabM has several heads. In training they stand end to end, as if each saw a copy of the batch. In evaluation
    their mean is taken.

    Args:
        spec: What to build.
        members: How many models it holds. More than one only if `spec.stackable`, and with two classes.
        backbone: The folder of pretrained weights to start from.
    """

    # Of each channel, on pixels of 0 to 255, as (channels, 1, 1). Only for images.
    mean: Tensor
    std: Tensor

    def __init__(self, spec: ModelSpec, members: int = 1, backbone: Path | None = None) -> None:
        super().__init__()
        self.spec = spec
        self.members = members
        input_shape = spec.shape
        if spec.takes_images:
            self.register_buffer("mean", _per_channel(spec.mean, spec), persistent=False)
            self.register_buffer("std", _per_channel(spec.std, spec), persistent=False)
            input_shape = (len(self.mean), *spec.input_sides)
        self.body = _build_body(spec, input_shape, members, backbone)

    def inputs(self, rows: Tensor) -> Tensor:
        """The rows as `body` takes them: images are normalised and scaled, and a table's rows stay as they are."""
        if not self.spec.takes_images:
            return rows
        images = (rows.float() - self.mean) / self.std
        if self.spec.input_size and images.shape[2:] != self.spec.input_sides:
            images = functional.interpolate(images, self.spec.input_size, mode="bilinear")
        return images

    def run_body(self, rows: Tensor) -> Tensor:
        """The body's output for stored rows. It has the rows as its first axis, unless it is a stack's."""
        return self.body(self.inputs(rows))

    def forward(self, rows: Tensor) -> Tensor:
        # Never in evaluation, as scores would tie in bfloat16.
        in_bfloat16 = self.training and rows.is_cuda and not self.spec.is_small and has_bfloat16()
        with torch.autocast("cuda", torch.bfloat16, enabled=in_bfloat16, cache_enabled=False):
            logits = self.run_body(rows)
        logits = logits.float()
        if self.spec.outputs == 1 and self.spec.heads == 1:
            return logits.reshape(self.members, len(rows))

        logits = logits.reshape(len(rows), self.spec.heads, self.spec.outputs)
        if self.training:
            return logits.permute(2, 1, 0).flatten(1)
        logits = logits.mean(1)  # (rows, outputs)
        if self.spec.outputs == 1:
            return logits.T
        if self.spec.against_rest:
            logits = functional.logsigmoid(logits)
        return logits[None]

    def member_weights(self, member: int) -> dict[str, Tensor]:
        """A copy, on the CPU, of what a network of this member alone would hold."""
        weights = {}
        for name, tensor in self.state_dict().items():
            if self.spec.stackable:
                tensor = tensor[member : member + 1]
            weights[name] = tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        return weights


class TabularModel(nn.Module):
    """A stored model of one of the kinds in `SCORERS`, which gives logits as a `Network` of one member does."""

    def __init__(self, kind: str, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.scorer = SCORERS[kind]({name: tensor.numpy() for name, tensor in weights.items()})

    def forward(self, rows: Tensor) -> Tensor:
        return torch.from_numpy(self.scorer(rows.cpu().numpy())).float().unsqueeze(0)


def restore_network(spec: ModelSpec, weights: dict[str, Tensor]) -> nn.Module:
    """A module on the CPU, in evaluation mode, that scores as the model did whose weights these are."""
    if not spec.is_network:
        return TabularModel(spec.kind, weights)
    # Building draws random weights, and the caller's generator must not move.
    with torch.random.fork_rng(devices=[]):
        network = Network(spec)
    network.load_state_dict(weights)
    return network.eval()


def _per_channel(values: tuple[float, ...], spec: ModelSpec) -> Tensor:
    """A mean or a deviation for each colour, on pixels of 0 to 255, as (channels, 1, 1).

    Subtracting three of them turns a grey image into a colour one. Our small networks keep it grey instead.
    """
    per_channel = 255 * torch.tensor(values).view(3, 1, 1)
    is_grey = spec.shape[0] == 1
    if is_grey and (spec.stackable or spec.kind == "cnn"):
        return per_channel.mean(0, keepdim=True)
    return per_channel


def _build_body(spec: ModelSpec, input_shape: tuple[int, ...], members: int, backbone: Path | None) -> nn.Module:
    if spec.stackable:
        return DenseStack(math.prod(input_shape), spec.hidden, members, spec.outputs)
    if spec.kind == "tabm":
        return _build_tabm(spec, features=input_shape[0])
    if spec.kind == "cnn":
        return small_cnn(channels=input_shape[0], outputs=spec.outputs)
    if spec.kind == "resnet18":
        _, height, width = input_shape
        weights = None if backbone is None else load_file(backbone / BACKBONE_WEIGHTS)
        return ResNet18(max(height, width), weights, spec.outputs)
    if is_pretrained_kind(spec):
        return pretrained_network(spec, backbone, with_head=True)
    users_function = import_named(spec.kind)
    if spec.outputs > 1:
        return users_function(input_shape, outputs=spec.outputs)
    return users_function(input_shape)


def _build_tabm(spec: ModelSpec, features: int) -> nn.Module:
    """TabM-mini, from (rows, features) to (rows, heads, outputs). Its layers all have the last width of `hidden`."""
    from tabm import TabM

    return TabM.make(
        n_num_features=features,
        d_out=spec.outputs,
        k=spec.heads,
        arch_type="tabm-mini",
        n_blocks=len(spec.hidden),
        d_block=spec.hidden[-1],
        dropout=0.0,
    )
