"""What a saved model needs in order to score, where wauc is not installed."""

import io
import zipfile
from collections.abc import Collection, Iterator
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from importlib.resources.abc import Traversable

from ...data.columns import Column
from ...models.fitted import needs_torch
from ...models.spec import TIMM, TRANSFORMERS, ModelSpec

REQUIREMENTS = "requirements.txt"
# The library's source, as a zip that Python can import from.
CODE = "wauc.zip"
# The packages that every model needs.
ALWAYS_NEEDED = ("numpy", "scipy", "pandas", "pyarrow", "safetensors", "pydantic")
# The package that scores a member or a backbone, by how its kind starts.
NEEDED_BY_KIND = {
    "trees": "lightgbm",
    "catboost": "catboost",
    "estimator": "scikit-learn",
    TIMM: "timm",
    TRANSFORMERS: "transformers",
}
# The packages that read a table from a file, which a model that is given data frames does not need.
_NEEDED_FOR_FILES = ("chardet", "duckdb", "fastexcel")


def requirements(specs: Collection[ModelSpec], columns: Collection[Column], reads_files: bool = False) -> list[str]:
    """The packages that these models and columns need, each as `name==version` with the version that is installed."""
    packages = set(ALWAYS_NEEDED)
    if reads_files:
        packages.update(_NEEDED_FOR_FILES)
    for column in columns:
        packages.update(column.libraries)
    for spec in specs:
        packages.update(package for kind, package in NEEDED_BY_KIND.items() if spec.kind.startswith(kind))
        if spec.kind == "trees":
            packages.add("threadpoolctl")
        if needs_torch(spec):
            packages.add("torch")
        if spec.takes_images:
            packages.add("pillow")
    return [f"{package}=={_public_version(package)}" for package in sorted(packages)]


def serving_requirements(required: list[str]) -> list[str]:
    """A model's requirements, with what reads a request in CSV."""
    return sorted({*required, f"duckdb=={_public_version('duckdb')}"})


def runtime_files(required: list[str]) -> dict[str, bytes]:
    """The contents of requirements.txt and of the library's zip, by their names."""
    return {REQUIREMENTS: "".join(f"{line}\n" for line in required).encode(), CODE: _zipped_library()}


def _public_version(package: str) -> str:
    """The installed version, without a local part such as `+cpu`, which PyPI does not have."""
    return version(package).partition("+")[0]


@cache
def _zipped_library() -> bytes:
    """wauc's source as a zip. The zip has no dates, so that equal models are equal files."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, source in sorted(_sources(files("wauc"), "wauc")):
            archive.writestr(zipfile.ZipInfo(path), source, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _sources(folder: Traversable, path: str) -> Iterator[tuple[str, bytes]]:
    """The path and the content of each Python file in a folder, which may itself lie in a zip."""
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _sources(entry, f"{path}/{entry.name}")
        elif entry.name.endswith(".py"):
            yield f"{path}/{entry.name}", entry.read_bytes()
