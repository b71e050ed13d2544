"""Trees and other tabular models behind the interface of a network, so that they are stored and run like one."""

from typing import Any

import torch
from torch import Tensor, nn

from .tabular import SCORERS, as_array


def pack_trees(text: str) -> dict[str, Tensor]:
    """LightGBM's text format as a tensor, which safetensors can hold."""
    return {"text": torch.from_numpy(as_array(text.encode()))}


def tree_logits(booster: Any, rows: Tensor, first_tree: int = 0, dtype: torch.dtype = torch.float32) -> Tensor:
    features, threads = rows.flatten(1).cpu().numpy(), torch.get_num_threads()
    logits = booster.predict(features, start_iteration=first_tree, raw_score=True, num_threads=threads)
    return torch.from_numpy(logits).to(dtype).unsqueeze(0)


class Trees(nn.Module):
    def __init__(self, weights: dict[str, Tensor], kind: str = "trees") -> None:
        super().__init__()
        self.scorer = SCORERS[kind]({name: tensor.numpy() for name, tensor in weights.items()})

    def forward(self, rows: Tensor) -> Tensor:
        return torch.from_numpy(self.scorer(rows.cpu().numpy())).float().unsqueeze(0)
