"""Opens a saved model, or picks one from a study."""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from ...common.files import read_json
from ...data.cost_tables import as_spec
from ...data.encoding import Encoding
from ...data.learnt import LearntRows
from ...data.roles import Roles
from ...data.schema import Schema
from ...data.version_1 import upgraded
from ...decisions.calibration import Calibration
from ...decisions.cost_sets import as_cost_set
from ...decisions.cost_table import CostTable
from ...decisions.costs import same_costs
from ...decisions.rule import DecisionRule
from ...errors import InputError, InputWarning, suggest
from ...models.fitted import encoding_arrays
from ...models.frozen import FrozenBackbone
from ...models.spec import ModelSpec
from ..drift import Profile
from ..model import Model
from ..parts import Member
from ..promise import Promise
from ..score_drift import UsualScores
from .format_4 import upgraded_decisions, upgraded_promise, upgraded_rows
from .saving import DESCRIPTION, FORMAT

INDEX = "index.json"
_REMEDY = "Run `dvc repro` in the study"


def load_model(path: str | Path, dataset: str | None = None, costs: Any = None) -> Model:
    """The model in a saved model's folder, a study, or a study's `model` folder.

    A study has a model for each dataset and cost specification. If none has `costs`, this warns and takes the first.
    """
    costs = as_spec(costs)
    spec = None if costs is None else as_cost_set(costs).name if np.ndim(costs) else str(costs)
    model = choose_model(Path(path), dataset, spec, images=False)
    if spec is not None and not same_costs(spec, model.costs):
        problem = f"{path} has no model for the costs {spec!r}, so this is the one for {model.costs!r}"
        warnings.warn(f"{problem}. To decide under yours, give them to `predict`", InputWarning, stacklevel=2)
    return model


def choose_model(path: Path, dataset: str | None, costs: str | None, images: bool) -> Model:
    """The model at `path`. Unless a dataset is named, `images` tells a study's datasets apart."""
    folder = model_folder(path, dataset, costs, images)
    model = _read(folder)
    # A user's own modules lie in the study.
    around = folder.resolve(), *folder.resolve().parents[:5]
    study = next((parent for parent in around if (parent / "params.yaml").is_file()), path)
    if model.import_paths and str(study.resolve()) not in sys.path:
        sys.path.append(str(study.resolve()))
    return model


def model_folder(path: Path, dataset: str | None, costs: str | None, images: bool) -> Path:
    if not path.is_dir():
        raise InputError(f"{path} is no folder. Name a study, or a saved model")
    if (path / "MLmodel").is_file() and (logged := list(path.glob(f"data/*/{DESCRIPTION}"))):
        # A model that was downloaded from MLflow.
        return logged[0].parent
    return path if (path / DESCRIPTION).is_file() else _folder_in_study(path, dataset, costs, images)


def exported_folders(models: Path) -> list[Path]:
    return [models / name for name in read_json(models / INDEX, FORMAT, _REMEDY)["models"]]


def _folder_in_study(path: Path, dataset: str | None, costs: str | None, images: bool) -> Path:
    folders = exported_folders(path if (path / INDEX).is_file() else path / "model")
    models = {folder: _description(folder) for folder in folders}
    if not models:
        raise InputError(f"the study in {path} exported no model, as none of its trials was good")
    takes_images = {model["dataset"]: model["schema"] is None for model in models.values()}
    if dataset is None:
        fitting = [name for name in takes_images if takes_images[name] == images] or list(takes_images)
        if len(fitting) > 1:
            raise InputError(f"the study has models for {', '.join(fitting)}; choose one with --dataset")
        dataset = fitting[0]
    if dataset not in takes_images:
        raise InputError(f"the study has no model for {dataset!r}. {suggest(dataset, takes_images)}")
    specs = {folder: model["costs"] for folder, model in models.items() if model["dataset"] == dataset}
    meant = [folder for folder, spec in specs.items() if costs is not None and same_costs(spec, costs)]
    # A study may hold the same costs in two spellings.
    return min(meant or specs, key=lambda folder: specs[folder] != costs)


def _description(folder: Path) -> dict[str, Any]:
    return read_json(folder / DESCRIPTION, FORMAT, _REMEDY, _from_version_1)


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Upgrades format 1, whose members shared one encoding, and whose rule's fields stood among the others."""
    stored = upgraded(stored)
    del stored["thresholds_by_cost"]
    rule = {"kind": stored["rule"]} | {name: stored.pop(name) for name in ("calibration", "hull", "threshold")}
    return stored | {"rule": rule}


def _read(folder: Path) -> Model:
    """The model in a folder. If another is saved there meanwhile, its files may go, and the reading starts again."""
    while True:
        before = _stamp(folder)
        try:
            return _read_once(folder)
        except (OSError, SafetensorError) as error:
            if _stamp(folder) == before:
                what = getattr(error, "filename", None) or f"a file of weights in {folder}"
                raise InputError(f"{what} is missing or damaged. {_REMEDY}") from None


def _stamp(folder: Path) -> tuple[int, int]:
    status = (folder / DESCRIPTION).stat()
    return status.st_ino, status.st_mtime_ns


def _read_once(folder: Path) -> Model:
    stored, members = _description(folder), []
    encoding, schema = stored.pop("encoding", None), stored.pop("schema")
    for index, member in enumerate(stored.pop("members")):
        path = folder / member.pop("file", f"member-{index}.safetensors")
        arrays = load(path.read_bytes()) | encoding_arrays(encoding and Encoding.from_json(encoding))
        spec, calibration = ModelSpec.from_json(member.pop("model")), Calibration(**member.pop("calibration"))
        members.append(Member(model=spec, calibration=calibration, arrays=arrays, **member))
    stored_rule = stored["rule"]
    stored["rule"], is_current = DecisionRule.from_json(stored_rule), "action_prices" in stored_rule
    described = stored.pop("backbone", None)
    backbone = described and FrozenBackbone.from_json(described, folder.resolve()).in_memory()
    for name, kind in (
        ("table", CostTable),
        ("roles", Roles),
        ("profile", Profile),
        ("usual_scores", UsualScores),
    ):
        if stored.get(name):
            stored[name] = kind(**stored[name])
    if promise := stored.get("promise"):
        stored["promise"] = Promise(**promise) if is_current else upgraded_promise(promise)
    if not is_current:
        stored = upgraded_decisions(stored, stored_rule.get("prices"))
    if schema:
        schema = Schema.from_json(
            schema, load((folder / schema.pop("file")).read_bytes()) if "file" in schema else None
        )
    stored["schema"] = schema
    if "learnt" not in stored:
        seen = stored.pop("seen", None)
        stored = upgraded_rows(stored, seen and load((folder / seen).read_bytes())["rows"])
    elif learnt := stored["learnt"]:
        stored["learnt"] = LearntRows.from_stored(learnt, load((folder / learnt["file"]).read_bytes()))
    return Model(backbone=backbone, members=members, **stored)
