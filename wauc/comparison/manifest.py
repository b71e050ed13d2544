"""sweep.json: which records make up each cell of the comparison, and what validation chose."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..common.files import read_json, to_json, write_atomically
from ..common.messages import StageError
from .record import Record
from .store import TrialStore

FORMAT = 2
ENSEMBLE = "ensemble"


@dataclass(kw_only=True)
class Cell:
    """One row of the table of one dataset and cost distribution."""

    # The same for as long as the data, the costs, the options and the code are.
    key: str
    dataset: str
    costs: str
    name: str
    method: str
    model: str
    pretrained: bool = False
    thresholds: str
    family: str
    varied: dict[str, Any] = field(default_factory=dict)
    # The searched settings: low, high and log for a range, or the choices.
    space: dict[str, dict[str, Any]] = field(default_factory=dict)
    searched: list[str] = field(default_factory=list)
    # For each seed, the trials whose scores make the result: the best one, or an ensemble's members.
    finals: list[list[str]] = field(default_factory=list)
    # Of an ensemble's members. Without them, all count alike.
    weights: list[float] = field(default_factory=list)
    # The winner's members again, trained on all rows.
    refits: list[str] = field(default_factory=list)
    # The time budget left it no trial.
    out_of_time: bool = False
    # The mean objective over the seeds, and whether it is the least of its table.
    validation: float | None = None
    winner: bool = False

    @property
    def lacking(self) -> str:
        """Why it has no result, if it has none."""
        return "out of time" if self.out_of_time else "no good trial"

    @property
    def trials(self) -> list[str]:
        return list(
            dict.fromkeys([*self.searched, *(trial for members in self.finals for trial in members), *self.refits])
        )


@dataclass(frozen=True)
class Manifest:
    # Each dataset's fingerprint, and the key of each of its cost distributions.
    inputs: dict[str, dict[str, Any]]
    select_by: str
    cells: list[Cell]
    # Differs when a report has asked for another pass, so that DVC runs that report again.
    pass_id: str = ""
    time_budget: float | None = None

    @property
    def failed_cells(self) -> list[Cell]:
        return [cell for cell in self.cells if not cell.finals and not cell.out_of_time]

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        stored = read_json(path, FORMAT, "Run `dvc repro`, or `wauc sweep`")
        return cls(cells=[Cell(**cell) for cell in stored.pop("cells")], **stored)

    def write(self, path: Path) -> None:
        write_atomically(path, to_json(FORMAT, asdict(self)))

    def records(self, store: TrialStore) -> dict[str, Record]:
        records = {}
        for trial in dict.fromkeys(trial for cell in self.cells for trial in cell.trials):
            if (record := store.record(trial)) is None:
                raise StageError(f"{store.location} has no record of trial {trial}. Run `dvc repro` to redo it")
            records[trial] = record
        return records
