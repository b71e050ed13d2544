"""Where `predict`, `monitor` and `recalibrate` may write."""

import os
from collections.abc import Iterable
from pathlib import Path

from wauc.common.overlap import require_apart
from wauc.deploy.storage.loading import INDEX
from wauc.deploy.storage.model_files import model_files

from ..study.outputs import declared_outputs
from ..study.study import INPUTS

# Where a study has links to its tables and cost files. wauc 0.1 had them under .wauc/.
_LINKS = (f"{INPUTS}/sources/*", f"{INPUTS}/files/*", ".wauc/sources/*")


def check_destination(out: Path, model: Path, inputs: Iterable[Path | str | None]) -> None:
    """Refuses an `--out` that would replace the model, its study's own files, or one of the other inputs.

    `model` is a model's folder or a study. Inputs that name no file, as most costs do, are passed over.
    """
    input_files = [Path(given) for given in inputs if given and os.path.exists(given)]
    require_apart([out], [*input_files, *_paths_of_wauc(model)], "--out must name a place apart from the input")


def _paths_of_wauc(folder: Path) -> list[Path]:
    """What wauc keeps in a model's folder or a study. Other files may be written beside those paths."""
    paths = model_files(folder)
    for models in (folder, folder / "model"):
        if (models / INDEX).is_file():
            paths.append(models)
    is_study = (folder / "params.yaml").is_file()
    if is_study:
        paths += [folder / name for name in declared_outputs([], [])]
        paths += [link for pattern in _LINKS for link in folder.glob(pattern)]
    return paths
