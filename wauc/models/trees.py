"""Trees and other tabular models behind the interface of a network, so that they are stored and run like one."""

import torch
from torch import Tensor, nn

from .tabular import SCORERS, as_array


def as_tensor(content: bytes) -> Tensor:
    """Bytes, such as a library's own model file, in a form that can stand among a model's weights."""
    return torch.from_numpy(as_array(content))


class TabularModel(nn.Module):
    """A stored model of one of the kinds in `SCORERS`, which gives logits as a `Network` of one member does."""

    def __init__(self, kind: str, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.scorer = SCORERS[kind]({name: tensor.numpy() for name, tensor in weights.items()})

    def forward(self, rows: Tensor) -> Tensor:
        return torch.from_numpy(self.scorer(rows.cpu().numpy())).float().unsqueeze(0)
