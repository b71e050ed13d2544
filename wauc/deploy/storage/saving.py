"""Writes a model's folder so that a reader, or a crash, only ever meets a whole model.

Weights are named by their content, and model.json names the weights that it needs. So new weights can lie beside the
old ones, and replacing model.json switches from one whole model to the other. Files of the user's stay as they are.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from ...common.files import PARTIAL, folder_entries, to_json, write_atomically
from ...errors import InputError
from ...models.frozen import FOLDER
from ..parts import ModelParts
from .model_files import CARD, DESCRIPTION, model_files, remove_files
from .runtime import requirements, runtime_files

# The version of model.json, and of a study's index of models.
FORMAT = 5
# The folder in which new files wait until all are written.
_STAGING = f".saving{PARTIAL}"
_LOCK = f".lock{PARTIAL}"


def save_model(model: ModelParts, folder: Path) -> None:
    """Writes the model in a folder that is new, empty or another model's."""
    if folder.exists() and not folder.is_dir():
        raise _not_a_model(folder)
    files = _files(model)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            earlier = model_files(folder)
            _require_model_or_empty(folder, earlier)
            _require_free_names(folder, files, earlier)
            _replace_contents(folder, files, earlier)
    except OSError as error:
        problem = f"cannot save the model in {folder}: {error.strerror}. A model that was there is still whole"
        raise OSError(error.errno, problem) from None


def _files(model: ModelParts) -> dict[str, bytes]:
    """The contents of the model's folder by path, in the order in which they are put in place."""
    # The small environment is given data frames, so it needs no reader of files.
    files = runtime_files(requirements(model.specs, model.schema.columns if model.schema else []))
    description = _description(model)

    def add_arrays(stem: str, arrays: dict[str, np.ndarray], entry: dict[str, Any]) -> None:
        """Adds a file of arrays, and names that file in its `entry` of the description."""
        content = save(arrays)
        name = f"{stem}-{_short_digest(content)}.safetensors"
        files[name] = content
        entry["file"] = name

    for index, member in enumerate(model.members):
        add_arrays(f"member-{index}", member.arrays, description["members"][index])
    schema_arrays = model.schema.to_arrays() if model.schema else None
    if schema_arrays:
        add_arrays("schema", schema_arrays, description["schema"])
    if model.learnt:
        add_arrays("seen", model.learnt.to_arrays(), description["learnt"])
    if model.backbone:
        backbone_files = model.backbone.files()
        subfolder = f"{FOLDER}-{_short_digest(b''.join(backbone_files.values()))}"
        description["backbone"]["folder"] = subfolder
        for name, content in backbone_files.items():
            files[f"{subfolder}/{name}"] = content
    files[DESCRIPTION] = to_json(FORMAT, description).encode()
    if model.card:
        files[CARD] = model.card.encode()
    return files


def _description(model: ModelParts) -> dict[str, Any]:
    """The contents of model.json, but for the names of the other files."""
    description = {field.name: getattr(model, field.name) for field in fields(model)}
    description["members"] = [member.to_json() for member in model.members]
    for name in ("schema", "rule", "backbone", "table", "promise", "learnt"):
        if description[name]:
            description[name] = description[name].to_json()
    for name in ("roles", "profile", "usual_scores"):
        if description[name]:
            description[name] = asdict(description[name])
    return description


def _short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Makes other saves wait, and leaves no lock file among the model's."""
    # A model loads without this package.
    from filelock import FileLock

    path = folder / _LOCK
    with FileLock(path):
        try:
            yield
        finally:
            # A save that was waiting then locks a new file. Windows refuses this, and there filelock removes the file.
            with suppress(OSError):
                path.unlink()


def _not_a_model(folder: Path) -> InputError:
    return InputError(f"{folder} holds something other than a model. Name a new or empty folder")


def _require_model_or_empty(folder: Path, earlier: list[Path]) -> None:
    """Refuses a folder with no model, unless it holds only what an unfinished save left. `earlier` are wauc's files."""
    if folder / DESCRIPTION in earlier:
        return
    leftovers = {_STAGING, _LOCK, *(path.relative_to(folder).parts[0] for path in earlier)}
    if any(path.name not in leftovers for path in folder_entries(folder)):
        raise _not_a_model(folder)


def _require_free_names(folder: Path, files: dict[str, bytes], earlier: list[Path]) -> None:
    """Refuses a folder where a file of the user's has a name that the model needs, and another content."""
    for name, content in files.items():
        path = folder / name
        if path in earlier or not os.path.lexists(path):
            continue
        if not (path.is_file() and path.read_bytes() == content):
            raise InputError(f"{path} is not as wauc wrote it, and the model would replace it. Move it elsewhere")


def _replace_contents(folder: Path, files: dict[str, bytes], earlier: list[Path]) -> None:
    staging = folder / _STAGING
    try:
        # All is written before anything is replaced, so a full disk changes nothing.
        for name, content in files.items():
            write_atomically(staging / name, content)
        # A card is known for wauc's by its copy in model.json, so it must never lie beside another model's.
        if folder / CARD in earlier:
            (folder / CARD).unlink()
        for name in files:
            (folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    dealt_with = {folder / name for name in (*files, CARD)}
    remove_files([path for path in earlier if path not in dealt_with])
