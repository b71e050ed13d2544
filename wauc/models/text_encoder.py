"""A pretrained transformer that turns texts into vectors."""

import inspect
import math
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..errors import InputError
from .pretrained import transformers_model
from .spec import TOKENIZER, ModelSpec

# A text is cut after so many tokens, or sooner if the model has fewer positions.
_MOST_TOKENS_A_TEXT = 256
# BERT's number of positions, for a model that does not say.
_USUAL_POSITIONS = 512
# Some models keep their first two positions for themselves.
_RESERVED_POSITIONS = 2
_TOKENS_A_BATCH = 2048


class TextEncoder(nn.Module):
    """A network from a list of texts to a vector for each: the mean of its tokens' states, at length 1."""

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        from tokenizers import Tokenizer

        super().__init__()
        self.model = transformers_model(spec, folder)
        parameters = inspect.signature(self.model.forward).parameters
        needs_other_inputs = "pixel_values" in parameters or "decoder_input_ids" in parameters
        if "input_ids" not in parameters or needs_other_inputs:
            raise InputError(f"{spec.kind} is no encoder of text")
        positions = getattr(self.model.config, "max_position_embeddings", _USUAL_POSITIONS)
        self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(min(_MOST_TOKENS_A_TEXT, positions - _RESERVED_POSITIONS))

    @torch.no_grad()
    def forward(self, texts: list[str]) -> np.ndarray:
        """The vectors, as (texts, width), on the host."""
        # A model needs at least one token, even for an empty text.
        tokens = [self.tokenizer.encode(text).ids or [0] for text in texts]
        lengths = np.array([len(ids) for ids in tokens])
        vectors = np.empty((len(texts), self.model.config.hidden_size), np.float32)
        # Texts of one length go together, so that no padding is computed.
        for length in np.unique(lengths):
            of_this_length = np.flatnonzero(lengths == length)
            batch_count = math.ceil(len(of_this_length) * length / _TOKENS_A_BATCH)
            for batch in np.array_split(of_this_length, batch_count):
                vectors[batch] = self._vectors([tokens[index] for index in batch])
        return vectors

    def _vectors(self, tokens: list[list[int]]) -> np.ndarray:
        """The vectors of some texts with equally many tokens."""
        ids = torch.tensor(tokens, device=self.model.device)
        states = self.model(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state
        return nn.functional.normalize(states.mean(dim=1)).cpu().numpy()
