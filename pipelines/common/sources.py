"""Copies of the code, for Ray workers and MLflow models."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from wauc.common.sources import LIBRARY, python_files

PIPELINES = Path(__file__).parents[1]


def copy_code(folder: Path, user_sources: Iterable[Path]) -> list[Path]:
    """Copies the code under the names that it is imported by."""
    named = {"wauc": LIBRARY, "wauc_pipelines": PIPELINES} | {source.name: source for source in user_sources}
    for name, source in named.items():
        for file in python_files(source):
            target = folder / name / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    return [folder / name for name in named]
