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
    """Each model takes the place of the last in its own folder, so that the study can be read meanwhile."""
    names, earlier = [], []
    # There is no index before the first report.
    with suppress(InputError):
        earlier = exported_folders(folder)
    for model in filter(None, map(deployed_model, comparisons)):
        names.append(f"{model.dataset}/{slug(model.costs)}")
        model.save(folder / names[-1])
    write_atomically(folder / INDEX, to_json(FORMAT, {"models": names}))
    for outdated in set(earlier) - {folder / name for name in names}:
        remove_files(model_files(outdated))
        # The dataset's folder goes too, unless something is left in it.
        with suppress(OSError):
            outdated.parent.rmdir()
