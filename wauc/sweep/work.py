"""What a runner does with a stack: epoch by epoch, and then into the store. It knows nothing of where it runs."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save

from ..comparison.criterion import Criterion
from ..comparison.record import Record
from ..data.dataset import Dataset
from ..data.encoding import Encoding
from ..methods import get_method
from ..models.fitted import encoding_arrays, join_folds, split_folds
from ..training.loop import Outcome, network_logits
from .stacks import Stack

# Calls a method of the trial store, by name.
StoreCall = Callable[..., Any]
# A large table's test rows are encoded and scored in parts, to spare memory.
_ROWS_AT_A_TIME = 1 << 16


class Work(ABC):
    def __init__(self, stack: Stack, data: Dataset, device: torch.device) -> None:
        self.stack, self.data, self.device, self.method = stack, data, device, get_method(stack.method)
        self.started = time.time()
        self.place: dict[str, Any] = {"device": device.type}

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @abstractmethod
    def run_epoch(self) -> None: ...

    @abstractmethod
    def snapshots(self) -> list[Record]:
        """The records so far."""

    @abstractmethod
    def save(self, store: StoreCall) -> list[Record]:
        """Stores the results, and returns the records among them."""


class JudgedWork(Work):
    """Work that has the outcomes of all its trials' folds, and so ends in records."""

    # By member, then by costs.
    outcomes: list[list[Outcome]]
    # By fold.
    encodings: list[Encoding | None]
    cut_short = False

    def save(self, store: StoreCall) -> list[Record]:
        results = list(self.results())
        for result in results:
            store("save", *result)
        return [record for record, *_ in results]

    def results(self) -> Iterator[tuple[Record, bytes | None, bytes | None]]:
        """Each record with its scores, and with its weights if it might be exported."""
        scored: dict[tuple[int, int], bytes] = {}
        for index, (record, (_, outcome)) in enumerate(zip(self.snapshots(), self.by_trial(), strict=True)):
            if outcome.diverged:
                error = f"its scores became NaN or infinite in epoch {len(outcome.history) + 1}"
                yield replace(record, status="diverged", error=error), None, None
            elif not outcome.history or (record.refit_epochs and self.cut_short):
                yield replace(record, status="unfinished"), None, None
            else:
                began = time.time()
                model = index // len(self.stack.costs), outcome.best_epoch
                if model not in scored and not record.refit_epochs:
                    scored[model] = self._scores(outcome)
                weights = self._weights(outcome) if record.has_weights else None
                took = time.time() - began
                yield replace(record, status="completed", seconds=record.seconds + took), scored.get(model), weights

    def by_trial(self) -> Iterator[tuple[Record, Outcome]]:
        for blanks, outcomes in zip(self.stack.blanks, self.outcomes, strict=True):
            yield from zip(blanks, outcomes, strict=True)

    def criteria(self) -> list[Criterion]:
        stack, rows = self.stack, self.data.validation_rows(self.stack.folds)
        fixed = self.method.fixed_thresholds
        return [Criterion.of(self.data, costs, stack.select_by, fixed).on_first(rows) for costs in stack.costs]

    def _scores(self, outcome: Outcome) -> bytes:
        weights = split_folds(outcome.weights)

        def logits(rows: np.ndarray, fold: int) -> np.ndarray:
            if len(rows) > _ROWS_AT_A_TIME:
                parts = np.split(rows, range(_ROWS_AT_A_TIME, len(rows), _ROWS_AT_A_TIME))
                return np.concatenate([logits(part, fold) for part in parts])
            features = encoding(rows) if (encoding := self.encodings[fold]) else rows
            model = replace(self.stack.model, shape=features.shape[1:])
            return network_logits(model, weights[fold], features, self.device)

        validation, folds, rows = outcome.validation_logits, range(self.stack.folds), self.data.array("test", "x")
        if self.stack.model.stackable:
            # Scored again alone, so that not even the last digit depends on the size of the stack.
            validation = np.concatenate([logits(self.data.validation("x", fold), fold) for fold in folds])
        # No test row may change a trial's fate, so an overflow there is scored, not marked as divergence.
        test = [np.nan_to_num(logits(rows, fold)) for fold in folds]
        return save({"val": validation, "test": np.mean(test, axis=0)})

    def _weights(self, outcome: Outcome) -> bytes:
        folds = zip(split_folds(outcome.weights), self.encodings, strict=True)
        arrays = [encoding_arrays(encoding) | {name: own[name].numpy() for name in own} for own, encoding in folds]
        return save(join_folds(arrays))
