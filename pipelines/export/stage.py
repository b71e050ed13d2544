"""Writes a study's `model` folder."""

from contextlib import suppress
from pathlib import Path

from wauc.common.escaping import slug
from wauc.common.files import to_json, write_atomically
from wauc.comparison.comparison import Comparison
from wauc.deploy.storage.loading import INDEX, exported_folders
from wauc.deploy.storage.model_files import model_files, remove_files
from wauc.deploy.storage.saving import FORMAT
from wauc.errors import InputError
from wauc.report.card import deployed_model


def export_winners(comparisons: list[Comparison], folder: Path) -> None:
    """Saves each comparison's winner in the folder, lists them in its index, and removes the models that are left.

    Each model takes the place of the last in its own folder, so that the study can be read meanwhile.
    """
    earlier_folders = _listed_folders(folder)
    names = []
    for comparison in comparisons:
        model = deployed_model(comparison)
        if model:
            name = f"{model.dataset}/{slug(model.costs)}"
            model.save(folder / name)
            names.append(name)
    write_atomically(folder / INDEX, to_json(FORMAT, {"models": names}))
    for outdated in set(earlier_folders) - {folder / name for name in names}:
        remove_files(model_files(outdated))
        # The dataset's folder goes too, unless something is left in it.
        with suppress(OSError):
            outdated.parent.rmdir()


def _listed_folders(folder: Path) -> list[Path]:
    try:
        return exported_folders(folder)
    except InputError:
        # There is no index before the first report.
        return []
