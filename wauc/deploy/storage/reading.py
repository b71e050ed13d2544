"""Reads the folder of one model, of any format."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from ...common.files import read_json
from ...data.encoding import Encoding
from ...data.learnt import LearntRows
from ...data.roles import Roles
from ...data.schema import Schema
from ...data.version_1 import upgraded
from ...decisions.calibration import Calibration
from ...decisions.cost_table import CostTable
from ...decisions.rule import DecisionRule
from ...errors import InputError
from ...models.fitted import encoding_arrays
from ...models.frozen import FrozenBackbone
from ...models.spec import ModelSpec
from ..drift import Profile
from ..model import Model
from ..parts import Member
from ..promise import Promise
from ..score_drift import UsualScores
from .format_4 import upgraded_decisions, upgraded_promise, upgraded_rows
from .model_files import DESCRIPTION
from .saving import FORMAT

# What to do about a file that is missing or damaged.
REMEDY = "Run `dvc repro` in the study"
# The entries of model.json that hold just the fields of a dataclass.
_DATACLASSES = {"table": CostTable, "roles": Roles, "profile": Profile, "usual_scores": UsualScores}


def read_model(folder: Path) -> Model:
    """The model in a folder. If another is saved there meanwhile, files may go, and the reading starts again."""
    while True:
        stamp_before = _stamp(folder)
        try:
            return _read_once(folder)
        except (OSError, SafetensorError) as error:
            if _stamp(folder) == stamp_before:
                file = getattr(error, "filename", None) or f"a file of weights in {folder}"
                raise InputError(f"{file} is missing or damaged. {REMEDY}") from None


def read_description(folder: Path) -> dict[str, Any]:
    """The contents of a folder's model.json."""
    return read_json(folder / DESCRIPTION, FORMAT, REMEDY, _from_format_1)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Upgrades format 1, whose members shared one encoding, and whose rule's fields stood among the others."""
    stored = upgraded(stored)
    del stored["thresholds_by_cost"]
    rule = {"kind": stored["rule"]}
    for name in ("calibration", "hull", "threshold"):
        rule[name] = stored.pop(name)
    return stored | {"rule": rule}


def _stamp(folder: Path) -> tuple[int, int]:
    """A value that changes whenever a model is saved in the folder."""
    status = (folder / DESCRIPTION).stat()
    return status.st_ino, status.st_mtime_ns


def _read_once(folder: Path) -> Model:
    stored = read_description(folder)
    # Earlier formats had these two entries, which are no fields of a model.
    shared_encoding = stored.pop("encoding", None)
    row_hashes_file = stored.pop("seen", None)
    has_old_decisions = "action_prices" not in stored["rule"]

    fields = dict(stored)
    fields["members"] = _read_members(folder, stored["members"], shared_encoding)
    fields["rule"] = DecisionRule.from_json(stored["rule"])
    for name, kind in _DATACLASSES.items():
        if stored.get(name):
            fields[name] = kind(**stored[name])
    if stored.get("backbone"):
        fields["backbone"] = FrozenBackbone.from_json(stored["backbone"], folder.resolve()).in_memory()
    if stored.get("promise"):
        read_promise = upgraded_promise if has_old_decisions else Promise.from_json
        fields["promise"] = read_promise(stored["promise"])
    if stored["schema"]:
        fields["schema"] = _read_schema(folder, stored["schema"])
    if stored.get("learnt"):
        fields["learnt"] = LearntRows.from_stored(stored["learnt"], _read_arrays(folder / stored["learnt"]["file"]))
    model = Model(**fields)

    if has_old_decisions:
        model = upgraded_decisions(model, stored["rule"].get("prices"))
    if "learnt" not in stored:
        row_hashes = _read_arrays(folder / row_hashes_file)["rows"] if row_hashes_file else None
        model = upgraded_rows(model, row_hashes)
    return model


def _read_members(folder: Path, entries: list[dict[str, Any]], shared_encoding: dict[str, Any] | None) -> list[Member]:
    encoding = Encoding.from_json(shared_encoding) if shared_encoding else None
    members = []
    for index, entry in enumerate(entries):
        fields = dict(entry)
        # The first releases gave the weights fixed names.
        file = fields.pop("file", f"member-{index}.safetensors")
        fields["arrays"] = _read_arrays(folder / file) | encoding_arrays(encoding)
        fields["model"] = ModelSpec.from_json(entry["model"])
        fields["calibration"] = Calibration(**entry["calibration"])
        members.append(Member(**fields))
    return members


def _read_schema(folder: Path, entry: dict[str, Any]) -> Schema:
    fields = dict(entry)
    file = fields.pop("file", None)
    return Schema.from_json(fields, _read_arrays(folder / file) if file else None)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    return load(path.read_bytes())
