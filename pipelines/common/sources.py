"""Copies of the code, for Ray workers and MLflow models."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from wauc.common.sources import LIBRARY, python_files

PIPELINES = Path(__file__).parents[1]


def copy_code(folder: Path, user_sources: Iterable[Path]) -> list[Path]:
    """Copies wauc and the user's modules into the folder, under their import names. Returns the copies' paths."""
    sources = {"wauc": LIBRARY, "wauc_pipelines": PIPELINES}
    sources.update({source.name: source for source in user_sources})
    for name, source in sources.items():
        for file in python_files(source):
            target = folder / name / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    return [folder / name for name in sources]
