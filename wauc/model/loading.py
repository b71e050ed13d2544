"""Opens a saved model, or picks one from a study."""

import sys
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file

from ..common.files import read_json
from ..data.encoding import Encoding
from ..data.roles import Roles
from ..data.schema import Schema
from ..data.version_1 import upgraded
from ..decisions.rule import DecisionRule
from ..errors import InputError, suggest
from ..models.fitted import encoding_arrays
from ..models.frozen import FrozenBackbone
from ..models.spec import ModelSpec
from ..thresholds import Calibration
from .drift import Profile
from .model import DESCRIPTION, FORMAT, Member, Model, Promise, weights_file

INDEX = "index.json"
_REMEDY = "Run `dvc repro` in the study"


def load_model(path: str | Path, dataset: str | None = None, costs: str | None = None) -> Model:
    """From a saved model, a study, or a study's `model` folder.

    A study has a model for each dataset and cost specification. Without a match for `costs`, this takes the first.
    """
    return choose_model(Path(path), dataset, costs, images=False)


def choose_model(path: Path, dataset: str | None, costs: str | None, images: bool) -> Model:
    """Unless a dataset is named, `images` tells a study's datasets apart."""
    if not path.is_dir():
        raise InputError(f"{path} is no folder. Name a study, or a saved model")
    folder = path if (path / DESCRIPTION).is_file() else _folder_in_study(path, dataset, costs, images)
    model = _read(folder)
    # A user's own modules lie in the study.
    study = next(
        (it for it in (folder.resolve(), *folder.resolve().parents[:3]) if (it / "params.yaml").is_file()), path
    )
    if model.import_paths and str(study.resolve()) not in sys.path:
        sys.path.append(str(study.resolve()))
    return model


def exported_folders(models: Path) -> list[Path]:
    return [models / name for name in read_json(models / INDEX, FORMAT, _REMEDY)["models"]]


def _folder_in_study(path: Path, dataset: str | None, costs: str | None, images: bool) -> Path:
    models = {it: _description(it) for it in exported_folders(path if (path / INDEX).is_file() else path / "model")}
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
    return min((it for it in models if models[it]["dataset"] == dataset), key=lambda it: models[it]["costs"] != costs)


def _description(folder: Path) -> dict[str, Any]:
    return read_json(folder / DESCRIPTION, FORMAT, _REMEDY, _from_version_1)


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Its members shared one encoding, and the fields of the rule stood among the others."""
    stored = upgraded(stored)
    del stored["thresholds_by_cost"]
    rule = {"kind": stored["rule"]} | {name: stored.pop(name) for name in ("calibration", "hull", "threshold")}
    return stored | {"rule": rule}


def _read(folder: Path) -> Model:
    stored, members = _description(folder), []
    encoding, schema = stored.pop("encoding", None), stored.pop("schema")
    for index, member in enumerate(stored.pop("members")):
        try:
            arrays = load_file(weights_file(folder, index)) | encoding_arrays(encoding and Encoding.from_json(encoding))
        except (OSError, SafetensorError):
            raise InputError(f"{weights_file(folder, index)} is missing or damaged. {_REMEDY}") from None
        spec, calibration = ModelSpec.from_json(member.pop("model")), Calibration(**member.pop("calibration"))
        members.append(Member(model=spec, calibration=calibration, arrays=arrays, **member))
    rule = DecisionRule.from_json(**stored.pop("rule"))
    backbone = (described := stored.pop("backbone", None)) and FrozenBackbone.from_json(described, folder.resolve())
    for name, kind in (("roles", Roles), ("profile", Profile), ("promise", Promise)):
        if stored.get(name):
            stored[name] = kind(**stored[name])
    return Model(backbone=backbone, schema=schema and Schema.from_json(schema), members=members, rule=rule, **stored)
