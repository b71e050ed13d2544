"""Which files in a model's folder are the model's, whichever release wrote them. A user may have added others."""

import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...models.backbones import BACKBONE_FILES
from ...models.frozen import FOLDER
from ...models.spec import TOKENIZER
from .runtime import CODE, REQUIREMENTS

DESCRIPTION, CARD = "model.json", "card.md"
# These are named by their content, so they are known even where a save was cut short.
_WEIGHTS = re.compile(r"(member-\d+|schema|seen)-[0-9a-f]{12}\.safetensors")
_BACKBONE = re.compile(rf"{FOLDER}-[0-9a-f]{{12}}")
# Every package that a release has listed in requirements.txt.
_PACKAGES = {
    *("catboost", "lightgbm", "numpy", "pandas", "pillow", "pyarrow", "pydantic", "python-dateutil"),
    *("safetensors", "scikit-learn", "scipy", "timm", "torch", "transformers"),
}
_ALWAYS_LISTED = {"numpy", "safetensors"}


def model_files(folder: Path) -> list[Path]:
    """The files that wauc wrote in the folder. A card or requirements that the user has edited are the user's."""
    if not folder.is_dir():
        return []
    files = [path for path in folder.iterdir() if _WEIGHTS.fullmatch(path.name)]
    backbones = [path for path in folder.iterdir() if _BACKBONE.fullmatch(path.name)]
    if description := _description(folder):
        files.append(folder / DESCRIPTION)
        # The first releases gave weights and backbones fixed names.
        for index, member in enumerate(description["members"]):
            if "file" not in member:
                files.append(folder / f"member-{index}.safetensors")
        if description.get("backbone") and "folder" not in description["backbone"]:
            backbones.append(folder / FOLDER)
        if description.get("card") and _text(folder / CARD) == description["card"]:
            files.append(folder / CARD)
    for backbone in backbones:
        if not backbone.is_symlink():
            files += [backbone / name for name in (*BACKBONE_FILES, TOKENIZER)]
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


def _description(folder: Path) -> dict[str, Any] | None:
    """The contents of model.json, unless that is missing or another program's."""
    with suppress(ValueError):
        match json.loads(_text(folder / DESCRIPTION)):
            case {"format": int(), "members": [{"trial": _}, *_], "rule": _} as description:
                return description
    return None


def _is_requirements(path: Path) -> bool:
    pins = [re.fullmatch(r"([\w-]+)==[\w.!]+", line) for line in _text(path).splitlines()]
    return all(pins) and _ALWAYS_LISTED <= {pin[1] for pin in pins if pin} <= _PACKAGES


def _is_library(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        return "wauc/deploy/storage/loading.py" in names and all(re.fullmatch(r"wauc/.+\.py", name) for name in names)
    return False


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""
