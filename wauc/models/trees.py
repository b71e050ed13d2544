"""Boosted trees behind the interface of a network, so that they are stored and run like one."""

from typing import Any

import torch
from torch import Tensor, nn


def pack_trees(text: str) -> dict[str, Tensor]:
    """LightGBM's text format as a tensor, which safetensors can hold."""
    return {"text": torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)}


def tree_logits(booster: Any, rows: Tensor) -> Tensor:
    logits = booster.predict(rows.flatten(1).cpu().numpy(), raw_score=True, num_threads=torch.get_num_threads())
    return torch.from_numpy(logits).float().unsqueeze(0)


class Trees(nn.Module):
    def __init__(self, weights: dict[str, Tensor]) -> None:
        import lightgbm

        super().__init__()
        self.booster = lightgbm.Booster(model_str=weights["text"].numpy().tobytes().decode())

    def forward(self, rows: Tensor) -> Tensor:
        return tree_logits(self.booster, rows)
