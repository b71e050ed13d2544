"""Writes a study's `model` folder."""

import shutil
from pathlib import Path

from wauc.common.escaping import slug
from wauc.common.files import to_json, write_atomically
from wauc.comparison.comparison import Comparison
from wauc.deploy.loading import INDEX
from wauc.deploy.saving import FORMAT
from wauc.report.card import deployed_model


def export_winners(comparisons: list[Comparison], folder: Path) -> None:
    """Each model takes the place of the last in its own folder, so that the study can be read meanwhile."""
    names = []
    for model in filter(None, map(deployed_model, comparisons)):
        names.append(f"{model.dataset}/{slug(model.costs)}")
        model.save(folder / names[-1])
    write_atomically(folder / INDEX, to_json(FORMAT, {"models": names}))
    current = {folder / part for name in names for part in (name, Path(name).parent)}
    for earlier in (*folder.glob("*/*/"), *folder.glob("*/")):
        if earlier.is_dir() and earlier not in current:
            shutil.rmtree(earlier)
