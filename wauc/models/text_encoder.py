"""A pretrained transformer that turns texts into vectors."""

import inspect
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import InputError
from .pretrained import transformers_model
from .spec import TOKENIZER, ModelSpec
from .text_settings import TextSettings

if TYPE_CHECKING:
    from tokenizers import Encoding

# BERT's number of positions, for a model that does not say.
_USUAL_POSITIONS = 512
# Some models keep their first two positions for themselves.
_RESERVED_POSITIONS = 2
_TOKENS_A_BATCH = 2048


class TextEncoder(nn.Module):
    """A network from a list of texts to a vector for each, by pooling its tokens' states."""

    def __init__(self, spec: ModelSpec, folder: Path, settings: TextSettings) -> None:
        from tokenizers import Tokenizer

        super().__init__()
        self.settings = settings
        self.model = transformers_model(spec, folder)
        parameters = inspect.signature(self.model.forward).parameters
        needs_other_inputs = "pixel_values" in parameters or "decoder_input_ids" in parameters
        if "input_ids" not in parameters or needs_other_inputs:
            raise InputError(f"{spec.kind} is no encoder of text")
        positions = getattr(self.model.config, "max_position_embeddings", _USUAL_POSITIONS)
        self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(min(settings.most_tokens, positions - _RESERVED_POSITIONS))
        self.first_pooled = 0 if settings.pools_prefix else self._prefix_length()

    @torch.no_grad()
    def forward(self, texts: list[str]) -> np.ndarray:
        """The vectors, as (texts, width), on the host."""
        # A model needs at least one token, even for an empty text.
        tokens = [self._encoded(text).ids or [0] for text in texts]
        lengths = np.array([len(ids) for ids in tokens])
        width = len(self.settings.pooling) * self.model.config.hidden_size
        vectors = np.empty((len(texts), width), np.float32)
        # Texts of one length go together, so that no padding is computed.
        for length in np.unique(lengths):
            of_this_length = np.flatnonzero(lengths == length)
            batch_count = math.ceil(len(of_this_length) * length / _TOKENS_A_BATCH)
            for batch in np.array_split(of_this_length, batch_count):
                vectors[batch] = self._vectors([tokens[index] for index in batch])
        return vectors

    def _encoded(self, text: str) -> "Encoding":
        """The tokens of the prefix and the text."""
        text = self.settings.prefix + text
        return self.tokenizer.encode(text.lower() if self.settings.lower_case else text)

    def _prefix_length(self) -> int:
        """How many of a text's first tokens belong to the prefix, with any token that opens every text."""
        if not self.settings.prefix:
            return 0
        prefix_alone = self._encoded("")
        has_closing_token = prefix_alone.special_tokens_mask[-1:] == [1]
        return len(prefix_alone.ids) - has_closing_token

    def _vectors(self, tokens: list[list[int]]) -> np.ndarray:
        """The vectors of some texts with equally many tokens."""
        ids = torch.tensor(tokens, device=self.model.device)
        states = self.model(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state
        # An empty text may have no token after the prefix.
        first = min(self.first_pooled, ids.shape[1] - 1)
        vectors = torch.cat([_pooled(states, first, mode) for mode in self.settings.pooling], dim=1)
        if self.settings.normalised:
            vectors = nn.functional.normalize(vectors)
        return vectors.cpu().numpy()


def _pooled(states: Tensor, first: int, mode: str) -> Tensor:
    """From (texts, tokens, width) to (texts, width), over the tokens from `first` on."""
    _, tokens, _ = states.shape
    states = states[:, first:]
    match mode:
        case "mean":
            return states.mean(dim=1)
        case "cls":
            return states[:, 0]
        case "lasttoken":
            return states[:, -1]
        case "max":
            return states.amax(dim=1)
        case "mean_sqrt_len_tokens":
            return states.sum(dim=1) / math.sqrt(tokens - first)
        case "weightedmean":
            places = torch.arange(first + 1, tokens + 1, device=states.device)
            return (states * places[:, None]).sum(dim=1) / places.sum()
    raise InputError(f"this release of wauc does not know the pooling {mode!r}")
