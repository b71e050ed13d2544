"""A study whose sweep is done: all that a report or an analysis may read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wauc.errors import InputError

from ..config.study import Study
from ..data.costing import Costing
from ..data.prepared import Prepared
from ..data.stage import costings
from .ensemble import blend, member_calibrations
from .manifest import Cell, Manifest
from .record import Record
from .store import Store


@dataclass(frozen=True)
class Scores:
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """The cells of one table."""

    dataset: str
    data: Prepared
    costing: Costing
    cells: list[Cell]

    @property
    def label(self) -> str:
        return self.dataset + " (synthetic)" * self.data.synthetic


def describe_inputs(data: Prepared, resolved: list[Costing]) -> dict[str, Any]:
    return {"fingerprint": data.fingerprint, "costs": {costing.spec: costing.key for costing in resolved}}


class Finished:
    def __init__(self, study: Study) -> None:
        self.study, self.store = study, Store(study.storage)
        self.manifest = Manifest.read(study.manifest)
        self.comparisons: list[Comparison] = []
        for name in study.datasets:
            data = Prepared.open(study.prepared(name))
            resolved = costings(study, data)
            if self.manifest.inputs.get(name) != describe_inputs(data, resolved):
                raise InputError(f"the data or the costs of {name} have changed since the sweep. Run `dvc repro`")
            for costing in resolved:
                cells = [cell for cell in self.manifest.cells if (cell.dataset, cell.costs) == (name, costing.spec)]
                self.comparisons.append(Comparison(name, data, costing, cells))
        self.records: dict[str, Record] = self.manifest.records(self.store)

    def under_first_costs(self) -> list[Comparison]:
        """One comparison for each dataset."""
        return [it for it in self.comparisons if it.costing.spec == self.comparisons[0].costing.spec]

    def good_finals(self, cell: Cell) -> dict[int, list[str]]:
        """By seed, without the seeds on which a member diverged or failed."""
        return {
            seed: members
            for seed, members in enumerate(cell.finals)
            if all(self.records[trial].status == "completed" for trial in members)
        }

    def scores(self, data: Prepared, members: list[str]) -> Scores:
        stored = [self.store.logits(trial) for trial in members]
        calibrations = member_calibrations(data.array("val", "y"), [logits["val"] for logits in stored])
        return Scores(*(blend(calibrations, [logits[split] for logits in stored]) for split in ("val", "test")))
