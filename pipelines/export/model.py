"""An exported model: preprocessing, weights and thresholds, as JSON and safetensors."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from wauc.errors import InputError
from wauc.importing import is_import_path
from wauc.models.network import ModelSpec, restore_network
from wauc.thresholds import Calibration
from wauc.training.batches import Rows

from ..common.files import read_json, to_json
from ..data.costing import RowCosts
from ..records.decisions import worth_flagging
from ..records.ensemble import blend

FORMAT = 1
INDEX = "index.json"
_REMEDY = "Run `dvc repro` in the study"


def exported_folders(models: Path) -> list[Path]:
    return [models / name for name in read_json(models / INDEX, FORMAT, _REMEDY)["models"]]


def weights_file(folder: Path, member: int) -> Path:
    return folder / f"member-{member}.safetensors"


@dataclass(frozen=True, kw_only=True)
class ExportedModel:
    """Thresholds are stored as text, because JSON has no infinity."""

    folder: Path
    dataset: str
    costs: str
    method: str
    synthetic: bool
    shape: list[int]
    encoder: dict[str, Any]
    # Each has `model`, `calibration`, `method`, `settings` and `trial`.
    members: list[dict[str, Any]]
    rule: str
    calibration: dict[str, float]
    # The corners of the validation ROC hull, as threshold, misses and false alarms: they serve any cost.
    hull: list[tuple[str, float, float]]
    thresholds_by_cost: list[tuple[float, str]]
    # For the study's own costs, unless those are decided row by row.
    threshold: str | None

    @classmethod
    def load(cls, folder: Path) -> "ExportedModel":
        return cls(folder=folder, **read_json(folder / "model.json", FORMAT, _REMEDY))

    def save(self) -> None:
        fields = {name: value for name, value in asdict(self).items() if name != "folder"}
        (self.folder / "model.json").write_text(to_json(FORMAT, fields))

    @property
    def takes_images(self) -> bool:
        return self.encoder["kind"] == "images"

    @property
    def import_paths(self) -> list[str]:
        return [member["model"]["kind"] for member in self.members if is_import_path(member["model"]["kind"])]

    def scores(self, rows: np.ndarray) -> np.ndarray:
        logits = [np.nan_to_num(Rows(rows, torch.device("cpu")).logits(network)[0]) for network in self._networks]
        return blend([Calibration(**member["calibration"]) for member in self.members], logits)

    def threshold_at(self, cost: float) -> float:
        if self.rule != "empirical":
            return float(Calibration(**self.calibration).thresholds(np.array([cost]))[0])
        losses = np.array([cost * misses + (1 - cost) * alarms for _, misses, alarms in self.hull])
        # The hull runs from the highest threshold down, and the highest wins a tie.
        return -np.inf if cost == 1 else float(self.hull[int(np.argmax(losses <= losses.min() * (1 + 1e-13)))][0])

    def decide_by_row(self, scores: np.ndarray, costs: RowCosts, columns: Callable[[str], np.ndarray]) -> np.ndarray:
        return worth_flagging(Calibration(**self.calibration).chances(scores), *costs.amounts(columns, len(scores)))

    @cached_property
    def _networks(self) -> list[torch.nn.Module]:
        networks = []
        for index, member in enumerate(self.members):
            try:
                weights = load_file(weights_file(self.folder, index))
            except (OSError, SafetensorError):
                raise InputError(f"{weights_file(self.folder, index)} is missing or damaged. {_REMEDY}") from None
            networks.append(restore_network(ModelSpec.from_json(member["model"]), weights))
        return networks
