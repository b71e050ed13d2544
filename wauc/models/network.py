"""The network that a model's description stands for."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ..importing import import_named
from .cnn import small_cnn
from .dense import DenseStack
from .precision import has_bfloat16
from .pretrained import build, is_pretrained_kind
from .resnet import ResNet18
from .spec import BACKBONE_CONFIG, BACKBONE_WEIGHTS, BUILT_IN, ModelSpec, describe_model, is_backbone
from .trees import Trees

__all__ = ["BACKBONE_CONFIG", "BACKBONE_WEIGHTS", "BUILT_IN", "ModelSpec", "Network", "describe_model", "is_backbone"]


class Network(nn.Module):
    """From stored rows to float32 logits of shape (members, rows).

    With more than two classes it has one member, and gives (classes, rows) in training, and else (1, rows, classes).
    """

    mean: Tensor
    std: Tensor

    def __init__(self, spec: ModelSpec, members: int = 1, backbone: Path | None = None) -> None:
        super().__init__()
        self.spec, self.members = spec, members
        shape = spec.shape
        if spec.takes_images:
            self.register_buffer("mean", 255 * torch.tensor(spec.mean).view(3, 1, 1), persistent=False)
            self.register_buffer("std", 255 * torch.tensor(spec.std).view(3, 1, 1), persistent=False)
            keeps_grey = spec.stackable or spec.kind == "cnn"
            if keeps_grey and shape[0] == 1:
                self.mean, self.std = self.mean.mean(0, keepdim=True), self.std.mean(0, keepdim=True)
            shape = (len(self.mean), *spec.input_sides)
        self.body = _body(spec, shape, members, backbone)

    def inputs(self, rows: Tensor) -> Tensor:
        if self.spec.takes_images:
            rows = (rows.float() - self.mean) / self.std
            if self.spec.input_size and rows.shape[2:] != (self.spec.input_size,) * 2:
                rows = functional.interpolate(rows, self.spec.input_size, mode="bilinear")
        return rows

    def forward(self, rows: Tensor) -> Tensor:
        # Scores that are judged would tie in bfloat16.
        halved = self.training and rows.is_cuda and not self.spec.is_small and has_bfloat16()
        with torch.autocast("cuda", torch.bfloat16, enabled=halved, cache_enabled=False):
            logits = self.body(self.inputs(rows))
        if self.spec.outputs > 1:
            return self._by_class(logits.float().reshape(len(rows), self.spec.heads, self.spec.outputs))
        if self.spec.heads > 1:
            # In training the heads stand end to end, as if each saw a copy of the batch.
            return logits.float().permute(2, 1, 0).flatten(1) if self.training else logits.float().mean(1).T
        return logits.float().reshape(self.members, len(rows))

    def _by_class(self, logits: Tensor) -> Tensor:
        if self.training:
            return logits.permute(2, 1, 0).flatten(1)
        return (functional.logsigmoid(logits.mean(1)) if self.spec.against_rest else logits.mean(1))[None]

    def member_weights(self, member: int) -> dict[str, Tensor]:
        """A copy, on the CPU, of what a one-member network would hold."""
        state = self.state_dict()
        if self.spec.stackable:
            state = {name: tensor[member : member + 1] for name, tensor in state.items()}
        return {name: it.to("cpu", copy=True, memory_format=torch.contiguous_format) for name, it in state.items()}


def restore_network(spec: ModelSpec, weights: dict[str, Tensor]) -> nn.Module:
    if not spec.is_network:
        return Trees(weights, spec.kind)
    with torch.random.fork_rng(devices=[]):
        network = Network(spec)
    network.load_state_dict(weights)
    return network.eval()


def _body(spec: ModelSpec, shape: tuple[int, ...], members: int, backbone: Path | None) -> nn.Module:
    if spec.stackable:
        return DenseStack(torch.Size(shape).numel(), spec.hidden, members, spec.outputs)
    if spec.kind == "tabm":
        from tabm import TabM

        layers: dict[str, Any] = {"n_blocks": len(spec.hidden), "d_block": spec.hidden[-1], "dropout": 0.0}
        return TabM.make(n_num_features=shape[0], d_out=spec.outputs, k=spec.heads, arch_type="tabm-mini", **layers)
    if spec.kind == "cnn":
        return small_cnn(shape[0], spec.outputs)
    if spec.kind == "resnet18":
        weights = None if backbone is None else load_file(backbone / BACKBONE_WEIGHTS)
        return ResNet18(max(shape[1:]), weights, spec.outputs)
    if is_pretrained_kind(spec):
        return build(spec, backbone, head=True)
    return import_named(spec.kind)(shape, **({"outputs": spec.outputs} if spec.outputs > 1 else {}))
