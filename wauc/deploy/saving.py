"""Writes a model's folder so that a reader, or a crash, only ever meets a whole model.

Weights are named by their content, and model.json names those that it needs. So new weights can lie beside the old
ones, and replacing model.json switches from one whole model to the other.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors.numpy import save

from ..common.files import PARTIAL, to_json, write_atomically
from ..errors import InputError
from ..models.frozen import FOLDER
from .runtime import CODE, REQUIREMENTS, runtime_files

if TYPE_CHECKING:
    from .model import Model

FORMAT = 5
DESCRIPTION, CARD = "model.json", "card.md"
_STAGING = f".saving{PARTIAL}"
_WEIGHTS = re.compile(rf"(member|schema|seen)-.*\.safetensors|{FOLDER}-[0-9a-f]{{12}}")


def save_model(model: "Model", folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} holds something other than a model. Name a new or empty folder")
    files = _files(model)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _one_at_a_time(folder):
            _require_only_a_model(folder)
            _replace_contents(folder, files)
    except OSError as error:
        problem = f"cannot save the model in {folder}: {error.strerror}. A model that was there is still whole"
        raise OSError(error.errno, problem) from None


def _files(model: "Model") -> dict[str, bytes]:
    """The contents of the model's folder by path, with model.json last."""
    description = {own.name: getattr(model, own.name) for own in fields(model)}
    description |= {
        name: description[name] and description[name].to_json() for name in ("schema", "rule", "backbone", "table")
    }
    description |= {
        name: description[name] and asdict(description[name])
        for name in ("roles", "profile", "promise", "usual_scores")
    }
    description["members"], files = [], runtime_files(model.requirements)
    for index, member in enumerate(model.members):
        weights = save(member.arrays)
        name = f"member-{index}-{_short_digest(weights)}.safetensors"
        description["members"].append(member.to_json() | {"file": name})
        files[name] = weights
    if model.schema and (arrays := model.schema.to_arrays()):
        content = save(arrays)
        name = description["schema"]["file"] = f"schema-{_short_digest(content)}.safetensors"
        files[name] = content
    if model.seen is not None:
        content = save({"rows": model.seen})
        name = description["seen"] = f"seen-{_short_digest(content)}.safetensors"
        files[name] = content
    if model.card:
        files[CARD] = model.card.encode()
    if model.backbone:
        contents = model.backbone.files()
        subfolder = description["backbone"]["folder"] = f"{FOLDER}-{_short_digest(b''.join(contents.values()))}"
        files |= {f"{subfolder}/{name}": content for name, content in contents.items()}
    return files | {DESCRIPTION: to_json(FORMAT, description).encode()}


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


def _require_only_a_model(folder: Path) -> None:
    names = {path.name for path in folder.iterdir()}
    others = {name for name in names if name not in (DESCRIPTION, _STAGING) and not _WEIGHTS.fullmatch(name)}
    # A user's own folder may have these too, so they count as a model's only beside its other files.
    if others - {REQUIREMENTS, CODE, FOLDER, CARD} or (names and names == others):
        raise InputError(f"{folder} holds something other than a model. Name a new or empty folder")


def _replace_contents(folder: Path, files: dict[str, bytes]) -> None:
    staging = folder / _STAGING
    try:
        # All is written before anything is replaced, so a full disk changes nothing.
        for name, content in files.items():
            write_atomically(staging / name, content)
        for name in files:
            (folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    current = {Path(name).parts[0] for name in files}
    for path in folder.iterdir():
        if path.name not in current:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
