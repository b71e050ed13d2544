"""Opens a saved model, or picks one from a study."""

import sys
import warnings
from pathlib import Path

import numpy as np

from ...common.files import read_json
from ...data.cost_tables import as_spec
from ...decisions.cost_sets import as_cost_set
from ...decisions.costs import same_costs
from ...errors import InputError, InputWarning, suggest
from ..arguments import CostsLike
from ..model import Model
from .model_files import DESCRIPTION
from .reading import REMEDY, read_description, read_model
from .saving import FORMAT

# Lists the models in a study's `model` folder.
INDEX = "index.json"
# How many folders above a model its study is looked for.
_MOST_FOLDERS_UP = 5


def load_model(path: str | Path, dataset: str | None = None, costs: CostsLike | None = None) -> Model:
    """Opens a saved model, or one of a study's models.

    A study has a model for each of its datasets and each of its costs. A model with a classifier of your own holds a
    pickle, which can run code, so open such a model only if you trust its source.

    Args:
        path: A study, its `model` folder, a folder that `Model.save` wrote, or a model downloaded from MLflow.
        dataset: The dataset whose model to open, if the study has several.
        costs: The costs whose model to open, in any spelling. By default, the study's first. This only picks a model:
            to decide under other costs, give those to `Model.predict`.

    Returns:
        The model. It is all in memory, so the folder may then change.

    Raises:
        InputError: If there is no model at `path`, a file is damaged, or a later release wrote the model.

    Warns:
        InputWarning: If there is no model for `costs`. The first model is then opened.

    Example:
        >>> model = wauc.load_model("claims", costs="miss=300,alarm=60")
        >>> scored = model.predict(new_claims)
    """
    spec = None if costs is None else _specification(costs)
    model = choose_model(Path(path), dataset, spec, images=False)
    if spec is not None and not same_costs(spec, model.costs):
        problem = f"{path} has no model for the costs {spec!r}, so this is the one for {model.costs!r}"
        warnings.warn(f"{problem}. To decide under yours, give them to `predict`", InputWarning, stacklevel=2)
    return model


def choose_model(path: Path, dataset: str | None, costs: str | None, images: bool) -> Model:
    """The model in the folder that `model_folder` finds, with any modules of the user's made importable."""
    folder = model_folder(path, dataset, costs, images)
    model = read_model(folder)
    if model.import_paths:
        # A user's own modules lie in the study.
        study = _study_around(folder.resolve()) or path.resolve()
        if str(study) not in sys.path:
            sys.path.append(str(study))
    return model


def model_folder(path: Path, dataset: str | None, costs: str | None, images: bool) -> Path:
    """The folder of the model that `path` means. Unless a dataset is named, `images` tells a study's datasets apart."""
    if not path.is_dir():
        raise InputError(f"{path} is no folder. Name a study, or a saved model")
    if (path / "MLmodel").is_file():
        # A model that was downloaded from MLflow.
        description = next(path.glob(f"data/*/{DESCRIPTION}"), None)
        if description:
            return description.parent
    if (path / DESCRIPTION).is_file():
        return path
    return _folder_in_study(path, dataset, costs, images)


def exported_folders(models: Path) -> list[Path]:
    """The folders of the models that a study's `model` folder lists."""
    return [models / name for name in read_json(models / INDEX, FORMAT, REMEDY)["models"]]


def _specification(costs: CostsLike) -> str:
    """The text by which a study knows these costs."""
    given = as_spec(costs)
    return as_cost_set(given).name if np.ndim(given) else str(given)


def _study_around(folder: Path) -> Path | None:
    for candidate in (folder, *folder.parents[:_MOST_FOLDERS_UP]):
        if (candidate / "params.yaml").is_file():
            return candidate
    return None


def _folder_in_study(path: Path, dataset: str | None, costs: str | None, images: bool) -> Path:
    models = path if (path / INDEX).is_file() else path / "model"
    descriptions = {folder: read_description(folder) for folder in exported_folders(models)}
    if not descriptions:
        raise InputError(f"the study in {path} exported no model, as none of its trials was good")
    takes_images = {stored["dataset"]: stored["schema"] is None for stored in descriptions.values()}
    if dataset is None:
        dataset = _only_dataset(takes_images, images)
    if dataset not in takes_images:
        raise InputError(f"the study has no model for {dataset!r}. {suggest(dataset, takes_images)}")
    specs = {folder: stored["costs"] for folder, stored in descriptions.items() if stored["dataset"] == dataset}
    return _folder_for_costs(specs, costs)


def _only_dataset(takes_images: dict[str, bool], images: bool) -> str:
    """The one dataset that can be meant, given whether each is of images and whether the new rows are."""
    fitting = [name for name in takes_images if takes_images[name] == images] or list(takes_images)
    if len(fitting) > 1:
        raise InputError(f"the study has models for {', '.join(fitting)}; choose one with --dataset")
    return fitting[0]


def _folder_for_costs(specs: dict[Path, str], costs: str | None) -> Path:
    """The folder of the model for these costs, or else the first. `specs` has the costs of each folder's model."""
    if costs is not None:
        # A study may hold the same costs in two spellings, so the same spelling goes first.
        for folder, spec in specs.items():
            if spec == costs:
                return folder
        for folder, spec in specs.items():
            if same_costs(spec, costs):
                return folder
    return next(iter(specs))
