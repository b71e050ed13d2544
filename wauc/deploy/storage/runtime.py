"""What a saved model needs in order to score, where wauc is not installed."""

import io
import zipfile
from collections.abc import Collection, Iterator
from importlib.metadata import version
from importlib.resources import files
from importlib.resources.abc import Traversable

from ...data.columns import Column
from ...models.fitted import needs_torch
from ...models.spec import TIMM, TRANSFORMERS, ModelSpec

REQUIREMENTS, CODE = "requirements.txt", "wauc.zip"
_ALWAYS = ("numpy", "scipy", "pandas", "pyarrow", "safetensors", "pydantic", "python-dateutil")
_FOR_FILES = ("chardet", "duckdb", "fastexcel")
_BY_KIND = {"trees": ["lightgbm"], "catboost": ["catboost"], "estimator": ["scikit-learn"]}
_BY_KIND |= {TIMM: ["timm"], TRANSFORMERS: ["transformers"]}


def requirements(specs: Collection[ModelSpec], columns: Collection[Column], reads_files: bool = False) -> list[str]:
    names = [*_ALWAYS, *(name for column in columns for name in column.libraries)]
    if reads_files:
        names += _FOR_FILES
    for spec in specs:
        names += [name for kind, needed in _BY_KIND.items() if spec.kind.startswith(kind) for name in needed]
        names += [name for name, needed in (("torch", needs_torch(spec)), ("pillow", spec.takes_images)) if needed]
    return [f"{name}=={version(name).split('+')[0]}" for name in sorted(set(names))]


def runtime_files(required: list[str]) -> dict[str, bytes]:
    """The requirements, and the library as a zip. That has no dates, so that equal models are equal files."""
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        for name, content in sorted(_sources(files("wauc"), "wauc")):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return {REQUIREMENTS: "\n".join([*required, ""]).encode(), CODE: code.getvalue()}


def _sources(folder: Traversable, name: str) -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _sources(entry, f"{name}/{entry.name}")
        elif entry.name.endswith(".py"):
            yield f"{name}/{entry.name}", entry.read_bytes()
