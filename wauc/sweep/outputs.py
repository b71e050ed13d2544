"""What a finished job leaves in the store: records with their scores and weights, or the traces of one fold."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from safetensors.numpy import save

from ..comparison.record import Record
from ..comparison.store import TRACES, TrialStore
from ..data.dataset import Dataset
from ..data.encoding import Encoding
from ..models.fitted import encoding_arrays, join_folds, split_folds
from ..training.loop import Outcome, network_logits
from .stacks import Stack

# A large table's rows are encoded and scored in parts of this size, to spare memory.
_ROWS_AT_A_TIME = 1 << 16


@dataclass(frozen=True)
class TrialOutput:
    """A trial's record, with any scores and weights as safetensors."""

    record: Record
    scores: bytes | None = None
    weights: bytes | None = None


@dataclass(frozen=True)
class Outputs:
    """A job's outputs. They are saved in a step of their own, as a store that is full is no fault of a trial's."""

    trials: list[TrialOutput] = field(default_factory=list)
    # By name.
    traces: dict[str, bytes] = field(default_factory=dict)

    def save(self, store: TrialStore) -> None:
        """Writes them all."""
        for name, content in self.traces.items():
            store.write(TRACES, name, content)
        for trial in self.trials:
            store.save(trial.record, trial.scores, trial.weights)


def stored_scores(
    outcome: Outcome, encodings: list[Encoding | None], stack: Stack, data: Dataset, device: torch.device
) -> bytes:
    """The best epoch's logits as safetensors: `val` is out of fold, and `test` is the mean of the folds' models."""
    weights = split_folds(outcome.weights)

    def logits(rows: np.ndarray, fold: int) -> np.ndarray:
        encoding = encodings[fold]
        parts = []
        for part in np.split(rows, range(_ROWS_AT_A_TIME, len(rows), _ROWS_AT_A_TIME)):
            features = encoding(part) if encoding else part
            model = replace(stack.model, shape=features.shape[1:])
            parts.append(network_logits(model, weights[fold], features, device))
        return np.concatenate(parts)

    folds = range(stack.folds)
    validation = outcome.validation_logits
    if stack.model.stackable:
        # Scored again alone, so that not even the last digit depends on the size of the stack.
        validation = np.concatenate([logits(data.validation("x", fold), fold) for fold in folds])
    test_rows = data.array("test", "x")
    # No test row may change a trial's fate, so an overflow there is scored, and not marked as divergence.
    test = [np.nan_to_num(logits(test_rows, fold)) for fold in folds]
    return save({"val": validation, "test": np.mean(test, axis=0)})


def stored_weights(outcome: Outcome, encodings: list[Encoding | None]) -> bytes:
    """The best epoch's weights as safetensors, each fold's with its encoding."""
    folds = []
    for weights, encoding in zip(split_folds(outcome.weights), encodings, strict=True):
        arrays = {name: tensor.numpy() for name, tensor in weights.items()}
        folds.append(encoding_arrays(encoding) | arrays)
    return save(join_folds(folds))
