"""A pretrained transformer that turns texts into vectors."""

import inspect
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..errors import InputError
from .pretrained import transformers_model
from .spec import TOKENIZER, ModelSpec

_LONGEST, _TOKENS_AT_A_TIME = 256, 2048


class TextEncoder(nn.Module):
    """A text's vector is the mean of its tokens' states, at length 1."""

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        from tokenizers import Tokenizer

        super().__init__()
        self.model = transformers_model(spec, folder)
        takes = inspect.signature(self.model.forward).parameters
        if "input_ids" not in takes or takes.keys() & {"pixel_values", "decoder_input_ids"}:
            raise InputError(f"{spec.kind} is no encoder of text")
        self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self.tokenizer.no_padding()
        # Some models keep their first two positions for themselves.
        self.tokenizer.enable_truncation(min(_LONGEST, getattr(self.model.config, "max_position_embeddings", 512) - 2))

    @torch.no_grad()
    def encode(self, texts: list[str]) -> np.ndarray:
        tokens = [self.tokenizer.encode(text).ids or [0] for text in texts]
        lengths, vectors = np.array(list(map(len, tokens))), np.empty((len(texts), self.model.config.hidden_size), "f")
        # Texts of one length go together, so that no padding is computed.
        for length in np.unique(lengths):
            alike = np.flatnonzero(lengths == length)
            for batch in np.array_split(alike, -(-len(alike) * length // _TOKENS_AT_A_TIME)):
                ids = torch.tensor([tokens[at] for at in batch], device=self.model.device)
                states = self.model(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state
                vectors[batch] = nn.functional.normalize(states.mean(dim=1)).cpu().numpy()
        return vectors
