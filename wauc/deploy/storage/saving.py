"""Writes a model's folder so that a reader, or a crash, only ever meets a whole model.

Weights are named by their content, and model.json names those that it needs. So new weights can lie beside the old
ones, and replacing model.json switches from one whole model to the other. Files of the user's stay as they are.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path

from safetensors.numpy import save

from ...common.files import PARTIAL, to_json, write_atomically
from ...errors import InputError
from ...models.frozen import FOLDER
from ..parts import ModelParts
from .model_files import CARD, DESCRIPTION, model_files, remove_files
from .runtime import requirements, runtime_files

FORMAT = 5
_STAGING = f".saving{PARTIAL}"


def save_model(model: ModelParts, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} holds something other than a model. Name a new or empty folder")
    files = _files(model)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _one_at_a_time(folder):
            earlier = model_files(folder)
            _require_room(folder, files, earlier)
            _replace_contents(folder, files, earlier)
    except OSError as error:
        problem = f"cannot save the model in {folder}: {error.strerror}. A model that was there is still whole"
        raise OSError(error.errno, problem) from None


def _files(model: ModelParts) -> dict[str, bytes]:
    """The contents of the model's folder by path, in the order in which they are put in place."""
    description = {field.name: getattr(model, field.name) for field in fields(model)}
    description |= {
        name: description[name] and description[name].to_json() for name in ("schema", "rule", "backbone", "table")
    }
    description |= {
        name: description[name] and asdict(description[name])
        for name in ("roles", "profile", "promise", "usual_scores")
    }
    # The small environment is given data frames, so it needs no reader of files.
    required = requirements(model.specs, model.schema.columns if model.schema else [])
    description["members"], files = [], runtime_files(required)
    for index, member in enumerate(model.members):
        weights = save(member.arrays)
        name = f"member-{index}-{_short_digest(weights)}.safetensors"
        description["members"].append(member.to_json() | {"file": name})
        files[name] = weights
    if model.schema and (arrays := model.schema.to_arrays()):
        content = save(arrays)
        name = description["schema"]["file"] = f"schema-{_short_digest(content)}.safetensors"
        files[name] = content
    if model.learnt:
        content = save(model.learnt.to_arrays())
        name = f"seen-{_short_digest(content)}.safetensors"
        description["learnt"] = model.learnt.to_json() | {"file": name}
        files[name] = content
    if model.backbone:
        contents = model.backbone.files()
        subfolder = description["backbone"]["folder"] = f"{FOLDER}-{_short_digest(b''.join(contents.values()))}"
        files |= {f"{subfolder}/{name}": content for name, content in contents.items()}
    files[DESCRIPTION] = to_json(FORMAT, description).encode()
    if model.card:
        files[CARD] = model.card.encode()
    return files


def _short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


@contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    """Locks the folder itself, so that no lock file is left among the model's."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _require_room(folder: Path, files: dict[str, bytes], earlier: list[Path]) -> None:
    """Refuses a folder that is not a model's, or where a file of the user's has a name that the model needs."""
    if folder / DESCRIPTION not in earlier:
        leftovers = {_STAGING, *(path.relative_to(folder).parts[0] for path in earlier)}
        if any(path.name not in leftovers for path in folder.iterdir()):
            raise InputError(f"{folder} holds something other than a model. Name a new or empty folder")
    for name, content in files.items():
        path = folder / name
        if os.path.lexists(path) and path not in earlier and not (path.is_file() and path.read_bytes() == content):
            raise InputError(f"{path} is not as wauc wrote it, and the model would replace it. Move it elsewhere")


def _replace_contents(folder: Path, files: dict[str, bytes], earlier: list[Path]) -> None:
    staging = folder / _STAGING
    try:
        # All is written before anything is replaced, so a full disk changes nothing.
        for name, content in files.items():
            write_atomically(staging / name, content)
        # A card is known for wauc's by its copy in model.json, so it never lies beside another model's.
        if folder / CARD in earlier:
            (folder / CARD).unlink()
        for name in files:
            (folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    current = {folder / name for name in (*files, CARD)}
    remove_files([path for path in earlier if path not in current])
