"""Finished trials and what was chosen among them: all that a report or an analysis may read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from ..common.messages import StageError
from ..data.costs import Costs
from ..data.dataset import Dataset
from ..decisions.priced import Priced
from ..decisions.rule import DecisionRule
from ..errors import InputError
from ..models.fitted import Fitted
from ..models.spec import ModelSpec
from ..settings.schema import Params
from ..thresholds import Calibration, to_scores
from .ensemble import blend, member_calibrations
from .manifest import Cell, Manifest
from .record import Record
from .store import WEIGHTS, TrialStore

_CHECKED_ROWS = 5000
# A factor of two in the odds of a positive.
_MOST_SHIFT = np.log(2)
# Each dataset by name, with the costs made concrete for it.
Inputs = dict[str, tuple[Dataset, list[Costs]]]


@dataclass(frozen=True)
class Scores:
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Table:
    """The cells of one table."""

    dataset: str
    data: Dataset
    costs: Costs
    cells: list[Cell]

    @property
    def label(self) -> str:
        return self.dataset + " (synthetic)" * self.data.synthetic


def describe_inputs(data: Dataset, resolved: list[Costs]) -> dict[str, Any]:
    return {"fingerprint": data.fingerprint, "costs": {costs.spec: costs.key for costs in resolved}}


class Comparison:
    def __init__(self, params: Params, inputs: Inputs, manifest: Manifest, store: TrialStore) -> None:
        self.params, self.manifest, self.store = params, manifest, store
        self.tables: list[Table] = []
        self._usable: dict[str, bool] = {}
        for name, (data, resolved) in inputs.items():
            if manifest.inputs.get(name) != describe_inputs(data, resolved):
                raise InputError(f"the data or the costs of {name} have changed since the sweep. Run `dvc repro`")
            for costs in resolved:
                cells = [cell for cell in manifest.cells if (cell.dataset, cell.costs) == (name, costs.spec)]
                self.tables.append(Table(name, data, costs, cells))
        self.records: dict[str, Record] = manifest.records(store)

    def under_first_costs(self) -> list[Table]:
        """One comparison for each dataset."""
        return [it for it in self.tables if it.costs.spec == self.tables[0].costs.spec]

    def good_finals(self, cell: Cell) -> dict[int, list[str]]:
        """By seed, without the seeds on which a member diverged or failed."""
        return {
            seed: members
            for seed, members in enumerate(cell.finals)
            if all(self.records[trial].status == "completed" for trial in members)
        }

    def require_good_trials(self) -> None:
        if empty := self.manifest.failed_cells:
            records = [self.records[trial] for trial in empty[0].trials]
            diverged = "".join([f" (the first: {it.error})" for it in records if it.error][:1])
            diverged = f"every trial diverged{diverged}; lower its rate under sweep.space"
            cause = next((it.error for it in records if it.status == "failed"), diverged)
            names = ", ".join(dict.fromkeys(f"{cell.name} on {cell.dataset}" for cell in empty))
            raise StageError(f"no good trial for {names}: {cause}")

    def refits(self, data: Dataset, cell: Cell) -> dict[str, str]:
        """For each of the winner's members that is deployed as trained on all rows, the trial that did so."""
        pairs = zip(cell.finals[0], cell.refits, strict=True) if cell.refits else ()
        return {member: refit for member, refit in pairs if self._is_usable(data, member, refit)}

    def _is_usable(self, data: Dataset, member: str, refit: str) -> bool:
        """A refit inherits its folds' calibration, and a loss that leaves the scores' scale free may not keep to it."""
        if refit not in self._usable and self.records[refit].status == "completed":
            held = to_scores(self.store.logits(member)["val"])
            some = slice(None, None, -(-len(held) // _CHECKED_ROWS))
            model = Fitted(ModelSpec.from_json(self.records[refit].model), self.store.tensors(WEIGHTS, refit))
            calibration = Calibration.fit(data.array("val", "y"), held)
            scores = held[some], to_scores(model(data.array("val", "x")[some]))
            before, after = (logit(calibration.chances(it).mean()) for it in scores)
            self._usable[refit] = bool(abs(after - before) < _MOST_SHIFT)
        return self._usable.get(refit, False)

    def rule(self, table: Table, cell: Cell, seed: int = 0) -> DecisionRule:
        """The first seed's is the one that is deployed."""
        scores = self.scores(table.data, cell, seed).validation
        return DecisionRule.fit(Priced.of(table.data, "val", table.costs), scores, cell.thresholds)

    def scores(self, data: Dataset, cell: Cell, seed: int = 0) -> Scores:
        stored = [self.store.logits(trial) for trial in cell.finals[seed]]
        calibrations = member_calibrations(
            data.array("val", "y"), [logits["val"] for logits in stored], data.weights("val")
        )
        return Scores(
            *(blend(calibrations, [logits[split] for logits in stored], cell.weights) for split in ("val", "test"))
        )
