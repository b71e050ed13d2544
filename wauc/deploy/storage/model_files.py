"""Which files in a model's folder are the model's, whichever release wrote them. A user may have added others."""

import json
import re
import zipfile
from pathlib import Path
from typing import Any

from ...models.backbones import BACKBONE_FILES
from ...models.frozen import FOLDER
from ...models.spec import TOKENIZER
from .runtime import CODE, REQUIREMENTS

DESCRIPTION = "model.json"
CARD = "card.md"
# Weights and backbones are named by their content, so they are known even where a save was cut short.
_WEIGHTS = re.compile(r"(member-\d+|schema|seen)-[0-9a-f]{12}\.safetensors")
_BACKBONE = re.compile(rf"{FOLDER}-[0-9a-f]{{12}}")
# A line of requirements.txt, as wauc writes it.
_PIN = re.compile(r"(?P<package>[\w-]+)==[\w.!]+")
# Every package that a release has listed in requirements.txt.
_PACKAGES = {
    "catboost",
    "lightgbm",
    "numpy",
    "pandas",
    "pillow",
    "pyarrow",
    "pydantic",
    "python-dateutil",
    "safetensors",
    "scikit-learn",
    "scipy",
    "threadpoolctl",
    "timm",
    "torch",
    "transformers",
}
# The packages that every release has listed for every model.
_ALWAYS_LISTED = {"numpy", "safetensors"}


def model_files(folder: Path) -> list[Path]:
    """The files that wauc wrote in the folder. A card or requirements that the user has edited are the user's."""
    if not folder.is_dir():
        return []
    files = []
    for path in folder.iterdir():
        if _WEIGHTS.fullmatch(path.name):
            files.append(path)
        elif _BACKBONE.fullmatch(path.name):
            files += _backbone_files(path)
    description = _description(folder)
    if description:
        files += _described_files(folder, description)
    if _is_library(folder / CODE):
        files.append(folder / CODE)
    if files and _is_requirements(folder / REQUIREMENTS):
        files.append(folder / REQUIREMENTS)
    return sorted(path for path in files if path.is_file())


def remove_files(files: list[Path]) -> None:
    """Deletes the files, and each of their folders that this leaves empty."""
    for file in files:
        file.unlink()
    for folder in sorted({file.parent for file in files}, reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()


def _described_files(folder: Path, description: dict[str, Any]) -> list[Path]:
    """model.json itself, and the files that only its contents show to be the model's."""
    files = [folder / DESCRIPTION]
    # The first releases gave weights and backbones fixed names.
    for index, member in enumerate(description["members"]):
        if "file" not in member:
            files.append(folder / f"member-{index}.safetensors")
    if description.get("backbone") and "folder" not in description["backbone"]:
        files += _backbone_files(folder / FOLDER)
    if description.get("card") and _text(folder / CARD) == description["card"]:
        files.append(folder / CARD)
    return files


def _backbone_files(folder: Path) -> list[Path]:
    """The files that a backbone's folder may have. wauc makes no links, so a linked folder is the user's."""
    if folder.is_symlink():
        return []
    return [folder / name for name in (*BACKBONE_FILES, TOKENIZER)]


def _description(folder: Path) -> dict[str, Any] | None:
    """The contents of model.json, unless that file is missing or another program's."""
    try:
        contents = json.loads(_text(folder / DESCRIPTION))
    except ValueError:
        return None
    match contents:
        case {"format": int(), "members": [{"trial": _}, *_], "rule": _}:
            return contents
    return None


def _is_requirements(path: Path) -> bool:
    """Whether the file pins just such packages as wauc lists."""
    packages = set()
    for line in _text(path).splitlines():
        pin = _PIN.fullmatch(line)
        if pin is None:
            return False
        packages.add(pin["package"])
    return _ALWAYS_LISTED <= packages <= _PACKAGES


def _is_library(path: Path) -> bool:
    """Whether the file is a zip of wauc's source, and of nothing else."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False
    # Other modules have moved between releases.
    return "wauc/__init__.py" in names and all(re.fullmatch(r"wauc/.+\.py", name) for name in names)


def _text(path: Path) -> str:
    """A file's text, which is empty if there is no such file."""
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""
